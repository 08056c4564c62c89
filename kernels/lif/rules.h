/* The LIF arithmetic for one neuron or edge, shared by every back end. Expressions are
 * evaluated in f64 as written, and rounded to f32 only where they are stored. */
#ifndef NT_KERNELS_LIF_RULES_H
#define NT_KERNELS_LIF_RULES_H

#include "kernels/lif/lif.h"
#include "kernels/support/exact_math.h"

NT_SHARED uint32_t nt_xorshift(uint32_t x) {
    x ^= x << 13;
    x ^= x >> 17;
    return x ^ (x << 5);
}

NT_SHARED float nt_lif_add(float v, double amount) {
    return (float)((double)v + amount);
}

/* The ticks that a stimulus has left, this one included. */
NT_SHARED int64_t nt_lif_stimulus_ticks(float value, int64_t remaining, int64_t cap) {
    const double asked = nt_lif_input(value);
    if (asked > (double)remaining)
        remaining = asked < (double)cap ? (int64_t)asked : cap;
    return remaining < cap ? remaining : cap;
}

NT_SHARED void nt_lif_commit_stimulus(const nt_lif_arguments *a, uint32_t index) {
    const float value = *a->sources[a->drives + index];
    const int64_t cap = a->stimulus[index].cap_ticks;
    const int64_t ticks = nt_lif_stimulus_ticks(value, a->state.remaining[index], cap);
    a->capped[index] = nt_lif_input(value) >= (double)cap + 1;
    a->state.remaining[index] = ticks > 0 ? ticks - 1 : 0;
}

NT_SHARED float nt_lif_drive(float value, float limit) {
    if (__builtin_expect(fabsf(value) <= limit, 1))
        return value;
    return nt_lif_input(value) == 0 ? 0 : copysignf(limit, value);
}

/* It acts if nt_lif_stimulus_ticks is above 0. An idle one gives -0, the one addend that changes no
 * value's bits. */
NT_SHARED double nt_lif_stimulus_addend(nt_lif_stimulus stimulus, int64_t remaining, float value) {
    const bool acts = stimulus.cap_ticks > 0 && (remaining > 0 || nt_lif_input(value) >= 1);
    return acts ? stimulus.amount : -0.0;
}

NT_SHARED double nt_lif_injected_value(const nt_lif_arguments *a, nt_lif_injection injection,
                                       float value, float drive_limit) {
    if (injection.source < a->drives)
        return nt_lif_drive(value, drive_limit);
    const uint32_t index = injection.source - a->drives;
    return nt_lif_stimulus_addend(a->stimulus[index], a->state.remaining[index], value);
}

NT_SHARED double nt_lif_injected(const nt_lif_arguments *a, nt_lif_injection injection,
                                 float drive_limit) {
    return nt_lif_injected_value(a, injection, a->sources[injection.source][injection.element],
                                 drive_limit);
}

NT_SHARED bool nt_lif_refractory(int64_t refractory_ticks, int64_t last_spike, int64_t tick) {
    return last_spike >= tick - refractory_ticks;
}

/* Leaks and tests one neuron. Returns whether it spikes. */
NT_SHARED bool nt_lif_update(const nt_lif_constants *c, float *v, float baseline, bool refractory) {
    double leaked = (double)*v * c->decay;
    double u = refractory ? leaked : leaked + baseline;
    bool spikes = !refractory && u >= c->threshold;
    *v = spikes ? 0 : (float)u;
    return spikes;
}

NT_SHARED double nt_lif_addend(const nt_lif_constants *c, float weight, float gain) {
    return (double)weight * gain * c->synapse_scale;
}

/* Rounding keeps order, so the floor can be applied after it, in f32, which is quicker. */
NT_SHARED float nt_lif_receive(float v, double addend, float floor) {
    float sum = nt_lif_add(v, addend);
#ifdef __CUDA_ARCH__
    return fmaxf(sum, floor); /* one instruction, and the same bits since the floor is never -0 */
#else
    return sum > floor ? sum : floor;
#endif
}

NT_SHARED void nt_lif_refresh_addend(const nt_lif_arguments *a, uint32_t code) {
    float gain = code < a->slots ? a->state.gain[code] : 1;
    a->codes.addend[code] = nt_lif_addend(a->constants, a->codes.weight[code], gain);
}

/* Fills the baselines from `first` on, `stride` apart. A run keeps the row that it began with. */
NT_SHARED void nt_lif_choose_baselines(const nt_lif_arguments *a, uint32_t first, uint32_t stride) {
    if (!a->state.baseline_row)
        return;
    const size_t row = *a->state.tick == 0 ? a->first_baseline_row : *a->state.baseline_row != 0;
    for (uint32_t i = first; i < a->neurons; i += stride)
        a->tables.baseline[i] = a->tables.baseline_rows[row * a->neurons + i];
}

NT_SHARED void nt_lif_end_tick(const nt_lif_arguments *a, int64_t tick) {
    if (tick == 0 && a->state.baseline_row)
        *a->state.baseline_row = a->first_baseline_row;
    *a->state.tick = tick + 1;
}

NT_SHARED nt_stdp_synapse nt_lif_synapse(const nt_lif_arguments *a, uint32_t slot) {
    nt_stdp_synapse synapse = {a->state.gain + slot, a->state.trace + slot,
                               a->state.touched + slot};
    return synapse;
}

/* `neuron`, one end of `slot`, spikes at `tick`. */
NT_SHARED void nt_lif_observe_end(const nt_lif_arguments *a, uint32_t slot, uint32_t neuron,
                                  int64_t tick) {
    nt_lif_slot ends = a->tables.slots[slot];
    bool is_target = neuron == ends.target;
    nt_stdp_pair(a->plasticity, nt_lif_synapse(a, slot), is_target, tick,
                 a->state.last_spike[is_target ? ends.source : ends.target]);
}

NT_SHARED void nt_lif_observe(const nt_lif_arguments *a, uint32_t slot, int64_t tick) {
    nt_lif_slot ends = a->tables.slots[slot];
    uint32_t lower = ends.source < ends.target ? ends.source : ends.target;
    uint32_t higher = ends.source < ends.target ? ends.target : ends.source;
    bool lower_fired = nt_lif_fired(a->spikes, lower);
    bool higher_fired = nt_lif_fired(a->spikes, higher);
    if (lower_fired)
        nt_lif_observe_end(a, slot, lower, tick);
    if (higher_fired)
        nt_lif_observe_end(a, slot, higher, tick);
}

/* 0 for no reward. */
NT_SHARED float nt_lif_reward(const nt_lif_arguments *a) {
    return a->reward ? nt_lif_input(*a->reward) : 0;
}

/* `squashed` is the tanh of the reward. */
NT_SHARED void nt_lif_reinforce(const nt_lif_arguments *a, uint32_t slot, int64_t tick,
                                double squashed) {
    nt_stdp_reinforce(a->plasticity, nt_lif_synapse(a, slot), tick, squashed);
}

#endif
