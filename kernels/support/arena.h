/* Memory that kernels use. Set-up code fills a host image of each block; a back end then places
 * the arena, which stores every block's final address in the pointer that was bound to it. */
#ifndef NT_KERNELS_SUPPORT_ARENA_H
#define NT_KERNELS_SUPPORT_ARENA_H

#include "kernels/support/portable.h"

typedef struct nt_arena_block {
    void *image; /* NULL once a device holds the block */
    size_t bytes;
    void *binding; /* the address of a pointer */
} nt_arena_block;

/* A zeroed arena is empty and ready. */
typedef struct nt_arena {
    nt_arena_block *blocks;
    size_t count;
    size_t capacity;
    size_t bytes;
    bool exhausted;      /* an addition ran out of memory, so a run of them needs one check */
    void *device_memory; /* belongs to the back end that placed the arena */
} nt_arena;

/* Returns the zeroed image, or NULL. `binding` must stay valid until the arena is placed. */
void *nt_arena_add(nt_arena *arena, void *binding, size_t count, size_t size);

/* The same, with the image copied from `items`. */
void *nt_arena_copy(nt_arena *arena, void *binding, const void *items, size_t count, size_t size);

/* Adds `count` items for the pointer `field`. */
#define NT_ARENA_ADD(arena, field, count) nt_arena_add(arena, &(field), count, sizeof *(field))
#define NT_ARENA_COPY(arena, field, items, count)                                                  \
    nt_arena_copy(arena, &(field), items, count, sizeof *(field))

void nt_arena_bind(const nt_arena_block *block, void *address);
void nt_arena_release(nt_arena *arena);

#endif
