/* The public calls on ports: finding them by name, writing inputs, and reading outputs. */
#include <string.h>

#include "graphs/plan/exports.h"
#include "runtime/control/control.h"
#include "runtime/ports/spike_view.h"

static nt_port bind(nt_engine *engine, nt_port port) {
    if (port != NT_NO_PORT)
        atomic_store_explicit(&engine->io.table->ports[port].bound, true, memory_order_relaxed);
    return port;
}

nt_port nt_input(nt_engine *engine, const char *name) {
    return bind(engine, nt_engine_find_port(engine, NT_PORT_INPUT, name));
}

nt_port nt_output(nt_engine *engine, const char *name) {
    return bind(engine, nt_engine_find_port(engine, NT_PORT_OUTPUT, name));
}

nt_port nt_spikes(nt_engine *engine, const char *node) {
    return bind(engine, nt_engine_find_port(engine, NT_PORT_SPIKES, node));
}

static nt_port find_tap(const nt_engine *engine, const char *name) {
    return nt_port_table_find(engine->io.table, name, NT_TAPPED_PORTS);
}

static nt_port add_tap(nt_engine *engine, const char *name) {
    nt_instance *instance = engine->instance;
    nt_port_table_unpack(engine->io.table);
    const nt_export *export = nt_plan_tap(&instance->plan, name, NULL, &engine->failure);
    if (!export || !nt_engine_checked(engine, nt_instance_recompile(instance, &engine->failure)))
        return NT_NO_PORT;
    nt_port_table *old = engine->io.table;
    nt_port_table *table =
        nt_port_table_make(&instance->plan, old->file, old, &engine->io.catalog, &engine->failure);
    if (!table)
        return NT_NO_PORT;
    nt_port_table_carry(table, old, NULL, false);
    nt_engine_adopt(engine, instance, table);
    nt_port_table_free(old);
    return bind(engine, find_tap(engine, export->name));
}

nt_port nt_tap(nt_engine *engine, const char *name) {
    name = name ? name : "";
    nt_port port = bind(engine, find_tap(engine, name));
    if (port != NT_NO_PORT)
        return port;
    if (engine->io.has_ticked || engine->io.driver != NT_DRIVEN_BY_HOST) {
        (void)nt_engine_refuse(
            engine,
            "tap '%s' must be made before the first tick, or listed under 'taps' in the model",
            name);
    } else if (nt_control_enter(engine)) {
        port = add_tap(engine, name);
        nt_control_leave(engine);
    }
    return port;
}

const nt_port_info *nt_port_at(const nt_engine *engine, nt_port port) {
    return nt_io_port_info(&engine->io, port);
}

static bool check_port(nt_engine *engine, nt_port port, bool writing) {
    const nt_port_info *info = nt_port_at(engine, port);
    if (!info)
        return nt_engine_refuse(engine, "%d is not a port of this engine; did looking it up fail?",
                                (int)port);
    if (info->kind == NT_PORT_GONE)
        return nt_engine_refuse(
            engine, "an edit has removed port '%s'; look a port up by name to prevent that",
            info->name);
    if (writing != (info->kind == NT_PORT_INPUT))
        return nt_engine_refuse(engine,
                                writing ? "port '%s' is not an input, so it cannot be written"
                                        : "port '%s' is an input, so it cannot be read",
                                info->name);
    return writing || (nt_engine_healthy(engine) &&
                       (engine->io.outputs ||
                        nt_engine_refuse(engine, "port '%s' has no value until a tick has acted",
                                         info->name)));
}

static bool check_floats(nt_engine *engine, nt_port port, const float *values, size_t count) {
    const nt_port_info *info = nt_port_at(engine, port);
    if (info->type != NT_F32)
        return nt_engine_refuse(engine,
                                "port '%s' does not hold f32 values; use nt_view or nt_read_spikes",
                                info->name);
    if (!values || count != info->size)
        return nt_engine_refuse(engine, "port '%s' has %zu channels, and the call has room for %zu",
                                info->name, info->size, values ? count : 0);
    return true;
}

