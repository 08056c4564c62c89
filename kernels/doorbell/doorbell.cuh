/* The wait for the inputs. It takes one whole block, which decides as one; later kernels wait for
 * it in the ordinary way, so no block spins on another. */
#ifndef NT_KERNELS_DOORBELL_DOORBELL_CUH
#define NT_KERNELS_DOORBELL_DOORBELL_CUH

#include "kernels/doorbell/doorbell.h"
#include "kernels/support/block.cuh"

static inline __device__ uint64_t nt_device_now_ns() {
    uint64_t now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/* Goes to the host's memory every time. Each of the four words is read whole. */
static inline __device__ uint4 nt_load_afresh(const uint4 *from) {
    uint4 quad = {};
    asm volatile("ld.volatile.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(quad.x), "=r"(quad.y), "=r"(quad.z), "=r"(quad.w)
                 : "l"(from)
                 : "memory");
    return quad;
}

/* Thread 0 watches the bell, and each of the others four words. */
static inline __device__ void nt_doorbell_run(const nt_doorbell_arguments &a, nt_team) {
    const auto *mail = reinterpret_cast<const uint4 *>(a.mailbox);
    auto *to = static_cast<uint4 *>(a.to);
    const size_t quads = a.bytes / sizeof(uint4);
    const bool watched = a.bytes <= NT_WATCHED_BYTES;
    const bool listens = threadIdx.x == 0;
    const uint64_t deadline = nt_device_now_ns() + a.patience_ns;
    bool waits = !listens && watched && threadIdx.x <= quads;
    for (;;) {
        const uint4 quad = listens || waits ? nt_load_afresh(mail + threadIdx.x) : uint4{};
        if (waits && quad.x != NT_NOT_ARRIVED && quad.y != NT_NOT_ARRIVED &&
            quad.z != NT_NOT_ARRIVED && quad.w != NT_NOT_ARRIVED) {
            to[threadIdx.x - 1] = quad;
            waits = false;
        }
        if (!__syncthreads_or(waits) && watched)
            return;
        if (!__syncthreads_or(listens &&
                              (quad.x != NT_BELL_QUIET || nt_device_now_ns() > deadline)))
            continue;
        if (__syncthreads_or(listens && quad.x == NT_BELL_RUNG))
            break;
        if (listens) {
            *static_cast<volatile uint32_t *>(a.gave_up) = 1;
            __threadfence_system();
        }
        return;
    }
    for (size_t i = threadIdx.x; i < quads; i += blockDim.x)
        to[i] = nt_load_afresh(mail + 1 + i);
}

#endif
