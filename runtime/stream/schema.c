/* Describes a stream's model. docs/wire-format.md lists the fields. */
#include "runtime/stream/schema.h"

#include <string.h>

#include "runtime/formats/json.h"

static json_t *shape_of(const nt_topic *topic) {
    json_t *shape = json_array();
    for (unsigned axis = 0; topic->tensor && axis < topic->tensor->rank; ++axis)
        json_array_append_new(shape, json_integer((json_int_t)topic->tensor->shape[axis]));
    if (!topic->tensor && topic->info && topic->info->streams > 1)
        json_array_append_new(shape, json_integer((json_int_t)topic->info->streams));
    if (!topic->tensor)
        json_array_append_new(
            shape, json_integer(topic->info ? (json_int_t)nt_port_channels(topic->info) : 3));
    if (topic->info && topic->step_bits)
        json_array_append_new(shape, json_integer((json_int_t)topic->info->steps));
    return shape;
}

static void add_names(json_t *topic, const char *key, const char *const *names, size_t count) {
    if (!names)
        return;
    json_t *list = json_array();
    for (size_t i = 0; i < count; ++i)
        json_array_append_new(list, nt_json_text(names[i]));
    json_object_set_new(topic, key, list);
}

static json_t *describe_path(const nt_signal *path) {
    json_t *all = json_pack("{sIsI}", "channels", (json_int_t)path->path_of->size, "step",
                            (json_int_t)nt_beat_every(path->node->beat));
    add_names(all, "names", path->path_of->names, path->path_of->size);
    return all;
}

static json_t *describe_topic(const nt_topic *topic) {
    static const char *const types[] = {"f32", "f64", "u32", "i64", "spikes"};
    static const char *const loss_columns[] = {"latest", "recent", "mean"};
    json_t *all = json_pack("{sssIso}", "type", types[topic->type], "every",
                            (json_int_t)topic->every, "shape", shape_of(topic));
    if (topic->loss) {
        add_names(all, "columns", loss_columns, NT_COUNT(loss_columns));
    } else {
        add_names(all, "columns", topic->columns, nt_port_channels(topic->info));
        add_names(all, "names", topic->info->names, nt_port_channels(topic->info));
    }
    if (topic->path)
        json_object_set_new(all, "path", describe_path(topic->path));
    if (topic->target) {
        json_object_set_new(all, "target", json_string(topic->target));
        json_object_set_new(all, "horizon", json_integer((json_int_t)topic->horizon));
    }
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
    return json_pack("{sIsIsbssso}", "neurons", (json_int_t)c->neurons, "edges",
                     (json_int_t)c->edges, "positions", c->positions != NULL, "digest", digest,
                     "groups", groups);
}

char *nt_schema_describe(const nt_stream *stream, const nt_instance *instance) {
    const nt_model_file *file = stream->file;
    const char *slash = strrchr(file->path, '/');
    json_t *topics = json_object();
    json_t *networks = json_object();
    for (size_t i = 0; i < stream->topics.count; ++i)
        json_object_set_new(topics, stream->topics.items[i].name,
                            describe_topic(&stream->topics.items[i]));
    for (size_t i = 0; i < file->model.node_count; ++i) {
        if (file->networks[i])
            json_object_set_new(networks, file->model.nodes[i].name,
                                describe_network(file->networks[i]));
    }
    return nt_json_finish(json_pack("{sosIsIsososo}", "model",
                                    nt_json_text(slash ? slash + 1 : file->path), "generation",
                                    (json_int_t)stream->generation, "period_ns",
                                    (json_int_t)file->model.period_ns, "device",
                                    nt_json_text(instance->backend->description), "topics", topics,
                                    "networks", networks),
                          false);
}

/* As the first neuron and the length of each run. */
static json_t *members_between(const nt_neuron_group *group, uint32_t first, uint32_t end) {
    bool member[NT_PAGE_NEURONS + 1] = {0};
    for (uint32_t k = 0; k < group->distinct_count; ++k) {
        if (group->distinct[k] - first < end - first)
            member[group->distinct[k] - first] = true;
    }
    json_t *runs = json_array();
    for (uint32_t i = 0, length = 0; i <= end - first; length = member[i++] ? length + 1 : 0) {
        if (!member[i] && length)
            json_array_append_new(
                runs, json_pack("[II]", (json_int_t)first + i - length, (json_int_t)length));
    }
    return runs;
}

char *nt_schema_page(const nt_connectome *network, uint32_t first) {
    const uint32_t end = (uint32_t)nt_min_size(network->neurons, (size_t)first + NT_PAGE_NEURONS);
    json_t *ids = json_array();
    json_t *groups = json_array();
    json_t *positions = json_array();
    for (size_t i = first; i < end; ++i) {
        json_array_append_new(ids, nt_json_text(nt_names_text(&network->ids, (uint32_t)i)));
        if (network->positions)
            json_array_append_new(positions,
                                  json_pack("[oo]", nt_json_number(network->positions[2 * i]),
                                            nt_json_number(network->positions[2 * i + 1])));
    }
    for (size_t i = 0; i < network->group_count; ++i)
        json_array_append_new(groups, members_between(&network->groups[i], first, end));
    return nt_json_finish(json_pack("{sIsososo}", "first", (json_int_t)first, "ids", ids,
                                    "positions", positions, "groups", groups),
                          false);
}
