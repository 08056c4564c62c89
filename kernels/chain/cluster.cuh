/* Dense layers on a cluster of blocks. Each block keeps its share of the weights in shared memory,
 * and the blocks hand each other their sums there. Only the first block writes global memory. */
#ifndef NT_KERNELS_CHAIN_CLUSTER_CUH
#define NT_KERNELS_CHAIN_CLUSTER_CUH

#include "kernels/chain/chain.h"
#include "kernels/dense/product.cuh"

constexpr unsigned NT_CLUSTER_WARPS = NT_CHAIN_CLUSTER * NT_CHAIN_THREADS / NT_WARP;

/* Shared memory is counted in rows, of a float for each lane. It begins with two counters of
 * arrived bytes for each link: one for its inputs, and one for its sums. They stand in for a
 * cluster barrier, whose fence would wait for all that the block has written to global memory. */
constexpr unsigned NT_CLUSTER_COUNTERS = 2 * NT_CHAIN_LINKS;
constexpr unsigned NT_CLUSTER_FIRST_ROW = NT_CLUSTER_COUNTERS * sizeof(uint64_t) / 128;

#if __CUDA_ARCH__ >= 900
static inline __device__ uint32_t nt_shared_address(const void *own) {
    return uint32_t(__cvta_generic_to_shared(own));
}

static inline __device__ void nt_cluster_expect(uint64_t *counter, uint32_t floats) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;"
                 "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 "fence.mbarrier_init.release.cluster;" ::"r"(nt_shared_address(counter)),
                 "r"(floats * 4)
                 : "memory");
}

/* Stores to another block's `to`, and counts it on that block's `counter`. */
static inline __device__ void nt_cluster_send(float value, float *to, uint64_t *counter,
                                              unsigned block) {
    asm volatile("{ .reg .b32 to, counter;"
                 "mapa.shared::cluster.u32 to, %1, %3;"
                 "mapa.shared::cluster.u32 counter, %2, %3;"
                 "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [to], %0, "
                 "[counter]; }" ::"r"(__float_as_uint(value)),
                 "r"(nt_shared_address(to)), "r"(nt_shared_address(counter)), "r"(block)
                 : "memory");
}

static inline __device__ void nt_cluster_await(uint64_t *counter) {
    for (uint32_t all = 0; !all;)
        asm volatile("{ .reg .pred all;"
                     "mbarrier.try_wait.parity.shared::cta.b64 all, [%1], 0;"
                     "selp.u32 %0, 1, 0, all; }"
                     : "=r"(all)
                     : "r"(nt_shared_address(counter))
                     : "memory");
}

/* A layer's outputs go to the warps in groups, and the groups to the blocks in turn. This calls
 * `each(weights, column)` for the calling warp's groups, with the lane's first weight. */
template <class Each>
static inline __device__ void nt_for_own_groups(const nt_shared_layer &layer, float *shared,
                                                Each each) {
#pragma unroll 1
    for (uint32_t group = threadIdx.x / NT_WARP * NT_CHAIN_CLUSTER + blockIdx.x;
         group < layer.groups; group += NT_CLUSTER_WARPS)
        each(shared +
                 ((layer.weights + group / NT_CHAIN_CLUSTER * layer.terms) * NT_WARP + nt_lane()),
             (group * NT_WARP + nt_lane()) >> layer.lane_bits);
}

/* Starts the copies. Each thread fetches just what it will read, so it waits only for its own. */
static inline __device__ void nt_cluster_stage(const nt_product_arguments &a,
                                               const nt_shared_layer &layer, float *shared) {
    const uint32_t lanes = 1U << layer.lane_bits;
    nt_for_own_groups(layer, shared, [&](float *to, uint32_t column) {
        const float *from = a.right + min(column, a.columns - 1) * a.depth;
#pragma unroll 4
        for (uint32_t k = nt_lane() & (lanes - 1); k < a.depth; k += lanes, to += NT_WARP)
            asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(nt_shared_address(to)),
                         "l"(from + k)
                         : "memory");
    });
}

static inline __device__ void nt_cluster_await_staged() {
    asm volatile("cp.async.wait_all;" ::: "memory");
}

/* The first block gives every block the layer's inputs. */
static inline __device__ void nt_cluster_share_inputs(const nt_product_arguments &a, float *x,
                                                      uint64_t *counter) {
    if (blockIdx.x == 0 && threadIdx.x < a.depth) {
        const float value = a.left[threadIdx.x];
#pragma unroll
        for (unsigned block = 0; block < NT_CHAIN_CLUSTER; ++block)
            nt_cluster_send(value, x + threadIdx.x, counter, block);
    }
    nt_cluster_await(counter);
}

/* Each lane sums the same terms as in nt_share_sums, so the bits are the same. */
template <unsigned LANES>
static inline __device__ float nt_cluster_sum(const float *x, const float *w, int depth) {
    constexpr unsigned TERMS = 4;
    const unsigned lane = threadIdx.x % LANES;
    float sum = 0;
    x += lane;
#pragma unroll 1
    for (int left = depth - int(lane); left > 0; left -= LANES * TERMS) {
#pragma unroll
        for (unsigned i = 0; i < TERMS; ++i) {
            if (int(i * LANES) < left)
                sum = fmaf(x[i * LANES], w[i * NT_WARP], sum);
        }
        x += LANES * TERMS;
        w += NT_WARP * TERMS;
    }
#pragma unroll
    for (int distance = LANES / 2; distance; distance /= 2)
        sum += __shfl_xor_sync(NT_ALL_LANES, sum, distance);
    return sum;
}

/* Leaves all of the layer's outputs in every block. */
static inline __device__ void nt_cluster_run_layer(const nt_product_arguments &a,
                                                   const nt_shared_layer &layer, float *shared,
                                                   uint64_t *counters) {
    float *x = shared + layer.inputs * NT_WARP;
    float *y = shared + layer.outputs * NT_WARP;
    const bool finishes = threadIdx.x < a.columns;
    const float bias = finishes && a.bias ? a.bias[threadIdx.x] : 0;
    if (layer.takes_inputs) {
        nt_cluster_await_staged();
        nt_cluster_share_inputs(a, x, counters);
    }
    nt_for_own_groups(layer, shared, [&](const float *w, uint32_t column) {
        const uint32_t lanes = 1U << layer.lane_bits;
        const float sum = lanes == 32  ? nt_cluster_sum<32>(x, w, int(a.depth))
                          : lanes == 8 ? nt_cluster_sum<8>(x, w, int(a.depth))
                                       : nt_cluster_sum<4>(x, w, int(a.depth));
#pragma unroll 1
        for (uint32_t block = nt_lane() & (lanes - 1);
             block < NT_CHAIN_CLUSTER && column < a.columns; block += lanes)
            nt_cluster_send(sum, y + column, counters + 1, block);
    });
    if (finishes) {
        nt_cluster_await(counters + 1);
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
