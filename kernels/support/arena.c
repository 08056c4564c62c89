/* The initial values of kernel memory, and the pointers that wait for their final addresses. */
#include "kernels/support/arena.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/support/memory.h"

/* No model has a use for a larger block, and asking the system for one could take it down. */
#define MAX_BLOCK_BYTES ((size_t)1 << 35)
#define LARGE_BYTES ((size_t)1 << 20)

static nt_arena_block *add_block(nt_arena *arena, void *binding, size_t count, size_t size) {
    if ((size && count > MAX_BLOCK_BYTES / size) ||
        !nt_reserve(&arena->blocks, &arena->capacity, arena->count + 1, sizeof *arena->blocks)) {
        arena->exhausted = true;
        return NULL;
    }
    arena->blocks[arena->count] = (nt_arena_block){NULL, count * size, binding};
    arena->bytes += count * size;
    return &arena->blocks[arena->count++];
}

void *nt_arena_add(nt_arena *arena, void *binding, size_t count, size_t size) {
    nt_arena_block *block = add_block(arena, binding, count, size);
    if (!block)
        return NULL;
    /* Fresh pages are left untouched, so that a model that is too large costs nothing to refuse. */
    block->initial_values =
        block->bytes > LARGE_BYTES ? calloc(count, size) : nt_allocate(count, size);
    arena->exhausted |= !block->initial_values;
    return block->initial_values;
}

void nt_arena_scratch(nt_arena *arena, void *binding, size_t count, size_t size) {
    add_block(arena, binding, count, size);
}

void *nt_arena_copy(nt_arena *arena, void *binding, const void *items, size_t count, size_t size) {
    void *initial_values = nt_arena_add(arena, binding, count, size);
    if (initial_values && count)
        memcpy(initial_values, items, count * size);
    return initial_values;
}

/* What a GPU's widest access needs. It is also whole cache lines. */
static size_t padded(const nt_arena_block *block) {
    return nt_round_up(nt_max_size(block->bytes, 1), 256);
}

size_t nt_arena_extent(const nt_arena *arena) {
    size_t extent = 1;
    for (size_t i = 0; i < arena->count; ++i)
        extent += padded(&arena->blocks[i]);
    return extent;
}

void nt_arena_bind(const nt_arena *arena) {
    char *address = arena->memory;
    for (size_t i = 0; i < arena->count; address += padded(&arena->blocks[i++]))
        memcpy(arena->blocks[i].binding, &address, sizeof address);
}

void *nt_bound_address(const void *binding) {
    void *address = NULL;
    memcpy(&address, binding, sizeof address);
    return address;
}

void nt_arena_drop_initial_values(nt_arena *arena) {
    for (size_t i = 0; i < arena->count; ++i) {
        free(arena->blocks[i].initial_values);
        arena->blocks[i].initial_values = NULL;
    }
}

void nt_arena_release(nt_arena *arena) {
    nt_arena_drop_initial_values(arena);
    free(arena->blocks);
    *arena = (nt_arena){0};
}
