/* Goes from the keys of `stream` to ports and losses. */
#include "runtime/stream/topics.h"

#include <string.h>

#include "runtime/config/ports.h"
#include "runtime/stream/graph.h"

/* Of each input and node. */
#define PREVIEW_VALUES 16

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

static const nt_signal *signal_at(const nt_plan *plan, const nt_port_entry *port) {
    if (port->info->kind == NT_PORT_INPUT)
        return nt_plan_find_signal(plan, port->info->name);
    for (const nt_export *export = plan->exports; export; export = export->next) {
        if (export->offset == port->offset)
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
        .signal = signal_at(l->plan, port)};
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

static const nt_port_entry *find_port(const nt_port_table *table, const char *name) {
    const nt_port port = nt_port_table_find(
        table, name, NT_PORTS_OF(NT_PORT_INPUT) | NT_TAPPED_PORTS | NT_PORTS_OF(NT_PORT_OUTPUT));
    return port == NT_NO_PORT ? NULL : &table->ports[port];
}

static bool add_peeks(lister *l, nt_topic topic) {
    for (size_t i = 0; i < topic.peek_count; ++i)
        topic.bytes += topic.peeks[i].count * sizeof(float);
    topic.type = NT_F32;
    topic.handle = NT_NO_PORT;
    topic.gathered = nt_pool_take(l->pool, topic.bytes, 1);
    l->exhausted |= !topic.gathered;
    l->topics->items[l->topics->count++] = topic;
    return topic.gathered;
}

/* Returns the name of a topic that has the signal, or NULL if it is not sent. */
static const char *add_signal(lister *l, const nt_signal *signal, uint64_t every) {
    if (!signal)
        return NULL;
    for (const nt_port_entry *port = l->table->ports; port < l->table->ports + l->table->count;
         ++port) {
        const nt_port_kind kind = signal->node ? NT_PORT_TAP : NT_PORT_INPUT;
        if (port->info->kind != kind || signal_at(l->plan, port) != signal)
            continue;
        const nt_topic *topic = add_port(l, port, every);
        return topic->every ? topic->name : NULL;
    }
    for (size_t i = 0; i < l->topics->count; ++i) {
        if (l->topics->items[i].peeks && l->topics->items[i].signal == signal)
            return l->topics->items[i].name;
    }
    if (!nt_peek_reaches(l->plan, signal))
        return NULL;
    nt_peek *peek = nt_pool_take(l->pool, 1, sizeof *peek);
    l->exhausted |= !peek;
    if (!peek)
        return NULL;
    *peek = (nt_peek){signal, (size_t)signal->size * l->plan->model->batch};
    const nt_topic topic = {.name = name_of(l, "tap", signal->name),
                            .every = every,
                            .peeks = peek,
                            .peek_count = 1,
                            .signal = signal};
    return add_peeks(l, topic) ? topic.name : NULL;
}

static const nt_signal *spread_of(const nt_signal *signal) {
    if (!signal->node || signal != signal->node->main_port)
        return NULL;
    const nt_signal *port = signal->next_port;
    while (port && strcmp(strrchr(port->name, '.'), ".spread") != 0)
        port = port->next_port;
    return port;
}

/* Adds what a reader needs to judge a topic by, which shows what the model calls `source`. */
static void add_companions(lister *l, nt_topic *topic, const char *source) {
    if (!topic->every || !topic->signal || topic->kind != NT_RECORD_VALUES)
        return;
    topic->labels = nt_model_labels(&l->table->file->model, source);
    if (topic->labels.labels)
        topic->target =
            add_signal(l, nt_plan_find_signal(l->plan, topic->labels.labels), topic->every);
    topic->spread = add_signal(l, spread_of(topic->signal), topic->every);
    topic->state = add_signal(l, topic->signal->path_of, topic->every);
}

static void add_preview(lister *l, uint64_t every) {
    const nt_plan *plan = l->plan;
    nt_peek *peeks =
        nt_pool_take(l->pool, plan->model->input_count + plan->node_count, sizeof *peeks);
    l->exhausted |= !peeks;
    size_t count = 0;
    for (const nt_signal *signal = plan->signals; peeks && signal; signal = signal->next) {
        const nt_node *node = signal->node;
        const bool shown = !node || (signal == node->main_port && !nt_graph_is_part(node));
        if (shown && nt_peek_reaches(plan, signal))
            peeks[count++] = (nt_peek){signal, nt_min_size(signal->size, PREVIEW_VALUES)};
    }
    if (count)
        add_peeks(
            l, (nt_topic){.name = "preview", .every = every, .peeks = peeks, .peek_count = count});
}

static void add_all(lister *l, nt_running_loss *const *losses) {
    const nt_port_table *table = l->table;
    const nt_stream_config *config = table->file->stream;
    for (size_t i = 0; i < config->topics.count; ++i) {
        const nt_port_entry *port = find_port(table, config->topics.items[i].name);
        if (port)
            add_port(l, port, ticks_of(&config->topics.items[i]));
    }
    const size_t asked_for = l->topics->count;
    for (const nt_port_entry *port = table->ports; port < table->ports + table->count; ++port) {
        if (port->info->kind == NT_PORT_SPIKES)
            add_steps(l, add_port(l, port, ticks_of(&config->spikes)), ticks_of(&config->steps));
    }
    for (size_t i = 0; i < table->file->model.output_count; ++i)
        add_companions(l, add_port(l, table->outputs[i], ticks_of(&config->outputs)),
                       table->file->model.outputs[i].source->text);
    for (nt_topic *topic = l->topics->items; topic < l->topics->items + asked_for; ++topic) {
        if (topic->info->kind == NT_PORT_TAP)
            add_companions(l, topic, topic->info->name);
    }
    add_preview(l, ticks_of(&config->preview));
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
    /* A port may bring three companions, and a node its steps and its loss. */
    topics->items = nt_pool_take(
        pool, 1 + 4 * table->count + 2 * instance->plan.node_count + instance->plan.learner_count,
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
