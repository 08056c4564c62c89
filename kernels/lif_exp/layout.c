/* The edges, feeds and scratch of lif_exp. */
#include "kernels/lif_exp/layout.h"

#include <stdlib.h>

#include "kernels/lif_exp/cpu.h"
#include "kernels/support/buckets.h"
#include "kernels/support/memory.h"

/* Of the 31 bits, one is left for what rounding adds. */
#define SUM_BITS 30

/* Slots whose batches fill a cache line, which two threads must not share. */
#define PART_GRAIN (NT_CACHE_LINE / sizeof(nt_lif_exp_batch) * NT_LIF_EXP_BATCH)

#define MAX_ARRIVAL_ROOM 32768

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

/* Every `stride`th neuron, from `first` on. */
typedef struct share {
    uint32_t first;
    uint32_t stride;
} share;

static bool is_in(share s, uint32_t neuron) {
    return s.stride == 1 || neuron % s.stride == s.first;
}

/* The edges that end in `targets`, in rows for whole tiles of sources. */
static void lay_out_rows(const nt_lif_exp_network *network, uint32_t neurons, share targets,
                         const uint32_t **row_binding, void *edge_binding, nt_arena *arena) {
    const nt_lif_rows *rows = &network->rows;
    size_t count = 0;
    for (uint32_t e = 0; e < rows->start[neurons]; ++e)
        count += is_in(targets, rows->targets[e]);
    const size_t padded = nt_round_up(neurons, NT_LIF_TILE);
    uint32_t *row_start = NT_ARENA_ADD(arena, *row_binding, padded + 1);
    nt_lif_exp_edge *edges = nt_arena_add(arena, edge_binding, count, sizeof *edges);
    uint32_t filled = 0;
    for (size_t i = 0, e = 0; !arena->exhausted && i < padded; ++i) {
        for (; e < rows->start[nt_min_size(i + 1, neurons)]; ++e) {
            if (is_in(targets, rows->targets[e]))
                edges[filled++] = (nt_lif_exp_edge){
                    rows->targets[e], (int32_t)round(rows->weights[e] / network->quantum)};
        }
        row_start[i + 1] = filled;
    }
}

/* Returns them in the order of their neurons, or NULL. */
static const nt_lif_exp_feed *lay_out_feeds(nt_lif_exp_arguments *a,
                                            const nt_lif_exp_network *network, nt_arena *arena) {
    const size_t padded = nt_round_up(a->trial_neurons, NT_LIF_TILE);
    uint32_t *feed_start = NT_ARENA_ADD(arena, a->feed_start, padded + 1);
    nt_lif_exp_feed *feeds = NT_ARENA_ADD(arena, a->feeds, network->feed_count);
    if (arena->exhausted)
        return NULL;
    for (uint32_t i = 0; i < network->feed_count; ++i)
        ++feed_start[network->feeds[i].neuron];
    nt_buckets_open(feed_start, padded);
    for (uint32_t i = 0; i < network->feed_count; ++i)
        feeds[feed_start[network->feeds[i].neuron]++] = network->feeds[i];
    nt_buckets_close(feed_start, padded);
    return feeds;
}

static void lay_out_dense(nt_lif_exp_arguments *a, nt_arena *arena) {
    NT_ARENA_SCRATCH(arena, a->dense.inboxes, 2 * (size_t)a->neurons * a->steps);
    NT_ARENA_SCRATCH(arena, a->dense.has_mail, 2 * (size_t)a->neurons);
    NT_ARENA_SCRATCH(arena, a->dense.fired, a->neurons);
    NT_ARENA_SCRATCH(arena, a->dense.pending_v, a->neurons);
    NT_ARENA_SCRATCH(arena, a->dense.pending_g, a->neurons);
    NT_ARENA_SCRATCH(arena, a->dense.pending_step, 1);
}

static void share_feeds(nt_lif_exp_part *part, share own, const nt_lif_exp_feed *sorted,
                        uint32_t count, nt_arena *arena) {
    for (uint32_t i = 0; i < count; ++i)
        part->feed_count += is_in(own, sorted[i].neuron);
    nt_lif_exp_feed *feeds = NT_ARENA_ADD(arena, part->feeds, part->feed_count);
    for (uint32_t i = 0; feeds && i < count; ++i) {
        if (is_in(own, sorted[i].neuron))
            *feeds++ = sorted[i];
    }
}

