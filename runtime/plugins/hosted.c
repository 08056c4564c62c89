/* The life of one instance of a plugin. */
#include "runtime/plugins/hosted.h"

#include <stdlib.h>
#include <string.h>

#include "graphs/suggest.h"
#include "kernels/support/random.h"
#include "runtime/config/ports.h"
#include "runtime/engine/engine.h"

static bool start(nt_hosted *hosted) {
    const nt_value *entry = hosted->entry;
    const nt_model *model = &hosted->file->model;
    nt_plugin_world *world = &hosted->engine->plugin_world;
    nt_plugin_host *host = &hosted->host;
    hosted->times = nt_roster_find(&world->times, entry->name, sizeof *hosted->times);
    if (!hosted->times)
        return nt_fail_memory(&hosted->failure);
    *host = (nt_plugin_host){.abi_major = NT_PLUGIN_ABI_MAJOR,
                             .abi_minor = NT_PLUGIN_ABI_MINOR,
                             .size = sizeof *host,
                             .name = hosted->times->member.name,
                             .period_ns = model->period_ns,
                             .streams = model->batch,
                             .seed = nt_hash_text(model->seed, entry->name)};
    nt_host_offer_parameters(host);
    nt_host_offer_model(host);
    nt_host_offer_ticks(host);
    if (((const nt_tree *)entry->data)->kind != NT_TREE_MAP)
        return nt_fail_model(&hosted->failure, &entry->place,
                             "plugin '%s' must be a mapping of keys, such as {use: signal}",
                             entry->name);
    const char *use = host->text(host, "use", NULL);
    if (hosted->failure.kind ||
        !nt_plugin_library_open(&hosted->library, &world->finder, use, hosted->file->path,
                                nt_hosted_place_of(hosted, use), &hosted->failure))
        return false;
    hosted->plugin = hosted->library.table.create(host);
    if (!hosted->plugin)
        host->refuse(host, NULL, "it could not be created, and gave no reason");
    return !hosted->failure.kind;
}

nt_hosted *nt_hosted_create(nt_engine *engine, nt_model_file *file, const nt_value *entry,
                            nt_failure *failure) {
    nt_hosted *hosted = nt_allocate(1, sizeof *hosted);
    if (!hosted) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    hosted->engine = engine;
    hosted->holders = 1;
    hosted->file = nt_model_file_hold(file);
    hosted->entry = entry;
    if (start(hosted))
        return hosted;
    *failure = hosted->failure;
    nt_hosted_drop(hosted);
    return NULL;
}

bool nt_hosted_declare(const nt_hosted *hosted, nt_model_file *file, nt_failure *failure) {
    for (const nt_binding *b = hosted->bindings; b; b = b->next) {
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

static bool resolve(nt_hosted *hosted, nt_binding *binding, const nt_port_table *table) {
    const unsigned kinds = kinds_for(binding);
    nt_suggestion suggestion = {.unknown = binding->name};
    for (size_t i = 0; i < table->count; ++i) {
        if (kinds & NT_PORTS_OF(table->ports[i].info->kind))
            nt_suggestion_offer(&suggestion, table->ports[i].info->name);
    }
    binding->handle = nt_port_table_find(table, binding->name, kinds);
    if (binding->handle == NT_NO_PORT)
        return nt_fail_suggesting(&hosted->failure, NT_FAILED_MODEL, &binding->place, &suggestion,
                                  "plugin '%s' needs the %s '%.80s', which the model does not have",
                                  hosted->host.name, binding->feeds ? "input" : "port",
                                  binding->name);
    const nt_port_info *info = table->ports[binding->handle].info;
    binding->port = (nt_plugin_port){info->size, info->type, info->columns};
    if (binding->indices > info->indices)
        return nt_fail_model(&hosted->failure, &binding->place,
                             "plugin '%s' needs '%s' to be a list with 'indices: %u' or more",
                             hosted->host.name, binding->name, binding->indices);
    return !binding->channels || binding->channels == nt_port_channels(info) ||
           nt_fail_model(&hosted->failure, &binding->place,
                         "'%s' has size %zu, and plugin '%s' needs size %zu", binding->name,
                         nt_port_channels(info), hosted->host.name, binding->channels);
}

bool nt_hosted_activate(nt_hosted *hosted, const nt_port_table *table, nt_failure *failure) {
    hosted->phase = NT_HOSTED_ACTIVATING;
    bool resolved = true;
    for (nt_binding *binding = hosted->bindings; resolved && binding; binding = binding->next)
        resolved = resolve(hosted, binding, table);
    if (resolved && hosted->library.table.activate)
        hosted->library.table.activate(hosted->plugin);
    if (!nt_hosted_check_parameters(hosted)) {
        *failure = hosted->failure;
        return false;
    }
    if (hosted->state)
        memcpy(hosted->first_state, hosted->state, hosted->state_bytes);
    hosted->phase = NT_HOSTED_RUNNING;
    return true;
}

/* It holds on to its own version of the model, and would keep that one's networks in memory. */
bool nt_hosted_suits(const nt_hosted *hosted, const nt_model_file *file, const nt_value *entry) {
    const nt_model_file *own = hosted->file;
    bool suits = nt_tree_equal(hosted->entry->data, entry->data) &&
                 own->model.seed == file->model.seed && own->model.batch == file->model.batch &&
                 nt_model_file_same_networks(own, file);
    for (const nt_stamped_file *stamped = hosted->files; suits && stamped; stamped = stamped->next)
        suits = nt_file_stamp(stamped->path) == stamped->stamp;
    return suits;
}

bool nt_hosted_suits_ports(const nt_hosted *hosted, const nt_port_table *table) {
    bool suits = true;
    for (const nt_binding *binding = hosted->bindings; suits && binding; binding = binding->next)
        suits = table->ports[binding->handle].continues &&
                table->ports[binding->handle].info->columns == binding->port.columns &&
                nt_port_table_find(table, binding->name, kinds_for(binding)) == binding->handle;
    return suits;
}

void nt_hosted_drop(nt_hosted *hosted) {
    if (!hosted || --hosted->holders)
        return;
    hosted->phase = NT_HOSTED_ENDING;
    if (hosted->plugin && hosted->library.table.destroy)
        hosted->library.table.destroy(hosted->plugin);
    nt_plugin_library_close(&hosted->library);
    nt_names_release(&hosted->asked);
    nt_pool_release(&hosted->pool);
    nt_model_file_drop(hosted->file);
    free(hosted);
}
