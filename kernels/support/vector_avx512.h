/* The vector layer on AVX-512 F, DQ and VL. vector.h describes each operation. */
#ifndef NT_KERNELS_SUPPORT_VECTOR_AVX512_H
#define NT_KERNELS_SUPPORT_VECTOR_AVX512_H

#include <immintrin.h>

#define NT_LANES 16
#define NT_SIMD_NAME(name) name##_avx512

typedef float nt_vec __attribute__((vector_size(64)));
typedef __mmask16 nt_mask;

static inline nt_vec nt_vec_splat(float x) {
    return _mm512_set1_ps(x);
}

static inline nt_vec nt_vec_load_first(const float *from, size_t count) {
    return _mm512_maskz_loadu_ps((nt_mask)((1U << count) - 1), from);
}

static inline void nt_vec_store_first(float *to, size_t count, nt_vec value) {
    _mm512_mask_storeu_ps(to, (nt_mask)((1U << count) - 1), value);
}

static inline void nt_vec_stream(float *to, nt_vec value) {
    _mm512_stream_ps(to, value);
}

static inline void nt_vec_end_streams(void) {
    _mm_sfence();
}

static inline nt_vec nt_vec_fma(nt_vec a, nt_vec b, nt_vec c) {
    return _mm512_fmadd_ps(a, b, c);
}

static inline __m256 nt_half_fma_f64(__m256 a, double k, __m256 c) {
    return _mm512_cvtpd_ps(
        _mm512_fmadd_pd(_mm512_cvtps_pd(a), _mm512_set1_pd(k), _mm512_cvtps_pd(c)));
}

static inline nt_vec nt_vec_fma_f64(nt_vec a, double k, nt_vec c) {
    __m256 low = nt_half_fma_f64(_mm512_castps512_ps256(a), k, _mm512_castps512_ps256(c));
    __m256 high = nt_half_fma_f64(_mm512_extractf32x8_ps(a, 1), k, _mm512_extractf32x8_ps(c, 1));
    return _mm512_insertf32x8(_mm512_castps256_ps512(low), high, 1);
}

static inline nt_vec nt_vec_min(nt_vec a, nt_vec b) {
    return _mm512_min_ps(a, b);
}

static inline nt_vec nt_vec_max(nt_vec a, nt_vec b) {
    return _mm512_max_ps(a, b);
}

static inline nt_mask nt_vec_less(nt_vec a, nt_vec b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
}

static inline nt_mask nt_vec_equal(nt_vec a, nt_vec b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ);
}

static inline nt_vec nt_vec_select(nt_mask mask, nt_vec a, nt_vec b) {
    return _mm512_mask_blend_ps(mask, b, a);
}

static inline nt_mask nt_mask_and(nt_mask a, nt_mask b) {
    return _kand_mask16(a, b);
}

static inline nt_mask nt_mask_except(nt_mask a, nt_mask b) {
    return _kandn_mask16(b, a);
}

static inline unsigned nt_mask_bits(nt_mask mask) {
    return mask;
}

static inline nt_vec nt_vec_sqrt(nt_vec value) {
    return _mm512_sqrt_ps(value);
}

static inline nt_vec nt_vec_round(nt_vec value) {
    return _mm512_roundscale_ps(value, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

static inline float nt_vec_sum(nt_vec value) {
    return _mm512_reduce_add_ps(value);
}

/* Each of these halves the number of terms in two vectors' sums, and puts them in one. */
static inline nt_vec nt_fold_to_eights(nt_vec a, nt_vec b) {
    return _mm512_shuffle_f32x4(a, b, 0x44) + _mm512_shuffle_f32x4(a, b, 0xee);
}

static inline nt_vec nt_fold_to_fours(nt_vec a, nt_vec b) {
    return _mm512_shuffle_f32x4(a, b, 0x88) + _mm512_shuffle_f32x4(a, b, 0xdd);
}

static inline nt_vec nt_fold_to_twos(nt_vec a, nt_vec b) {
    return _mm512_shuffle_ps(a, b, 0x44) + _mm512_shuffle_ps(a, b, 0xee);
}

static inline nt_vec nt_fold_to_ones(nt_vec a, nt_vec b) {
    return _mm512_shuffle_ps(a, b, 0x88) + _mm512_shuffle_ps(a, b, 0xdd);
}

static inline nt_vec nt_vec_sums(const nt_vec *vectors) {
    nt_vec fours[4];
    for (size_t i = 0; i < 4; ++i)
        fours[i] = nt_fold_to_fours(nt_fold_to_eights(vectors[i], vectors[4 + i]),
                                    nt_fold_to_eights(vectors[8 + i], vectors[12 + i]));
    return nt_fold_to_ones(nt_fold_to_twos(fours[0], fours[1]),
                           nt_fold_to_twos(fours[2], fours[3]));
}

#endif
