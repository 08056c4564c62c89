/* Lists each tensor and each piece of the engine's own state, as docs/checkpoints.md names them. */
#include "runtime/engine/saved_state.h"

#include <string.h>

/* An output may gain or lose its guard between a save and a load, and a simulated robot may give
 * way to a real one. */
#define RAMP "output:"
#define ORIGINS "fade:"
#define FADE_LEFT "fading:"
#define TRUST "trust:"
#define SENT "sent:"
#define PLUGIN "plugin:"
/* Whether an input is learned from may change too. */
#define SENSOR "sensor:"
#define MARKS "stand_ins:"
#define UNSENT "unsent:"

#define WORDS(thing) (sizeof(thing) / sizeof(uint32_t))

bool nt_saved_item_may_be_extra(const char *name) {
    static const char *const prefixes[] = {RAMP,   ORIGINS, FADE_LEFT, TRUST, SENT,
                                           PLUGIN, SENSOR,  MARKS,     UNSENT};
    bool extra = false;
    for (size_t i = 0; i < NT_COUNT(prefixes); ++i)
        extra |= strncmp(name, prefixes[i], strlen(prefixes[i])) == 0;
    return extra;
}

static nt_stored_tensor matrix(nt_element element, size_t rows, size_t columns, void *data) {
    return (nt_stored_tensor){.element = element,
                              .rank = 2,
                              .shape = {rows, columns},
                              .bytes = nt_element_bytes(element, rows * columns),
                              .data = data};
}

static nt_saved_item *add_own(nt_saved_state *all, const char *prefix, const char *name,
                              nt_stored_tensor stored) {
    stored.name = nt_pool_format(&all->pool, "%s%s", prefix, name);
    nt_saved_item *item = &all->items[all->count++];
    *item = (nt_saved_item){.stored = stored,
                            .kept = {NT_TENSOR_STATE, 0},
                            .optional = nt_saved_item_may_be_extra(prefix)};
    return item;
}

static void add_sensor(nt_saved_state *all, const nt_sensor *sensor) {
    const char *name = sensor->input->name;
    if (sensor->input->hold != NT_HOLD_TARGET)
        add_own(all, SENSOR, name,
                matrix(NT_ELEMENT_U32, sensor->streams, WORDS(nt_sensor_state), sensor->states));
    if (sensor->reach)
        add_own(all, MARKS, name,
                matrix(NT_ELEMENT_U32, sensor->streams, sensor->mark_words, sensor->marks));
}

static void add_ports(nt_saved_state *all, nt_engine *engine) {
    const nt_port_table *table = engine->io.table;
    const nt_model *model = &table->file->model;
    for (const nt_signal *input = engine->instance->plan.signals; input && !input->node;
         input = input->next)
        add_own(
            all, "input:", input->name,
            matrix(NT_ELEMENT_F32, model->batch, input->size, table->held + input->input_offset))
            ->kept.fingerprint = input->fingerprint;
    for (size_t i = 0; i < model->input_count; ++i)
        add_sensor(all, &table->inputs[i]->guard.sensor);
    for (size_t i = 0; i < model->output_count; ++i) {
        nt_output_guard *guard = &table->outputs[i]->output_guard;
        const char *name = model->outputs[i].name;
        const nt_port_entry *port = table->outputs[i];
        if (port->fed_back)
            add_own(
                all, SENT, name,
                matrix(NT_ELEMENT_F32, model->batch, nt_port_channels(port->info), port->fed_back));
        if (guard->ramp)
            add_own(all, RAMP, name,
                    matrix(NT_ELEMENT_F64, guard->streams, guard->size, guard->ramp))
                ->stays = &guard->has_sent;
        if (guard->trust)
            add_own(all, TRUST, name,
                    matrix(NT_ELEMENT_F64, guard->streams, guard->size, guard->trust));
        if (!guard->size)
            continue;
        add_own(all, ORIGINS, name,
                matrix(NT_ELEMENT_F32, NT_ORIGINS, guard->streams * guard->size, guard->origins));
        add_own(all, FADE_LEFT, name, matrix(NT_ELEMENT_U32, 1, 1, &guard->fade_left));
    }
}

static void add_plugins(nt_saved_state *all, const nt_plugin_set *plugins) {
    for (size_t i = 0; i < plugins->count; ++i) {
        const nt_plugin_instance *plugin = plugins->items[i];
        if (!plugin->state_bytes)
            continue;
        nt_saved_item *item = add_own(
            all, PLUGIN, plugin->host.name,
            matrix(NT_ELEMENT_U32, 1, plugin->state_bytes / sizeof(uint32_t), plugin->state));
        item->kept.fingerprint = plugin->state_fingerprint;
        item->first = plugin->first_state;
        item->plugin = plugin;
    }
}

bool nt_saved_state_list(nt_saved_state *all, nt_engine *engine, nt_failure *failure) {
    const nt_instance *instance = engine->instance;
    *all = (nt_saved_state){0};
    all->items = nt_pool_take(&all->pool,
                              instance->tensor_count + 5 * engine->io.table->count +
                                  engine->plugins->count + 5,
                              sizeof *all->items);
    if (!all->items)
        return nt_fail_memory(failure);
    for (const nt_instance_tensor *entry = instance->tensors;
         entry < instance->tensors + instance->tensor_count; ++entry) {
        const nt_tensor *tensor = entry->tensor;
        if (tensor->role != NT_TENSOR_CONSTANT)
            all->items[all->count++] = (nt_saved_item){
                .stored = nt_stored_like(tensor),
                .kept = {tensor->role, tensor->fingerprint},
                .tensor = entry,
                .optional = (tensor->flags & (NT_TENSOR_OPTIONAL | NT_TENSOR_UNSAVED)) != 0,
                .first = entry->first};
    }
    add_ports(all, engine);
    add_plugins(all, engine->plugins);
    add_own(all, "engine:", "streams",
            matrix(NT_ELEMENT_U32, instance->info.batch, WORDS(nt_stream_clock),
                   nt_clock_streams(nt_io_clock(&engine->io))));
    add_own(all, "engine:", "update",
            matrix(NT_ELEMENT_U32, 1, WORDS(nt_update_state), &engine->updates.state));
    add_own(all, "engine:", "guards",
            matrix(NT_ELEMENT_U32, 1, WORDS(nt_guard_state), &engine->guards))
        ->optional = true;
    add_own(all, "engine:", "skips", matrix(NT_ELEMENT_U32, 1, WORDS(nt_skips), &engine->skips))
        ->optional = true;
    if (instance->plan.actions)
        add_own(all, UNSENT, "ticks", matrix(NT_ELEMENT_U32, 1, 1, &engine->unsent_ticks));
    for (size_t i = 0; i < all->count; ++i) {
        if (!all->items[i].stored.name)
            return nt_fail_memory(failure);
    }
    return true;
}
