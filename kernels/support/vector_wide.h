/* The vector layer's f64 half: NT_WIDE_LANES doubles, or as many 64-bit integers. */
#ifndef NT_KERNELS_SUPPORT_VECTOR_WIDE_H
#define NT_KERNELS_SUPPORT_VECTOR_WIDE_H

#include "kernels/support/vector.h"

#define NT_WIDE_LANES ((size_t)NT_LANES / 2)

/* These load and store through pointers of any alignment. A comparison gives lanes of 0 or -1. */
typedef double nt_wide __attribute__((vector_size(sizeof(nt_vec)), aligned(4), may_alias));
typedef int64_t nt_wide_bits __attribute__((vector_size(sizeof(nt_vec)), aligned(4), may_alias));

static inline nt_wide nt_wide_where(nt_wide_bits mask, nt_wide value) {
    return (nt_wide)(mask & (nt_wide_bits)value);
}

static inline nt_wide nt_wide_select(nt_wide_bits mask, nt_wide a, nt_wide b) {
    return (nt_wide)((mask & (nt_wide_bits)a) | (~mask & (nt_wide_bits)b));
}

static inline nt_wide nt_wide_abs(nt_wide value) {
    return (nt_wide)((nt_wide_bits)value & INT64_MAX);
}

/* These are spelt differently by each instruction set:
 *   load_integers(p)   32-bit ones, as doubles
 *   max(a, b)          for values that are not NaN
 *   mask_bits(mask)    lane i of a comparison as bit i */
#if defined(NT_BUILD_AVX512)
#define nt_wide_load_integers(from) _mm512_cvtepi32_pd(_mm256_loadu_si256((const __m256i *)(from)))
#define nt_wide_max _mm512_max_pd
#define nt_wide_mask_bits(mask) ((unsigned)_mm512_movepi64_mask((__m512i)(mask)))
#elif defined(NT_BUILD_AVX2)
#define nt_wide_load_integers(from) _mm256_cvtepi32_pd(_mm_loadu_si128((const __m128i *)(from)))
#define nt_wide_max _mm256_max_pd
#define nt_wide_mask_bits(mask) ((unsigned)_mm256_movemask_pd((__m256d)(mask)))
#else
#define nt_wide_load_integers(from) vcvtq_f64_s64(vmovl_s32(vld1_s32(from)))
#define nt_wide_max vmaxnmq_f64
#define nt_wide_mask_bits(mask) ((unsigned)vaddvq_s64((mask) & (int64x2_t){1, 2}))
#endif

#endif
