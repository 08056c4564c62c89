/* Makes a set of plugins from a model and the set before. */
#include "runtime/plugins/set.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static nt_plugin_instance *find(const nt_plugin_set *set, const char *name) {
    for (size_t i = 0; set && i < set->count; ++i) {
        if (strcmp(set->items[i]->host.name, name) == 0)
            return set->items[i];
    }
    return NULL;
}

static bool has_one_clock(const nt_plugin_set *set, const nt_model_file *file,
                          nt_failure *failure) {
    const nt_plugin_instance *first = NULL;
    for (size_t i = 0; i < set->count; ++i) {
        if (!set->items[i]->cue.patience_ns)
            continue;
        if (first)
            return nt_fail_model(failure, &file->plugins->items[i].name_place,
                                 "plugins '%s' and '%s' both clock the ticks, and only one may",
                                 first->host.name, set->items[i]->host.name);
        first = set->items[i];
    }
    return true;
}

nt_plugin_set *nt_plugins_create(nt_plugin_shared *shared, nt_model_file *file,
                                 const nt_plugin_set *old, nt_failure *failure) {
    nt_plugin_set *set =
        nt_allocate(1, sizeof *set + file->plugins->count * sizeof(nt_plugin_instance *));
    bool created = set || nt_fail_memory(failure);
    for (size_t i = 0; created && i < file->plugins->count; ++i) {
        const nt_value *entry = &file->plugins->items[i];
        nt_plugin_instance *plugin = find(old, entry->name);
        if (plugin && nt_plugin_instance_suits(plugin, file, entry))
            ++plugin->holders;
        else
            plugin = nt_plugin_instance_create(shared, file, entry, failure);
        set->items[set->count++] = plugin;
        created = plugin && nt_plugin_instance_declare(plugin, file, failure);
    }
    if (created && has_one_clock(set, file, failure))
        return set;
    nt_plugins_free(set);
    return NULL;
}

/* A plugin that runs already is made anew if its ports have changed. */
bool nt_plugins_activate(nt_plugin_set *set, const nt_port_table *table, nt_failure *failure) {
    for (size_t i = 0; i < set->count; ++i) {
        nt_plugin_instance *running =
            set->items[i]->phase == NT_PLUGIN_IS_RUNNING ? set->items[i] : NULL;
        if (running && nt_plugin_instance_suits_ports(running, table))
            continue;
        if (running) {
            set->items[i] = nt_plugin_instance_create(running->shared, table->file,
                                                      &table->file->plugins->items[i], failure);
            nt_plugin_instance_drop(running);
        }
        if (!set->items[i] || !nt_plugin_instance_activate(set->items[i], table, failure))
            return false;
    }
    return true;
}

bool nt_plugins_same(const nt_plugin_set *a, const nt_plugin_set *b) {
    return a->count == b->count &&
           memcmp(a->items, b->items, a->count * sizeof(nt_plugin_instance *)) == 0;
}

const nt_plugin_instance *nt_plugins_predecessor(const nt_plugin_set *old,
                                                 const nt_plugin_instance *plugin) {
    const nt_plugin_instance *before = find(old, plugin->host.name);
    return before && before->state_fingerprint == plugin->state_fingerprint ? before : NULL;
}

void nt_plugins_carry(const nt_plugin_set *set, const nt_plugin_set *old, nt_transfer *transfer) {
    for (size_t i = 0; i < set->count; ++i) {
        const nt_plugin_instance *plugin = set->items[i];
        const nt_plugin_instance *before = nt_plugins_predecessor(old, plugin);
        if (before && before != plugin)
            nt_transfer_add(transfer, &transfer->own,
                            (nt_move){plugin->state, before->state, plugin->state_bytes});
    }
}

void nt_plugins_pass_on_logs(const nt_plugin_set *set, void (*take)(void *user, const char *line),
                             void *user) {
    for (size_t i = 0; set && i < set->count; ++i) {
        nt_plugin_instance *plugin = set->items[i];
        for (const uint64_t end = plugin->logged; plugin->passed_on < end;) {
            char line[NT_LOG_BYTES + 80];
            snprintf(line, sizeof line, "%s: %s\n", plugin->host.name,
                     plugin->lines[plugin->passed_on % NT_LOG_LINES]);
            ++plugin->passed_on;
            take(user, line);
        }
    }
}

void nt_plugins_free(nt_plugin_set *set) {
    for (size_t i = set ? set->count : 0; i--;)
        nt_plugin_instance_drop(set->items[i]);
    free(set);
}

void nt_plugin_shared_release(nt_plugin_shared *shared) {
    nt_pool_release(&shared->finder.pool);
    nt_pool_release(&shared->times.pool);
    nt_pool_release(&shared->inboxes.pool);
}
