/* Turns the keys of plasticity into its constants. */
#include "graphs/ops/spiking/plasticity.h"

static void tabulate(nt_lif_fading *fading, double time_constant) {
    fading->time_constant = time_constant;
    for (int64_t ticks = 0; ticks < NT_LIF_TABULATED_TICKS; ++ticks)
        fading->after[ticks] = nt_lif_fade_exactly(fading, ticks);
}

bool nt_plasticity_derive(const nt_plasticity_config *c, int64_t unit, nt_lif_plasticity *rule,
                          nt_failure *failure) {
    if (c->min_gain.number > c->max_gain.number)
        return nt_fail_model(failure, c->min_gain.given ? &c->min_gain.place : &c->max_gain.place,
                             "'min_gain' is above 'max_gain'");
    if (!rule)
        return true;
    rule->window_ticks = c->window.integer / unit;
    rule->potentiation = c->potentiation.number;
    rule->depression = c->depression.number;
    rule->learning_rate = c->learning_rate.number;
    rule->restoring = c->restoring.number;
    rule->min_gain = c->min_gain.number;
    rule->max_gain = c->max_gain.number;
    tabulate(&rule->trace, (double)c->trace.integer / (double)unit);
    tabulate(&rule->pair, (double)c->pair.integer / (double)unit);
    return true;
}
