/* The public calls that list what an engine holds: nodes, groups, neuron ids and tensors. */
#include <string.h>

#include "graphs/model/suggest.h"
#include "runtime/engine/engine.h"

const nt_engine_info *nt_describe(const nt_engine *engine) {
    return &engine->info;
}

const nt_node_info *nt_node_at(const nt_engine *engine, size_t index) {
    return index < engine->info.node_count ? &engine->instance->nodes[index].info : NULL;
}

const char *nt_data_file_at(const nt_engine *engine, size_t index) {
    const nt_found_file *file = engine->instance->file->data_files;
    for (; file && index; --index)
        file = file->next;
    return file ? file->path : NULL;
}

const nt_tensor_info *nt_tensor_at(const nt_engine *engine, size_t index) {
    return index < engine->instance->tensor_count ? &engine->instance->tensors[index].info : NULL;
}

const nt_tensor_info *nt_tensor_find(nt_engine *engine, const char *name) {
    nt_suggestion suggestion = {.unknown = name ? name : ""};
    for (size_t i = 0; i < engine->instance->tensor_count; ++i) {
        if (strcmp(engine->instance->tensors[i].info.name, suggestion.unknown) == 0)
            return &engine->instance->tensors[i].info;
    }
    for (size_t i = 0; i < engine->instance->tensor_count; ++i)
        nt_suggestion_offer(&suggestion, engine->instance->tensors[i].info.name);
    (void)nt_fail_suggesting(&engine->failure, NT_FAILED_ARGUMENT, NULL, &suggestion,
                             "the model has no tensor '%s'", suggestion.unknown);
    return NULL;
}

/* The network called `name`, or for NULL the only one. */
static const nt_instance_node *find_network(const nt_engine *engine, const char *name) {
    const nt_instance_node *found = NULL;
    for (const nt_instance_node *node = engine->instance->nodes;
         node < engine->instance->nodes + engine->info.node_count; ++node) {
        if (!node->connectome || (name && strcmp(node->info.name, name) != 0))
            continue;
        if (found)
            return NULL;
        found = node;
    }
    return found;
}

static const nt_instance_node *require_network(nt_engine *engine, const char *name) {
    return nt_engine_find_port(engine, NT_PORT_SPIKES, name) == NT_NO_PORT
               ? NULL
               : find_network(engine, name);
}

const nt_group_info *nt_group(nt_engine *engine, const char *node, const char *name) {
    const nt_instance_node *network = require_network(engine, node);
    const nt_neuron_group *group =
        network ? nt_connectome_group(network->connectome, name ? name : "", NT_FAILED_ARGUMENT,
                                      NULL, &engine->failure)
                : NULL;
    return group ? &network->groups[group - network->connectome->groups] : NULL;
}

const nt_group_info *nt_group_at(const nt_engine *engine, const char *node, size_t index) {
    const nt_instance_node *network = find_network(engine, node);
    return network && index < network->connectome->group_count ? &network->groups[index] : NULL;
}

const char *nt_neuron_id(const nt_engine *engine, const char *node, uint32_t neuron) {
    const nt_instance_node *network = find_network(engine, node);
    return network && neuron < network->connectome->neurons
               ? nt_names_text(&network->connectome->ids, neuron)
               : NULL;
}

nt_status nt_neuron_index(nt_engine *engine, const char *node, const char *id, uint32_t *neuron) {
    const nt_instance_node *network = require_network(engine, node);
    if (!network)
        return nt_engine_status(engine, false);
    if (!id || !neuron)
        return nt_engine_status(
            engine, nt_engine_refuse(engine, "nt_neuron_index was given a NULL pointer"));
    uint32_t found = nt_names_find(&network->connectome->ids, id, strlen(id));
    if (found == NT_NO_NAME)
        return nt_engine_status(engine, nt_engine_refuse(engine, "node '%s' has no neuron '%s'",
                                                         network->info.name, id));
    *neuron = found;
    return NT_OK;
}
