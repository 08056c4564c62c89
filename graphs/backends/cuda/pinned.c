/* Hands out pinned blocks, and keeps one of those that come back. */
#include "graphs/backends/cuda/pinned.h"

#include <string.h>

#include "graphs/backends/cuda/device.h"

#define GRAIN_BYTES ((size_t)1 << 20)

/* With room for an edit that makes the frames a little larger. */
static nt_pinned *pin(size_t bytes, nt_failure *failure) {
    const size_t whole = nt_round_up(sizeof(nt_pinned) + bytes + bytes / 4, GRAIN_BYTES);
    void *memory = NULL;
    if (!nt_cuda_check(cudaHostAlloc(&memory, whole, cudaHostAllocMapped), "pin host memory",
                       failure))
        return NULL;
    nt_pinned *block = memory;
    block->capacity = whole - sizeof *block;
    return block;
}

static void unpin(nt_pinned *block) {
    if (block)
        cudaFreeHost(block);
}

nt_pinned *nt_pinned_take(nt_cuda_shared *shared, size_t bytes, nt_failure *failure) {
    nt_pinned *block = atomic_exchange(&shared->spare, NULL);
    if (!block || block->capacity < bytes) {
        /* The build after this one will be about as large. */
        unpin(block);
        block = pin(bytes, failure);
        nt_pinned_give_back(shared, block ? pin(bytes, &(nt_failure){0}) : NULL);
    }
    if (block)
        memset(block->memory, 0, bytes);
    return block;
}

void nt_pinned_give_back(nt_cuda_shared *shared, nt_pinned *block) {
    nt_pinned *other = atomic_exchange(&shared->spare, NULL);
    const bool larger = block && (!other || block->capacity > other->capacity);
    unpin(larger ? other : block);
    unpin(atomic_exchange(&shared->spare, larger ? block : other));
}

void nt_pinned_free_spare(nt_cuda_shared *shared) {
    unpin(atomic_exchange(&shared->spare, NULL));
}
