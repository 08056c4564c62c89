/* Steps the neurons that the sweep has parked. It takes one whole block. */
#ifndef NT_KERNELS_LIF_DRIVEN_CUH
#define NT_KERNELS_LIF_DRIVEN_CUH

#include "kernels/lif/driven.h"
#include "kernels/lif/rules.h"
#include "kernels/support/block.cuh"

/* `first` is the neuron's first injection. Returns whether it fires. */
static inline __device__ bool nt_lif_step_parked(const nt_lif_arguments &a, uint32_t first,
                                                 nt_lif_parked &neuron) {
#pragma unroll 1
    for (uint32_t k = first; k < neuron.injection_end; ++k)
        neuron.v = nt_lif_add(
            neuron.v, nt_lif_injected(&a, a.tables.injections[k], a.constants->drive_limit));
    return nt_lif_update(a.constants, &neuron.v, neuron.baseline, neuron.refractory);
}

/* The host's words go first and in one write, so each neuron is stepped again for its scratch. */
static inline __device__ void nt_lif_driven_run(const nt_lif_driven_arguments &late, nt_team) {
    __shared__ uint32_t words[NT_LIF_MAX_LATE / 32 + 1];
    const nt_lif_arguments &a = *late.network;
    for (uint32_t k = threadIdx.x; k < 32 * late.words; k += blockDim.x) {
        nt_lif_parked neuron = k < late.injections ? a.gpu.parked[k] : nt_lif_parked{};
        const uint32_t word =
            __ballot_sync(NT_ALL_LANES, neuron.injection_end && nt_lif_step_parked(a, k, neuron));
        if (nt_lane() == 0)
            words[k / 32] = word;
    }
    __syncthreads();
    if (threadIdx.x < late.words)
        late.late_out[threadIdx.x] = words[threadIdx.x];
    __syncthreads();
    for (uint32_t k = threadIdx.x; k < late.injections; k += blockDim.x) {
        nt_lif_parked neuron = a.gpu.parked[k];
        if (!neuron.injection_end)
            continue;
        const uint32_t i = a.tables.injections[k].neuron;
        if (nt_lif_step_parked(a, k, neuron))
            atomicOr(&a.spikes[i / 32], 1U << i % 32);
        else
            atomicAnd(&a.spikes[i / 32], ~(1U << i % 32)); /* a rehearsal may have set it */
        a.gpu.pending_v[i] = neuron.v;
    }
}

#endif
