/* Describes a model as its author wrote it, so an imported graph is one node. */
#include "runtime/stream/graph.h"

#include <string.h>

/* The schema repeats every second, so it names no more channels of a node than this. */
#define MOST_NAMES 64

void nt_graph_add_names(json_t *object, const char *key, const char *const *names, size_t count) {
    if (!names)
        return;
    json_t *list = json_array();
    for (size_t i = 0; i < count; ++i)
        json_array_append_new(list, nt_json_text(names[i]));
    json_object_set_new(object, key, list);
}

bool nt_graph_is_part(const nt_node *node) {
    return strchr(node->name, '/');
}

/* A part is named WHOLE/PART. */
static const nt_node *whole_of(const nt_node *node) {
    const nt_node *whole = nt_plan_find_node(node->plan, node->name, strcspn(node->name, "/"));
    return whole ? whole : node;
}

static void add_channels(json_t *all, const nt_signal *signal) {
    if (!signal)
        return;
    json_object_set_new(all, "size", json_integer(signal->size));
    nt_graph_add_names(all, "names", signal->names, nt_min_size(signal->size, MOST_NAMES));
}

static void add_once(json_t *list, const char *name) {
    for (size_t i = 0; i < json_array_size(list); ++i) {
        if (strcmp(json_string_value(json_array_get(list, i)), name) == 0)
            return;
    }
    json_array_append_new(list, nt_json_text(name));
}

static void add_source(json_t *all, const nt_node *whole, const nt_signal *signal) {
    const nt_node *source = signal && signal->node ? whole_of(signal->node->live) : NULL;
    if (signal && source != whole)
        add_once(json_object_get(all, "from"), source ? source->name : signal->name);
}

/* A node may name sources that it has no edge to, as a planner does its costs. */
static void add_named_sources(json_t *all, const nt_node *node, const nt_model_node *written) {
    const nt_key_table *table = &written->op->keys;
    for (const nt_key *key = table->keys; key < table->keys + table->count; ++key) {
        const nt_value *value = (const nt_value *)((const char *)written->config + key->offset);
        if (key->type != NT_KEY_SOURCE || !value->given)
            continue;
        const nt_value *items = value->items ? value->items : value;
        for (size_t i = 0; i < (value->items ? value->count : 1); ++i) {
            if (items[i].text)
                add_source(all, node, nt_plan_find_signal(node->plan, items[i].text));
        }
    }
}

/* Adds what `part` reads to the description of its `whole`. */
static void add_part(json_t *all, const nt_node *whole, const nt_node *part) {
    for (const nt_edge *edge = part->edges; edge; edge = edge->next)
        add_source(all, whole, edge->signal);
    bool learns = part->traits.adapts;
    for (const nt_tensor *tensor = part->tensors.first; tensor; tensor = tensor->next_of_node)
        learns |= tensor->claim != NULL;
    if (learns)
        json_object_set_new(all, "learns", json_true());
}

/* The value of the key of that name, or NULL. `*table` becomes the key's own. */
static const nt_value *find_key(const nt_key_table **table, const void *record, const char *name) {
    for (size_t i = 0; record && i < (*table)->count; ++i) {
        const nt_key *key = &(*table)->keys[i];
        if (strcmp(key->name, name) == 0) {
            *table = key->table;
            return (const nt_value *)((const char *)record + key->offset);
        }
    }
    return NULL;
}

static void add_rated_groups(json_t *all, const nt_model_node *node) {
    const nt_key_table *table = &node->op->keys;
    const nt_value *rates = find_key(&table, node->config, "rates");
    const nt_value *groups = rates && table ? find_key(&table, rates->data, "groups") : NULL;
    if (!groups || !groups->count)
        return;
    json_t *names = json_array();
    for (size_t i = 0; i < groups->count; ++i)
        json_array_append_new(names, nt_json_text(groups->items[i].text));
    json_object_set_new(all, "rates", names);
}

/* A learner's `output` is an ordinary source. */
static void add_sent_output(json_t *all, const nt_model_node *node) {
    const nt_key_table *table = &node->op->keys;
    const nt_value *output = node->op->learner ? NULL : find_key(&table, node->config, "output");
    if (output && output->given && output->text)
        json_object_set_new(all, "from_output", nt_json_text(output->text));
}

static json_t *describe_node(const nt_node *node, const nt_model *model) {
    json_t *all =
        json_pack("{sosssos[]}", "name", nt_json_text(node->name), "op", node->op->name, "summary",
                  nt_json_text(node->traits.summary ? node->traits.summary : ""), "from");
    json_t *ports = json_array();
    for (const nt_signal *port = node->main_port; port; port = port->next_port)
        json_array_append_new(ports, nt_json_text(port->name));
    json_object_set_new(all, "ports", ports);
    add_channels(all, node->main_port);
    add_named_sources(all, node, nt_node_in_model(node, model));
    add_sent_output(all, nt_node_in_model(node, model));
    if (node->traits.connectome)
        add_rated_groups(all, nt_node_in_model(node, model));
    return all;
}

static json_t *describe_nodes(const nt_plan *plan, const nt_model *model) {
    json_t *list = json_array();
    json_t *by_name = json_object();
    for (const nt_node *node = plan->first; node; node = node->next) {
        if (node != node->live || nt_graph_is_part(node))
            continue;
        json_t *all = describe_node(node, model);
        json_object_set(by_name, node->name, all);
        json_array_append_new(list, all);
    }
    for (const nt_node *node = plan->first; node; node = node->next) {
        const nt_node *whole = whole_of(node);
        if (node == node->live)
            add_part(json_object_get(by_name, whole->name), whole, node);
    }
    json_decref(by_name);
    return list;
}

static json_t *describe_inputs(const nt_plan *plan, const nt_model *model) {
    static const char *const kinds[] = {"level", "event", "target"};
    json_t *list = json_array();
    for (size_t i = 0; i < model->input_count; ++i) {
        const nt_model_input *input = &model->inputs[i];
        json_t *all =
            json_pack("{soss}", "name", nt_json_text(input->name), "kind", kinds[input->hold]);
        add_channels(all, nt_plan_find_signal(plan, input->name));
        json_array_append_new(list, all);
    }
    return list;
}

static json_t *describe_outputs(const nt_plan *plan, const nt_model *model) {
    json_t *list = json_array();
    for (size_t i = 0; i < model->output_count; ++i) {
        const nt_model_output *output = &model->outputs[i];
        const nt_signal *signal = nt_plan_find_signal(plan, output->source->text);
        json_t *all = json_pack("{soso}", "name", nt_json_text(output->name), "from",
                                nt_json_text(signal ? signal->name : output->source->text));
        add_channels(all, signal);
        nt_graph_add_names(all, "names", output->columns,
                           nt_min_size(output->column_count, MOST_NAMES));
        json_array_append_new(list, all);
    }
    return list;
}

json_t *nt_graph_describe(const nt_plan *plan, const nt_model *model) {
    return json_pack("{sosososb}", "inputs", describe_inputs(plan, model), "nodes",
                     describe_nodes(plan, model), "outputs", describe_outputs(plan, model),
                     "learns", plan->learns);
}
