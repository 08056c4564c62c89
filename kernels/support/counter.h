/* Counters for statistics. */
#ifndef NT_KERNELS_SUPPORT_COUNTER_H
#define NT_KERNELS_SUPPORT_COUNTER_H

#include <stdatomic.h>
#include <stdint.h>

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

#endif
