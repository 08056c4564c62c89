/* Log-linear buckets, and percentiles from them. */
#include "runtime/stats/histogram.h"

#define STEPS (UINT64_C(1) << NT_HISTOGRAM_BITS)

static size_t bucket_of(uint64_t value) {
    if (value < STEPS)
        return value;
    uint64_t shift = (uint64_t)(63 - NT_HISTOGRAM_BITS - __builtin_clzll(value));
    uint64_t bucket = shift * STEPS + (value >> shift);
    return bucket < NT_HISTOGRAM_BUCKETS ? bucket : NT_HISTOGRAM_BUCKETS - 1;
}

static uint64_t top_of(size_t bucket) {
    return bucket < STEPS ? bucket : ((bucket % STEPS + STEPS + 1) << (bucket / STEPS - 1)) - 1;
}

void nt_histogram_add(nt_histogram *histogram, int64_t nanoseconds) {
    uint64_t value = nanoseconds > 0 ? (uint64_t)nanoseconds : 0;
    nt_counter_add(&histogram->total_ns, value);
    if (value > nt_counter_get(&histogram->max_ns))
        nt_counter_set(&histogram->max_ns, value);
    nt_counter_add(&histogram->buckets[bucket_of(value)], 1);
}

void nt_histogram_clear(nt_histogram *histogram) {
    for (size_t bucket = 0; bucket < NT_HISTOGRAM_BUCKETS; ++bucket)
        nt_counter_set(&histogram->buckets[bucket], 0);
    nt_counter_set(&histogram->total_ns, 0);
    nt_counter_set(&histogram->max_ns, 0);
}

static uint64_t percentile(const nt_histogram *histogram, const nt_latency *all,
                           uint64_t per_mille) {
    uint64_t seen = 0;
    for (size_t bucket = 0; bucket < NT_HISTOGRAM_BUCKETS; ++bucket) {
        seen += nt_counter_get(&histogram->buckets[bucket]);
        if (seen * 1000 >= all->count * per_mille)
            return top_of(bucket) < all->max_ns ? top_of(bucket) : all->max_ns;
    }
    return all->max_ns;
}

nt_latency nt_histogram_summary(const nt_histogram *histogram) {
    nt_latency latency = {0};
    for (size_t bucket = 0; bucket < NT_HISTOGRAM_BUCKETS; ++bucket)
        latency.count += nt_counter_get(&histogram->buckets[bucket]);
    if (!latency.count)
        return latency;
    latency.mean_ns = nt_counter_get(&histogram->total_ns) / latency.count;
    latency.max_ns = nt_counter_get(&histogram->max_ns);
    latency.p50_ns = percentile(histogram, &latency, 500);
    latency.p99_ns = percentile(histogram, &latency, 990);
    latency.p999_ns = percentile(histogram, &latency, 999);
    return latency;
}

size_t nt_histogram_list(const nt_histogram *histogram, nt_bucket *buckets, size_t capacity) {
    size_t filled = 0;
    for (size_t bucket = 0; bucket < NT_HISTOGRAM_BUCKETS; ++bucket) {
        uint64_t count = nt_counter_get(&histogram->buckets[bucket]);
        if (count && filled < capacity)
            buckets[filled] = (nt_bucket){top_of(bucket), count};
        filled += count != 0;
    }
    return filled;
}
