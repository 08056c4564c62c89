/* An engine's statistics. The ticks write them, and any thread may read them with no lock. */
#ifndef NT_RUNTIME_STATS_COUNTERS_H
#define NT_RUNTIME_STATS_COUNTERS_H

#include "runtime/stats/histogram.h"
#include "runtime/stats/named_list.h"

/* The counters are named as in nt_stats. */
// clang-format off
#define NT_COUNTERS(X)                                                                             \
    X(overruns) X(skipped_periods) X(updates) X(late_updates) X(armed_acts) X(give_ups)            \
    X(second_attempts) X(disarms) X(replaced_inputs) X(limited_outputs) X(replaced_outputs)        \
    X(skipped_gradients) X(skipped_indices) X(rollbacks) X(reloads) X(reload_errors) X(saves)      \
    X(save_errors) X(stream_drops) X(saturated_inputs) X(stale_inputs) X(unlearned_ticks)          \
    X(unlearned_after_skips) X(unlearned_after_edits) X(clipped_values) X(outliers)                \
    X(dropped_labels) X(clipped_gradients) X(resting_updates) X(unsure_outputs)                    \
    X(unlearned_after_guards)
// clang-format on

#define NT_COUNTER_FIELD(name) nt_counter name;
typedef struct nt_statistics {
    NT_COUNTERS(NT_COUNTER_FIELD)
    nt_histogram act;
    nt_histogram settle;
    nt_histogram wake;
    nt_histogram boundary;
    nt_named_list losses;      /* of nt_running_loss */
    nt_counter rolled_back_at; /* the first tick after the latest rollback, or 0; never cleared */
} nt_statistics;
#undef NT_COUNTER_FIELD

#endif
