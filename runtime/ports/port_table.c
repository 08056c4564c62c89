/* Makes a port table, and finds the bound ports that an edit would break. */
#include "runtime/ports/port_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graphs/model/suggest.h"
#include "graphs/plan/channel_order.h"

_Static_assert(+NT_BIT == +NT_ELEMENT_BIT, "types are elements");
_Static_assert(+NT_TARGET == +NT_HOLD_TARGET, "input kinds are holds");

typedef struct maker {
    nt_port_table *table;
    const nt_port_table *old;
    size_t old_count;
    nt_port_catalog *catalog;
    nt_failure *failure;
} maker;

/* The port's handle in the old table, or else a new one. */
static size_t handle_of(const maker *m, const nt_port_info *info) {
    for (size_t i = 0; i < m->old_count; ++i) {
        const nt_port_entry *old = &m->old->ports[i];
        if (old->kind == info->kind && strcmp(old->info->name, info->name) == 0)
            return i;
    }
    return m->table->count++;
}

/* The port as the host knows it, with its columns even if a later edit has left those out. */
static const nt_port_info *as_known(const nt_port_entry *port) {
    return port->named ? port->named : port->info;
}

static nt_port_entry *add(const maker *m, size_t handle, const nt_port_info *info, size_t offset,
                          uint64_t neurons) {
    nt_port_entry *port = &m->table->ports[handle];
    const nt_port_entry *old = handle < m->old_count ? &m->old->ports[handle] : NULL;
    port->info = nt_port_catalog_keep(m->catalog, info);
    port->kind = info->kind == NT_PORT_GONE && old ? old->kind : info->kind;
    port->neurons = neurons;
    port->offset = offset;
    port->continues = old && nt_ports_alike(as_known(old), info) && old->neurons == neurons &&
                      (!old->order || info->columns);
    port->named = info->columns ? port->info : port->continues ? old->named : NULL;
    if (port->info)
        return port;
    (void)nt_fail_memory(m->failure);
    return NULL;
}

/* Fills `order` if the model's columns are the host's, each once. */
static bool find_order(const nt_model_input *input, const nt_port_info *host, uint32_t *order) {
    nt_names names = {0};
    bool found = true;
    for (uint32_t i = 0; found && i < input->size; ++i)
        found = nt_names_add(&names, input->columns[i], strlen(input->columns[i])) == i;
    memset(order, 0xff, input->size * sizeof *order);
    for (uint32_t i = 0; found && i < input->size; ++i) {
        const uint32_t own = nt_names_find(&names, host->columns[i], strlen(host->columns[i]));
        found = own != NT_NO_NAME && order[own] == UINT32_MAX;
        if (found)
            order[own] = i;
    }
    nt_names_release(&names);
    return found;
}

static bool add_input(const maker *m, size_t index, const nt_signal *signal) {
    nt_port_table *table = m->table;
    const nt_model *model = &table->file->model;
    const nt_model_input *input = &model->inputs[index];
    nt_port_info info = {.name = input->name,
                         .kind = NT_PORT_INPUT,
                         .size = (size_t)input->size * model->batch,
                         .streams = model->batch,
                         .columns = input->columns,
                         .input_kind = (nt_input_kind)input->hold,
                         .indices = input->indices};
    const size_t handle = handle_of(m, &info);
    nt_port_entry *port = table->inputs[index] = &table->ports[handle];
    const nt_port_info *host =
        handle < m->old_count && m->old->ports[handle].bound ? m->old->ports[handle].info : NULL;
    if (host && host->columns && input->columns && nt_port_channels(host) == input->size &&
        !nt_ports_alike(host, &info)) {
        uint32_t *order = nt_pool_take(&table->pool, input->size, sizeof *order);
        port->reordered = nt_pool_take(&table->pool, info.size, sizeof(float));
        if (!order || !port->reordered)
            return nt_fail_memory(m->failure);
        port->order = find_order(input, host, order) ? order : NULL;
        info.columns = port->order ? host->columns : info.columns;
    }
    if (!nt_input_guard_open(&port->guard, model, input, signal, &table->pool))
        return nt_fail_memory(m->failure);
    port->columns = signal->fingerprint;
    return add(m, handle, &info, signal->input_offset, 0);
}

