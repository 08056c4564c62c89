/* Runs an nt_rollout_network. Nothing but the loop over middle layers branches, so the waits for
 * weights, tensor cores and activations overlap. */
#ifndef NT_KERNELS_MPPI_NETWORK_CUH
#define NT_KERNELS_MPPI_NETWORK_CUH

#include "kernels/mppi/half_product.cuh"

template <unsigned IN, unsigned OUT>
static inline __device__ void nt_network_sums(nt_lane_view v, uint32_t weights,
                                              const nt_fragments &x, float (&sums)[2 * OUT][4]) {
    nt_load_biases<OUT>(v, sums, v.packed + weights);
    nt_add_products<IN, OUT>(v, sums, x, v.packed + (weights + OUT * NT_TILE), IN);
}

template <unsigned IN>
static inline __device__ void nt_hidden_layer(nt_lane_view v, uint32_t weights,
                                              nt_function function, nt_fragments &x) {
    float sums[2 * NT_WIDEST_TILES][4];
    nt_network_sums<IN, NT_WIDEST_TILES>(v, weights, x, sums);
    nt_activate_sums<NT_WIDEST_TILES>(function, sums);
#pragma unroll
    for (size_t i = 0; i < size_t(4) * NT_WIDEST_TILES; ++i)
        x.tiles[i / 4][i % 4] = nt_pack_halves(sums[i / 2][i % 2 * 2], sums[i / 2][i % 2 * 2 + 1]);
}

/* Leaves the term's values in `y`, as well as in their slots. */
template <unsigned TILES>
static inline __device__ void nt_run_network(const nt_rollout_network &network,
                                             const nt_instruction *layers, nt_function function,
                                             nt_lane_view v, float (&y)[2 * TILES][4]) {
    const nt_instruction &term = network.term;
    nt_fragments x;
    nt_load_fragments<TILES>(x, nt_own_place(v, layers->operands[0]),
                             int(layers->operands[1]) - nt_own_column(v));
    nt_hidden_layer<TILES>(v, layers->weights, function, x);
#pragma unroll 1
    for (uint32_t i = 1; i + 1 < network.layers; ++i)
        nt_hidden_layer<NT_WIDEST_TILES>(v, layers[i].weights, function, x);
    nt_network_sums<NT_WIDEST_TILES, TILES>(v, layers[network.layers - 1].weights, x, y);
#pragma unroll
    for (unsigned i = 0; i < 4 * TILES; ++i) {
        float2 others[NT_OPERANDS];
#pragma unroll
        for (unsigned k = 1; k < NT_OPERANDS; ++k) {
            const uint32_t slot = nt_operand_slot(&term, k, i / 2 * 8 + i % 2 + nt_own_column(v));
            others[k] = *reinterpret_cast<float2 *>(v.slots +
                                                    (slot * NT_MPPI_WARP_STRIDE + v.lane / 4 * 2));
        }
        y[i / 2][i % 2] = fmaf(y[i / 2][i % 2], others[1].x * others[2].x, others[3].x);
        y[i / 2][2 + i % 2] = fmaf(y[i / 2][2 + i % 2], others[1].y * others[2].y, others[3].y);
    }
    nt_store_sums<TILES>(y, nt_own_place(v, term.to), int(term.size) - nt_own_column(v));
    __syncwarp();
}

#endif