static void lay_out_slots(const nt_lif_exp_arguments *a, nt_lif_exp_cpu *cpu, nt_arena *arena) {
    const size_t padded = nt_round_up((size_t)a->trials * cpu->trial_slots, NT_LIF_TILE) +
                          (size_t)NT_LIF_EXP_STRETCH * NT_LIF_EXP_BATCH;
    NT_ARENA_SCRATCH(arena, cpu->slot_of, a->trial_neurons);
    NT_ARENA_SCRATCH(arena, cpu->neuron_of, cpu->trial_slots);
    NT_ARENA_SCRATCH(arena, cpu->v, padded);
    NT_ARENA_SCRATCH(arena, cpu->g, padded);
    NT_ARENA_SCRATCH(arena, cpu->last_spike, padded);
    NT_ARENA_SCRATCH(arena, cpu->influences, padded);
    NT_ARENA_SCRATCH(arena, cpu->batches, padded / NT_LIF_EXP_BATCH);
    NT_ARENA_SCRATCH(arena, cpu->inboxes, padded * a->steps);
    NT_ARENA_SCRATCH(arena, cpu->sent_words, (size_t)a->delay * a->tiles);
    cpu->arrival_room = nt_min_size((size_t)a->tiles * NT_LIF_TILE, MAX_ARRIVAL_ROOM);
    /* A tile's spikes are listed at once. */
    NT_ARENA_SCRATCH(arena, cpu->arrivals,
                     cpu->arrival_room + NT_LIF_TILE + NT_LIF_EXP_ARRIVALS_AHEAD);
}

static void lay_out_parts(nt_lif_exp_arguments *a, const nt_lif_exp_network *network,
                          const nt_lif_exp_feed *feeds, unsigned threads, nt_arena *arena) {
    const uint32_t count =
        (uint32_t)nt_min_size(threads, nt_divide_up(a->trial_neurons, PART_GRAIN));
    nt_lif_exp_cpu *cpu = nt_arena_add(arena, &a->cpu, 1, sizeof *cpu);
    nt_lif_exp_part *parts = cpu ? NT_ARENA_ADD(arena, cpu->parts, count) : NULL;
    if (!parts)
        return;
    const uint32_t part_slots = (uint32_t)nt_round_up(nt_divide_up(a->trial_neurons, count),
                                                      count > 1 ? PART_GRAIN : NT_LIF_EXP_BATCH);
    cpu->part_count = count;
    cpu->trial_slots = count * part_slots;
    for (uint32_t index = 0; index < count; ++index) {
        nt_lif_exp_part *part = &parts[index];
        const share own = {index, count};
        part->first_slot = index * part_slots;
        share_feeds(part, own, feeds, network->feed_count, arena);
        lay_out_rows(network, a->trial_neurons, own, &part->row_start, &part->edges, arena);
        NT_ARENA_SCRATCH(arena, part->translated, nt_divide_up(a->trial_neurons, 32));
        /* One more is written, and not counted. */
        NT_ARENA_SCRATCH(arena, part->spikes, (size_t)a->trials * part_slots + 1);
    }
    lay_out_slots(a, cpu, arena);
}

bool nt_lif_exp_lay_out(nt_lif_exp_arguments *a, const nt_lif_exp_network *network,
                        const nt_target *target, nt_arena *arena) {
    const nt_lif_exp_feed *feeds = lay_out_feeds(a, network, arena);
    if (!feeds)
        return false;
    NT_ARENA_SCRATCH(arena, a->steps_of, target->cuda && a->trials == 1 ? 0 : a->neurons);
    if (nt_lif_exp_is_dense(target)) {
        lay_out_rows(network, a->trial_neurons, (share){0, 1}, &a->row_start, &a->edges, arena);
        lay_out_dense(a, arena);
    } else {
        lay_out_parts(a, network, feeds, nt_target_threads(target), arena);
    }
    if (target->cuda && a->trials > 1) {
        NT_ARENA_SCRATCH(arena, a->batch.awake, 2 * (size_t)a->tiles * NT_LIF_TILE_WORDS);
        NT_ARENA_SCRATCH(arena, a->batch.flight_steps, a->tiles);
    }
    return !arena->exhausted;
}
