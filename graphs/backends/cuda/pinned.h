/* Pinned host memory, which kernels reach at the same address. Pinning or unpinning holds up every
 * launch for about a millisecond, so an engine keeps a spare block for its next build. */
#ifndef NT_GRAPHS_BACKENDS_CUDA_PINNED_H
#define NT_GRAPHS_BACKENDS_CUDA_PINNED_H

#include "graphs/backends/backend.h"

typedef struct nt_pinned {
    size_t capacity;
    _Alignas(256) char memory[]; /* as device memory is */
} nt_pinned;

/* All three need the device to be current. The first `bytes` are zeros. */
nt_pinned *nt_pinned_take(nt_cuda_shared *shared, size_t bytes, nt_failure *failure);

/* Accepts NULL. The device must be done with the block. */
void nt_pinned_give_back(nt_cuda_shared *shared, nt_pinned *block);

void nt_pinned_free_spare(nt_cuda_shared *shared);

#endif
