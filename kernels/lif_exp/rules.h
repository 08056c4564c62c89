/* The lif_exp arithmetic for one neuron, shared by every back end. */
#ifndef NT_KERNELS_LIF_EXP_RULES_H
#define NT_KERNELS_LIF_EXP_RULES_H

#include <assert.h>
#include <math.h>

#include "kernels/lif_exp/lif_exp.h"
#include "kernels/support/random.h"
#include "kernels/support/spike_steps.h"

static_assert(NT_STEPS_TILE == NT_LIF_TILE, "a block writes the steps of its own tile");

/* A smaller v or g becomes 0 as a tick ends. Otherwise it would linger as a slow subnormal. */
#define NT_LIF_EXP_FLUSH_BELOW 1e-20

NT_SHARED double nt_lif_exp_flush(double value) {
    return fabs(value) < NT_LIF_EXP_FLUSH_BELOW ? 0 : value;
}

/* A draw up to this is a kick. `chance` is above 0. */
NT_SHARED uint64_t nt_lif_exp_bound(double chance) {
    return chance < 1 ? (uint64_t)(chance * 0x1p64) : UINT64_MAX;
}

/* A step's draw is number `step` of the SplitMix64 sequence that starts at the key. */
NT_SHARED uint32_t nt_lif_exp_poisson(uint64_t key, uint64_t step, uint32_t steps, double chance) {
    if (!(chance > 0))
        return 0;
    const uint64_t bound = nt_lif_exp_bound(chance);
    uint64_t state = nt_random_skip(key, step);
    uint32_t kicks = 0;
    for (uint32_t k = 0; k < steps; ++k)
        kicks |= (uint32_t)(nt_random_next(&state) <= bound) << k;
    return kicks;
}

NT_SHARED double nt_lif_exp_feed_value(const nt_lif_exp_arguments *a, nt_lif_exp_feed feed,
                                       uint32_t trial) {
    const nt_lif_exp_entry entry = a->entries[feed.entry];
    const float *source = a->sources[feed.entry];
    const size_t element = (size_t)trial * entry.width + feed.element;
    return entry.offset + (source ? nt_lif_input(source[element]) : 0);
}

NT_SHARED uint32_t nt_lif_exp_influence(const nt_lif_exp_arguments *a, nt_lif_exp_feed feed,
                                        uint64_t step, uint32_t trial) {
    const nt_lif_exp_entry entry = a->entries[feed.entry];
    const uint64_t key = feed.key ^ nt_lif_trial_salt(a->numbering, trial);
    const double value = nt_lif_exp_feed_value(a, feed, trial);
    if (entry.kind == NT_LIF_EXP_SILENCE)
        return value > 0 ? NT_LIF_EXP_SILENCED : 0;
    if (entry.kind == NT_LIF_EXP_TRAIN)
        return entry.always | (value >= 1 && value <= NT_LIF_EXP_STEP_BITS ? (uint32_t)value : 0);
    return entry.always |
           nt_lif_exp_poisson(key, step, a->steps, value * a->constants->step_seconds);
}

/* How many steps from `step` on a neuron stays frozen. */
NT_SHARED uint32_t nt_lif_exp_frozen(uint32_t refractory, int64_t last_spike, uint64_t step) {
    const uint64_t since = step - (uint64_t)last_spike;
    return since < refractory ? refractory - (uint32_t)since : 0;
}

/* The step of the last spike in `fired`, which has one. */
NT_SHARED int64_t nt_lif_exp_last(uint64_t step, uint32_t fired) {
    return (int64_t)(step + nt_highest_bit(fired & NT_LIF_EXP_STEP_BITS));
}

/* The steps whose spikes go to the targets. */
NT_SHARED uint32_t nt_lif_exp_sent(uint32_t fired) {
    return fired & NT_LIF_EXP_SILENCED ? 0 : fired;
}

NT_SHARED uint32_t *nt_lif_exp_row(const nt_lif_exp_arguments *a, uint64_t step) {
    return a->state.in_flight + step % a->delay * a->tiles * NT_LIF_TILE_WORDS;
}

