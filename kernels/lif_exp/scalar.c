/* The scalar twin of the lif_exp kernels: every neuron, one after another. */
#include "kernels/lif_exp/cpu.h"

/* From the bits in `spikes_out`, and `steps_of`. */
static void publish(const nt_lif_exp_arguments *a) {
    for (size_t tile = 0; tile < a->tiles; ++tile) {
        size_t rank = 0;
        for (size_t word = tile * NT_LIF_TILE_WORDS; word < (tile + 1) * NT_LIF_TILE_WORDS;
             ++word) {
            for (uint32_t left = a->spikes_out[word]; left; left &= left - 1)
                a->steps_out[nt_steps_index(a->tiles, tile, rank++)] =
                    a->steps_of[32 * word + nt_lowest_bit(left)];
        }
    }
    nt_lif_rate_all(&a->rates, &a->constants->smoothing,
                    (nt_lif_spikes){a->spikes_out, a->steps_of}, a->tiles);
}

void nt_lif_exp_integrate_scalar(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lif_exp_arguments *a = arguments;
    const uint64_t step = *a->state.step;
    memset(a->spikes_out, 0, (size_t)a->tiles * NT_LIF_TILE_WORDS * sizeof *a->spikes_out);
    for (uint32_t i = 0; i < a->neurons; ++i) {
        const size_t box = nt_lif_exp_box(a, step, i);
        nt_lif_exp_neuron neuron = {a->state.v[i], a->state.g[i], a->state.last_spike[i], 0,
                                    a->dense.has_mail[box] ? a->dense.inboxes + box * a->steps
                                                           : NULL};
        const uint32_t *feeds = a->feed_start + i % a->trial_neurons;
        for (uint32_t feed = feeds[0]; feed < feeds[1]; ++feed)
            neuron.influences |=
                nt_lif_exp_influence(a, a->feeds[feed], step, i / a->trial_neurons);
        a->steps_of[i] = nt_lif_exp_integrate_one(a, a->constants, step, i, neuron);
        a->spikes_out[i / 32] |= (uint32_t)(a->steps_of[i] != 0) << i % 32;
    }
    publish(a);
}

/* Neuron i's spike lands at step `k` of the tick. */
static void deliver(const nt_lif_exp_arguments *a, uint32_t k, uint32_t i) {
    const uint32_t neuron = i % a->trial_neurons;
    for (uint32_t e = a->row_start[neuron]; e < a->row_start[neuron + 1]; ++e) {
        const size_t box = nt_lif_exp_box(a, *a->state.step, i - neuron + a->edges[e].target);
        a->dense.has_mail[box] = 1;
        a->dense.inboxes[box * a->steps + k] += a->edges[e].weight;
    }
}

void nt_lif_exp_fill_inboxes_scalar(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lif_exp_arguments *a = arguments;
    for (uint32_t k = 0; k < a->steps; ++k) {
        const uint32_t *landing = nt_lif_exp_row(a, *a->state.step + k);
        for (uint32_t i = 0; i < a->neurons; ++i) {
            if (nt_lif_fired(landing, i))
                deliver(a, k, i);
        }
    }
}

/* The spikes that were sent a delay before the tick have landed in it. */
static void clear_rows(const nt_lif_exp_arguments *a, uint64_t step) {
    for (uint32_t k = 0; k < a->steps; ++k)
        memset(nt_lif_exp_row(a, step + k), 0,
               (size_t)a->tiles * NT_LIF_TILE_WORDS * sizeof(uint32_t));
}

static void send_spikes(const nt_lif_exp_arguments *a, uint64_t step, uint32_t neuron,
                        uint32_t steps) {
    for (; steps; steps &= steps - 1)
        nt_lif_exp_row(a, step + nt_lowest_bit(steps))[neuron / 32] |= 1U << neuron % 32;
}

void nt_lif_exp_exchange_scalar(const void *arguments, const nt_target *target) {
    const nt_lif_exp_arguments *a = arguments;
    const uint64_t step = *a->state.step;
    clear_rows(a, step);
    for (uint32_t i = 0; i < a->neurons; ++i)
        send_spikes(a, step, i, nt_lif_exp_commit(a, step, i));
    nt_lif_commit_rates(&a->rates, 0, 1);
    *a->state.step += a->steps;
    nt_lif_exp_fill_inboxes_scalar(a, target);
}

void nt_lif_exp_clear_inboxes_scalar(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lif_exp_arguments *a = arguments;
    for (size_t box = 0; box < 2 * (size_t)a->neurons; ++box)
        nt_lif_exp_empty_box(a, box);
}
