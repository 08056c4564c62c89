/* How a warp gets at its program and its slots. */
#ifndef NT_KERNELS_MPPI_WARP_CUH
#define NT_KERNELS_MPPI_WARP_CUH

#include "kernels/mppi/program.h"
#include "kernels/support/block.cuh"

struct nt_lane_view {
    const float *packed;
    float *slots;
    unsigned lane;
};

/* The shuffle keeps the lane's number in a register. Otherwise the compiler would have it read anew
 * at each instruction, which is slow. */
static inline __device__ nt_lane_view nt_view_of(const float *packed, float *slots) {
    return {packed, slots, __shfl_sync(NT_ALL_LANES, nt_lane(), int(nt_lane())) % NT_WARP};
}

/* It reads one instruction ahead, so that a warp never waits for the next. */
struct nt_reader {
    const uint4 *place; /* after the one that it holds */
    uint4 head, tail;

    /* Returns the one that it held. */
    __device__ nt_instruction advance() {
        const nt_instruction held = {uint8_t(head.x),
                                     uint8_t(head.x >> 8),
                                     uint16_t(head.x >> 16),
                                     head.y,
                                     head.z,
                                     head.w,
                                     {tail.x, tail.y, tail.z, tail.w}};
        head = *place++;
        tail = *place++;
        return held;
    }
};

#endif