typedef struct nt_lif_exp_neuron {
    double v;
    double g;
    int64_t last_spike;
    uint32_t influences;
    const int32_t *inbox; /* or NULL */
} nt_lif_exp_neuron;

/* Runs the steps from `step` on, whose words of the inbox are `stride` apart. Returns those at
 * which the neuron fired. */
NT_SHARED uint32_t nt_lif_exp_advance(const nt_lif_exp_constants *c, uint64_t step, uint32_t steps,
                                      nt_lif_exp_neuron *n, size_t stride) {
    const uint32_t refractory = n->influences & NT_LIF_EXP_RESTLESS ? 1 : c->refractory_steps;
    uint32_t fired = 0;
    for (uint32_t k = nt_lif_exp_frozen(refractory, n->last_spike, step); k < steps; ++k) {
        n->v = c->v_decay * n->v + c->coupling * n->g;
        n->g = c->g_decay * n->g;
        if (n->v > c->threshold) {
            fired |= 1U << k;
            n->v = c->reset;
            n->g = 0;
            k += refractory - 1;
            continue;
        }
        if (n->inbox)
            n->g += n->inbox[k * stride] * c->weight_unit;
        if (n->influences >> k & 1)
            n->v += c->kick;
    }
    n->v = nt_lif_exp_flush(n->v);
    n->g = nt_lif_exp_flush(n->g);
    return fired;
}

/* ---- With the dense scratch ---- */

/* A neuron's place in `has_mail`, for the tick that starts at `step`. */
NT_SHARED size_t nt_lif_exp_box(const nt_lif_exp_arguments *a, uint64_t step, uint32_t neuron) {
    return step / a->steps % 2 * a->neurons + neuron;
}

NT_SHARED void nt_lif_exp_empty_box(const nt_lif_exp_arguments *a, size_t box) {
    if (!a->dense.has_mail[box])
        return;
    a->dense.has_mail[box] = 0;
    for (uint32_t k = 0; k < a->steps; ++k)
        a->dense.inboxes[box * a->steps + k] = 0;
}

/* Takes neuron i through the tick, into the pending scratch. Returns the steps at which it fired.
 */
NT_SHARED uint32_t nt_lif_exp_integrate_one(const nt_lif_exp_arguments *a,
                                            const nt_lif_exp_constants *c, uint64_t step,
                                            uint32_t i, nt_lif_exp_neuron n) {
    const bool at_rest = n.v == 0 && n.g == 0 && !n.inbox && !(n.influences & NT_LIF_EXP_STEP_BITS);
    const uint32_t fired = nt_lif_exp_advance(c, step, at_rest ? 0 : a->steps, &n, 1);
    a->dense.pending_v[i] = n.v;
    a->dense.pending_g[i] = n.g;
    a->dense.fired[i] = fired ? fired | (n.influences & NT_LIF_EXP_SILENCED) : 0;
    return fired;
}

/* One value of the port `voltages`, over all trials. */
NT_SHARED void nt_lif_exp_probe_one(const nt_lif_exp_arguments *a, size_t value) {
    const size_t trial = value / a->probes.count;
    const size_t i = trial * a->trial_neurons + a->probes.neurons[value % a->probes.count];
    a->probes.out[value] = (float)(a->constants->rest + a->dense.pending_v[i]);
}

/* Returns the steps at which it sends. */
NT_SHARED uint32_t nt_lif_exp_commit(const nt_lif_exp_arguments *a, uint64_t step, uint32_t i) {
    const uint32_t fired = a->dense.fired[i];
    const double v = a->dense.pending_v[i];
    const double g = a->dense.pending_g[i];
    nt_lif_exp_empty_box(a, nt_lif_exp_box(a, step, i));
    a->state.v[i] = v;
    a->state.g[i] = g;
    if (fired)
        a->state.last_spike[i] = nt_lif_exp_last(step, fired);
    return nt_lif_exp_sent(fired);
}

#endif
