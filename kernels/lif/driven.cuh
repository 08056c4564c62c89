/* Steps the neurons that the sweep has parked. Its team lies in one block. */
#ifndef NT_KERNELS_LIF_DRIVEN_CUH
#define NT_KERNELS_LIF_DRIVEN_CUH

#include "kernels/lif/driven.h"
#include "kernels/lif/rules.h"
#include "kernels/support/turn.cuh"

/* The injections of each thread. A warp's are side by side. */
constexpr unsigned NT_LIF_LATE_EACH = 4;

struct nt_lif_late_term {
    const float *value;
    uint32_t source;
};

static inline __device__ nt_lif_late_term nt_lif_find_term(const nt_lif_driven_arguments &a,
                                                           uint32_t k) {
    const nt_lif_injection injection = a.injections[k];
    return {a.sources[injection.source] + injection.element, injection.source};
}

static inline __device__ double nt_lif_late_addend(const nt_lif_driven_arguments &a,
                                                   uint32_t source, float value, float limit) {
    if (source < a.drives)
        return nt_lif_drive(value, limit);
    const uint32_t index = source - a.drives;
    return nt_lif_stimulus_addend(a.stimulus[index], a.remaining[index], value);
}

/* Adds the injections after a neuron's first. Few neurons have any. */
static inline __device__ void nt_lif_add_later_terms(const nt_lif_driven_arguments &a,
                                                     uint32_t first, nt_lif_parked &neuron,
                                                     float limit) {
#pragma unroll 1
    for (uint32_t k = first + 1; k < neuron.injection_end; ++k) {
        const nt_lif_late_term term = nt_lif_find_term(a, k);
        neuron.v = nt_lif_add(neuron.v, nt_lif_late_addend(a, term.source, *term.value, limit));
    }
}

/* Only the inputs' values are loaded after the wait. The host's words go first, and in one write.
 */
static inline __device__ void nt_lif_driven_run(const nt_lif_driven_arguments &a, nt_team team,
                                                nt_turn &turn) {
    constexpr unsigned EACH = NT_LIF_LATE_EACH;
    __shared__ uint32_t words[NT_LIF_MAX_LATE / 32];
    const uint32_t first = team.warp() * EACH * NT_WARP + nt_lane();
    const nt_lif_constants constants = *a.constants;
    nt_lif_parked neurons[EACH] = {};
    nt_lif_late_term terms[EACH] = {};
#pragma unroll
    for (unsigned j = 0; j < EACH; ++j) {
        if (first + j * NT_WARP < a.injection_count) {
            neurons[j] = a.parked[first + j * NT_WARP];
            terms[j] = nt_lif_find_term(a, first + j * NT_WARP);
        }
    }
    turn.wait();
    float values[EACH];
#pragma unroll
    for (unsigned j = 0; j < EACH; ++j)
        values[j] = neurons[j].injection_end ? *terms[j].value : 0;
    uint32_t fired = 0;
#pragma unroll
    for (unsigned j = 0; j < EACH; ++j) {
        nt_lif_parked &n = neurons[j];
        if (n.injection_end) {
            n.v = nt_lif_add(
                n.v, nt_lif_late_addend(a, terms[j].source, values[j], constants.drive_limit));
            nt_lif_add_later_terms(a, first + j * NT_WARP, n, constants.drive_limit);
            fired |= uint32_t(nt_lif_update(&constants, &n.v, n.baseline, n.refractory)) << j;
        }
        const uint32_t word = __ballot_sync(NT_ALL_LANES, int(fired >> j & 1));
        if (nt_lane() == 0)
            words[team.warp() * EACH + j] = word;
    }
    nt_team_sync(team);
    if (team.thread < a.words)
        a.late_out[team.thread] = words[team.thread];
    nt_team_sync(team);
#pragma unroll
    for (unsigned j = 0; j < EACH; ++j) {
        if (!neurons[j].injection_end)
            continue;
        const uint32_t i = a.injections[first + j * NT_WARP].neuron;
        if (fired >> j & 1)
            atomicOr(&a.spikes[i / 32], 1U << i % 32);
        else
            atomicAnd(&a.spikes[i / 32], ~(1U << i % 32)); /* a rehearsal may have set it */
        a.pending_v[i] = neurons[j].v;
    }
}

#endif
