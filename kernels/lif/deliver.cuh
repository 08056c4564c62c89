/* Delivers a tile's marked edges. They are numbered by target, sources ascending, so ranking the
 * set bits puts each target's inputs side by side and in order, with no sort. */
#ifndef NT_KERNELS_LIF_DELIVER_CUH
#define NT_KERNELS_LIF_DELIVER_CUH

#include "kernels/lif/rules.h"
#include "kernels/support/block.cuh"

/* A block looks at 64 positions a thread at a time, and gathers this many addends at a time. */
constexpr uint32_t NT_LIF_CHUNK = 64 * NT_LIF_TILE;
constexpr uint32_t NT_LIF_BATCH = 2048;

struct nt_lif_inbox {
    uint64_t marks[NT_LIF_TILE];
    uint32_t rank[NT_LIF_TILE]; /* of each word's first set bit */
    uint32_t warp_sums[NT_LIF_TILE / NT_WARP];
    uint16_t offsets[NT_LIF_BATCH]; /* within the chunk */
    double addends[NT_LIF_BATCH];

    /* The number of set bits before `position`, in the chunk that starts at `chunk`. */
    __device__ uint32_t rank_of(uint32_t position, uint32_t chunk, uint32_t total) const {
        uint32_t offset = position > chunk ? position - chunk : 0;
        if (offset >= NT_LIF_CHUNK)
            return total;
        return rank[offset / 64] + __popcll(marks[offset / 64] & ((1ULL << offset % 64) - 1));
    }
};

/* Every thread of the block calls this. Returns the voltage of its neuron once this tick's spikes
 * have arrived, and commits that and the neuron's own spike, which also goes into `last_spike`. */
static inline __device__ float nt_lif_deliver_tile(const nt_lif_arguments &a, nt_lif_inbox &inbox,
                                                   int64_t tick, int64_t &last_spike) {
    const uint32_t first = blockIdx.x * NT_LIF_TILE;
    const uint32_t i = first + threadIdx.x;
    const bool real = i < a.neurons;
    const uint32_t tile_begin = a.gpu.in_start[first];
    const uint32_t tile_end = a.gpu.in_start[min(first + NT_LIF_TILE, a.neurons)];
    const uint32_t begin = a.gpu.in_start[min(i, a.neurons)];
    const uint32_t end = a.gpu.in_start[min(i + 1, a.neurons)];
    const bool fired = nt_lif_fired(a.spikes, i);
    const float floor = float(a.constants->floor);
    float v = real ? a.gpu.pending_v[i] : 0;

    for (uint32_t chunk = tile_begin; chunk < tile_end; chunk += NT_LIF_CHUNK) {
        uint64_t *word = reinterpret_cast<uint64_t *>(a.gpu.marks) + chunk / 64 + threadIdx.x;
        uint64_t marks = chunk + 64 * threadIdx.x < tile_end ? *word : 0;
        if (marks)
            *word = 0;
        uint32_t total = 0;
        uint32_t next_rank = nt_block_exclusive_scan(__popcll(marks), inbox.warp_sums, total);
        inbox.marks[threadIdx.x] = marks;
        inbox.rank[threadIdx.x] = next_rank;

        for (uint32_t batch = 0; batch < total; batch += NT_LIF_BATCH) {
            uint32_t batch_end = min(batch + NT_LIF_BATCH, total);
            for (; marks && next_rank < batch_end; marks &= marks - 1)
                inbox.offsets[next_rank++ - batch] =
                    uint16_t(64 * threadIdx.x + __ffsll(int64_t(marks)) - 1);
            __syncthreads();
            for (uint32_t k = threadIdx.x; k < batch_end - batch; k += NT_LIF_TILE)
                inbox.addends[k] = a.codes.addend[a.gpu.in_code[chunk + inbox.offsets[k]]];
            uint32_t from = max(inbox.rank_of(begin, chunk, total), batch);
            uint32_t to = min(inbox.rank_of(end, chunk, total), batch_end);
            __syncthreads();
            for (uint32_t k = from; k < to; ++k)
                v = nt_lif_receive(v, inbox.addends[k - batch], floor);
        }
        if (chunk + NT_LIF_CHUNK < tile_end)
            __syncthreads();
    }
    if (real)
        a.state.v[i] = v;
    if (fired)
        a.state.last_spike[i] = last_spike = tick;
    return v;
}

#endif
