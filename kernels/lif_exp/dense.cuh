/* What the GPU's kernels for one trial and for a batch share. */
#ifndef NT_KERNELS_LIF_EXP_DENSE_CUH
#define NT_KERNELS_LIF_EXP_DENSE_CUH

#include "kernels/lif_exp/rules.h"
#include "kernels/support/block.cuh"
#include "kernels/support/gate.cuh"

/* Fetches all of an inbox at once, so that no step has to wait for its word. */
static inline __device__ const int32_t *nt_lif_exp_open_inbox(const nt_lif_exp_arguments &a,
                                                              size_t box) {
    constexpr unsigned SECTOR_WORDS = 8;
    const int32_t *inbox = a.dense.inboxes + box * a.steps;
    uint32_t words = 0;
#pragma unroll
    for (unsigned k = 0; k <= NT_LIF_EXP_MAX_STEPS; k += SECTOR_WORDS)
        words ^= uint32_t(inbox[min(k, a.steps - 1)]);
    nt_keep(words);
    return inbox;
}

/* Neuron i as a tick begins, with no influences yet. */
static inline __device__ nt_lif_exp_neuron nt_lif_exp_load(const nt_lif_exp_arguments &a,
                                                           uint32_t i) {
    const uint8_t has_mail[] = {a.dense.has_mail[i], a.dense.has_mail[size_t(a.neurons) + i]};
    nt_lif_exp_neuron neuron = {a.state.v[i], a.state.g[i], a.state.last_spike[i], 0, nullptr};
    /* The other tick's inbox is empty, so neither load has to wait for the step. */
    if (has_mail[0] | has_mail[1])
        neuron.inbox = nt_lif_exp_open_inbox(a, has_mail[0] ? i : size_t(a.neurons) + i);
    return neuron;
}

/* The launches of batch.cu. */
nt_launch nt_lif_exp_integrate_batch(const nt_lif_exp_arguments &a);
nt_launch nt_lif_exp_exchange_batch(const nt_lif_exp_arguments &a);
nt_launch nt_lif_exp_clear_batch(const nt_lif_exp_arguments &a);
nt_launch nt_lif_exp_fill_batch(const nt_lif_exp_arguments &a);

#endif
