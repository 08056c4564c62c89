/* Adds the edges of a tick's spikes to one part's voltages, for the vector builds.
 *
 * Rows are short, and far apart in memory. So they are cut into pieces, which are laid end to end
 * in a queue. One long loop applies the queue, and meanwhile fetches the pieces that will refill
 * it. */
#include "kernels/lif/cpu.h"
#include "kernels/lif/rules.h"
#include "kernels/support/vector.h"

#define PIECE NT_LIF_EDGE_SLACK /* edges, at most */
#define PIECES 48               /* so many refill the queue */
#define LISTED 8                /* pieces are listed at once, so that the usual row has no branch */
#define GROUP 16                /* edges are applied for each piece that is fetched */

#define ROWS_AHEAD 24     /* spikes */
#define VOLTAGES_AHEAD 48 /* edges */

#define MAX_PIECES (PIECES + LISTED)
#define MAX_QUEUED (VOLTAGES_AHEAD + GROUP + MAX_PIECES * PIECE)

typedef struct queue {
    size_t count;
    uint32_t piece_start[MAX_PIECES];
    uint32_t row_end[MAX_PIECES];
    union {
        uint32_t narrow[MAX_QUEUED];
        uint64_t wide[MAX_QUEUED];
    } edges;
} queue;

/* Copies of what the loops read, since a store to a voltage could change the originals as far as
 * the compiler knows. */
typedef struct delivery {
    const char *edges;
    float *v;
    const double *addends;
    unsigned code_bits;
    float floor;
    bool outgrows_cache;
} delivery;

/* These are inlined so that each width gets its own loops. */
NT_ALWAYS_INLINE size_t bytes_of(size_t edges, bool wide) {
    return edges * (wide ? sizeof(uint64_t) : sizeof(uint32_t));
}

NT_ALWAYS_INLINE uint64_t queued(const queue *q, size_t index, bool wide) {
    return wide ? q->edges.wide[index] : q->edges.narrow[index];
}

NT_ALWAYS_INLINE void apply_edge(delivery d, uint64_t edge) {
    float *v = &d.v[edge >> d.code_bits];
    *v = nt_lif_receive(*v, d.addends[edge & ((UINT64_C(1) << d.code_bits) - 1)], d.floor);
}

NT_ALWAYS_INLINE void apply_group(delivery d, const queue *q, size_t first, bool wide) {
    if (d.outgrows_cache) {
#pragma GCC unroll 16
        for (size_t i = 0; i < GROUP; ++i)
            __builtin_prefetch(&d.v[queued(q, first + i + VOLTAGES_AHEAD, wide) >> d.code_bits], 1);
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < GROUP; ++i)
        apply_edge(d, queued(q, first + i, wide));
}

NT_ALWAYS_INLINE void fetch_piece(delivery d, uint32_t start, bool wide) {
    const char *piece = d.edges + bytes_of(start, wide);
    for (size_t at = 0; at < bytes_of(PIECE, wide); at += NT_CACHE_LINE)
        __builtin_prefetch(piece + at, 0, 0);
    __builtin_prefetch(piece + bytes_of(PIECE, wide) - 1, 0, 0);
}

/* Applies the queue but for its last few edges, and then appends the listed pieces. */
NT_ALWAYS_INLINE void refill(delivery d, queue *q, size_t pieces, bool wide) {
    const size_t groups = (q->count - nt_min_size(q->count, VOLTAGES_AHEAD)) / GROUP;
    for (size_t k = 0; k < nt_max_size(pieces, groups); ++k) {
        if (k < pieces)
            fetch_piece(d, q->piece_start[k], wide);
        if (k < groups)
            apply_group(d, q, k * GROUP, wide);
    }
    char *edges = (char *)&q->edges;
    size_t count = q->count - groups * GROUP;
    memmove(edges, edges + bytes_of(groups * GROUP, wide), bytes_of(count, wide));
    for (size_t k = 0; k < pieces; ++k) {
        memcpy(edges + bytes_of(count, wide), d.edges + bytes_of(q->piece_start[k], wide),
               bytes_of(PIECE, wide));
        count += nt_min_size(q->row_end[k] - q->piece_start[k], PIECE);
    }
    q->count = count;
}

/* Lists a row's pieces after `pieces` others. Returns how many then wait for a refill. */
NT_ALWAYS_INLINE size_t list_row(delivery d, queue *q, size_t pieces, const uint32_t *row,
                                 bool wide) {
    const uint32_t end = row[1];
    size_t start = row[0];
    do {
        for (uint32_t i = 0; i < LISTED; ++i) {
            q->piece_start[pieces + i] = (uint32_t)start + i * PIECE;
            q->row_end[pieces + i] = end;
        }
        pieces += nt_min_size(nt_divide_up(end - start, PIECE), LISTED);
        if (pieces >= PIECES) {
            refill(d, q, pieces, wide);
            pieces = 0;
        }
        start += (size_t)LISTED * PIECE;
    } while (start < end);
    return pieces;
}

NT_ALWAYS_INLINE void deliver(const nt_lif_arguments *a, const nt_lif_part *to, bool wide) {
    const delivery d = {to->edges,     a->state.v + to->first,     a->codes.addend,
                        to->code_bits, (float)a->constants->floor, to->outgrows_cache};
    const uint32_t *row_start = to->row_start;
    size_t pieces = 0;
    queue q;
    q.count = 0;
    for (const nt_lif_part *from = a->cpu->parts; from < a->cpu->parts + a->cpu->part_count;
         ++from) {
        const uint32_t *spikes = from->spikes;
        for (uint32_t k = 0, count = from->spike_count; k < count; ++k) {
            __builtin_prefetch(&row_start[spikes[k + ROWS_AHEAD]]);
            pieces = list_row(d, &q, pieces, &row_start[spikes[k]], wide);
        }
    }
    refill(d, &q, pieces, wide);
    for (size_t i = 0; i < q.count; ++i)
        apply_edge(d, queued(&q, i, wide));
}

void NT_SIMD_NAME(nt_lif_deliver_edges)(const nt_lif_arguments *a, const nt_lif_part *part) {
    if (part->wide)
        deliver(a, part, true);
    else
        deliver(a, part, false);
}
