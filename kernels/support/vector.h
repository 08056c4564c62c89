/* The vector layer: NT_LANES floats, with C's arithmetic and comparison operators, plus the few
 * operations that each instruction set spells differently. Only *_simd.c files include it. */
#ifndef NT_KERNELS_SUPPORT_VECTOR_H
#define NT_KERNELS_SUPPORT_VECTOR_H

#include <string.h>

#include "kernels/support/portable.h"

#if defined(NT_BUILD_AVX512)
#include "kernels/support/vector_avx512.h"
#elif defined(NT_BUILD_AVX2)
#include "kernels/support/vector_avx2.h"
#elif defined(NT_BUILD_NEON)
#include "kernels/support/vector_neon.h"
#else
#error "vector.h belongs in *_simd.c files, which the build compiles once per instruction set"
#endif

/* Each of those headers gives NT_LANES, NT_SIMD_NAME, nt_vec, nt_mask, and:
 *   splat(x)                  x in every lane
 *   load_first(p, n)          n < NT_LANES floats, then zeros; reads no further
 *   store_first(p, n, v)      writes no further
 *   stream(p, v)              stores past the caches where it can; p is aligned to a vector
 *   end_streams()             orders those stores before any that follow
 *   fma(a, b, c)              a b + c, rounded once
 *   fma_f64(a, k, c)          the same with a double k, rounded to f64 and then to f32
 *   min(a, b), max(a, b)      b where it is NaN
 *   less(a, b), equal(a, b)   a mask, false for NaN
 *   select(mask, a, b)        a where the mask is set
 *   mask_and(a, b)            the lanes in both
 *   mask_except(a, b)         those in a alone
 *   mask_bits(mask)           lane i as bit i
 *   sum(v)                    in a fixed order
 *   sums(vectors)             lane i is sum(vectors[i]), to the bit; there are NT_LANES of them
 *   round(v)                  to the nearest whole number, and a half to the even one
 *   sqrt(v) */

typedef uint32_t nt_vec_bits __attribute__((vector_size(sizeof(nt_vec))));

static inline nt_vec nt_vec_load(const float *from) {
    nt_vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline void nt_vec_store(float *to, nt_vec value) {
    memcpy(to, &value, sizeof value);
}

/* The mask of the first `count` lanes. */
static inline nt_mask nt_vec_first(size_t count) {
    static const float lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return nt_vec_less(nt_vec_load(lanes), nt_vec_splat((float)count));
}

/* A whole vector, or the `remaining` floats at the end of an array. */
static inline nt_vec nt_vec_load_up_to(const float *from, size_t remaining) {
    return remaining >= NT_LANES ? nt_vec_load(from) : nt_vec_load_first(from, remaining);
}

static inline void nt_vec_store_up_to(float *to, size_t remaining, nt_vec value) {
    if (remaining >= NT_LANES)
        nt_vec_store(to, value);
    else
        nt_vec_store_first(to, remaining, value);
}

/* Stores as above, or adds to what is there. */
static inline void nt_vec_put(float *to, size_t remaining, bool adds, nt_vec value) {
    nt_vec_store_up_to(to, remaining, adds ? value + nt_vec_load_up_to(to, remaining) : value);
}

#endif
