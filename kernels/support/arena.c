/* Host images of kernel memory, and the pointers that wait for their final addresses. */
#include "kernels/support/arena.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/support/memory.h"

void *nt_arena_add(nt_arena *arena, void *binding, size_t count, size_t size) {
    void *image = NULL;
    if (nt_reserve(&arena->blocks, &arena->capacity, arena->count + 1, sizeof *arena->blocks))
        image = nt_allocate(count, size);
    if (!image) {
        arena->exhausted = true;
        return NULL;
    }
    arena->blocks[arena->count++] = (nt_arena_block){image, count * size, binding};
    arena->bytes += count * size;
    return image;
}

void *nt_arena_copy(nt_arena *arena, void *binding, const void *items, size_t count, size_t size) {
    void *image = nt_arena_add(arena, binding, count, size);
    if (image && count)
        memcpy(image, items, count * size);
    return image;
}

void nt_arena_bind(const nt_arena_block *block, void *address) {
    memcpy(block->binding, &address, sizeof address);
}

void nt_arena_release(nt_arena *arena) {
    for (size_t i = 0; i < arena->count; ++i)
        free(arena->blocks[i].image);
    free(arena->blocks);
    *arena = (nt_arena){0};
}
