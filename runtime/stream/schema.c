/* Describes a stream's model. docs/wire-format.md lists the fields. */
#include "runtime/stream/schema.h"

#include <string.h>

#include "runtime/stream/graph.h"

static size_t channels_of(const nt_topic *topic) {
    if (topic->info)
        return nt_port_channels(topic->info);
    if (topic->signal)
        return topic->signal->size;
    return topic->bytes / nt_element_bytes((nt_element)topic->type, 1);
}

static json_t *shape_of(const nt_topic *topic, size_t batch) {
    json_t *shape = json_array();
    const size_t streams = topic->info ? topic->info->streams : topic->signal ? batch : 1;
    for (unsigned axis = 0; topic->tensor && axis < topic->tensor->rank; ++axis)
        json_array_append_new(shape, json_integer((json_int_t)topic->tensor->shape[axis]));
    if (!topic->tensor && streams > 1)
        json_array_append_new(shape, json_integer((json_int_t)streams));
    if (!topic->tensor)
        json_array_append_new(shape, json_integer((json_int_t)channels_of(topic)));
    if (topic->info && topic->step_bits)
        json_array_append_new(shape, json_integer((json_int_t)topic->info->steps));
    return shape;
}

static json_t *describe_path(const nt_topic *topic) {
    const nt_signal *state = topic->signal->path_of;
    json_t *all =
        json_pack("{sIsIss*}", "channels", (json_int_t)state->size, "step",
                  (json_int_t)nt_beat_every(topic->signal->node->beat), "state", topic->state);
    nt_graph_add_names(all, "names", state->names, state->size);
    return all;
}

static json_t *describe_parts(const nt_topic *preview) {
    json_t *parts = json_array();
    for (size_t i = 0; i < preview->peek_count; ++i) {
        const nt_signal *signal = preview->peeks[i].signal;
        json_array_append_new(
            parts, json_pack("{sosI}", "name",
                             nt_json_text(signal->node ? signal->node->name : signal->name),
                             "count", (json_int_t)preview->peeks[i].count));
    }
    return parts;
}

/* Readers of `target` expect labels of the topic's own shape, so several horizons have other keys.
 */
static void add_labels(json_t *all, const nt_topic *topic) {
    const nt_labels *labels = &topic->labels;
    if (labels->horizon_count == 1) {
        json_object_set_new(all, "target", json_string(topic->target));
        json_object_set_new(all, "horizon", json_integer((json_int_t)nt_labels_horizon(labels, 0)));
        return;
    }
    json_t *horizons = json_array();
    for (size_t i = 0; i < labels->horizon_count; ++i)
        json_array_append_new(horizons, json_integer((json_int_t)nt_labels_horizon(labels, i)));
    json_object_set_new(all, "truth", json_string(topic->target));
    json_object_set_new(all, "horizons", horizons);
}

static json_t *describe_topic(const nt_topic *topic, size_t batch) {
    static const char *const types[] = {"f32", "f64", "u32", "i64", "spikes"};
    static const char *const loss_columns[] = {"latest", "recent", "mean"};
    json_t *all = json_pack("{sssIso}", "type", types[topic->type], "every",
                            (json_int_t)topic->every, "shape", shape_of(topic, batch));
    if (topic->loss) {
        nt_graph_add_names(all, "columns", loss_columns, NT_COUNT(loss_columns));
    } else if (topic->info) {
        nt_graph_add_names(all, "columns", topic->columns, channels_of(topic));
        nt_graph_add_names(all, "names", topic->info->names, channels_of(topic));
    } else if (topic->signal) {
        nt_graph_add_names(all, "names", topic->signal->names, channels_of(topic));
    } else {
        json_object_set_new(all, "parts", describe_parts(topic));
    }
    if (topic->signal && topic->signal->path_of)
        json_object_set_new(all, "path", describe_path(topic));
    if (topic->target)
        add_labels(all, topic);
    if (topic->spread)
        json_object_set_new(all, "spread", json_string(topic->spread));
    return all;
}

static json_t *describe_network(const nt_network *network) {
    const nt_connectome *c = &network->connectome;
    json_t *groups = json_array();
    for (const nt_neuron_group *group = c->groups; group < c->groups + c->group_count; ++group)
        json_array_append_new(groups, json_pack("{sosI}", "name", nt_json_text(group->name), "size",
                                                (json_int_t)group->distinct_count));
    char digest[24];
    snprintf(digest, sizeof digest, "%016llx", (unsigned long long)network->digest);
    json_t *columns = json_array();
    for (uint32_t i = 0; i < network->annotations.names.count; ++i)
        json_array_append_new(columns, nt_json_text(nt_names_text(&network->annotations.names, i)));
    const char *error = network->annotations_error;
    return json_pack("{sIsIsbsssososo*}", "neurons", (json_int_t)c->neurons, "edges",
                     (json_int_t)c->edges, "positions", c->positions != NULL, "digest", digest,
                     "groups", groups, "columns", columns, "columns_error",
                     error ? nt_json_text(error) : NULL);
}

char *nt_schema_describe(const nt_stream *stream, const nt_instance *instance) {
    const nt_model_file *file = stream->file;
    const char *slash = strrchr(file->path, '/');
    json_t *topics = json_object();
    json_t *networks = json_object();
    for (size_t i = 0; i < stream->topics.count; ++i)
        json_object_set_new(topics, stream->topics.items[i].name,
                            describe_topic(&stream->topics.items[i], file->model.batch));
    for (size_t i = 0; i < file->model.node_count; ++i) {
        if (file->networks[i])
            json_object_set_new(networks, file->model.nodes[i].name,
                                describe_network(file->networks[i]));
    }
    return nt_json_finish(
        json_pack("{sosIsIsosososo}", "model", nt_json_text(slash ? slash + 1 : file->path),
                  "generation", (json_int_t)stream->generation, "period_ns",
                  (json_int_t)file->model.period_ns, "device",
                  nt_json_text(instance->backend->description), "topics", topics, "networks",
                  networks, "graph", nt_graph_describe(&instance->plan, &file->model)),
        false);
}
