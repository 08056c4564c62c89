/* Dense layers on a cluster of blocks. Each block keeps its share of the weights in shared memory,
 * and the blocks hand each other their sums there. Only the first block writes global memory. */
#ifndef NT_KERNELS_CHAIN_CLUSTER_CUH
#define NT_KERNELS_CHAIN_CLUSTER_CUH

#include "kernels/chain/chain.h"
#include "kernels/dense/product.cuh"

constexpr unsigned NT_CLUSTER_WARPS = NT_CHAIN_CLUSTER * NT_CHAIN_THREADS / NT_WARP;

/* Shared memory is counted in rows, of a float for each lane. It begins with two vectors. */
constexpr unsigned NT_CLUSTER_VECTOR_ROWS = 2 * NT_CHAIN_THREADS / NT_WARP;

/* A layer's outputs go to the warps in groups, and the groups to the blocks in turn. Each lane sums
 * the same terms as in nt_share_sums, so the bits are the same. */
struct nt_layer_shares {
    uint32_t lanes;  /* for an output */
    uint32_t terms;  /* for a lane, and so rows for a group */
    uint32_t groups; /* of all blocks */

    __host__ __device__ explicit nt_layer_shares(const nt_product_arguments &a)
        : lanes(nt_product_lanes(a)), terms((a.depth + lanes - 1) / lanes),
          groups((a.columns * lanes + NT_WARP - 1) / NT_WARP) {}

    __host__ __device__ uint32_t rows() const {
        return (groups + NT_CHAIN_CLUSTER - 1) / NT_CHAIN_CLUSTER * terms;
    }
};

#if __CUDA_ARCH__ >= 900
static inline __device__ void nt_cluster_sync() {
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
}

/* Calls `each(weights, column)` for the calling warp's groups, with the lane's first weight. */
template <class Each>
static inline __device__ void nt_for_own_groups(const nt_layer_shares &shares, float *rows,
                                                Each each) {
    const unsigned shift = __ffs(int(shares.lanes)) - 1;
#pragma unroll 1
    for (uint32_t group = threadIdx.x / NT_WARP * NT_CHAIN_CLUSTER + blockIdx.x;
         group < shares.groups; group += NT_CLUSTER_WARPS)
        each(rows + (group / NT_CHAIN_CLUSTER * shares.terms * NT_WARP + nt_lane()),
             (group * NT_WARP + nt_lane()) >> shift);
}

/* Starts the copies. Each thread fetches just what it will read, so it waits only for its own. */
static inline __device__ void nt_cluster_stage(const nt_product_arguments &a, float *rows) {
    const nt_layer_shares shares(a);
    nt_for_own_groups(shares, rows, [&](float *to, uint32_t column) {
        const float *from = a.right + min(column, a.columns - 1) * a.depth;
        for (uint32_t k = nt_lane() & (shares.lanes - 1); k < a.depth;
             k += shares.lanes, to += NT_WARP)
            asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(
                             uint32_t(__cvta_generic_to_shared(to))),
                         "l"(from + k)
                         : "memory");
    });
}

static inline __device__ void nt_cluster_await_staged() {
    asm volatile("cp.async.wait_all;" ::: "memory");
}

static inline __device__ float *nt_in_block(float *own, unsigned block) {
    return static_cast<float *>(__cluster_map_shared_rank(own, block));
}

/* The first block gives every block the layer's inputs, as `x`. */
static inline __device__ void nt_cluster_share_inputs(const nt_product_arguments &a, float *x) {
    if (blockIdx.x == 0 && threadIdx.x < a.depth) {
        const float value = a.left[threadIdx.x];
#pragma unroll
        for (unsigned block = 0; block < NT_CHAIN_CLUSTER; ++block)
            *nt_in_block(x + threadIdx.x, block) = value;
    }
    nt_cluster_sync();
}

/* Leaves all of the layer's outputs in every block's `y`. */
static inline __device__ void nt_cluster_run_layer(const nt_product_arguments &a, float *rows,
                                                   const float *x, float *y) {
    const nt_layer_shares shares(a);
    const bool finishes = threadIdx.x < a.columns;
    const float bias = finishes && a.bias ? a.bias[threadIdx.x] : 0;
    nt_for_own_groups(shares, rows, [&](const float *w, uint32_t column) {
        const uint32_t lane = nt_lane() & (shares.lanes - 1);
        float sum = 0;
#pragma unroll 4
        for (uint32_t k = lane; k < a.depth; k += shares.lanes, w += NT_WARP)
            sum = fmaf(x[k], *w, sum);
        for (uint32_t distance = shares.lanes / 2; distance; distance /= 2)
            sum += __shfl_xor_sync(NT_ALL_LANES, sum, int(distance));
        for (uint32_t block = lane; block < NT_CHAIN_CLUSTER && column < a.columns;
             block += shares.lanes)
            *nt_in_block(y + column, block) = sum;
    });
    nt_cluster_sync();
    if (finishes) {
        const float linear = y[threadIdx.x] + bias;
        const float value = a.activation == NT_LINEAR ? linear : nt_unary(a.activation, linear);
        y[threadIdx.x] = value;
        if (blockIdx.x == 0) {
            if (a.echo)
                a.echo[threadIdx.x] = value;
            if (a.linear)
                a.linear[threadIdx.x] = linear;
            a.out[threadIdx.x] = value;
        }
    }
    __syncthreads();
}
#endif

#endif
