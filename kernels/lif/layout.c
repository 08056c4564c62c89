/* The LIF tables that every target shares: injections and weight codes. */
#include "kernels/lif/layout.h"

#include <stdlib.h>

#include "kernels/support/buckets.h"
#include "kernels/support/memory.h"
#include "kernels/support/random.h"

static bool lay_out_injections(nt_lif_arguments *a, const nt_lif_network *network,
                               nt_arena *arena) {
    nt_lif_injection *sorted = NT_ARENA_ADD(arena, a->tables.injections, network->injection_count);
    uint32_t *start = NT_ARENA_ADD(arena, a->tables.injection_start, (size_t)a->neurons + 1);
    if (!sorted || !start)
        return false;
    for (uint32_t i = 0; i < network->injection_count; ++i)
        ++start[network->injections[i].neuron];
    nt_buckets_open(start, a->neurons);
    for (uint32_t i = 0; i < network->injection_count; ++i)
        sorted[start[network->injections[i].neuron]++] = network->injections[i];
    nt_buckets_close(start, a->neurons);
    return true;
}

/* Remembers the codes of the first KNOWN_WEIGHTS distinct weights. Later ones are not shared. */
enum {
    KNOWN_WEIGHTS = 1 << 15,
    BOOK_SIZE = 2 * KNOWN_WEIGHTS
};

typedef struct code_book {
    struct {
        uint32_t weight_bits;
        uint32_t code_plus_one;
    } entries[BOOK_SIZE];
    uint32_t known;
} code_book;

static uint32_t code_of(code_book *book, float weight, uint32_t *code_count) {
    uint32_t bits = 0;
    memcpy(&bits, &weight, sizeof bits);
    size_t at = nt_mix(bits) % BOOK_SIZE;
    for (; book->entries[at].code_plus_one; at = (at + 1) % BOOK_SIZE) {
        if (book->entries[at].weight_bits == bits)
            return book->entries[at].code_plus_one - 1;
    }
    if (book->known < KNOWN_WEIGHTS) {
        ++book->known;
        book->entries[at].weight_bits = bits;
        book->entries[at].code_plus_one = *code_count + 1;
    }
    return (*code_count)++;
}

static bool assign_codes(nt_lif_arguments *a, const nt_lif_network *network, uint32_t *edge_codes,
                         nt_arena *arena) {
    code_book *book = nt_allocate(1, sizeof *book);
    if (!book)
        return false;
    uint32_t edges = network->rows.start[a->neurons];
    a->codes.count = a->slots;
    for (uint32_t edge = 0, slot = 0; edge < edges; ++edge) {
        bool plastic = slot < a->slots && network->slots[slot].edge == edge;
        edge_codes[edge] =
            plastic ? slot++ : code_of(book, network->rows.weights[edge], &a->codes.count);
    }
    free(book);
    float *weights = NT_ARENA_ADD(arena, a->codes.weight, a->codes.count);
    for (uint32_t edge = 0; weights && edge < edges; ++edge)
        weights[edge_codes[edge]] = network->rows.weights[edge];
    return weights && NT_ARENA_ADD(arena, a->codes.addend, a->codes.count);
}

static bool lay_out_edges(nt_lif_arguments *a, const nt_lif_network *network,
                          const nt_target *target, nt_arena *arena) {
    uint32_t edges = network->rows.start[a->neurons];
    if (!target->cuda && target->simd == NT_SIMD_SCALAR) {
        return NT_ARENA_COPY(arena, a->rows.start, network->rows.start, (size_t)a->neurons + 1) &&
               NT_ARENA_COPY(arena, a->rows.targets, network->rows.targets, edges) &&
               NT_ARENA_COPY(arena, a->rows.weights, network->rows.weights, edges);
    }
    uint32_t *codes = nt_allocate(edges, sizeof *codes);
    bool done =
        codes && assign_codes(a, network, codes, arena) &&
        (target->cuda ? nt_lif_lay_out_gpu(a, network, codes, arena)
                      : nt_lif_lay_out_cpu(a, network, codes, nt_target_threads(target), arena));
    free(codes);
    return done;
}

bool nt_lif_lay_out(nt_lif_arguments *a, const nt_lif_network *network, const nt_target *target,
                    nt_arena *arena) {
    NT_ARENA_ADD(arena, a->spikes, (size_t)a->tiles * NT_LIF_TILE_WORDS);
    NT_ARENA_ADD(arena, a->draws, a->kicks);
    return !arena->exhausted && lay_out_injections(a, network, arena) &&
           lay_out_edges(a, network, target, arena);
}
