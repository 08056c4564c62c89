/* Goes from the keys of `stream` to ports and losses. */
#include "runtime/stream/topics.h"

#include <string.h>

#include "graphs/plan/labels.h"
#include "runtime/config/ports.h"

static uint64_t ticks_of(const nt_value *every) {
    return every->text ? (uint64_t)every->integer : 1;
}

/* Inputs and outputs are on the host already. A target is never an output. */
bool nt_topics_declare(nt_model_file *file, nt_failure *failure) {
    const nt_stream_config *config = file->stream;
    const nt_model *model = &file->model;
    bool declared = true;
    for (size_t i = 0; config && declared && i < config->topics.count; ++i) {
        const nt_value *topic = &config->topics.items[i];
        declared = nt_model_has_input(model, topic->name) ||
                   nt_model_has_output(model, topic->name) ||
                   nt_model_file_add_tap(file, topic->name, &topic->name_place, failure);
    }
    for (size_t i = 0; config && declared && ticks_of(&config->outputs) && i < model->output_count;
         ++i) {
        const char *target = nt_model_labels(model, model->outputs[i].source->text).labels;
        declared = !target || nt_model_has_input(model, target) ||
                   nt_model_file_add_tap(file, target, &model->outputs[i].source->place, failure);
    }
    return declared;
}

typedef struct lister {
    nt_topics *topics;
    const nt_plan *plan;
    const nt_port_table *table;
    nt_pool *pool;
    bool exhausted;
} lister;

static const char *name_of(lister *l, const char *family, const char *name) {
    const char *whole = nt_pool_format(l->pool, "%s.%s", family, name);
    l->exhausted |= !whole;
    return whole;
}

static const nt_signal *path_at(const nt_plan *plan, const nt_port_entry *port) {
    for (const nt_export *export = plan->exports; export; export = export->next) {
        if (port->info->kind != NT_PORT_INPUT && export->offset == port->offset && export->signal &&
            export->signal->path_of)
            return export->signal;
    }
    return NULL;
}

/* The first call for a port sets its time. */
static nt_topic *add_port(lister *l, const nt_port_entry *port, uint64_t every) {
    static const char *const families[] = {"input", "output", "spikes", "tap"};
    const nt_port handle = (nt_port)(port - l->table->ports);
    const nt_port_info *info = port->info;
    nt_topic *topic = l->topics->items;
    while (topic < l->topics->items + l->topics->count && topic->handle != handle)
        ++topic;
    if (topic < l->topics->items + l->topics->count)
        return topic;
    const bool spikes = info->kind == NT_PORT_SPIKES;
    ++l->topics->count;
    *topic = (nt_topic){
        .name = name_of(l, families[info->kind], spikes ? info->node : info->name),
        .every = every,
        .kind = spikes ? NT_RECORD_SPIKES : NT_RECORD_VALUES,
        .type = info->type,
        .bytes = nt_element_bytes((nt_element)info->type, info->size),
        .handle = handle,
        .info = info,
        .columns = info->kind == NT_PORT_INPUT ? port->guard.input->columns : info->columns,
        .tensor = info->kind == NT_PORT_TAP ? nt_plan_find_tensor(l->plan, info->name) : NULL,
        .path = path_at(l->plan, port)};
    return topic;
}

static void add_steps(lister *l, const nt_topic *spikes, uint64_t every) {
    const nt_port_info *info = spikes->info;
    if (!info->steps || !every)
        return;
    nt_topic *topic = &l->topics->items[l->topics->count++];
    *topic = *spikes;
    topic->name = name_of(l, "steps", info->node);
    topic->every = every;
    topic->bytes = nt_element_bytes(NT_ELEMENT_BIT, info->size * info->steps);
    if (topic->bytes > NT_MAX_RECORD_BYTES)
        return;
    topic->step_bits = nt_pool_take(l->pool, topic->bytes, 1);
    l->exhausted |= !topic->step_bits;
}

static const nt_port_entry *find_port(const nt_port_table *table, const char *name,
                                      bool may_be_output) {
    const nt_port port = nt_port_table_find(table, name,
                                            NT_PORTS_OF(NT_PORT_INPUT) | NT_TAPPED_PORTS |
                                                (may_be_output ? NT_PORTS_OF(NT_PORT_OUTPUT) : 0));
    return port == NT_NO_PORT ? NULL : &table->ports[port];
}

static void add_output(lister *l, size_t index, uint64_t every) {
    const nt_model *model = &l->table->file->model;
    nt_topic *topic = add_port(l, l->table->outputs[index], every);
    const nt_labels labels = nt_model_labels(model, model->outputs[index].source->text);
    const nt_port_entry *labels_port =
        labels.labels && topic->every ? find_port(l->table, labels.labels, false) : NULL;
    if (!labels_port)
        return;
    const nt_topic *shown = add_port(l, labels_port, topic->every);
    topic->target = shown->every ? shown->name : NULL;
    topic->horizon = labels.horizon;
}

static void add_all(lister *l, nt_running_loss *const *losses) {
    const nt_port_table *table = l->table;
    const nt_stream_config *config = table->file->stream;
    for (size_t i = 0; i < config->topics.count; ++i) {
        const nt_port_entry *port = find_port(table, config->topics.items[i].name, true);
        if (port)
            add_port(l, port, ticks_of(&config->topics.items[i]));
    }
    for (const nt_port_entry *port = table->ports; port < table->ports + table->count; ++port) {
        if (port->info->kind == NT_PORT_SPIKES)
            add_steps(l, add_port(l, port, ticks_of(&config->spikes)), ticks_of(&config->steps));
    }
    for (size_t i = 0; i < table->file->model.output_count; ++i)
        add_output(l, i, ticks_of(&config->outputs));
    for (const nt_loss_slot *slot = l->plan->loss_slots; slot; slot = slot->next)
        l->topics->items[l->topics->count++] = (nt_topic){.name = name_of(l, "loss", slot->name),
                                                          .every = ticks_of(&config->loss),
                                                          .type = NT_F64,
                                                          .bytes = 3 * sizeof(double),
                                                          .loss = *losses++,
                                                          .handle = NT_NO_PORT};
}

bool nt_topics_list(nt_topics *topics, const nt_instance *instance, const nt_port_table *table,
                    nt_pool *pool, nt_failure *failure) {
    lister l = {topics, &instance->plan, table, pool, false};
    topics->items = nt_pool_take(
        pool, table->count + 2 * instance->plan.node_count + instance->plan.learner_count,
        sizeof *topics->items);
    if (topics->items)
        add_all(&l, instance->losses);
    if (!topics->items || l.exhausted)
        return nt_fail_memory(failure);
    size_t sent = 0;
    for (const nt_topic *topic = topics->items; topic < topics->items + topics->count; ++topic) {
        if (topic->every &&
            (topic->bytes > NT_MAX_RECORD_BYTES || strlen(topic->name) > NT_MAX_TOPIC_BYTES))
            return nt_fail_model(failure, &table->file->stream->topics.place,
                                 "'%s' is too large to stream: a record has at most 256 MiB",
                                 topic->name);
        if (topic->every)
            topics->items[sent++] = *topic;
    }
    topics->count = sent;
    return true;
}
