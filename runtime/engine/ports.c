/* Ports: finding them by name, writing inputs, and reading the latest frame. */
#include <math.h>
#include <string.h>

#include "graphs/suggest.h"
#include "runtime/engine/engine.h"

_Static_assert(+NT_BIT == +NT_ELEMENT_BIT, "types are elements");
_Static_assert(+NT_TARGET == +NT_HOLD_TARGET, "input kinds are holds");

static bool add_port(nt_engine *engine, nt_port_info info, size_t offset) {
    nt_engine_port *port = nt_pool_take(&engine->pool, 1, sizeof *port);
    if (!port || !nt_reserve(&engine->ports, &engine->port_capacity, engine->port_count + 1,
                             sizeof(nt_engine_port *)))
        return nt_fail_memory(&engine->failure);
    *port = (nt_engine_port){.info = info, .offset = offset};
    engine->ports[engine->port_count++] = port;
    return true;
}

static bool add_export(nt_engine *engine, const nt_export *export) {
    static const nt_port_kind kinds[] = {[NT_EXPORT_OUTPUT] = NT_PORT_OUTPUT,
                                         [NT_EXPORT_SPIKES] = NT_PORT_SPIKES,
                                         [NT_EXPORT_TAP] = NT_PORT_TAP};
    const nt_node *node = export->signal ? export->signal->node : export->tensor->node;
    nt_port_info info = {.name = export->name,
                         .kind = kinds[export->kind],
                         .type = (nt_type) export->element,
                         .size = export->count,
                         .columns = export->columns,
                         .node = node ? node->name : NULL,
                         .streams = export->signal ? engine->plan.model->batch : 1};
    return add_port(engine, info, export->offset);
}

bool nt_engine_list_ports(nt_engine *engine) {
    const nt_model *model = &engine->file.model;
    const nt_signal *signal = engine->plan.signals;
    for (size_t i = 0; i < model->input_count; ++i, signal = signal->next) {
        const nt_model_input *input = &model->inputs[i];
        nt_port_info info = {.name = input->name,
                             .kind = NT_PORT_INPUT,
                             .size = (size_t)input->size * model->batch,
                             .streams = model->batch,
                             .columns = input->columns,
                             .input_kind = (nt_input_kind)input->hold};
        if (!add_port(engine, info, signal->input_offset))
            return false;
        engine->ports[i]->guard = nt_input_guard_for(input);
    }
    const nt_model_output *output = model->outputs;
    for (const nt_export *export = engine->plan.exports; export; export = export->next) {
        if (!add_export(engine, export))
            return false;
        nt_engine_port *port = engine->ports[engine->port_count - 1];
        if (export->kind == NT_EXPORT_OUTPUT &&
            !nt_output_guard_open(&port->output_guard, model, output++, export->signal,
                                  &engine->pool, &engine->failure))
            return false;
    }
    engine->inputs = nt_pool_take(&engine->pool, engine->plan.input_bytes, 1);
    if (!engine->inputs)
        return nt_fail_memory(&engine->failure);
    nt_engine_clear_inputs(engine, true);
    return true;
}

/* What a channel is when nothing good has been written. */
static float idle_value(const nt_model_input *input, size_t channel) {
    if (input->hold != NT_HOLD_LEVEL)
        return input->hold == NT_HOLD_TARGET ? NAN : 0;
    return fminf(fmaxf(0, input->least[channel]), input->most[channel]);
}

void nt_engine_clear_inputs(nt_engine *engine, bool levels_too) {
    const nt_model *model = &engine->file.model;
    for (size_t i = 0; i < model->input_count; ++i) {
        const nt_model_input *input = &model->inputs[i];
        float *values = (float *)(engine->inputs + engine->ports[i]->offset);
        for (size_t stream = 0;
             (levels_too || input->hold != NT_HOLD_LEVEL) && stream < model->batch; ++stream) {
            for (size_t k = 0; k < input->size; ++k)
                *values++ = idle_value(input, k);
        }
    }
}

