/* A latency histogram that one thread writes and any may read, with no lock. */
#ifndef NT_RUNTIME_ENGINE_HISTOGRAM_H
#define NT_RUNTIME_ENGINE_HISTOGRAM_H

#include <stdatomic.h>

#include <neurotick/neurotick.h>

/* 128 buckets to each doubling, up to 2^40 ns. */
#define NT_HISTOGRAM_BITS 7
#define NT_HISTOGRAM_BUCKETS ((40 - NT_HISTOGRAM_BITS + 1) << NT_HISTOGRAM_BITS)

typedef _Atomic uint64_t nt_counter;

static inline uint64_t nt_counter_get(const nt_counter *counter) {
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static inline void nt_counter_set(nt_counter *counter, uint64_t value) {
    atomic_store_explicit(counter, value, memory_order_relaxed);
}

/* There is one writer, so this needs no read-modify-write instruction. */
static inline void nt_counter_add(nt_counter *counter, uint64_t amount) {
    nt_counter_set(counter, nt_counter_get(counter) + amount);
}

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
