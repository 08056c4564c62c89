/* Calls the plugins around each act, and times some of those calls. */
#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/plugins/set.h"

/* Reading the clock costs more than an idle plugin does. */
#define TIMED_EVERY 64

static int64_t call(void (*hook)(void *self, uint64_t tick), void *self, uint64_t tick,
                    bool timed) {
    const int64_t start = timed && hook ? nt_now_ns() : 0;
    if (hook)
        hook(self, tick);
    return timed && hook ? nt_now_ns() - start : 0;
}

void nt_plugins_before_act(const nt_plugin_set *set, nt_plugin_shared *shared, uint64_t tick) {
    const bool timed = ++shared->acts % TIMED_EVERY == 1;
    for (size_t i = 0; i < set->count; ++i) {
        nt_plugin_instance *plugin = set->items[i];
        plugin->timed_ns = call(plugin->library.table.before_act, plugin->self, tick, timed);
    }
}

void nt_plugins_after_act(const nt_plugin_set *set, const nt_plugin_shared *shared, uint64_t tick) {
    const bool timed = shared->acts % TIMED_EVERY == 1;
    for (size_t i = 0; i < set->count; ++i) {
        const nt_plugin_instance *plugin = set->items[i];
        const uint64_t ns = (uint64_t)(plugin->timed_ns + call(plugin->library.table.after_act,
                                                               plugin->self, tick, timed));
        if (!timed)
            continue;
        nt_counter_add(&plugin->times->ticks, 1);
        nt_counter_add(&plugin->times->total_ns, ns);
        if (ns > nt_counter_get(&plugin->times->max_ns))
            nt_counter_set(&plugin->times->max_ns, ns);
    }
}

nt_cue *nt_plugins_cue(const nt_plugin_set *set) {
    for (size_t i = 0; i < set->count; ++i) {
        if (set->items[i]->cue.patience_ns)
            return &set->items[i]->cue;
    }
    return NULL;
}

bool nt_plugins_allow_any_pace(const nt_plugin_set *set, nt_failure *failure) {
    for (size_t i = 0; i < set->count; ++i) {
        if (set->items[i]->needs_real_time)
            return nt_fail(failure, NT_FAILED_MODEL,
                           "plugin '%s' sends commands to a robot, so this model runs only in real "
                           "time; for a benchmark or a free run, leave out what it sends",
                           set->items[i]->host.name);
    }
    return true;
}

void nt_plugins_show(const nt_plugin_set *set, nt_plugin_shared *shared) {
    for (size_t i = 0; i < set->count; ++i)
        set->items[i]->times->entry.chosen = true;
    nt_named_list_relist(&shared->times);
}

void nt_plugins_clear_times(nt_plugin_shared *shared) {
    for (nt_named_entry *entry = shared->times.first; entry; entry = entry->next) {
        nt_plugin_times *times = (nt_plugin_times *)entry;
        times->ticks = times->total_ns = times->max_ns = times->dropped_logs = 0;
    }
}

void nt_plugins_reset(const nt_plugin_set *set) {
    for (size_t i = 0; i < set->count; ++i) {
        if (set->items[i]->state)
            memcpy(set->items[i]->state, set->items[i]->first_state, set->items[i]->state_bytes);
    }
}