void nt_engine_vet_inputs(nt_engine *engine) {
    const nt_model *model = &engine->file.model;
    for (size_t i = 0; i < model->input_count; ++i) {
        const nt_model_input *input = &model->inputs[i];
        float *values = (float *)(engine->inputs + engine->ports[i]->offset);
        for (size_t at = 0; at < engine->ports[i]->info.size; ++at) {
            const size_t k = at % input->size;
            if (isnan(values[at]) || values[at] < input->least[k] || values[at] > input->most[k])
                values[at] = idle_value(input, k);
        }
    }
}

void nt_engine_fill_frame(nt_engine *engine, nt_frame frame) {
    memcpy(frame.inputs, engine->inputs, engine->plan.input_bytes);
    nt_clock *clock = nt_engine_clock(engine);
    ++clock->tick;
    clock->flags = 0;
    for (size_t i = 0; i < engine->plan.model->batch; ++i) {
        nt_stream_clock *stream = &nt_clock_streams(clock)[i];
        stream->age += stream->age < NT_OLDEST;
        stream->clean += stream->clean < NT_OLDEST;
    }
    nt_engine_clear_inputs(engine, false);
}

void nt_engine_show_frame(nt_engine *engine, nt_frame frame) {
    const nt_model *model = engine->plan.model;
    nt_output_changes changes = {0};
    for (size_t i = 0; i < model->output_count; ++i) {
        nt_engine_port *port = engine->ports[model->input_count + i];
        port->sent = nt_output_guard_apply(&port->output_guard,
                                           (const float *)(frame.outputs + port->offset), &changes);
    }
    nt_counter_add(&engine->statistics.limited_outputs, changes.limited);
    nt_counter_add(&engine->statistics.replaced_outputs, changes.replaced);
    engine->flags = ((const nt_clock *)frame.inputs)->flags |
                    (changes.limited ? NT_OUTPUT_LIMITED : 0U) |
                    (changes.replaced ? NT_OUTPUT_REPLACED : 0U);
    engine->outputs = frame.outputs;
    engine->has_ticked = true;
    ++engine->tick;
}

/* Spike ports go by their node's name, and a NULL name finds the only one. */
static nt_port find_port(nt_engine *engine, nt_port_kind kind, const char *name, const char *what) {
    nt_suggestion suggestion = {.unknown = name ? name : ""};
    nt_port last = NT_NO_PORT;
    for (size_t i = 0; i < engine->port_count; ++i) {
        const nt_port_info *info = &engine->ports[i]->info;
        if (info->kind != kind)
            continue;
        const char *known = kind == NT_PORT_SPIKES ? info->node : info->name;
        last = (nt_port)i;
        if (name && strcmp(known, name) == 0)
            return last;
        nt_suggestion_offer(&suggestion, known);
    }
    if (!name && kind == NT_PORT_SPIKES && suggestion.offered == 1)
        return last;
    if (name)
        (void)nt_engine_refuse(engine, "the model has no %s '%s'", what, name);
    else
        (void)nt_engine_refuse(engine, "say which %s is meant", what);
    nt_suggestion_append(&suggestion, &engine->failure);
    return NT_NO_PORT;
}

nt_port nt_input(nt_engine *engine, const char *name) {
    return find_port(engine, NT_PORT_INPUT, name, "input");
}

nt_port nt_output(nt_engine *engine, const char *name) {
    return find_port(engine, NT_PORT_OUTPUT, name, "output");
}

nt_port nt_spikes(nt_engine *engine, const char *node) {
    return find_port(engine, NT_PORT_SPIKES, node, "spiking node");
}

static bool add_tap(nt_engine *engine, const char *name) {
    if (engine->has_ticked || engine->driver != NT_DRIVEN_BY_HOST)
        return nt_engine_refuse(
            engine,
            "tap '%s' must be made before the first tick, or listed under 'taps' in the model",
            name);
    const nt_export *export = nt_plan_tap(&engine->plan, name, NULL, &engine->failure);
    return export && nt_engine_compile(engine) && add_export(engine, export);
}

