/* The rest of a LIF tick for the vector builds, driven by the lists of spikes. */
#include "kernels/lif/cpu.h"
#include "kernels/lif/host.h"
#include "kernels/support/vector.h"

/* How many spikes ahead a neuron's own entries are fetched. */
#define NEURONS_AHEAD 24

static void place_kicks(const nt_lif_arguments *a) {
    for (uint32_t kick = 0; kick < a->kicks; ++kick)
        a->cpu->kicked[kick] = a->draws[kick] % a->neurons;
}

static void observe_spikes(const nt_lif_arguments *a, const nt_lif_part *part) {
    const nt_lif_cpu *cpu = a->cpu;
    for (uint32_t k = 0; k < part->spike_count; ++k) {
        __builtin_prefetch(&cpu->incident_start[part->spikes[k + NEURONS_AHEAD]]);
        uint32_t neuron = part->spikes[k];
        for (uint32_t i = cpu->incident_start[neuron]; i < cpu->incident_start[neuron + 1]; ++i)
            nt_lif_observe_end(a, cpu->incident[i], neuron, *a->state.tick);
    }
}

void NT_SIMD_NAME(nt_lif_spread)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lif_arguments *a = arguments;
    if (nt_lif_reinforce_all(a)) {
        for (uint32_t slot = 0; slot < a->slots; ++slot)
            nt_lif_refresh_addend(a, slot);
    }
    for (unsigned part = 0; a->slots && part < a->cpu->part_count; ++part)
        observe_spikes(a, &a->cpu->parts[part]);
    nt_lif_commit(a);
    place_kicks(a);
}

static inline void start_rest(const nt_lif_arguments *a, nt_lif_part *part, uint32_t neuron,
                              int64_t last_spike) {
    float *bias = &a->cpu->bias[neuron];
    part->resting[part->resting_count++] = (nt_lif_resting){last_spike, neuron, *bias};
    *bias = -0.0F;
}

static void update_rests(const nt_lif_arguments *a, nt_lif_part *part) {
    const nt_lif_constants constants = *a->constants;
    int64_t next_tick = *a->state.tick;
    for (uint32_t k = 0; k < part->spike_count; ++k) {
        __builtin_prefetch(&a->state.last_spike[part->spikes[k + NEURONS_AHEAD]], 1);
        __builtin_prefetch(&a->cpu->bias[part->spikes[k + NEURONS_AHEAD]], 1);
        a->state.last_spike[part->spikes[k]] = next_tick - 1;
        start_rest(a, part, part->spikes[k], next_tick - 1);
    }
    uint32_t count = part->resting_count;
    uint32_t kept = 0;
    for (uint32_t k = 0; k < count; ++k) {
        nt_lif_resting resting = part->resting[k];
        if (nt_lif_refractory(constants.refractory_ticks, resting.last_spike, next_tick))
            part->resting[kept++] = resting;
        else
            a->cpu->bias[resting.neuron] = resting.baseline;
    }
    part->resting_count = kept;
}

static void deliver_part(const void *arguments, unsigned index) {
    const nt_lif_arguments *a = arguments;
    nt_lif_part *part = &a->cpu->parts[index];
    update_rests(a, part);
    NT_SIMD_NAME(nt_lif_deliver_edges)(a, part);
}

void NT_SIMD_NAME(nt_lif_deliver)(const void *arguments, const nt_target *target) {
    nt_parallel_for(target, deliver_part, arguments);
}

/* Of values that are not negative, whose bits are in the same order. This vectorises. */
static float least_of(const float *values, size_t count) {
    uint32_t least = UINT32_MAX;
    for (size_t i = 0; i < count; ++i) {
        uint32_t bits = 0;
        memcpy(&bits, &values[i], sizeof bits);
        least = bits < least ? bits : least;
    }
    float value = 0;
    memcpy(&value, &least, sizeof value);
    return value;
}

void NT_SIMD_NAME(nt_lif_refresh)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lif_arguments *a = arguments;
    /* Copies, so that the loop need not read them again after each store. */
    const nt_lif_constants constants = *a->constants;
    const int64_t tick = *a->state.tick;
    const int64_t *last_spike = a->state.last_spike;
    nt_lif_choose_baselines(a, 0, 1);
    memcpy(a->cpu->bias, a->tables.baseline, a->neurons * sizeof(float));
    a->cpu->least_baseline = least_of(a->tables.baseline, a->neurons);
    for (unsigned index = 0; index < a->cpu->part_count; ++index) {
        nt_lif_part *part = &a->cpu->parts[index];
        part->resting_count = 0;
        for (uint32_t i = part->first, end = part->end; i < end; ++i) {
            if (nt_lif_refractory(constants.refractory_ticks, last_spike[i], tick))
                start_rest(a, part, i, last_spike[i]);
        }
    }
    for (uint32_t code = 0; code < a->codes.count; ++code)
        nt_lif_refresh_addend(a, code);
    nt_lif_draw(a);
    place_kicks(a);
}
