/* The offsets of a stable counting sort, built in place in an array of `buckets + 1` zeros:
 * count each item into start[bucket], open, take each item's position from start[bucket]++, close.
 * Bucket b then spans start[b] to start[b + 1]. */
#ifndef NT_KERNELS_SUPPORT_BUCKETS_H
#define NT_KERNELS_SUPPORT_BUCKETS_H

#include <string.h>

#include "kernels/support/portable.h"

/* Returns the number of items. */
static inline uint32_t nt_buckets_open(uint32_t *start, size_t buckets) {
    uint32_t total = 0;
    for (size_t bucket = 0; bucket <= buckets; ++bucket) {
        uint32_t count = start[bucket];
        start[bucket] = total;
        total += count;
    }
    return total;
}

static inline void nt_buckets_close(uint32_t *start, size_t buckets) {
    memmove(start + 1, start, buckets * sizeof *start);
    start[0] = 0;
}

#endif
