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
/* A cluster's blocks are resident together, so they may wait for each other. The two vectors take
 * turns, since a block may write the next one to all while another still reads the last. */
__global__ void __cluster_dims__(NT_CHAIN_CLUSTER, 1, 1) __launch_bounds__(NT_CHAIN_THREADS)
    wide_chain(const __grid_constant__ nt_chain_arguments a, nt_gate gate) {
    extern __shared__ float shared[];
    nt_touch_arguments(a);
    for (uint32_t i = 0, staged = 0; i < a.count; ++i) {
        if (a.first_rows[i] > staged) {
            staged = a.first_rows[i];
            nt_cluster_stage(a.links[i].arguments.product, shared + staged * NT_WARP);
        }
    }
    nt_cluster_sync(); /* a block's memory can be written once it runs */
    nt_await_earlier();
    unsigned turn = 0;
    for (uint32_t i = 0; i < a.count; ++i) {
        const nt_product_arguments &layer = a.links[i].arguments.product;
        if (!a.first_rows[i]) {
            if (blockIdx.x == 0)
                run_link<true>(a.links[i]);
            continue;
        }
        if (!i || !a.first_rows[i - 1] || a.links[i - 1].arguments.product.out != layer.left ||
            a.links[i - 1].arguments.product.columns < layer.depth) {
            turn ^= NT_CHAIN_THREADS;
            nt_cluster_share_inputs(layer, shared + turn);
            nt_cluster_await_staged();
        }
        nt_cluster_run_layer(layer, shared + a.first_rows[i] * NT_WARP, shared + turn,
                             shared + (turn ^ NT_CHAIN_THREADS));
        turn ^= NT_CHAIN_THREADS;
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

constexpr size_t bytes_of(uint32_t rows) {
    return size_t(NT_CLUSTER_VECTOR_ROWS + rows) * NT_WARP * sizeof(float);
}

/* Where a layer's weights are or would be in shared memory, or 0 if there is no room. */
uint32_t first_row_for(const nt_chain_arguments &a, const nt_product_arguments &layer) {
    for (uint32_t i = 0; i < a.count; ++i) {
        const nt_product_arguments &other = a.links[i].arguments.product;
        if (a.first_rows[i] && other.right == layer.right && other.columns == layer.columns &&
            other.depth == layer.depth)
            return a.first_rows[i];
    }
    return bytes_of(a.staged_rows + nt_layer_shares(layer).rows()) <= NT_CHAIN_SHARED_BYTES
               ? NT_CLUSTER_VECTOR_ROWS + a.staged_rows
               : 0;
}

} // namespace

bool nt_chain_takes(const nt_chain_arguments *chain, const nt_launch *link, const void *arguments) {
    if (chain->count == NT_CHAIN_LINKS)
        return false;
    if (link->cluster_use != NT_CLUSTER_NEEDED)
        return !chain->wide || acts(link->link);
    return only_acts(*chain) &&
           first_row_for(*chain, *static_cast<const nt_product_arguments *>(arguments));
}

void nt_chain_stage(nt_chain_arguments *chain, const nt_launch *link) {
    if (link->cluster_use == NT_CLUSTER_UNUSED)
        return;
    const nt_product_arguments &layer = chain->links[chain->count - 1].arguments.product;
    const uint32_t first_row = first_row_for(*chain, layer);
    if (first_row == NT_CLUSTER_VECTOR_ROWS + chain->staged_rows)
        chain->staged_rows += nt_layer_shares(layer).rows();
    chain->first_rows[chain->count - 1] = uint16_t(first_row);
    chain->wide |= link->cluster_use == NT_CLUSTER_NEEDED;
}

nt_launch nt_chain_launch(const nt_chain_arguments *arguments) {
    nt_launch launch = arguments->wide
                           ? nt_launch_early(wide_chain, NT_CHAIN_CLUSTER, NT_CHAIN_THREADS)
                           : nt_launch_early(only_acts(*arguments) ? chain<true> : chain<false>, 1,
                                             NT_CHAIN_THREADS);
    launch.shared_bytes = arguments->wide ? unsigned(bytes_of(arguments->staged_rows)) : 0;
    launch.gated = true;
    return launch;
}