nt_status nt_write(nt_engine *engine, nt_port port, const float *values, size_t count) {
    if (!check_port(engine, port, true) || !check_floats(engine, port, values, count))
        return nt_engine_status(engine, false);
    nt_io_write(&engine->io, port, values, NT_WRITE_READING);
    return NT_OK;
}

static bool check_list(nt_engine *engine, const nt_port_info *info, size_t stream, size_t count) {
    if (!info->indices)
        return nt_engine_refuse(
            engine, "input '%s' is not a list; give it 'indices' in the model, or use nt_write",
            info->name);
    if (!nt_engine_has_stream(engine, stream))
        return false;
    return count <= nt_port_channels(info) ||
           nt_engine_refuse(engine, "input '%s' has room for %zu indices, and the call has %zu",
                            info->name, nt_port_channels(info), count);
}

nt_status nt_write_indices(nt_engine *engine, nt_port port, size_t stream, const uint32_t *indices,
                           size_t count) {
    if (!check_port(engine, port, true) ||
        !check_list(engine, nt_port_at(engine, port), stream, count) ||
        !(indices || !count ||
          nt_engine_refuse(engine, "nt_write_indices was given a NULL pointer")))
        return nt_engine_status(engine, false);
    nt_io_write_indices(&engine->io, port, stream, indices, count);
    return NT_OK;
}

const void *nt_view(nt_engine *engine, nt_port port) {
    return check_port(engine, port, false) ? nt_io_view(&engine->io, port) : NULL;
}

nt_status nt_read(nt_engine *engine, nt_port port, float *values, size_t count) {
    const void *latest = nt_view(engine, port);
    if (!latest || !check_floats(engine, port, values, count))
        return nt_engine_status(engine, false);
    memcpy(values, latest, count * sizeof *values);
    return NT_OK;
}

static const void *view_spikes(nt_engine *engine, nt_port port) {
    const void *bits = nt_view(engine, port);
    const nt_port_info *info = nt_port_at(engine, port);
    return bits && (info->type == NT_BIT ||
                    nt_engine_refuse(engine, "port '%s' does not hold spikes", info->name))
               ? bits
               : NULL;
}

static bool check_one_word(nt_engine *engine, const nt_port_info *info) {
    return nt_spike_view_planes(info) == 1 ||
           nt_engine_refuse(engine,
                            "port '%s' has %zu steps in a tick, and a word holds 32; use "
                            "nt_read_spike_times",
                            info->name, info->steps);
}

static bool check_room(nt_engine *engine, const uint32_t *list, size_t capacity,
                       const size_t *count) {
    return (count && (list || !capacity)) ||
           nt_engine_refuse(engine, "the spikes cannot be read into a NULL pointer");
}

uint32_t nt_spike_steps(nt_engine *engine, nt_port port, uint32_t neuron) {
    const uint32_t *bits = view_spikes(engine, port);
    const nt_port_info *info = nt_port_at(engine, port);
    return bits && check_one_word(engine, info) ? nt_spike_view_steps(info, bits, neuron) : 0;
}

nt_status nt_read_spike_steps(nt_engine *engine, nt_port port, uint32_t *neurons, uint32_t *steps,
                              size_t capacity, size_t *count) {
    const uint32_t *bits = view_spikes(engine, port);
    const nt_port_info *info = nt_port_at(engine, port);
    if (!bits || !check_room(engine, neurons, capacity, count) ||
        (steps && !check_one_word(engine, info)))
        return nt_engine_status(engine, false);
    *count = nt_spike_view_list(info, bits, neurons, steps, capacity);
    return NT_OK;
}

nt_status nt_read_spike_times(nt_engine *engine, nt_port port, uint32_t *neurons, uint32_t *steps,
                              size_t capacity, size_t *count) {
    const uint32_t *bits = view_spikes(engine, port);
    if (!bits || !check_room(engine, neurons, capacity, count) ||
        !check_room(engine, steps, capacity, count))
        return nt_engine_status(engine, false);
    *count = nt_spike_view_list_times(nt_port_at(engine, port), bits, neurons, steps, capacity);
    return NT_OK;
}

nt_status nt_read_spikes(nt_engine *engine, nt_port port, uint32_t *neurons, size_t capacity,
                         size_t *count) {
    return nt_read_spike_steps(engine, port, neurons, NULL, capacity, count);
}
