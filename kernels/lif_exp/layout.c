/* The edges, feeds and scratch of lif_exp. */
#include "kernels/lif_exp/layout.h"

#include <stdlib.h>

#include "kernels/lif_exp/cpu.h"
#include "kernels/support/buckets.h"
#include "kernels/support/memory.h"

/* Of the 31 bits, one is left for what rounding adds. */
#define SUM_BITS 30

bool nt_lif_exp_find_quantum(nt_lif_exp_network *network, uint32_t neurons) {
    double *totals = nt_allocate(neurons, sizeof *totals);
    if (!totals)
        return false;
    const nt_lif_rows *rows = &network->rows;
    for (uint32_t edge = 0; edge < rows->start[neurons]; ++edge)
        totals[rows->targets[edge]] += fabsf(rows->weights[edge]);
    double greatest_total = 0;
    for (uint32_t i = 0; i < neurons; ++i)
        greatest_total = fmax(greatest_total, totals[i]);
    free(totals);
    int exponent = 0;
    frexp(greatest_total, &exponent);
    network->quantum = ldexp(1, exponent - SUM_BITS);
    return true;
}

static void lay_out_tables(nt_lif_exp_arguments *a, const nt_lif_exp_network *network,
                           nt_arena *arena) {
    const nt_lif_rows *rows = &network->rows;
    const size_t padded = nt_round_up(a->trial_neurons, NT_LIF_TILE);
    uint32_t *row_start = NT_ARENA_ADD(arena, a->row_start, padded + 1);
    nt_lif_exp_edge *edges = NT_ARENA_ADD(arena, a->edges, rows->start[a->trial_neurons]);
    uint32_t *feed_start = NT_ARENA_ADD(arena, a->feed_start, padded + 1);
    nt_lif_exp_feed *feeds = NT_ARENA_ADD(arena, a->feeds, network->feed_count);
    if (arena->exhausted)
        return;
    for (size_t i = 0; i <= padded; ++i)
        row_start[i] = rows->start[nt_min_size(i, a->trial_neurons)];
    for (uint32_t e = 0; e < rows->start[a->trial_neurons]; ++e)
        edges[e] = (nt_lif_exp_edge){rows->targets[e],
                                     (int32_t)round(rows->weights[e] / network->quantum)};
    for (uint32_t i = 0; i < network->feed_count; ++i)
        ++feed_start[network->feeds[i].neuron];
    nt_buckets_open(feed_start, padded);
    for (uint32_t i = 0; i < network->feed_count; ++i)
        feeds[feed_start[network->feeds[i].neuron]++] = network->feeds[i];
    nt_buckets_close(feed_start, padded);
}

static void lay_out_dense(nt_lif_exp_arguments *a, nt_arena *arena) {
    NT_ARENA_SCRATCH(arena, a->dense.inboxes, 2 * (size_t)a->neurons * a->steps);
    NT_ARENA_SCRATCH(arena, a->dense.has_mail, 2 * (size_t)a->neurons);
    NT_ARENA_SCRATCH(arena, a->dense.fired, a->neurons);
    NT_ARENA_SCRATCH(arena, a->dense.pending_v, a->neurons);
    NT_ARENA_SCRATCH(arena, a->dense.pending_g, a->neurons);
    NT_ARENA_SCRATCH(arena, a->dense.pending_step, 1);
}

static void lay_out_slots(nt_lif_exp_arguments *a, nt_arena *arena) {
    nt_lif_exp_cpu *cpu = nt_arena_add(arena, &a->cpu, 1, sizeof *cpu);
    if (!cpu)
        return;
    cpu->trial_slots = (uint32_t)nt_round_up(a->trial_neurons, NT_LIF_EXP_BATCH);
    const size_t tiled = (size_t)a->tiles * NT_LIF_TILE;
    const size_t padded = nt_round_up((size_t)a->trials * cpu->trial_slots, NT_LIF_TILE) +
                          (size_t)NT_LIF_EXP_BATCHES_AHEAD * NT_LIF_EXP_BATCH;
    NT_ARENA_SCRATCH(arena, cpu->slot_of, cpu->trial_slots);
    NT_ARENA_SCRATCH(arena, cpu->translated, cpu->trial_slots / 32);
    NT_ARENA_SCRATCH(arena, cpu->neuron_of, cpu->trial_slots);
    NT_ARENA_SCRATCH(arena, cpu->v, padded);
    NT_ARENA_SCRATCH(arena, cpu->g, padded);
    NT_ARENA_SCRATCH(arena, cpu->last_spike, padded);
    NT_ARENA_SCRATCH(arena, cpu->influences, padded);
    NT_ARENA_SCRATCH(arena, cpu->batches, padded / NT_LIF_EXP_BATCH);
    /* An odd number of cache lines keeps the steps out of each other's sets. */
    cpu->stride = padded + NT_CACHE_LINE / sizeof(int32_t);
    NT_ARENA_SCRATCH(arena, cpu->inboxes, cpu->stride * a->steps);
    NT_ARENA_SCRATCH(arena, cpu->spikes, tiled);
    NT_ARENA_SCRATCH(arena, cpu->list, tiled);
}

bool nt_lif_exp_lay_out(nt_lif_exp_arguments *a, const nt_lif_exp_network *network,
                        const nt_target *target, nt_arena *arena) {
    lay_out_tables(a, network, arena);
    NT_ARENA_SCRATCH(arena, a->steps_of, target->cuda && a->trials == 1 ? 0 : a->neurons);
    (nt_lif_exp_is_dense(target) ? lay_out_dense : lay_out_slots)(a, arena);
    if (target->cuda && a->trials > 1) {
        NT_ARENA_SCRATCH(arena, a->batch.awake, 2 * (size_t)a->tiles * NT_LIF_TILE_WORDS);
        NT_ARENA_SCRATCH(arena, a->batch.flight_steps, a->tiles);
    }
    return !arena->exhausted;
}
