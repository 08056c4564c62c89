/* Host memory for set-up code. Nothing here may be called on the tick path. */
#ifndef NT_KERNELS_SUPPORT_MEMORY_H
#define NT_KERNELS_SUPPORT_MEMORY_H

#include "kernels/support/portable.h"

/* Zeroed, resident and aligned to a cache line. NULL on failure or overflow. Release with free. */
void *nt_allocate(size_t count, size_t size);

/* Grows the malloc'd array at `*array` to hold `needed` items. On failure it stays as it was. */
bool nt_reserve(void *array, size_t *capacity, size_t needed, size_t size);

/* Allocations that are released together. A zeroed pool is empty and ready. */
typedef struct nt_pool {
    void **blocks;
    size_t count;
    size_t capacity;
} nt_pool;

/* Each returns NULL when out of memory. */
void *nt_pool_take(nt_pool *pool, size_t count, size_t size);
char *nt_pool_text(nt_pool *pool, const char *text, size_t length);
char *nt_pool_format(nt_pool *pool, const char *format, ...) __attribute__((format(printf, 2, 3)));

void nt_pool_release(nt_pool *pool);

#endif
