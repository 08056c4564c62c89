/* A circuit's plastic synapses, as tasks. They run in settle, once the tick's spikes are delivered:
 *
 *   reinforce  changes one projection's gains by its reward, and the weights with them
 *   observe    pairs each spike with the last at the other end of each of its synapses
 *   remember   notes each sender's last spike */
#ifndef NT_KERNELS_CIRCUIT_PLASTIC_H
#define NT_KERNELS_CIRCUIT_PLASTIC_H

#include "kernels/circuit/projection.h"
#include "kernels/lif/stdp.h"
#include "kernels/support/spike_steps.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_plastic_ends {
    uint32_t sender;
    uint32_t target;
    uint32_t rule; /* counts the plastic projections */
} nt_plastic_ends;

typedef struct nt_circuit_plastic {
    nt_circuit_shape shape;
    uint32_t count; /* in one trial */
    const nt_lif_plasticity *rules;
    const nt_plastic_ends *ends;
    const double *weights;     /* at a gain of 1 */
    const uint32_t *positions; /* in `synapses` */
    const uint32_t *touching;  /* by sender, the synapses that it is an end of */
    const uint32_t *touching_start;
    nt_synapse *synapses; /* these four are [trials, count] */
    float *gain;
    float *trace;
    int64_t *touched;
    int64_t *last_paired; /* for all senders: the last spike before this tick */
    const int64_t *step;  /* the first of the next tick */
    nt_circuit_spikes spikes;
} nt_circuit_plastic;

NT_SHARED nt_stdp_synapse nt_circuit_stdp(const nt_circuit_plastic *a, uint32_t trial,
                                          uint32_t number) {
    const size_t index = (size_t)trial * a->count + number;
    nt_stdp_synapse synapse = {a->gain + index, a->trace + index, a->touched + index};
    return synapse;
}

/* ---- reinforce ---- */

typedef struct nt_circuit_reinforce_arguments {
    nt_circuit_plastic plastic;
    uint32_t rule;
    uint32_t first;
    uint32_t count;
    const float *reward; /* for each trial; NULL only brings the weights up to date */
} nt_circuit_reinforce_arguments;

#define NT_REINFORCED_AT_ONCE 512

NT_SHARED size_t nt_circuit_reinforce_tasks(const nt_circuit_reinforce_arguments *a) {
    return a->plastic.shape.trials * nt_divide_up(a->count, NT_REINFORCED_AT_ONCE);
}

NT_SHARED void nt_circuit_reinforce_task(const nt_circuit_reinforce_arguments *r, size_t task) {
    const nt_circuit_plastic *a = &r->plastic;
    const nt_lif_plasticity *rule = &a->rules[r->rule];
    const uint32_t trial = (uint32_t)(task % a->shape.trials);
    const uint32_t first = (uint32_t)(task / a->shape.trials) * NT_REINFORCED_AT_ONCE;
    const float reward = r->reward ? nt_lif_input(r->reward[trial]) : 0;
    if (r->reward && reward == 0)
        return;
    const double squashed = nt_exact_tanh(reward);
    NT_ACROSS(k, first, (uint32_t)nt_min_size(first + NT_REINFORCED_AT_ONCE, r->count)) {
        const uint32_t number = r->first + k;
        const nt_stdp_synapse synapse = nt_circuit_stdp(a, trial, number);
        if (r->reward)
            nt_stdp_reinforce(rule, synapse, *a->step - a->shape.steps, squashed);
        /* The integers have room for these gains alone, whatever the host has written. */
        const double gain = nt_lif_clamp(nt_lif_input(*synapse.gain), nt_lesser(rule->min_gain, 1),
                                         nt_greater(rule->max_gain, 1));
        a->synapses[(size_t)trial * a->count + a->positions[number]].weight =
            nt_circuit_whole_weight(&a->shape, a->weights[number] * gain);
    }
}

/* ---- observe ---- */

typedef nt_circuit_plastic nt_circuit_observe_arguments;

