/* The check of indices on vectors. */
#include "kernels/support/vector.h"
#include "runtime/ports/index_guard.h"

/* In values. The hardware alone stops fetching at the end of each page. */
#define FETCH_AHEAD 512

size_t NT_SIMD_NAME(nt_copy_indices)(float *to, const float *from, size_t count, float max,
                                     bool across_bus) {
    const nt_vec none = nt_vec_splat(NT_NO_INDEX);
    const nt_vec last = nt_vec_splat(max);
    size_t i = nt_min_size(-(uintptr_t)to % sizeof(nt_vec) / sizeof *to, count);
    size_t replaced = nt_copy_indices_scalar(to, from, i, max, false);
    for (; i + NT_LANES <= count; i += NT_LANES) {
        __builtin_prefetch(from + i + FETCH_AHEAD);
        const nt_vec value = nt_vec_load(from + i);
        const nt_vec nearest = nt_vec_round(nt_vec_min(nt_vec_max(value, none), last));
        const nt_mask good = nt_vec_equal(nearest, value);
        replaced += NT_LANES - (size_t)__builtin_popcount(nt_mask_bits(good));
        if (across_bus)
            nt_vec_stream(to + i, nt_vec_select(good, value, none));
        else
            nt_vec_store(to + i, nt_vec_select(good, value, none));
    }
    if (across_bus)
        nt_vec_end_streams();
    return replaced + nt_copy_indices_scalar(to + i, from + i, count - i, max, false);
}
