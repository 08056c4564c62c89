/* Creates, activates and destroys one instance of a plugin. */
#include "runtime/plugins/plugin_instance.h"

#include <stdlib.h>
#include <string.h>

#include "graphs/model/suggest.h"
#include "kernels/support/random.h"
#include "runtime/config/ports.h"

static bool start(nt_plugin_instance *plugin) {
    const nt_value *entry = plugin->entry;
    const nt_model *model = &plugin->file->model;
    nt_plugin_shared *shared = plugin->shared;
    nt_plugin_host *host = &plugin->host;
    plugin->times = nt_named_list_find(&shared->times, entry->name, sizeof *plugin->times);
    if (!plugin->times)
        return nt_fail_memory(&plugin->failure);
    *host = (nt_plugin_host){.abi_major = NT_PLUGIN_ABI_MAJOR,
                             .abi_minor = NT_PLUGIN_ABI_MINOR,
                             .size = sizeof *host,
                             .name = plugin->times->entry.name,
                             .period_ns = model->period_ns,
                             .streams = model->batch,
                             .seed = nt_hash_text(model->seed, entry->name)};
    nt_host_offer_parameters(host);
    nt_host_offer_model(host);
    nt_host_offer_ticks(host);
    nt_host_offer_engine(host);
    if (((const nt_tree *)entry->data)->kind != NT_TREE_MAP)
        return nt_fail_model(&plugin->failure, &entry->place,
                             "plugin '%s' must be a mapping of keys, such as {use: signal}",
                             entry->name);
    const char *use = host->text(host, "use", NULL);
    if (plugin->failure.kind ||
        !nt_plugin_library_open(&plugin->library, &shared->finder, use, plugin->file->path,
                                nt_plugin_instance_place_of(plugin, use), &plugin->failure))
        return false;
    plugin->self = plugin->library.table.create(host);
    if (!plugin->self)
        host->refuse(host, NULL, "it could not be created, and gave no reason");
    return !plugin->failure.kind;
}

nt_plugin_instance *nt_plugin_instance_create(nt_plugin_shared *shared, nt_model_file *file,
                                              const nt_value *entry, nt_failure *failure) {
    nt_plugin_instance *plugin = nt_allocate(1, sizeof *plugin);
    if (!plugin) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    plugin->shared = shared;
    plugin->holders = 1;
    plugin->file = nt_model_file_hold(file);
    plugin->entry = entry;
    if (start(plugin))
        return plugin;
    *failure = plugin->failure;
    nt_plugin_instance_drop(plugin);
    return NULL;
}

bool nt_plugin_instance_declare(const nt_plugin_instance *plugin, nt_model_file *file,
                                nt_failure *failure) {
    for (const nt_binding *b = plugin->bindings; b; b = b->next) {
        const nt_model_input input = {.name = b->name,
                                      .size = (uint32_t)nt_min_size(b->channels, UINT32_MAX),
                                      .hold = b->hold,
                                      .indices = b->indices};
        if (b->feeds && b->channels && !nt_model_file_add_input(file, &input, &b->place, failure))
            return false;
        if (!b->feeds && !nt_model_has_output(&file->model, b->name) &&
            !nt_model_file_add_tap(file, b->name, &b->place, failure))
            return false;
    }
    return true;
}

static unsigned kinds_for(const nt_binding *binding) {
    return binding->feeds ? NT_PORTS_OF(NT_PORT_INPUT)
                          : NT_PORTS_OF(NT_PORT_OUTPUT) | NT_TAPPED_PORTS;
}

static bool resolve(nt_plugin_instance *plugin, nt_binding *binding, const nt_port_table *table) {
    const unsigned kinds = kinds_for(binding);
    nt_suggestion suggestion = {.unknown = binding->name};
    for (size_t i = 0; i < table->count; ++i) {
        if (kinds & NT_PORTS_OF(table->ports[i].info->kind))
            nt_suggestion_offer(&suggestion, table->ports[i].info->name);
    }
    binding->handle = nt_port_table_find(table, binding->name, kinds);
    if (binding->handle == NT_NO_PORT)
        return nt_fail_suggesting(&plugin->failure, NT_FAILED_MODEL, &binding->place, &suggestion,
                                  "plugin '%s' needs the %s '%.80s', which the model does not have",
                                  plugin->host.name, binding->feeds ? "input" : "port",
                                  binding->name);
    const nt_port_entry *entry = &table->ports[binding->handle];
    const nt_port_info *info = entry->info;
    binding->port =
        (nt_plugin_port){info->size,
                         info->type,
                         info->columns,
                         .kind = binding->feeds ? entry->guard.input->hold : 0,
                         .has_fallback = entry->fallback || entry->output_guard.has_fallback,
                         .steps = entry->info->steps};
    if (binding->indices > info->indices)
        return nt_fail_model(&plugin->failure, &binding->place,
                             "plugin '%s' needs '%s' to be a list with 'indices: %u' or more",
                             plugin->host.name, binding->name, binding->indices);
    return !binding->channels || binding->channels == nt_port_channels(info) ||
           nt_fail_model(&plugin->failure, &binding->place,
                         "'%s' has size %zu, and plugin '%s' needs size %zu", binding->name,
                         nt_port_channels(info), plugin->host.name, binding->channels);
}

bool nt_plugin_instance_activate(nt_plugin_instance *plugin, const nt_port_table *table,
                                 nt_failure *failure) {
    plugin->phase = NT_PLUGIN_IS_ACTIVATING;
    bool resolved = true;
    for (nt_binding *binding = plugin->bindings; resolved && binding; binding = binding->next)
        resolved = resolve(plugin, binding, table);
    if (resolved && plugin->library.table.activate)
        plugin->library.table.activate(plugin->self);
    if (!nt_plugin_instance_check_parameters(plugin)) {
        *failure = plugin->failure;
        return false;
    }
    if (plugin->state)
        memcpy(plugin->first_state, plugin->state, plugin->state_bytes);
    plugin->phase = NT_PLUGIN_IS_RUNNING;
    return true;
}

/* The networks must be the same too, since a plugin holds its version of the model and would keep
 * old ones in memory. */
bool nt_plugin_instance_suits(const nt_plugin_instance *plugin, const nt_model_file *file,
                              const nt_value *entry) {
    const nt_model_file *own = plugin->file;
    bool suits = nt_tree_equal(plugin->entry->data, entry->data) &&
                 own->model.seed == file->model.seed && own->model.batch == file->model.batch &&
                 nt_model_file_same_networks(own, file);
    for (const nt_stamped_file *stamped = plugin->files; suits && stamped; stamped = stamped->next)
        suits = nt_file_stamp(stamped->path) == stamped->stamp;
    return suits;
}

bool nt_plugin_instance_suits_ports(const nt_plugin_instance *plugin, const nt_port_table *table) {
    bool suits = true;
    for (const nt_binding *binding = plugin->bindings; suits && binding; binding = binding->next)
        suits = table->ports[binding->handle].continues &&
                table->ports[binding->handle].info->columns == binding->port.columns &&
                nt_port_table_find(table, binding->name, kinds_for(binding)) == binding->handle;
    return suits;
}

void nt_plugin_instance_drop(nt_plugin_instance *plugin) {
    if (!plugin || --plugin->holders)
        return;
    plugin->phase = NT_PLUGIN_IS_ENDING;
    if (plugin->self && plugin->library.table.destroy)
        plugin->library.table.destroy(plugin->self);
    nt_plugin_library_close(&plugin->library);
    nt_names_release(&plugin->asked);
    nt_pool_release(&plugin->pool);
    nt_model_file_drop(plugin->file);
    free(plugin);
}