/* At a step at which both ends fire, each pairs with the other's spike before it. */
NT_SHARED void nt_circuit_observe_synapse(const nt_circuit_plastic *a, uint32_t trial,
                                          uint32_t number, uint32_t source, uint32_t target) {
    const nt_lif_plasticity *rule = &a->rules[a->ends[number].rule];
    const nt_stdp_synapse synapse = nt_circuit_stdp(a, trial, number);
    int64_t source_at = a->last_paired[source];
    int64_t target_at = a->last_paired[target];
    for (uint32_t first = 0; first < a->shape.steps; first += 32) {
        const uint32_t *plane =
            a->spikes.steps + (size_t)(first / 32) * nt_circuit_all_senders(&a->shape);
        for (uint32_t left = plane[source] | plane[target]; left; left &= left - 1) {
            const uint32_t bit = left & -left;
            const int64_t now = *a->step - a->shape.steps + first + nt_lowest_bit(left);
            if (plane[source] & bit && source <= target)
                nt_stdp_pair(rule, synapse, false, now, target_at);
            if (plane[target] & bit)
                nt_stdp_pair(rule, synapse, true, now, source_at);
            if (plane[source] & bit && source > target)
                nt_stdp_pair(rule, synapse, false, now, target_at);
            source_at = plane[source] & bit ? now : source_at;
            target_at = plane[target] & bit ? now : target_at;
        }
    }
}

/* A synapse whose ends both fired is its target's to do. */
NT_SHARED void nt_circuit_observe_sender(const nt_circuit_plastic *a, uint32_t index) {
    const nt_sender own = nt_circuit_sender_at(&a->shape, index);
    NT_ACROSS(k, a->touching_start[own.row], a->touching_start[own.row + 1]) {
        const nt_plastic_ends ends = a->ends[a->touching[k]];
        const nt_sender sender = {own.trial, ends.sender};
        const uint32_t target = own.trial * a->shape.neurons + ends.target;
        if (target == index || !a->spikes.counts[target])
            nt_circuit_observe_synapse(a, own.trial, a->touching[k],
                                       nt_circuit_sender_index(&a->shape, sender), target);
    }
}

#define NT_SENDERS_AT_ONCE 32

NT_SHARED size_t nt_circuit_observe_tasks(const nt_circuit_plastic *a) {
    return nt_divide_up(nt_circuit_all_senders(&a->shape), NT_SENDERS_AT_ONCE);
}

NT_SHARED uint32_t nt_circuit_senders_end(const nt_circuit_plastic *a, size_t task) {
    return (uint32_t)nt_min_size((task + 1) * NT_SENDERS_AT_ONCE,
                                 nt_circuit_all_senders(&a->shape));
}

NT_SHARED void nt_circuit_observe_task(const nt_circuit_plastic *a, size_t task) {
    const uint32_t end = nt_circuit_senders_end(a, task);
    for (uint32_t index = (uint32_t)task * NT_SENDERS_AT_ONCE; index < end; ++index) {
        if (a->spikes.counts[index])
            nt_circuit_observe_sender(a, index);
    }
}

/* ---- remember ---- */

typedef nt_circuit_plastic nt_circuit_remember_arguments;

NT_SHARED size_t nt_circuit_remember_tasks(const nt_circuit_plastic *a) {
    return nt_circuit_observe_tasks(a);
}

NT_SHARED void nt_circuit_remember_task(const nt_circuit_plastic *a, size_t task) {
    NT_ACROSS(index, (uint32_t)task * NT_SENDERS_AT_ONCE, nt_circuit_senders_end(a, task)) {
        for (uint32_t first = 0; a->spikes.counts[index] && first < a->shape.steps; first += 32) {
            const uint32_t steps =
                a->spikes.steps[(size_t)(first / 32) * nt_circuit_all_senders(&a->shape) + index];
            if (steps)
                a->last_paired[index] = *a->step - a->shape.steps + first + nt_highest_bit(steps);
        }
    }
}

NT_KERNEL_DECLARE(circuit_reinforce);
NT_KERNEL_DECLARE(circuit_observe);
NT_KERNEL_DECLARE(circuit_remember);

NT_END_C

#endif
