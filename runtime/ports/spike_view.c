/* Walks and lists a port's spikes. */
#include "runtime/ports/spike_view.h"

#include <string.h>

#define MAX_PREFETCHED_TILES 256

static size_t steps_at(const nt_port_info *info, size_t tile, size_t rank) {
    return nt_steps_start(info->size) + nt_steps_index(nt_steps_tiles(info->size), tile, rank);
}

/* The word that holds the steps of a neuron that fired. */
static size_t steps_of(const nt_port_info *info, const uint32_t *bits, size_t neuron) {
    int rank =
        __builtin_popcountll(nt_spike_pair(bits, neuron / 64) & ((UINT64_C(1) << neuron % 64) - 1));
    for (size_t index = neuron / NT_STEPS_TILE * NT_TILE_PAIRS; index < neuron / 64; ++index)
        rank += __builtin_popcountll(nt_spike_pair(bits, index));
    return steps_at(info, neuron / NT_STEPS_TILE, (size_t)rank);
}

uint32_t nt_spike_view_steps(const nt_port_info *info, const uint32_t *bits, size_t neuron) {
    if (info->type != NT_BIT || neuron >= info->size || !(bits[neuron / 32] >> neuron % 32 & 1))
        return 0;
    return info->steps ? bits[steps_of(info, bits, neuron)] : 1;
}

/* Only a batch's frames know of silent tiles. */
static bool knows_silent_tiles(const nt_port_info *info) {
    return info->steps && info->streams > 1;
}

/* The first tile from `tile` on that is not known to be silent, or one past the last. */
static size_t pass_silent_tiles(const nt_port_info *info, const uint32_t *bits, size_t tile) {
    const uint32_t *silent = bits + nt_steps_silent_tiles(info->size, info->steps);
    const size_t tiles = nt_steps_tiles(info->size);
    for (; tile < tiles; tile = nt_round_up(tile + 1, 32)) {
        const uint32_t others = ~silent[tile / 32] >> tile % 32;
        if (others)
            return nt_min_size(tile + nt_lowest_bit(others), tiles);
    }
    return tiles;
}

/* A GPU's writes leave the frame in no cache. */
static void prefetch_tiles(const nt_port_info *info, const uint32_t *bits) {
    size_t tile = pass_silent_tiles(info, bits, 0);
    for (unsigned i = 0; i < MAX_PREFETCHED_TILES && tile < nt_steps_tiles(info->size); ++i) {
        __builtin_prefetch(bits + 2 * tile * NT_TILE_PAIRS);
        __builtin_prefetch(bits + steps_at(info, tile, 0));
        tile = pass_silent_tiles(info, bits, tile + 1);
    }
}

static bool find_filled_pair(nt_spike_walk *walk) {
    const nt_port_info *info = walk->info;
    const size_t pairs = nt_divide_up(info->size, 64);
    const bool passes = knows_silent_tiles(info);
    if (passes && !walk->next_pair)
        prefetch_tiles(info, walk->bits);
    for (size_t pair = walk->next_pair;; ++pair) {
        if (passes && pair % NT_TILE_PAIRS == 0)
            pair = NT_TILE_PAIRS * pass_silent_tiles(info, walk->bits, pair / NT_TILE_PAIRS);
        if (pair >= pairs)
            return false;
        if (nt_spike_pair(walk->bits, pair)) {
            walk->left = nt_spike_pair(walk->bits, pair);
            walk->next_pair = pair + 1;
            return true;
        }
    }
}

bool nt_spike_walk_next(nt_spike_walk *walk) {
    if (!walk->left && !find_filled_pair(walk))
        return false;
    const size_t neuron = 64 * (walk->next_pair - 1) + (size_t)__builtin_ctzll(walk->left);
    const size_t tile = neuron / NT_STEPS_TILE;
    const size_t rank = tile == walk->neuron / NT_STEPS_TILE ? walk->rank : 0;
    walk->neuron = (uint32_t)neuron;
    walk->steps_at = steps_at(walk->info, tile, rank);
    walk->left &= walk->left - 1;
    walk->rank = rank + 1;
    return true;
}

void nt_spike_view_copy_steps(const nt_port_info *info, uint32_t *to, const uint32_t *bits) {
    NT_FOR_EACH_SPIKE(spike, info, bits) {
        for (size_t plane = 0; plane < nt_steps_planes(info->steps); ++plane)
            to[spike.steps_at + plane * nt_steps_plane_words(info->size)] =
                nt_spike_walk_steps(&spike, plane);
    }
}

size_t nt_spike_view_list_times(const nt_port_info *info, const uint32_t *bits, uint32_t *neurons,
                                uint32_t *steps, size_t capacity) {
    const size_t planes = nt_spike_view_planes(info);
    size_t found = 0;
    NT_FOR_EACH_SPIKE(spike, info, bits) {
        for (size_t plane = 0; plane < planes; ++plane) {
            uint32_t left = nt_spike_walk_steps(&spike, plane);
            for (; left && found < capacity; left &= left - 1, ++found) {
                neurons[found] = spike.neuron;
                steps[found] = (uint32_t)(32 * plane) + nt_lowest_bit(left);
            }
            found += left ? nt_count_bits(left) : 0;
        }
    }
    return found;
}

size_t nt_list_neurons_scalar(const nt_port_info *info, const uint32_t *bits, uint32_t *neurons,
                              size_t capacity) {
    size_t found = 0;
    NT_FOR_EACH_SPIKE(spike, info, bits) {
        if (found < capacity)
            neurons[found] = spike.neuron;
        ++found;
    }
    return found;
}

size_t nt_spike_view_list(const nt_port_info *info, const uint32_t *bits, uint32_t *neurons,
                          uint32_t *steps, size_t capacity) {
    static nt_neuron_lister *const builds[] = NT_SIMD_BUILDS(nt_list_neurons);
    const nt_simd simd = knows_silent_tiles(info) ? NT_SIMD_SCALAR : nt_simd_best();
    const size_t found = builds[simd](info, bits, neurons, capacity);
    const size_t listed = steps ? nt_min_size(found, capacity) : 0;
    /* A copy, since the compiler must assume that each store could change the original. */
    const nt_port_info own = *info;
    for (size_t i = 0; !own.steps && i < listed; ++i)
        steps[i] = 1;
    for (size_t i = 0, rank = 0, last_tile = 0; own.steps && i < listed; ++i) {
        const size_t tile = neurons[i] / NT_STEPS_TILE;
        rank &= -(size_t)(tile == last_tile);
        last_tile = tile;
        steps[i] = bits[steps_at(&own, tile, rank++)];
    }
    return found;
}
