/* Tells the host that act is done, from inside its last kernel. */
#ifndef NT_KERNELS_SUPPORT_GATE_CUH
#define NT_KERNELS_SUPPORT_GATE_CUH

#include "kernels/support/kernel.h"

/* Every thread of the grid calls this last. No block waits for another: whichever arrives last
 * has seen the others' writes, and publishes them all. */
static inline __device__ void nt_gate_leave(const nt_gate &gate) {
    if (!gate.done)
        return;
    __syncthreads();
    if (threadIdx.x != 0)
        return;
    if (gridDim.x > 1) {
        __threadfence();
        if (atomicInc(gate.arrived, gridDim.x - 1) != gridDim.x - 1)
            return;
    }
    __threadfence_system();
    *static_cast<volatile uint32_t *>(gate.done) = 1;
}

#endif
