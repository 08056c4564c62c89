/* Delivers a tile's marked edges. They are numbered by target, sources ascending, so ranking the
 * set bits puts each target's inputs side by side and in order, with no sort. */
#ifndef NT_KERNELS_LIF_DELIVER_CUH
#define NT_KERNELS_LIF_DELIVER_CUH

#include "kernels/lif/receive.cuh"

/* A block looks at 64 positions a thread at a time, and gathers this many addends at a time.
 * With more, the resident tiles would not fit the shared memory of smaller GPUs. */
constexpr uint32_t NT_LIF_CHUNK = 64 * NT_LIF_TILE;
constexpr uint32_t NT_LIF_BATCH = 1024;

struct nt_lif_inbox {
    uint64_t marks[NT_LIF_TILE];
    uint32_t rank[NT_LIF_TILE]; /* of each word's first set bit */
    uint32_t warp_sums[NT_LIF_TILE / NT_WARP];
    double addends[NT_LIF_BATCH];

    /* The number of set bits before `position`, in the chunk that starts at `chunk`. */
    __device__ uint32_t rank_of(uint32_t position, uint32_t chunk, uint32_t total) const {
        uint32_t offset = position > chunk ? position - chunk : 0;
        if (offset >= NT_LIF_CHUNK)
            return total;
        return rank[offset / 64] + __popcll(marks[offset / 64] & ((1ULL << offset % 64) - 1));
    }

    /* Where in the chunk the set bit of that rank is. */
    __device__ uint32_t offset_of(uint32_t wanted) const {
        uint32_t word = 0;
#pragma unroll
        for (unsigned stride = NT_LIF_TILE / 2; stride; stride /= 2)
            word += rank[word + stride] <= wanted ? stride : 0;
        wanted -= rank[word];
        uint32_t bit = 0;
#pragma unroll
        for (unsigned width = 32; width; width /= 2) {
            const uint32_t below = __popc(uint32_t(marks[word] >> bit) & (~0U >> (32 - width)));
            bit += below <= wanted ? width : 0;
            wanted -= below <= wanted ? below : 0;
        }
        return 64 * word + bit;
    }
};

/* The positions of the edges that end in a tile, and at one thread's neuron. */
struct nt_lif_in_edges {
    uint32_t tile_begin, tile_end, begin, end;
};

static inline __device__ nt_lif_in_edges nt_lif_find_in_edges(const nt_lif_arguments &a) {
    const uint32_t first = blockIdx.x * NT_LIF_TILE;
    auto start = [&](uint32_t neuron) { return a.gpu.in_start[min(neuron, a.neurons)]; };
    return {start(first), start(first + NT_LIF_TILE), start(first + threadIdx.x),
            start(first + threadIdx.x + 1)};
}

static inline __device__ uint64_t *nt_lif_mark_word(const nt_lif_arguments &a, uint32_t chunk) {
    return reinterpret_cast<uint64_t *>(a.gpu.marks) + chunk / 64 + threadIdx.x;
}

static inline __device__ uint64_t nt_lif_load_marks(const nt_lif_arguments &a, uint32_t chunk,
                                                    uint32_t tile_end) {
    return chunk + 64 * threadIdx.x < tile_end ? *nt_lif_mark_word(a, chunk) : 0;
}

/* What a thread's delivery starts from. It is loaded apart, so that other loads can overlap it. */
struct nt_lif_delivery {
    uint64_t first_marks;
    uint32_t spikes;
    float v;
    double floor;
};

static inline __device__ nt_lif_delivery nt_lif_begin_delivery(const nt_lif_arguments &a,
                                                               nt_lif_in_edges edges) {
    const uint32_t i = blockIdx.x * NT_LIF_TILE + threadIdx.x;
    return {nt_lif_load_marks(a, edges.tile_begin, edges.tile_end), a.spikes[i / 32],
            i < a.neurons ? a.gpu.pending_v[i] : 0, a.constants->floor};
}

/* Commits the spike of a thread's own neuron at `tick`, and returns whether there was one. */
static inline __device__ bool nt_lif_commit_spike(const nt_lif_arguments &a, nt_lif_delivery start,
                                                  int64_t tick) {
    const uint32_t i = blockIdx.x * NT_LIF_TILE + threadIdx.x;
    const bool fired = start.spikes >> i % 32 & 1;
    if (fired)
        a.state.last_spike[i] = tick;
    return fired;
}

/* Every thread of the block calls this. Commits and returns the voltage of its neuron once this
 * tick's spikes have arrived. */
static inline __device__ float nt_lif_deliver_tile(const nt_lif_arguments &a, nt_lif_inbox &inbox,
                                                   nt_lif_in_edges edges, nt_lif_delivery start) {
    const uint32_t i = blockIdx.x * NT_LIF_TILE + threadIdx.x;
    const auto [tile_begin, tile_end, begin, end] = edges;
    const auto floor = float(start.floor);
    float v = start.v;
    uint64_t marks = start.first_marks;
    for (uint32_t chunk = tile_begin; chunk < tile_end; chunk += NT_LIF_CHUNK) {
        if (chunk != tile_begin)
            marks = nt_lif_load_marks(a, chunk, tile_end);
        if (marks)
            *nt_lif_mark_word(a, chunk) = 0;
        uint32_t total = 0;
        inbox.rank[threadIdx.x] = nt_block_exclusive_scan(__popcll(marks), inbox.warp_sums, total);
        inbox.marks[threadIdx.x] = marks;

        for (uint32_t batch = 0; batch < total; batch += NT_LIF_BATCH) {
            uint32_t batch_end = min(batch + NT_LIF_BATCH, total);
            __syncthreads();
            for (uint32_t k = threadIdx.x; k < batch_end - batch; k += NT_LIF_TILE)
                inbox.addends[k] =
                    a.codes.addend[a.gpu.in_code[chunk + inbox.offset_of(batch + k)]];
            uint32_t from = max(inbox.rank_of(begin, chunk, total), batch);
            uint32_t to = min(inbox.rank_of(end, chunk, total), batch_end);
            __syncthreads();

            const nt_lif_run run = from < to ? nt_lif_run{from - batch, to - from} : nt_lif_run{};
            v = nt_lif_receive_runs(v, inbox.addends, run, floor);
        }
        if (chunk + NT_LIF_CHUNK < tile_end)
            __syncthreads();
    }

    if (i < a.neurons)
        a.state.v[i] = v;
    return v;
}

#endif
