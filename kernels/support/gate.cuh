/* How a kernel begins and ends: waiting for the one before, and telling the host that act is done.
 */
#ifndef NT_KERNELS_SUPPORT_GATE_CUH
#define NT_KERNELS_SUPPORT_GATE_CUH

#include "kernels/support/kernel.h"

/* Keeps a load whose only purpose is to fill a cache. The assembler drops one that nothing reads.
 */
static inline __device__ void nt_keep(uint32_t value) {
    if (value == 0x9e3779b9U)
        __nanosleep(0);
}

/* Each line of a kernel's arguments misses the constant cache once. This takes those misses early.
 */
template <class Arguments>
static inline __device__ void nt_touch_arguments(const Arguments &arguments) {
    constexpr unsigned STRIDE = NT_CACHE_LINE / sizeof(uint32_t);
    unsigned word = threadIdx.x / 32 * STRIDE;
    if (word < sizeof arguments / sizeof(uint32_t))
        nt_keep(reinterpret_cast<const uint32_t *>(&arguments)[word]);
}

/* A kernel whose launch says `early` may start while the one before it still runs. Every thread
 * calls this before it touches anything but constant tables. */
static inline __device__ void nt_await_earlier() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

static inline __device__ void nt_gate_signal(const nt_gate &gate) {
    __threadfence_system();
    *static_cast<volatile uint32_t *>(gate.done) = 1;
}

/* For the one block that knows all others to be done. Each of its threads calls this last. */
static inline __device__ void nt_gate_leave_last(const nt_gate &gate) {
    __syncthreads();
    if (gate.done && threadIdx.x == 0)
        nt_gate_signal(gate);
}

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
    nt_gate_signal(gate);
}

#endif
