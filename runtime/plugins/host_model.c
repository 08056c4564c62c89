/* The host's set-up calls that give a plugin memory, neurons and ports. */
#include <string.h>

#include "graphs/model/suggest.h"
#include "kernels/support/random.h"
#include "runtime/plugins/inbox.h"
#include "runtime/plugins/plugin_instance.h"

_Static_assert(+NT_PLUGIN_TARGET == +NT_HOLD_TARGET, "a plugin's kinds are holds");
_Static_assert(+NT_PLUGIN_BIT == +NT_BIT, "a plugin's types are the host's");

#define MAX_STATE_BYTES ((size_t)1 << 30)

static void *allocate(const nt_plugin_host *host, size_t count, size_t size) {
    nt_plugin_instance *plugin = nt_plugin_instance_of(host);
    if (!nt_plugin_instance_may_set_up(plugin))
        return NULL;
    void *memory = nt_pool_take(&plugin->pool, count, size);
    if (!memory)
        nt_failure_set(&plugin->failure, NT_FAILED_MEMORY, &plugin->entry->name_place,
                       "out of memory for plugin '%s'", host->name);
    return memory;
}

static const nt_connectome *find_network(nt_plugin_instance *plugin, const char *node) {
    const nt_model_file *file = plugin->file;
    nt_suggestion suggestion = {.unknown = node ? node : ""};
    const nt_network *found = NULL;
    for (size_t i = 0; i < file->model.node_count; ++i) {
        if (!file->networks[i])
            continue;
        nt_suggestion_offer(&suggestion, file->model.nodes[i].name);
        found = !*suggestion.unknown || strcmp(suggestion.unknown, file->model.nodes[i].name) == 0
                    ? file->networks[i]
                    : found;
    }
    if (!nt_plugin_instance_may_set_up(plugin))
        return NULL;
    if (found && (*suggestion.unknown || suggestion.offered == 1))
        return &found->connectome;
    const nt_place *place = nt_plugin_instance_place_of(plugin, node);
    if (*suggestion.unknown)
        nt_failure_set(&plugin->failure, NT_FAILED_MODEL, place,
                       "the model has no spiking node '%.80s'", node);
    else
        nt_failure_set(&plugin->failure, NT_FAILED_MODEL, place,
                       "plugin '%s' needs to be told which spiking node is meant",
                       plugin->host.name);
    nt_suggestion_append(&suggestion, &plugin->failure);
    return NULL;
}

static nt_plugin_group group(const nt_plugin_host *host, const char *node, const char *name) {
    nt_plugin_instance *plugin = nt_plugin_instance_of(host);
    const nt_connectome *network = find_network(plugin, node);
    const nt_neuron_group *found =
        network ? nt_connectome_group(network, name ? name : "", NT_FAILED_MODEL,
                                      nt_plugin_instance_place_of(plugin, name), &plugin->failure)
                : NULL;
    return found ? (nt_plugin_group){found->members, found->count} : (nt_plugin_group){0};
}

static const char *neuron_id(const nt_plugin_host *host, const char *node, uint32_t neuron) {
    const nt_connectome *network = find_network(nt_plugin_instance_of(host), node);
    return network && neuron < network->neurons ? nt_names_text(&network->ids, neuron) : NULL;
}

static uint32_t neuron_index(const nt_plugin_host *host, const char *node, const char *id) {
    const nt_connectome *network = find_network(nt_plugin_instance_of(host), node);
    return network && id ? nt_names_find(&network->ids, id, strlen(id)) : UINT32_MAX;
}

static nt_inbox *inbox(const nt_plugin_host *host, const char *name) {
    nt_plugin_instance *plugin = nt_plugin_instance_of(host);
    if (!nt_plugin_instance_may_set_up(plugin))
        return NULL;
    nt_inbox *found = nt_inbox_find(&plugin->shared->inboxes, name ? name : host->name);
    if (!found)
        (void)nt_fail_memory(&plugin->failure);
    return found;
}

static const nt_plugin_port *bind(const nt_plugin_host *host, const char *name, nt_binding wanted) {
    static const nt_binding none = {.handle = NT_NO_PORT};
    nt_plugin_instance *plugin = nt_plugin_instance_of(host);
    if (plugin->phase != NT_PLUGIN_IS_CREATING || !name || wanted.hold > NT_HOLD_TARGET)
        host->refuse(host, NULL,
                     "a port must be asked for in `create`, with a name and a known kind");
    nt_binding *binding = allocate(host, 1, sizeof *binding);
    char *own_name = binding && name ? allocate(host, strlen(name) + 1, 1) : NULL;
    if (!own_name)
        return &none.port;
    *binding = wanted;
    binding->name = memcpy(own_name, name, strlen(name) + 1);
    binding->place = *nt_plugin_instance_place_of(plugin, name);
    NT_APPEND(nt_binding, plugin->bindings, binding);
    return &binding->port;
}

static const nt_plugin_port *feed(const nt_plugin_host *host, const char *name, size_t channels,
                                  uint32_t kind) {
    return bind(host, name,
                (nt_binding){.feeds = true, .channels = channels, .hold = (nt_input_hold)kind});
}

static const nt_plugin_port *feed_indices(const nt_plugin_host *host, const char *name, size_t max,
                                          uint32_t below, uint32_t kind) {
    if (!below)
        host->refuse(host, NULL, "a list's indices must be below a number of 1 or more");
    return bind(host, name,
                (nt_binding){
                    .feeds = true, .channels = max, .hold = (nt_input_hold)kind, .indices = below});
}

static const nt_plugin_port *watch(const nt_plugin_host *host, const char *name, size_t channels) {
    return bind(host, name, (nt_binding){.channels = channels});
}

static void *state(const nt_plugin_host *host, size_t bytes, uint32_t version) {
    nt_plugin_instance *plugin = nt_plugin_instance_of(host);
    if (plugin->phase != NT_PLUGIN_IS_ACTIVATING || plugin->state || bytes > MAX_STATE_BYTES)
        host->refuse(host, NULL,
                     "state must be asked for once, in `activate`, and be at most 1 GiB");
    const size_t whole = nt_round_up(bytes, sizeof(uint32_t));
    void *first = allocate(host, whole, 1);
    void *own = allocate(host, whole, 1);
    if (!own)
        return NULL;
    plugin->first_state = first;
    plugin->state_bytes = whole;
    plugin->state_fingerprint = nt_hash_text(nt_mix(bytes) + version, plugin->library.table.id);
    return plugin->state = own;
}

void nt_host_offer_model(nt_plugin_host *host) {
    host->allocate = allocate;
    host->group = group;
    host->neuron_id = neuron_id;
    host->neuron_index = neuron_index;
    host->inbox = inbox;
    host->feed = feed;
    host->feed_indices = feed_indices;
    host->watch = watch;
    host->state = state;
}
