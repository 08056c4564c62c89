/* Aligned allocation, growing arrays and pools. */
#include "kernels/support/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)

void *nt_allocate(size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        return NULL;
    /* Large tables are read at random, so huge pages save a TLB miss on most reads. */
    size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : NT_CACHE_LINE;
    bytes = nt_round_up(bytes ? bytes : 1, NT_CACHE_LINE);
    void *memory = NULL;
    if (posix_memalign(&memory, alignment, bytes) != 0)
        return NULL;
    if (alignment == HUGE_PAGE)
        madvise(memory, bytes, MADV_HUGEPAGE);
    return memset(memory, 0, bytes);
}

bool nt_reserve(void *array, size_t *capacity, size_t needed, size_t size) {
    if (needed <= *capacity)
        return true;
    size_t grown = nt_max_size(nt_max_size(needed, 8), *capacity + *capacity / 2);
    size_t bytes = 0;
    if (__builtin_mul_overflow(grown, size, &bytes))
        return false;
    void *items = NULL;
    memcpy(&items, array, sizeof items);
    void *moved = realloc(items, bytes);
    if (!moved)
        return false;
    memcpy(array, &moved, sizeof moved);
    *capacity = grown;
    return true;
}

/* A failure leaves an empty pool empty, so that its owner can just return. */
void *nt_pool_take(nt_pool *pool, size_t count, size_t size) {
    void *block = nt_allocate(count, size);
    if (!block ||
        !nt_reserve(&pool->blocks, &pool->capacity, pool->count + 1, sizeof *pool->blocks)) {
        free(block);
        return NULL;
    }
    return pool->blocks[pool->count++] = block;
}

char *nt_pool_text(nt_pool *pool, const char *text, size_t length) {
    char *copy = nt_pool_take(pool, length + 1, 1);
    if (copy)
        memcpy(copy, text, length);
    return copy;
}

char *nt_pool_format(nt_pool *pool, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : nt_pool_take(pool, (size_t)length + 1, 1);
    if (!text)
        return NULL;
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

void nt_pool_release(nt_pool *pool) {
    for (size_t i = 0; i < pool->count; ++i)
        free(pool->blocks[i]);
    free(pool->blocks);
    *pool = (nt_pool){0};
}
