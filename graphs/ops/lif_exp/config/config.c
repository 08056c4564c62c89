/* op: lif_exp. What both its paths make of its keys. */
#include "graphs/ops/lif_exp/config/config.h"

#include "kernels/support/exact_math.h"
#include "kernels/support/processor.h"

/* In mV for each synapse that a connectome counts. */
#define WHOLE_FLY_SYNAPSE_SCALE 0.275

double nt_lif_exp_synapse_scale(const nt_lif_exp_config *c) {
    if (c->synapse_scale.given)
        return c->synapse_scale.number;
    const nt_population_config *first = c->populations.count ? c->populations.items->data : NULL;
    return first && first->size.given ? 1 : WHOLE_FLY_SYNAPSE_SCALE;
}

double nt_lif_exp_coupling(double step, double tau, double synapse_tau) {
    const double a = nt_exact_exp(-step / tau);
    const double b = nt_exact_exp(-step / synapse_tau);
    return tau == synapse_tau ? a * step / tau : fabs((a - b) * synapse_tau / (tau - synapse_tau));
}

bool nt_lif_exp_check_steps(const nt_lif_exp_config *c, const char *name, int64_t ns,
                            const nt_place *place, int max, nt_failure *failure) {
    return (ns % c->step.integer == 0 && ns / c->step.integer <= max) ||
           nt_fail_model(
               failure, place,
               "'%s' is %g ms, and must be a whole number of steps of %g ms, up to %d of them",
               name, (double)ns / NT_MILLISECOND_NS, (double)c->step.integer / NT_MILLISECOND_NS,
               max);
}

bool nt_lif_exp_check_activations(const nt_lif_exp_config *c, nt_failure *failure) {
    for (size_t i = 0; i < c->activate.count; ++i) {
        const nt_lif_exp_entry_config *entry = c->activate.items[i].data;
        if (entry->train.given == (entry->rate.given || entry->from.given))
            return nt_fail_model(failure, &c->activate.items[i].place,
                                 "give 'rate' or 'from' for Poisson kicks, or else 'train'");
    }
    return true;
}
