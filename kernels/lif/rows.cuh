/* The rows of a tile's neurons, laid end to end, so that all its threads share a hub's edges. */
#ifndef NT_KERNELS_LIF_ROWS_CUH
#define NT_KERNELS_LIF_ROWS_CUH

#include "kernels/lif/rates.h"
#include "kernels/support/block.cuh"

/* It lives in shared memory. */
struct nt_lif_row_line {
    uint32_t warp_sums[NT_LIF_TILE / NT_WARP];
    uint32_t offsets[NT_LIF_TILE];
    uint32_t shifts[NT_LIF_TILE]; /* from a place in the line to an edge */

    /* Every thread adds its row, and gets the line's length. It ends with a barrier. */
    __device__ uint32_t lay_out(uint32_t first_edge, uint32_t edges) {
        uint32_t total = 0;
        const uint32_t offset = nt_block_exclusive_scan(edges, warp_sums, total);
        offsets[threadIdx.x] = offset;
        shifts[threadIdx.x] = first_edge - offset;
        __syncthreads();
        return total;
    }

    /* The thread whose row has that place. */
    __device__ uint32_t owner_of(uint32_t place) const {
        uint32_t owner = 0;
#pragma unroll
        for (unsigned stride = NT_LIF_TILE / 2; stride; stride /= 2)
            owner += offsets[owner + stride] <= place ? stride : 0;
        return owner;
    }

    __device__ uint32_t edge_at(uint32_t place, uint32_t owner) const {
        return place + shifts[owner];
    }
};

#endif
