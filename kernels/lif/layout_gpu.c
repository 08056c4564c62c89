/* Numbers a LIF network's edges by target for the GPU, and prepares its noise lanes. */
#include "kernels/lif/layout.h"
#include "kernels/lif/rules.h"
#include "kernels/support/buckets.h"

/* Xorshift is linear over bits, so skipping ahead is a matrix: the image of each single bit. */
static void find_jump(uint32_t *jump, uint32_t draws) {
    for (unsigned bit = 0; bit < 32; ++bit) {
        jump[bit] = 1U << bit;
        for (uint32_t draw = 0; draw < draws; ++draw)
            jump[bit] = nt_xorshift(jump[bit]);
    }
}

/* The unused positions that end each tile count as its last neuron's, and are never marked. */
static void pad_tiles(uint32_t *counts, uint32_t neurons) {
    uint32_t total = 0;
    for (uint32_t i = 0; i < neurons; ++i) {
        total += counts[i];
        if ((i + 1) % NT_LIF_TILE == 0 || i + 1 == neurons) {
            counts[i] += (uint32_t)nt_round_up(total, 64) - total;
            total = 0;
        }
    }
}

bool nt_lif_lay_out_gpu(nt_lif_arguments *a, const nt_lif_network *network,
                        const uint32_t *edge_codes, nt_arena *arena) {
    const nt_lif_rows *rows = &network->rows;
    nt_lif_gpu *gpu = &a->gpu;
    uint32_t edges = rows->start[a->neurons];
    uint32_t *position = NT_ARENA_ADD(arena, gpu->position, edges);
    uint32_t *in_start = NT_ARENA_ADD(arena, gpu->in_start, (size_t)a->neurons + 1);
    if (!position || !in_start)
        return false;
    for (uint32_t edge = 0; edge < edges; ++edge)
        position[edge] = in_start[rows->targets[edge]]++;
    pad_tiles(in_start, a->neurons);
    uint32_t positions = nt_buckets_open(in_start, a->neurons);

    uint32_t *in_code = NT_ARENA_ADD(arena, gpu->in_code, positions);
    for (uint32_t edge = 0; in_code && edge < edges; ++edge) {
        position[edge] += in_start[rows->targets[edge]];
        in_code[position[edge]] = edge_codes[edge];
    }
    NT_ARENA_COPY(arena, gpu->row_start, rows->start, (size_t)a->neurons + 1);
    NT_ARENA_ADD(arena, gpu->marks, positions / 32);
    NT_ARENA_ADD(arena, gpu->kick_counts, a->neurons);
    NT_ARENA_ADD(arena, gpu->pending_v, a->neurons);
    NT_ARENA_ADD(arena, gpu->pending_tick, 1);
    find_jump(gpu->jump, a->kicks);
    return !arena->exhausted;
}
