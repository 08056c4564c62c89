/* The copy kernel's device code, for a grid or a chain. */
#ifndef NT_KERNELS_COPY_COPY_CUH
#define NT_KERNELS_COPY_COPY_CUH

#include "kernels/copy/copy.h"
#include "kernels/support/block.cuh"

static inline __device__ void nt_run(const nt_copy_arguments &a, nt_team team) {
    for (size_t i = team.thread(); i < a.words; i += team.threads())
        static_cast<uint32_t *>(a.to)[i] = static_cast<const uint32_t *>(a.from)[i];
}

#endif
