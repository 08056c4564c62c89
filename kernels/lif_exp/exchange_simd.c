/* The vector build of lif_exp's settle and refresh, which fill the next tick's inboxes. */
#include "kernels/lif_exp/cpu.h"
#include "kernels/support/vector_wide.h"

#define BATCH NT_LIF_EXP_BATCH
#define ROWS_AHEAD 4
#define MAX_PREFETCHED 1024 /* bytes of a row; the processor follows a longer one by itself */

/* Lists them by their numbers among all trials. Only the first trial's rows are prefetched. */
static uint32_t list_spikes(const nt_lif_exp_arguments *a, const uint32_t *bits) {
    uint32_t count = 0;
    for (size_t first = 0; first < (size_t)a->tiles * NT_LIF_TILE_WORDS; first += NT_LANES) {
        const nt_wide_bits pairs = *(const nt_wide_bits *)(bits + first);
        for (unsigned lanes = nt_wide_mask_bits(pairs != 0); lanes; lanes &= lanes - 1) {
            const size_t word = first + 2 * (size_t)nt_lowest_bit(lanes);
            for (uint64_t left = bits[word] | (uint64_t)bits[word + 1] << 32; left;
                 left &= left - 1) {
                const uint32_t neuron = (uint32_t)(32 * word) + (uint32_t)__builtin_ctzll(left);
                __builtin_prefetch(a->row_start + nt_min_size(neuron, a->trial_neurons));
                a->cpu->list[count++] = neuron;
            }
        }
    }
    return count;
}

static void translate(const nt_lif_exp_arguments *a, uint32_t neuron) {
    for (uint32_t e = a->row_start[neuron]; e < a->row_start[neuron + 1]; ++e)
        a->edges[e].target = nt_lif_exp_enlist(a, a->edges[e].target);
    a->cpu->translated[neuron / 32] |= 1U << neuron % 32;
}

static void prefetch_row(const nt_lif_exp_arguments *a, uint32_t neuron) {
    const char *row = (const char *)(a->edges + a->row_start[neuron]);
    const size_t bytes = (a->row_start[neuron + 1] - a->row_start[neuron]) * sizeof *a->edges;
    for (size_t at = 0; at < nt_min_size(bytes + NT_CACHE_LINE, MAX_PREFETCHED);
         at += NT_CACHE_LINE)
        __builtin_prefetch(row + at);
}

/* The listed neurons' spikes land at step `k` of one trial. */
static void deliver(const nt_lif_exp_arguments *a, uint32_t k, uint32_t trial, const uint32_t *list,
                    uint32_t count) {
    const nt_lif_exp_cpu cpu = *a->cpu;
    const size_t first_slot = (size_t)trial * cpu.trial_slots;
    int32_t *inboxes = cpu.inboxes + k * cpu.stride + first_slot;
    nt_lif_exp_batch *batches = cpu.batches + first_slot / BATCH;
    for (uint32_t spike = 0, fetched = 0; spike < count; ++spike) {
        for (; fetched < count && fetched < spike + ROWS_AHEAD; ++fetched)
            prefetch_row(a, list[fetched]);
        if (!nt_lif_fired(cpu.translated, list[spike]))
            translate(a, list[spike]);
        const uint32_t *row = a->row_start + list[spike];
        for (const nt_lif_exp_edge *edge = a->edges + row[0], *end = a->edges + row[1]; edge < end;
             ++edge) {
            const nt_lif_exp_edge own = *edge;
            inboxes[own.target] += own.weight;
            batches[own.target / BATCH].awake = 1;
        }
    }
}

static void deliver_step(const nt_lif_exp_arguments *a, uint32_t k) {
    const uint32_t count = list_spikes(a, nt_lif_exp_row(a, *a->state.step + k));
    uint32_t *list = a->cpu->list;
    const uint32_t neurons = a->trial_neurons;
    for (uint32_t first = 0, end = 0; first < count && list[first] < a->neurons; first = end) {
        const uint32_t trial = list[first] / neurons;
        for (; end < count && list[end] < (trial + 1) * neurons; ++end)
            list[end] -= trial * neurons;
        deliver(a, k, trial, list + first, end - first);
    }
}

void NT_SIMD_NAME(nt_lif_exp_fill_inboxes)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lif_exp_arguments *a = arguments;
    for (uint32_t k = 0; k < a->steps; ++k)
        deliver_step(a, k);
}

void NT_SIMD_NAME(nt_lif_exp_exchange)(const void *arguments, const nt_target *target) {
    const nt_lif_exp_arguments *a = arguments;
    const uint64_t step = *a->state.step;
    nt_lif_exp_clear_rows(a, step);
    for (const nt_lif_exp_spike *spike = a->cpu->spikes;
         spike < a->cpu->spikes + a->cpu->spike_count; ++spike) {
        a->state.last_spike[spike->neuron] = nt_lif_exp_last(step, spike->steps);
        nt_lif_exp_send(a, step, spike->neuron, nt_lif_exp_sent(spike->steps));
    }
    nt_lif_commit_rates(&a->rates, 0, 1);
    *a->state.step += a->steps;
    NT_SIMD_NAME(nt_lif_exp_fill_inboxes)(a, target);
}

/* Fills a trial's slots from its state. */
static void pack(const nt_lif_exp_arguments *a, uint32_t trial) {
    const nt_lif_exp_cpu *cpu = a->cpu;
    for (uint32_t neuron = 0; neuron < a->trial_neurons; ++neuron) {
        const uint32_t i = trial * a->trial_neurons + neuron;
        const bool frozen = nt_lif_exp_frozen(a->constants->refractory_steps,
                                              a->state.last_spike[i], *a->state.step);
        if (!cpu->slot_of[neuron] && !frozen && a->state.v[i] == 0 && a->state.g[i] == 0)
            continue;
        const uint32_t slot = trial * cpu->trial_slots + nt_lif_exp_enlist(a, neuron);
        cpu->v[slot] = a->state.v[i];
        cpu->g[slot] = a->state.g[i];
        cpu->last_spike[slot] = a->state.last_spike[i];
        cpu->batches[slot / BATCH].awake = 1;
        if (frozen)
            nt_lif_exp_single_out(cpu, slot);
    }
}

/* Neurons keep their slots, so that no edge has to be translated back. */
void NT_SIMD_NAME(nt_lif_exp_clear_inboxes)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lif_exp_arguments *a = arguments;
    const nt_lif_exp_cpu *cpu = a->cpu;
    for (uint32_t feed = 0; feed < a->feed_start[a->trial_neurons]; ++feed)
        nt_lif_exp_enlist(a, a->feeds[feed].neuron);
    for (uint32_t trial = 0; trial < a->trials; ++trial) {
        int32_t *inboxes = cpu->inboxes + (size_t)trial * cpu->trial_slots;
        for (uint32_t k = 0; k < a->steps; ++k)
            memset(inboxes + k * cpu->stride, 0, cpu->slots * sizeof *inboxes);
        pack(a, trial);
    }
}
