/* The check of indices on vectors. */
#include "kernels/support/vector.h"
#include "runtime/ports/index_guard.h"

size_t NT_SIMD_NAME(nt_copy_indices)(float *to, const float *from, size_t count, float max) {
    const nt_vec none = nt_vec_splat(NT_NO_INDEX);
    const nt_vec last = nt_vec_splat(max);
    const size_t whole = count - count % NT_LANES;
    size_t kept = 0;
    for (size_t i = 0; i < whole; i += NT_LANES) {
        const nt_vec value = nt_vec_load(from + i);
        const nt_vec nearest = nt_vec_round(nt_vec_min(nt_vec_max(value, none), last));
        const nt_mask good = nt_vec_equal(nearest, value);
        nt_vec_store(to + i, nt_vec_select(good, value, none));
        kept += (size_t)__builtin_popcount(nt_mask_bits(good));
    }
    return whole - kept + nt_copy_indices_scalar(to + whole, from + whole, count - whole, max);
}
