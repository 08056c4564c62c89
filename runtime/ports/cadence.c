/* Follows the gaps between an input's writes, by the rules of docs/guards.md. */
#include "runtime/ports/cadence.h"

#include "kernels/support/processor.h"

#define MIN_GAPS 10
#define GAPS_REMEMBERED 64
/* After so many late writes in a row, the cadence itself has changed. */
#define MAX_LATE_WRITES 4

static uint32_t ticks_in(int64_t milliseconds, int64_t period_ns, uint32_t min) {
    return (uint32_t)nt_max_size((size_t)(milliseconds * NT_MILLISECOND_NS / period_ns), min);
}

nt_cadence_rule nt_cadence_rule_for(int64_t period_ns) {
    return (nt_cadence_rule){.slowest_gap = ticks_in(250, period_ns, 4),
                             .hiccup = ticks_in(20, period_ns, 0),
                             .first_run = ticks_in(500, period_ns, 0),
                             .later_run = ticks_in(2000, period_ns, 0)};
}

static void add_gap(nt_cadence *cadence) {
    const uint32_t gap = cadence->idle;
    cadence->longest_gap = (uint32_t)nt_max_size(cadence->longest_gap, gap);
    cadence->longest_recent_gap = (uint32_t)nt_max_size(cadence->longest_recent_gap, gap);
    cadence->late_writes = 0;
    if (++cadence->gaps % GAPS_REMEMBERED)
        return;
    cadence->longest_gap = cadence->longest_recent_gap;
    cadence->longest_recent_gap = 0;
}

static void follow_sensor(nt_cadence *cadence, const nt_cadence_rule *rule) {
    if (nt_cadence_is_overdue(cadence) && ++cadence->late_writes < MAX_LATE_WRITES)
        return;
    if (nt_cadence_is_overdue(cadence) && cadence->idle > rule->slowest_gap)
        *cadence = (nt_cadence){.phase = NT_CADENCE_LATER_RUN};
    else
        add_gap(cadence);
}

static void follow_run(nt_cadence *cadence, const nt_cadence_rule *rule) {
    const bool paused = cadence->idle > rule->slowest_gap ||
                        (cadence->gaps >= MIN_GAPS && cadence->idle > rule->hiccup &&
                         nt_cadence_is_overdue(cadence));
    if (paused) {
        /* A sensor's first sample may come well ahead of the rest. */
        *cadence = (nt_cadence){.phase = cadence->gaps ? NT_CADENCE_LATER_RUN : cadence->phase};
        return;
    }
    add_gap(cadence);
    cadence->run_ticks += cadence->idle;
    const bool first = cadence->phase == NT_CADENCE_FIRST_RUN;
    if (cadence->gaps >= MIN_GAPS &&
        cadence->run_ticks + cadence->idle >= (first ? rule->first_run : rule->later_run))
        cadence->phase = NT_CADENCE_STEADY;
}

void nt_cadence_note_write(nt_cadence *cadence, const nt_cadence_rule *rule) {
    if (cadence->phase == NT_CADENCE_UNWRITTEN)
        cadence->phase = NT_CADENCE_FIRST_RUN;
    else if (cadence->idle && cadence->phase == NT_CADENCE_STEADY)
        follow_sensor(cadence, rule);
    else if (cadence->idle)
        follow_run(cadence, rule);
    cadence->idle = 0;
}
