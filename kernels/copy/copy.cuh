/* The copy kernel's device code, for a grid or a chain. */
#ifndef NT_KERNELS_COPY_COPY_CUH
#define NT_KERNELS_COPY_COPY_CUH

#include "kernels/copy/copy.h"
#include "kernels/support/turn.cuh"

static inline __device__ void nt_copy_run(const nt_copy_arguments &a, nt_team team, nt_turn &turn) {
    /* Wide accesses keep the round trips to the host few. */
    bool aligned = (uintptr_t(a.from) | uintptr_t(a.to)) % sizeof(uint4) == 0;
    size_t quads = aligned ? a.words / 4 : 0;
    turn.wait();
    for (size_t i = team.thread; i < quads; i += team.threads)
        static_cast<uint4 *>(a.to)[i] = static_cast<const uint4 *>(a.from)[i];
    for (size_t i = 4 * quads + team.thread; i < a.words; i += team.threads)
        static_cast<uint32_t *>(a.to)[i] = static_cast<const uint32_t *>(a.from)[i];
}

#endif
