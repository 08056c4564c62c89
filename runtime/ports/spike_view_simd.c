/* Lists the neurons that fired. It has few branches, since the processor could not predict them. */
#include "kernels/support/vector_wide.h"
#include "runtime/ports/spike_view.h"

/* The tiles of a stretch have a pair for each bit of one word. */
#define STRETCH_TILES (64 / NT_TILE_PAIRS)
#define TILES_AHEAD 24

/* A bit for each of the tile's pairs that has a spike. */
static inline uint64_t filled_pairs(const uint32_t *tile) {
    uint64_t filled = 0;
#pragma GCC unroll 4
    for (size_t pair = 0; pair < NT_TILE_PAIRS; pair += NT_WIDE_LANES) {
        nt_wide_bits pairs;
        memcpy(&pairs, tile + 2 * pair, sizeof pairs);
        filled |= (uint64_t)nt_wide_mask_bits(pairs != 0) << pair;
    }
    return filled;
}

/* Few pairs have over three spikes, so this writes three whether or not there are as many. It needs
 * room for all 64. */
static inline void list_pair(uint32_t *to, uint32_t first, uint64_t left) {
#pragma GCC unroll 3
    for (size_t i = 0; i < 3; ++i, left &= left - 1)
        *to++ = first + (uint32_t)__builtin_ctzll(left | UINT64_C(1) << 63);
    for (; left; left &= left - 1)
        *to++ = first + (uint32_t)__builtin_ctzll(left);
}

size_t NT_SIMD_NAME(nt_list_neurons)(const nt_port_info *info, const uint32_t *bits,
                                     uint32_t *neurons, size_t capacity) {
    const size_t tiles = nt_steps_tiles(info->size);
    const uint32_t *steps = info->steps ? bits + nt_steps_start(info->size) : bits;
    size_t found = 0;
    for (size_t first = 0; first < tiles; first += STRETCH_TILES) {
        uint64_t filled = 0;
        for (size_t tile = first; tile < nt_min_size(first + STRETCH_TILES, tiles); ++tile) {
            /* A GPU's writes leave the frame in no cache. */
            __builtin_prefetch(bits + nt_min_size(tile + TILES_AHEAD, tiles) * 2 * NT_TILE_PAIRS);
            __builtin_prefetch(steps + nt_steps_index(tiles, tile, 0));
            filled |= filled_pairs(bits + tile * 2 * NT_TILE_PAIRS)
                      << (tile - first) * NT_TILE_PAIRS;
        }
        for (; filled; filled &= filled - 1) {
            const size_t pair = first * NT_TILE_PAIRS + (size_t)__builtin_ctzll(filled);
            uint64_t left = nt_spike_pair(bits, pair);
            const size_t end = found + (size_t)__builtin_popcountll(left);
            if (__builtin_expect(found + 64 <= capacity, 1))
                list_pair(neurons + found, (uint32_t)(64 * pair), left);
            else
                for (; left && found < capacity; left &= left - 1)
                    neurons[found++] = (uint32_t)(64 * pair) + (uint32_t)__builtin_ctzll(left);
            found = end;
        }
    }
    return found;
}
