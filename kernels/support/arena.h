/* Memory that kernels use. Set-up code fills each block's initial values on the host. A back end
 * then places the arena, and each block's final address goes to the pointer bound to the block. */
#ifndef NT_KERNELS_SUPPORT_ARENA_H
#define NT_KERNELS_SUPPORT_ARENA_H

#include "kernels/support/portable.h"

typedef struct nt_arena_block {
    void *initial_values; /* NULL for scratch, and once the arena is placed */
    size_t bytes;
    void *binding; /* the address of a pointer */
} nt_arena_block;

/* A zeroed arena is empty and ready. */
typedef struct nt_arena {
    nt_arena_block *blocks;
    size_t count;
    size_t capacity;
    size_t bytes;
    bool exhausted; /* an addition ran out of memory, so a run of them needs one check */
    void *memory;   /* once placed; the back end frees it */
} nt_arena;

/* Returns the block's initial values, zeroed, or NULL. `binding` must stay valid until the arena is
 * placed. */
void *nt_arena_add(nt_arena *arena, void *binding, size_t count, size_t size);

/* The same, with the initial values copied from `items`. */
void *nt_arena_copy(nt_arena *arena, void *binding, const void *items, size_t count, size_t size);

/* A block that starts as zeros, and takes no host memory. */
void nt_arena_scratch(nt_arena *arena, void *binding, size_t count, size_t size);

/* Adds `count` items for the pointer `field`. */
#define NT_ARENA_ADD(arena, field, count) nt_arena_add(arena, &(field), count, sizeof *(field))
#define NT_ARENA_SCRATCH(arena, field, count)                                                      \
    nt_arena_scratch(arena, &(field), count, sizeof *(field))
#define NT_ARENA_COPY(arena, field, items, count)                                                  \
    nt_arena_copy(arena, &(field), items, count, sizeof *(field))

/* The bytes that the blocks take when they lie end to end. */
size_t nt_arena_extent(const nt_arena *arena);

/* Lays the blocks out in `arena->memory`, and sets every bound pointer. A pointer among the initial
 * values can be bound too, so those values are copied in only after this. */
void nt_arena_bind(const nt_arena *arena);

/* The pointer at `binding`, once its arena is bound. */
void *nt_bound_address(const void *binding);

void nt_arena_drop_initial_values(nt_arena *arena);
void nt_arena_release(nt_arena *arena);

#endif