static nt_port_entry *add_export(const maker *m, const nt_export *export) {
    static const nt_port_kind kinds[] = {[NT_EXPORT_OUTPUT] = NT_PORT_OUTPUT,
                                         [NT_EXPORT_SPIKES] = NT_PORT_SPIKES,
                                         [NT_EXPORT_TAP] = NT_PORT_TAP};
    const nt_node *node = export->signal ? export->signal->node : export->tensor->node;
    const nt_port_info info = {.name = export->name,
                               .kind = kinds[export->kind],
                               .type = (nt_type) export->element,
                               .size = export->count,
                               .columns = export->columns,
                               .names = export->signal && !export->columns ? export->signal->names
                                                                           : NULL,
                               .node = node ? node->name : NULL,
                               .streams = export->signal ? m->table->file->model.batch : 1,
                               .steps = export->signal ? export->signal->steps : 0};
    return add(m, handle_of(m, &info), &info, export->offset,
               export->signal && export->kind == NT_EXPORT_SPIKES ? export->signal->fingerprint
                                                                  : 0);
}

/* The host keeps its own order of an input, so an output that follows the model's does not
 * continue. */
static bool check_order(const maker *m, const nt_plan *plan, const nt_signal *output,
                        nt_port_entry *output_port) {
    const nt_signal *input = plan->signals;
    for (size_t i = 0; i < m->table->file->model.input_count; ++i, input = input->next) {
        const nt_port_entry *port = m->table->inputs[i];
        const nt_port_entry *old = port->continues ? &m->old->ports[port - m->table->ports] : NULL;
        bool follows = false;
        if (old && (old->order || port->order) && old->columns != port->columns &&
            !nt_plan_follows_order(plan, output, input, &follows))
            return nt_fail_memory(m->failure);
        output_port->continues &= !follows;
    }
    return true;
}

static bool find_fallback(const maker *m, nt_port_entry *output, const nt_value *name) {
    nt_suggestion suggestion = {.unknown = name->text};
    for (size_t i = 0; i < m->table->file->model.input_count; ++i) {
        const nt_port_entry *input = m->table->inputs[i];
        nt_suggestion_offer(&suggestion, input->info->name);
        if (strcmp(input->info->name, name->text) == 0)
            output->fallback = input;
    }
    if (!output->fallback)
        return nt_fail_suggesting(m->failure, NT_FAILED_MODEL, &name->place, &suggestion,
                                  "'fallback' must be finite numbers or an input, and the model "
                                  "has no input '%.80s'",
                                  name->text);
    const nt_port_info *input = output->fallback->info;
    if (input->input_kind != NT_LEVEL || input->indices)
        return nt_fail_model(m->failure, &name->place,
                             "input '%s' cannot be a fallback: that needs numbers of kind 'level'",
                             input->name);
    return input->size == output->info->size ||
           nt_fail_model(
               m->failure, &name->place,
               "input '%s' has size %zu, so it cannot stand in for output '%s' of size %zu",
               input->name, nt_port_channels(input), output->info->name,
               nt_port_channels(output->info));
}

static bool add_all(const maker *m, const nt_plan *plan) {
    nt_port_table *table = m->table;
    const nt_model *model = &table->file->model;
    const nt_signal *signal = plan->signals;
    for (size_t i = 0; i < model->input_count; ++i, signal = signal->next) {
        if (!add_input(m, i, signal))
            return false;
    }
    size_t outputs = 0;
    for (const nt_export *export = plan->exports; export; export = export->next) {
        if (export->kind == NT_EXPORT_SPREAD)
            continue;
        nt_port_entry *port = add_export(m, export);
        if (!port)
            return false;
        if (export->kind != NT_EXPORT_OUTPUT)
            continue;
        if (!check_order(m, plan, export->signal, port))
            return false;
        const nt_model_output *output = &model->outputs[outputs];
        table->outputs[outputs++] = port;
        port->spread_offset = export->spread ? export->spread->offset : 0;
        if (!nt_output_guard_open(&port->output_guard, model, output, export, &table->pool,
                                  m->failure) ||
            (output->fallback_input && !find_fallback(m, port, output->fallback_input)))
            return false;
    }
    for (const nt_sent_output *sent = plan->sent_outputs; sent; sent = sent->next)
        table->outputs[sent->output]->fed_back = (float *)(table->held + sent->offset);
    for (size_t i = 0; i < m->old_count; ++i) {
        const nt_port_info gone = {.name = m->old->ports[i].info->name, .kind = NT_PORT_GONE};
        if (!table->ports[i].info && !add(m, i, &gone, 0, 0))
            return false;
    }
    return true;
}

