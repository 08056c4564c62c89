/* The chain kernel. */
#include "kernels/chain/cluster.cuh"
#include "kernels/chain/link.cuh"

namespace {

/* The last warps do this, while the first link waits for its own loads. */
__device__ void warm_cache(const nt_chain_arguments &a) {
    constexpr unsigned SECTOR = 32;
    const unsigned which = (NT_CHAIN_THREADS - 1 - threadIdx.x) / NT_WARP;
    if (which >= a.warm_count)
        return;
    const auto *start = static_cast<const char *>(a.warm[which].start);
    uint32_t all = 0;
#pragma unroll
    for (unsigned round = 0; round < NT_CHAIN_WARM_BYTES / SECTOR / NT_WARP; ++round) {
        const unsigned at = (round * NT_WARP + nt_lane()) * SECTOR;
        all ^= at < uint32_t(a.warm[which].bytes) ? *reinterpret_cast<const uint32_t *>(start + at)
                                                  : 0;
    }
    nt_keep(all);
}

__host__ __device__ constexpr bool acts(int kind) {
#define IS_KIND(name) kind == NT_LINK_##name ||
    return NT_ACT_LINKS(IS_KIND) false;
}

template <bool ONLY_ACTS>
__device__ __forceinline__ void run_link(const nt_link &link) {
    const nt_team team = {(threadIdx.x - link.first_thread) % NT_CHAIN_THREADS, link.threads};
    switch (team.thread < team.threads ? nt_link_kind(link.kind) : NT_LINK_NONE) {
#define RUN_LINK(name)                                                                             \
    case NT_LINK_##name:                                                                           \
        if constexpr (!ONLY_ACTS || acts(NT_LINK_##name))                                          \
            nt_##name##_link::run(link.arguments.name, team);                                      \
        break;
        NT_LINKS(RUN_LINK)
    case NT_LINK_NONE:
        break;
    }
    if (link.ends_stage)
        __syncthreads();
}

template <bool ONLY_ACTS>
__global__ void __launch_bounds__(NT_CHAIN_THREADS)
    chain(const __grid_constant__ nt_chain_arguments a, nt_gate gate) {
    nt_touch_arguments(a);
    nt_await_earlier();
    warm_cache(a);
    for (uint32_t i = 0; i < a.count; ++i)
        run_link<ONLY_ACTS>(a.links[i]);
    nt_gate_leave(gate);
}

#if __CUDA_ARCH__ >= 900
/* Runs the layers from link `first` on that each read the one before, and returns the next link. */
__device__ __forceinline__ uint32_t run_layers(const nt_chain_arguments &a, uint32_t first,
                                               float *shared) {
    nt_arrivals *arrivals = reinterpret_cast<nt_cluster_head *>(shared)->arrivals;
    uint32_t end = first;
    uint32_t taken = 0;
    do {
        nt_cluster_run_layer(a.links[end].arguments.product, a.shared[end], shared, arrivals + end,
                             taken);
        ++end;
    } while (end < a.count && a.shared[end].share && !a.shared[end].takes_inputs);
    for (uint32_t i = first; i < end; ++i)
        nt_cluster_finish_layer(a.links[i].arguments.product, a.shared[i], shared, arrivals + i);
    __syncthreads();
    return end;
}

/* A cluster's blocks are resident together, so they may wait for each other. */
__global__ void __cluster_dims__(NT_CHAIN_CLUSTER, 1, 1) __launch_bounds__(NT_CHAIN_THREADS)
    wide_chain(const __grid_constant__ nt_chain_arguments a, nt_gate gate) {
    extern __shared__ __align__(16) float shared[];
    auto *head = reinterpret_cast<nt_cluster_head *>(shared);
    nt_touch_arguments(a);
    if (const unsigned i = threadIdx.x / NT_WARP; !nt_lane() && i < a.count && a.shared[i].share)
        nt_cluster_prepare(a.links[i].arguments.product, a.shared[i], shared, &head->arrivals[i]);
    __syncthreads();
    __cluster_barrier_arrive_relaxed();
    __cluster_barrier_wait(); /* every block runs, and has set its counters */
    nt_await_earlier();
    if (blockIdx.x == 0)
        warm_cache(a);
    for (uint32_t i = 0; i < a.count;) {
        if (a.shared[i].share) {
            i = run_layers(a, i, shared);
            continue;
        }
        if (blockIdx.x == 0)
            run_link<true>(a.links[i]);
        ++i;
    }
    if (blockIdx.x == 0)
        nt_gate_leave_last(gate);
}
#else
/* An older GPU has no clusters. */
__global__ void wide_chain(const __grid_constant__ nt_chain_arguments, nt_gate) {
    __trap();
}
#endif

bool only_acts(const nt_chain_arguments &a) {
    bool all = true;
    for (uint32_t i = 0; i < a.count; ++i)
        all &= acts(a.links[i].kind);
    return all;
}

constexpr size_t bytes_of(uint32_t floats) {
    return sizeof(nt_cluster_head) + floats * sizeof(float);
}

/* Lays out the layer that follows `count` links, and returns the floats then in use. A vector is
 * never written twice, since one block may be a layer ahead of another. */
uint32_t lay_out(const nt_chain_arguments &a, uint32_t count, const nt_product_arguments &layer,
                 nt_shared_layer *shared) {
    uint32_t used = a.shared_floats;
    const auto take = [&](uint32_t floats) {
        const size_t first = bytes_of(used) / sizeof(float);
        used += (floats + 3) / 4 * 4;
        return uint16_t(first);
    };
    *shared = {};
    shared->lanes = uint8_t(nt_product_lanes(layer));
    shared->share =
        uint8_t((layer.columns + 4 * NT_CHAIN_CLUSTER - 1) / (4 * NT_CHAIN_CLUSTER) * 4);
    for (uint32_t i = 0; i < count; ++i) {
        const nt_product_arguments &other = a.links[i].arguments.product;
        if (!a.shared[i].share)
            continue;
        if (other.right == layer.right && other.columns == layer.columns &&
            other.depth == layer.depth)
            shared->weights = a.shared[i].weights;
        if (i + 1 == count && other.out == layer.left && other.columns >= layer.depth)
            shared->inputs = a.shared[i].outputs;
    }
    shared->stages = !shared->weights;
    shared->takes_inputs = !shared->inputs;
    if (shared->stages)
        shared->weights = take(shared->share * layer.depth);
    if (shared->takes_inputs)
        shared->inputs = take(layer.depth);
    shared->outputs = take(shared->share * NT_CHAIN_CLUSTER);
    return used;
}

} // namespace

bool nt_chain_takes(const nt_chain_arguments *chain, const nt_launch *link, const void *arguments) {
    if (chain->count == NT_CHAIN_LINKS)
        return false;
    if (link->cluster_use != NT_CLUSTER_NEEDED)
        return !chain->wide || acts(link->link);
    nt_shared_layer shared;
    const auto &layer = *static_cast<const nt_product_arguments *>(arguments);
    return only_acts(*chain) &&
           bytes_of(lay_out(*chain, chain->count, layer, &shared)) <= NT_CHAIN_SHARED_BYTES;
}

void nt_chain_stage(nt_chain_arguments *chain, const nt_launch *link) {
    if (link->cluster_use == NT_CLUSTER_UNUSED)
        return;
    const uint32_t last = chain->count - 1;
    nt_shared_layer shared;
    const uint32_t used = lay_out(*chain, last, chain->links[last].arguments.product, &shared);
    if (bytes_of(used) > NT_CHAIN_SHARED_BYTES)
        return;
    chain->shared[last] = shared;
    chain->shared_floats = used;
    chain->wide |= link->cluster_use == NT_CLUSTER_NEEDED;
}

nt_launch nt_chain_launch(const nt_chain_arguments *arguments) {
    nt_launch launch = arguments->wide
                           ? nt_launch_early(wide_chain, NT_CHAIN_CLUSTER, NT_CHAIN_THREADS)
                           : nt_launch_early(only_acts(*arguments) ? chain<true> : chain<false>, 1,
                                             NT_CHAIN_THREADS);
    launch.shared_bytes = arguments->wide ? unsigned(bytes_of(arguments->shared_floats)) : 0;
    launch.gated = true;
    return launch;
}
