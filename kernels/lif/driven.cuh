/* Steps the neurons that the sweep has parked. It takes one whole block. */
#ifndef NT_KERNELS_LIF_DRIVEN_CUH
#define NT_KERNELS_LIF_DRIVEN_CUH

#include "kernels/lif/driven.h"
#include "kernels/lif/rules.h"
#include "kernels/support/block.cuh"

static inline __device__ double nt_lif_late_addend(const nt_lif_driven_arguments &a, uint32_t k) {
    const nt_lif_injection injection = a.injections[k];
    const float value = a.sources[injection.source][injection.element];
    if (injection.source < a.drives)
        return nt_lif_drive(value, a.constants->drive_limit);
    const uint32_t index = injection.source - a.drives;
    return nt_lif_stimulus_addend(a.stimulus[index], a.remaining[index], value);
}

/* Steps the neuron whose first injection is `first`, if there is one. Returns whether it fires. */
static inline __device__ bool nt_lif_step_parked(const nt_lif_driven_arguments &a, uint32_t first,
                                                 nt_lif_parked &neuron) {
    neuron = a.parked[first];
    neuron.v = nt_lif_add(neuron.v, nt_lif_late_addend(a, first));
#pragma unroll 1
    for (uint32_t k = first + 1; k < neuron.injection_end; ++k)
        neuron.v = nt_lif_add(neuron.v, nt_lif_late_addend(a, k));
    return nt_lif_update(a.constants, &neuron.v, neuron.baseline, neuron.refractory) &&
           neuron.injection_end;
}

/* The host's words go first and in one write, so each neuron is stepped again for its scratch. */
static inline __device__ void nt_lif_driven_run(const nt_lif_driven_arguments &a, nt_team) {
    __shared__ uint32_t words[NT_LIF_MAX_LATE / 32 + 1];
    nt_lif_parked neuron = {};
#pragma unroll 1
    for (uint32_t k = threadIdx.x; k < 32 * a.words; k += blockDim.x) {
        const uint32_t word =
            __ballot_sync(NT_ALL_LANES, k < a.injection_count && nt_lif_step_parked(a, k, neuron));
        if (nt_lane() == 0)
            words[k / 32] = word;
    }
    __syncthreads();
    if (threadIdx.x < a.words)
        a.late_out[threadIdx.x] = words[threadIdx.x];
    __syncthreads();
#pragma unroll 1
    for (uint32_t k = threadIdx.x; k < a.injection_count; k += blockDim.x) {
        const bool fires = nt_lif_step_parked(a, k, neuron);
        if (!neuron.injection_end)
            continue;
        const uint32_t i = a.injections[k].neuron;
        if (fires)
            atomicOr(&a.spikes[i / 32], 1U << i % 32);
        else
            atomicAnd(&a.spikes[i / 32], ~(1U << i % 32)); /* a rehearsal may have set it */
        a.pending_v[i] = neuron.v;
    }
}

#endif