static bool allocate(nt_port_table *table, const nt_plan *plan) {
    const nt_model *model = &table->file->model;
    size_t capacity = table->count + model->input_count;
    for (const nt_export *export = plan->exports; export; export = export->next)
        ++capacity;
    table->ports = nt_pool_take(&table->pool, capacity, sizeof *table->ports);
    table->inputs = nt_pool_take(&table->pool, model->input_count, sizeof(nt_port_entry *));
    table->outputs = nt_pool_take(&table->pool, model->output_count, sizeof(nt_port_entry *));
    table->held = nt_pool_take(&table->pool, plan->input_bytes, 1);
    table->shown = nt_pool_take(&table->pool, plan->output_bytes, 1);
    return table->ports && table->inputs && table->outputs && table->held && table->shown;
}

nt_port_table *nt_port_table_make(const nt_plan *plan, nt_model_file *file,
                                  const nt_port_table *old, nt_port_catalog *catalog,
                                  nt_failure *failure) {
    nt_port_table *table = nt_allocate(1, sizeof *table);
    const maker m = {table, old, old ? old->count : 0, catalog, failure};
    if (table)
        *table = (nt_port_table){.file = nt_model_file_hold(file), .count = m.old_count};
    if (table && allocate(table, plan) ? add_all(&m, plan) : nt_fail_memory(failure)) {
        nt_port_table_reset(table);
        return table;
    }
    nt_port_table_free(table);
    return NULL;
}

void nt_port_table_free(nt_port_table *table) {
    if (!table)
        return;
    nt_model_file_drop(table->file);
    nt_pool_release(&table->pool);
    free(table);
}

nt_port nt_port_table_find(const nt_port_table *table, const char *name, unsigned kinds) {
    const nt_port_entry *found = NULL;
    for (const nt_port_entry *port = table->ports; port < table->ports + table->count; ++port) {
        if (kinds & NT_PORTS_OF(port->info->kind) && strcmp(port->info->name, name) == 0 &&
            (!found || port->kind < found->kind))
            found = port;
    }
    return found ? (nt_port)(found - table->ports) : NT_NO_PORT;
}

nt_port nt_port_table_broken(const nt_port_table *table, const nt_port_table *old) {
    for (size_t i = 0; i < old->count; ++i) {
        if (old->ports[i].bound && !table->ports[i].continues)
            return (nt_port)i;
    }
    return NT_NO_PORT;
}

/* The port's own entry, or else its section, or else the model's start. */
static const nt_place *place_of(const nt_model_file *file, nt_port_kind kind, const char *name) {
    const char *section = kind == NT_PORT_INPUT    ? "inputs"
                          : kind == NT_PORT_OUTPUT ? "outputs"
                                                   : "nodes";
    char path[128];
    snprintf(path, sizeof path, "%s.%.*s", section, (int)nt_min_size(strcspn(name, "."), 100),
             name);
    const nt_entry *entry = nt_entries_find(&file->entries, path);
    return &(entry ? entry : nt_entries_find(&file->entries, section))->place;
}

bool nt_port_table_explain(const nt_port_table *table, const nt_port_table *old, nt_port broken,
                           nt_failure *failure) {
    static const char *const kinds[] = {"input", "output", "spike port", "tap"};
    const nt_port_info *was = as_known(&old->ports[broken]);
    const nt_port_info *now = table->ports[broken].info;
    nt_failure_set(failure, NT_FAILED_MODEL, place_of(table->file, was->kind, was->name),
                   "%s '%s' is in use, and this edit would ", kinds[was->kind], was->name);
    if (now->kind == NT_PORT_GONE)
        nt_failure_append(failure, "remove it");
    else if (now->size != was->size)
        nt_failure_append(failure, "change its size from %zu to %zu", was->size, now->size);
    else
        nt_failure_append(failure, "change its %s",
                          now->streams != was->streams         ? "streams"
                          : now->input_kind != was->input_kind ? "kind"
                          : now->indices != was->indices       ? "indices"
                          : now->steps != was->steps           ? "steps"
                          : now->type != was->type             ? "type"
                          : now->kind == NT_PORT_SPIKES        ? "neurons"
                          : nt_ports_alike(was, now) ? "channels, which follow an input's columns"
                                                     : "columns");
    nt_failure_append(failure, "; that needs a restart");
    return false;
}