nt_port nt_tap(nt_engine *engine, const char *name) {
    name = name ? name : "";
    for (size_t i = 0; i < engine->port_count; ++i) {
        const nt_port_info *info = &engine->ports[i]->info;
        if ((info->kind == NT_PORT_TAP || info->kind == NT_PORT_SPIKES) &&
            strcmp(info->name, name) == 0)
            return (nt_port)i;
    }
    return add_tap(engine, name) ? (nt_port)engine->port_count - 1 : NT_NO_PORT;
}

const nt_port_info *nt_port_at(const nt_engine *engine, nt_port port) {
    return port >= 0 && (size_t)port < engine->port_count ? &engine->ports[port]->info : NULL;
}

static bool check_port(nt_engine *engine, nt_port port, bool writing) {
    const nt_port_info *info = nt_port_at(engine, port);
    if (!info)
        return nt_engine_refuse(engine, "%d is not a port of this engine; did looking it up fail?",
                                (int)port);
    if (writing != (info->kind == NT_PORT_INPUT))
        return nt_engine_refuse(engine,
                                writing ? "port '%s' is not an input, so it cannot be written"
                                        : "port '%s' is an input, so it cannot be read",
                                info->name);
    return writing || (nt_engine_healthy(engine) &&
                       (engine->outputs ||
                        nt_engine_refuse(engine, "port '%s' has no value until a tick has acted",
                                         info->name)));
}

static bool check_floats(nt_engine *engine, nt_port port, const float *values, size_t count) {
    const nt_port_info *info = &engine->ports[port]->info;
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
    const nt_engine_port *input = engine->ports[port];
    nt_clock *clock = nt_engine_clock(engine);
    size_t replaced = nt_input_guard_write(&input->guard, input->info.streams, values,
                                           (float *)(engine->inputs + input->offset), clock);
    if (replaced) {
        clock->flags |= NT_INPUT_REPLACED;
        nt_counter_add(&engine->statistics.replaced_inputs, replaced);
    }
    return NT_OK;
}

const void *nt_view(nt_engine *engine, nt_port port) {
    if (!check_port(engine, port, false))
        return NULL;
    const nt_engine_port *shown = engine->ports[port];
    return shown->sent ? (const void *)shown->sent : engine->outputs + shown->offset;
}

nt_status nt_read(nt_engine *engine, nt_port port, float *values, size_t count) {
    const void *latest = nt_view(engine, port);
    if (!latest || !check_floats(engine, port, values, count))
        return nt_engine_status(engine, false);
    memcpy(values, latest, count * sizeof *values);
    return NT_OK;
}

nt_status nt_read_spikes(nt_engine *engine, nt_port port, uint32_t *neurons, size_t capacity,
                         size_t *count) {
    const char *bits = nt_view(engine, port);
    if (!bits)
        return nt_engine_status(engine, false);
    const nt_port_info *info = &engine->ports[port]->info;
    if (info->type != NT_BIT)
        return nt_engine_status(
            engine, nt_engine_refuse(engine, "port '%s' does not hold spikes", info->name));
    if (!count || (capacity && !neurons))
        return nt_engine_status(
            engine, nt_engine_refuse(engine, "nt_read_spikes was given a NULL pointer"));
    size_t found = 0;
    /* A port fills whole cache lines of the frame, and its spare bits are 0. */
    for (uint32_t first = 0; first < info->size; first += 64) {
        uint64_t word = 0;
        memcpy(&word, bits + first / 8, sizeof word);
        for (; word; word &= word - 1, ++found) {
            if (found < capacity)
                neurons[found] = first + (uint32_t)__builtin_ctzll(word);
        }
    }
    *count = found;
    return NT_OK;
}
