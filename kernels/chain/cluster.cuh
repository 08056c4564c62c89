/* Dense layers on a cluster of blocks. Each block keeps the weights of a share of the outputs in
 * shared memory, and sends those outputs to all. The first block writes them to global memory. */
#ifndef NT_KERNELS_CHAIN_CLUSTER_CUH
#define NT_KERNELS_CHAIN_CLUSTER_CUH

#include "kernels/chain/chain.h"
#include "kernels/dense/product.cuh"

/* Counters of the bytes that have arrived for a layer. They stand in for a cluster barrier, whose
 * fence would wait for all that the block has written to global memory. */
struct nt_arrivals {
    uint64_t weights;
    uint64_t inputs;
    uint64_t outputs;
};

/* How a block's shared memory begins. */
struct nt_cluster_head {
    nt_arrivals arrivals[NT_CHAIN_LINKS];
    float sums[NT_CHAIN_THREADS / NT_CHAIN_CLUSTER];
};

#if __CUDA_ARCH__ >= 900
static inline __device__ uint32_t nt_shared_address(const void *own) {
    return uint32_t(__cvta_generic_to_shared(own));
}

static inline __device__ void nt_cluster_expect(uint64_t *counter, uint32_t bytes) {
    asm volatile(
        "mbarrier.init.shared::cta.b64 [%0], 1;"
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(nt_shared_address(counter)),
        "r"(bytes)
        : "memory");
}

/* Every lane of a warp calls this with a value. Those that say so store it to `to` in every block,
 * and count it on that block's `counter`. Four neighbours decide as one, and go in one message. */
static inline __device__ void nt_cluster_send(bool sends, float value, float *to,
                                              uint64_t *counter) {
    static_assert(NT_CHAIN_CLUSTER % 4 == 0);
    const unsigned place = threadIdx.x % 4;
    uint32_t quad[4];
#pragma unroll
    for (int i = 0; i < 4; ++i)
        quad[i] = __float_as_uint(__shfl_sync(NT_ALL_LANES, value, i, 4));
#pragma unroll
    for (unsigned first = 0; sends && first < NT_CHAIN_CLUSTER; first += 4)
        asm volatile("{ .reg .b32 to, counter;"
                     "mapa.shared::cluster.u32 to, %0, %2;"
                     "mapa.shared::cluster.u32 counter, %1, %2;"
                     "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 "
                     "[to], {%3, %4, %5, %6}, [counter]; }" ::"r"(nt_shared_address(to - place)),
                     "r"(nt_shared_address(counter)), "r"(first + place), "r"(quad[0]),
                     "r"(quad[1]), "r"(quad[2]), "r"(quad[3])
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

static inline __device__ uint32_t nt_own_outputs(const nt_product_arguments &a,
                                                 const nt_shared_layer &layer) {
    return min(uint32_t(layer.share), a.columns - min(a.columns, blockIdx.x * layer.share));
}

/* One thread sets a layer's counters, and starts the copy of this block's weights. That goes in
 * fours, so it may take a little of the padding after them. */
static inline __device__ void nt_cluster_prepare(const nt_product_arguments &a,
                                                 const nt_shared_layer &layer, float *shared,
                                                 nt_arrivals *arrivals) {
    const uint32_t bytes = layer.stages ? (nt_own_outputs(a, layer) * a.depth + 3) / 4 * 16 : 0;
    nt_cluster_expect(&arrivals->weights, bytes);
    nt_cluster_expect(&arrivals->inputs, (a.depth + 3) / 4 * 16);
    nt_cluster_expect(&arrivals->outputs, NT_CHAIN_CLUSTER * layer.share * 4);
    asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;" ::
                     : "memory");
    if (bytes)
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0], [%1], %2, [%3];" ::"r"(nt_shared_address(shared + layer.weights)),
                     "l"(a.right + blockIdx.x * layer.share * a.depth), "r"(bytes),
                     "r"(nt_shared_address(&arrivals->weights))
                     : "memory");
}

/* Each lane sums the same terms as in nt_share_sums, so the bits are the same. */
template <unsigned LANES>
static inline __device__ void nt_cluster_sum(const float *inputs, const float *weights,
                                             uint32_t depth, uint32_t outputs, float *sums) {
    constexpr unsigned TERMS = 4;
    const unsigned lane = threadIdx.x % LANES;
#pragma unroll 1
    for (uint32_t item = threadIdx.x / LANES; item - nt_lane() / LANES < outputs;
         item += NT_CHAIN_THREADS / LANES) {
        const float *x = inputs + lane;
        const float *w = weights + (min(item, outputs - 1) * depth + lane);
        float sum = 0;
#pragma unroll 1
        for (int left = int(depth - lane); left > 0; left -= LANES * TERMS) {
#pragma unroll
            for (unsigned i = 0; i < TERMS * LANES; i += LANES)
                sum = fmaf(int(i) < left ? x[i] : 0, int(i) < left ? w[i] : 0, sum);
            x += size_t(LANES) * TERMS;
            w += size_t(LANES) * TERMS;
        }
#pragma unroll
        for (int distance = LANES / 2; distance; distance /= 2)
            sum += __shfl_xor_sync(NT_ALL_LANES, sum, distance);
        if (lane == 0 && item < outputs)
            sums[item] = sum;
    }
}

/* Leaves all of the layer's outputs in every block. */
static inline __device__ void nt_cluster_run_layer(const nt_product_arguments &a,
                                                   const nt_shared_layer &layer, float *shared,
                                                   nt_arrivals *arrivals, float *sums) {
    const uint32_t thread = threadIdx.x;
    const uint32_t own = nt_own_outputs(a, layer);
    const uint32_t column = blockIdx.x * layer.share + thread;
    const float bias = thread < own && a.bias ? a.bias[column] : 0;
    float *x = shared + layer.inputs;
    float *y = shared + layer.outputs;
    if (layer.takes_inputs) {
        if (blockIdx.x == 0 && thread - nt_lane() < a.depth)
            nt_cluster_send(thread / 4 * 4 < a.depth, thread < a.depth ? a.left[thread] : 0,
                            x + thread, &arrivals->inputs);
        nt_cluster_await(&arrivals->inputs);
    }
    nt_cluster_await(&arrivals->weights);
    const float *w = shared + layer.weights;
    layer.lanes == 32  ? nt_cluster_sum<32>(x, w, a.depth, own, sums)
    : layer.lanes == 8 ? nt_cluster_sum<8>(x, w, a.depth, own, sums)
                       : nt_cluster_sum<4>(x, w, a.depth, own, sums);
    __syncthreads();
    if (thread - nt_lane() < layer.share) {
        const float linear = thread < own ? sums[thread] + bias : 0;
        const float value = a.activation == NT_LINEAR ? linear : nt_unary(a.activation, linear);
        nt_cluster_send(thread < layer.share, value, y + column, &arrivals->outputs);
        if (a.linear && thread < own)
            a.linear[column] = linear;
    }
    if (thread - nt_lane() < a.columns)
        nt_cluster_await(&arrivals->outputs);
    if (blockIdx.x == 0 && thread < a.columns) {
        if (a.echo)
            a.echo[thread] = y[thread];
        a.out[thread] = y[thread];
    }
    __syncthreads();
}
#endif

#endif
