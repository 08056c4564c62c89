/* The tables by which rates are counted. */
#include "kernels/lif/rates.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/support/buckets.h"
#include "kernels/support/memory.h"

/* Visits each tile of each group once: counts it into `start`, or with `tallies` fills it.
 * `seen` holds, for each tile, one more than the last group that was there. */
static void visit_tallies(const nt_lif_rates *r, const nt_lif_rated *rated, uint32_t *seen,
                          uint32_t *start, nt_lif_tally *tallies) {
    memset(seen, 0, rated->tiles * sizeof *seen);
    for (uint32_t group = 0; group < r->groups; ++group) {
        nt_lif_members members = rated->groups[group];
        for (uint32_t k = 0; k < members.count; ++k) {
            uint32_t tile = members.neurons[k] / NT_LIF_TILE;
            uint32_t within = members.neurons[k] % NT_LIF_TILE;
            start[tile] += seen[tile] != group + 1;
            seen[tile] = group + 1;
            if (!tallies)
                continue;
            nt_lif_tally *tally = &tallies[start[tile] - 1];
            tally->group = group;
            tally->tile = tile;
            tally->members[within / 32] |= 1U << within % 32;
        }
    }
}

static bool lay_out_tallies(nt_lif_rates *r, const nt_lif_rated *rated, uint32_t *seen,
                            nt_arena *arena) {
    uint32_t *start = NT_ARENA_ADD(arena, r->tally_start, (size_t)rated->tiles + 1);
    nt_lif_rate_group *groups = NT_ARENA_ADD(arena, r->group, r->groups);
    if (!seen || !start || !groups)
        return false;
    visit_tallies(r, rated, seen, start, NULL);
    uint32_t count = nt_buckets_open(start, rated->tiles);
    nt_lif_tally *tallies = NT_ARENA_ADD(arena, r->tallies, count);
    if (!tallies)
        return false;
    visit_tallies(r, rated, seen, start, tallies);
    nt_buckets_close(start, rated->tiles);
    for (uint32_t group = 0; group < r->groups; ++group)
        groups[group].size = rated->groups[group].count;
    for (uint32_t i = 0; i < count; ++i)
        ++groups[tallies[i].group].tallies;
    return true;
}

static bool lay_out_watches(nt_lif_rates *r, const nt_lif_rated *rated, nt_arena *arena) {
    nt_lif_watch *watches = NT_ARENA_ADD(arena, r->watch, r->watches);
    uint32_t *start = NT_ARENA_ADD(arena, r->watch_start, (size_t)rated->tiles + 1);
    if (!watches || !start)
        return false;
    for (uint32_t channel = 0; channel < r->watches; ++channel)
        ++start[rated->watched[channel] / NT_LIF_TILE];
    nt_buckets_open(start, rated->tiles);
    for (uint32_t channel = 0; channel < r->watches; ++channel) {
        uint32_t neuron = rated->watched[channel];
        watches[start[neuron / NT_LIF_TILE]++] = (nt_lif_watch){neuron, channel};
    }
    nt_buckets_close(start, rated->tiles);
    return true;
}

bool nt_lif_lay_out_rates(nt_lif_rates *rates, const nt_lif_rated *rated, nt_arena *arena) {
    NT_ARENA_SCRATCH(arena, rates->pending, (size_t)rates->groups + rates->watches);
    NT_ARENA_SCRATCH(arena, rates->counts, rates->groups);
    uint32_t *seen = nt_allocate(rated->tiles, sizeof *seen);
    const bool done =
        lay_out_tallies(rates, rated, seen, arena) && lay_out_watches(rates, rated, arena);
    free(seen);
    return done;
}
