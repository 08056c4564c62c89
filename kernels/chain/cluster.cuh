/* Dense layers on a cluster of blocks. Each block keeps the weights of a share of the outputs in
 * shared memory, and sends those outputs to all. The first block writes them to global memory.
 *
 * A layer has little arithmetic, and its time is that of one warp's instructions in a row. So
 * consecutive layers go to different warps, which get ready while earlier layers run, and then wait
 * only for their inputs. */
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
struct alignas(16) nt_cluster_head {
    nt_arrivals arrivals[NT_CHAIN_LINKS];
};

/* How many threads have a use in sending a layer's inputs. */
static inline size_t nt_cluster_input_threads(const nt_product_arguments &a) {
    return nt_min_size(nt_round_up(nt_divide_up(a.depth, 4) * NT_CHAIN_CLUSTER, NT_WARP),
                       NT_CHAIN_THREADS);
}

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

/* Stores four values to `to` in one block, and counts them on that block's `counter`. */
static inline __device__ void nt_cluster_send(const float (&quad)[4], uint32_t to, uint32_t counter,
                                              uint32_t block) {
    asm volatile("{ .reg .b32 to, counter;"
                 "mapa.shared::cluster.u32 to, %0, %2;"
                 "mapa.shared::cluster.u32 counter, %1, %2;"
                 "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 "
                 "[to], {%3, %4, %5, %6}, [counter]; }" ::"r"(to),
                 "r"(counter), "r"(block), "f"(quad[0]), "f"(quad[1]), "f"(quad[2]), "f"(quad[3])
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

struct nt_cluster_inputs {
    const nt_product_arguments &product;
    const nt_shared_layer &layer;
    float *shared;
    nt_arrivals *arrivals;
};

/* The first block sends a layer's inputs to all, four values to one block for each thread. */
struct nt_cluster_inputs_link {
    static __device__ void run(const nt_cluster_inputs &a, nt_team team, nt_turn &turn) {
        const uint32_t depth = a.product.depth;
        const float *left = a.product.left;
        const uint32_t to = nt_shared_address(a.shared + a.layer.inputs);
        turn.wait();
#pragma unroll 1
        for (uint32_t first = team.thread / NT_CHAIN_CLUSTER * 4; first < depth;
             first += team.threads / NT_CHAIN_CLUSTER * 4) {
            float quad[4];
#pragma unroll
            for (uint32_t k = 0; k < 4; ++k)
                quad[k] = first + k < depth ? left[first + k] : 0;
            nt_cluster_send(quad, to + first * uint32_t(sizeof(float)),
                            nt_shared_address(&a.arrivals->inputs), team.thread % NT_CHAIN_CLUSTER);
        }
    }
};

/* LANES lanes share four outputs. Each sums the same terms as in nt_share_sums, so the bits are the
 * same. `inputs` is the counter that tells when those have come. */
template <unsigned LANES>
static inline __device__ void
nt_cluster_run_quads(const nt_product_arguments &a, const nt_shared_layer &layer, float *shared,
                     nt_arrivals *arrivals, uint64_t *inputs, uint32_t thread) {
    constexpr unsigned TERMS = 8;
    const unsigned lane = thread % LANES;
    const uint32_t first = thread / LANES * 4;
    const uint32_t own = nt_own_outputs(a, layer);
    const uint32_t column = blockIdx.x * layer.share + first + lane % 4;
    const bool is_real = first + lane % 4 < own;
    const float bias = is_real && a.bias ? a.bias[column] : 0;
    const uint32_t to =
        nt_shared_address(shared + layer.outputs + blockIdx.x * layer.share + first);
    const uint32_t depth = a.depth;
    const float *x = shared + layer.inputs + lane;
    const float *w = shared + layer.weights + first * depth + lane;
    float weights[4][TERMS];
    const auto load_weights = [&](int left) {
#pragma unroll
        for (unsigned n = 0; n < 4 * TERMS; ++n)
            weights[n % 4][n / 4] = int(n / 4 * LANES) < left && first + n % 4 < own
                                        ? w[n % 4 * depth + n / 4 * LANES]
                                        : 0;
    };
    int left = int(depth) - int(lane);
    nt_cluster_await(&arrivals->weights);
    load_weights(left);
    nt_cluster_await(inputs);

    float sums[4] = {};
    for (;;) {
#pragma unroll
        for (unsigned k = 0; k < TERMS; ++k) {
            const float input = int(k * LANES) < left ? x[size_t(k) * LANES] : 0;
#pragma unroll
            for (unsigned i = 0; i < 4; ++i)
                sums[i] = fmaf(input, weights[i][k], sums[i]);
        }
        left -= int(TERMS * LANES);
        if (left + int(lane) <= 0)
            break;
        x += size_t(TERMS) * LANES;
        w += size_t(TERMS) * LANES;
        load_weights(left);
    }
#pragma unroll
    for (int distance = LANES / 2; distance; distance /= 2) {
#pragma unroll
        for (float &sum : sums)
            sum += __shfl_xor_sync(NT_ALL_LANES, sum, distance);
    }
    const float sum = lane & 2 ? (lane & 1 ? sums[3] : sums[2]) : (lane & 1 ? sums[1] : sums[0]);
    const float linear = is_real ? sum + bias : 0;
    const float value = a.activation == NT_LINEAR ? linear : nt_unary(a.activation, linear);
#pragma unroll
    for (int i = 0; i < 4; ++i)
        sums[i] = __shfl_sync(NT_ALL_LANES, value, i, 4);
    for (unsigned block = lane; first < layer.share && block < NT_CHAIN_CLUSTER; block += LANES)
        nt_cluster_send(sums, to, nt_shared_address(&arrivals->outputs), block);
    if (a.linear && is_real && lane < 4)
        a.linear[column] = linear;
}

/* Sends all of a layer's outputs to every block. It takes warps from the last one down, after the
 * `taken` threads of the layers before, and adds its own to those. */
static inline __device__ void nt_cluster_run_layer(const nt_product_arguments &a,
                                                   const nt_shared_layer &layer, float *shared,
                                                   nt_arrivals *arrivals, uint32_t &taken) {
    const uint32_t threads = (layer.share / 4 * layer.lanes + NT_WARP - 1) / NT_WARP * NT_WARP;
    taken += threads;
    const uint32_t thread = (threadIdx.x + taken) % NT_CHAIN_THREADS;
    if (thread >= threads)
        return;
    uint64_t *inputs = layer.takes_inputs ? &arrivals->inputs : &arrivals[-1].outputs;
    layer.lanes == 32  ? nt_cluster_run_quads<32>(a, layer, shared, arrivals, inputs, thread)
    : layer.lanes == 8 ? nt_cluster_run_quads<8>(a, layer, shared, arrivals, inputs, thread)
                       : nt_cluster_run_quads<4>(a, layer, shared, arrivals, inputs, thread);
}

/* Waits for a layer's outputs, since no block may end while they are on their way to it. The first
 * block then writes them out. */
static inline __device__ void nt_cluster_finish_layer(const nt_product_arguments &a,
                                                      const nt_shared_layer &layer,
                                                      const float *shared, nt_arrivals *arrivals) {
    const uint32_t thread = threadIdx.x;
    if (thread >= (blockIdx.x ? 1 : a.columns))
        return;
    const float *y = shared + layer.outputs + thread;
    float *out = a.out + thread;
    float *echo = a.echo;
    nt_cluster_await(&arrivals->outputs);
    if (blockIdx.x)
        return;
    if (echo)
        echo[thread] = *y;
    *out = *y;
}

#endif

#endif
