/* A latency histogram that one thread writes and any may read, with no lock. */
#ifndef NT_RUNTIME_STATS_HISTOGRAM_H
#define NT_RUNTIME_STATS_HISTOGRAM_H

#include <neurotick/neurotick.h>

#include "kernels/support/counter.h"

/* 128 buckets to each doubling, up to 2^40 ns. */
#define NT_HISTOGRAM_BITS 7
#define NT_HISTOGRAM_BUCKETS ((40 - NT_HISTOGRAM_BITS + 1) << NT_HISTOGRAM_BITS)

typedef struct nt_histogram {
    nt_counter total_ns;
    nt_counter max_ns;
    nt_counter buckets[NT_HISTOGRAM_BUCKETS];
} nt_histogram;

void nt_histogram_add(nt_histogram *histogram, int64_t nanoseconds);
void nt_histogram_clear(nt_histogram *histogram);
nt_latency nt_histogram_summary(const nt_histogram *histogram);
size_t nt_histogram_list(const nt_histogram *histogram, nt_bucket *buckets, size_t capacity);

#endif
