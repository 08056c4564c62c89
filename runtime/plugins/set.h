/* The plugins of one version of a model, in the model's order. An edit makes a new set, which
 * shares with the old set each plugin that the edit leaves as it was. */
#ifndef NT_RUNTIME_PLUGINS_SET_H
#define NT_RUNTIME_PLUGINS_SET_H

#include "runtime/instance/transfer.h"
#include "runtime/plugins/plugin_instance.h"

typedef struct nt_plugin_set {
    size_t count;
    nt_plugin_instance *items[];
} nt_plugin_set;

/* Creates the plugins, and adds what they need to `file`. `old` may be NULL, or ticking. NULL if it
 * fails. */
nt_plugin_set *nt_plugins_create(nt_plugin_shared *shared, nt_model_file *file,
                                 const nt_plugin_set *old, nt_failure *failure);

bool nt_plugins_activate(nt_plugin_set *set, const nt_port_table *table, nt_failure *failure);

/* Whether the two sets hold the same plugin instances. */
bool nt_plugins_same(const nt_plugin_set *a, const nt_plugin_set *b);

/* The plugin in `old` whose state `plugin` goes on from, which may be itself; or NULL. */
const nt_plugin_instance *nt_plugins_predecessor(const nt_plugin_set *old,
                                                 const nt_plugin_instance *plugin);

/* Has the boundary hand each state on. */
void nt_plugins_carry(const nt_plugin_set *set, const nt_plugin_set *old, nt_transfer *transfer);

/* Gives each waiting line of their logs to `take`, after the plugin's name. Accepts NULL. */
void nt_plugins_pass_on_logs(const nt_plugin_set *set, void (*take)(void *user, const char *line),
                             void *user);

/* Accepts NULL. */
void nt_plugins_free(nt_plugin_set *set);

void nt_plugin_shared_release(nt_plugin_shared *shared);

/* The rest, in ticking.c, are for the ticking thread. */

void nt_plugins_before_act(const nt_plugin_set *set, nt_plugin_shared *shared, uint64_t tick);
void nt_plugins_after_act(const nt_plugin_set *set, const nt_plugin_shared *shared, uint64_t tick);

/* That of the plugin which is the clock, or NULL. It lasts until the next boundary. */
nt_cue *nt_plugins_cue(const nt_plugin_set *set);

/* Fails if one of them commands something real. */
bool nt_plugins_allow_any_pace(const nt_plugin_set *set, nt_failure *failure);

/* Lists the times of these plugins, and no others. */
void nt_plugins_show(const nt_plugin_set *set, nt_plugin_shared *shared);
void nt_plugins_clear_times(nt_plugin_shared *shared);
void nt_plugins_reset(const nt_plugin_set *set);

#endif
