/* The vector layer on AVX2 with FMA. vector.h describes each operation. */
#ifndef NT_KERNELS_SUPPORT_VECTOR_AVX2_H
#define NT_KERNELS_SUPPORT_VECTOR_AVX2_H

#include <immintrin.h>

#define NT_LANES 8
#define NT_SIMD_NAME(name) name##_avx2

typedef float nt_vec __attribute__((vector_size(32)));
typedef __m256 nt_mask;

static inline nt_vec nt_vec_splat(float x) {
    return _mm256_set1_ps(x);
}

static inline __m256i nt_first_lanes(size_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

static inline nt_vec nt_vec_load_first(const float *from, size_t count) {
    return _mm256_maskload_ps(from, nt_first_lanes(count));
}

static inline void nt_vec_store_first(float *to, size_t count, nt_vec value) {
    _mm256_maskstore_ps(to, nt_first_lanes(count), value);
}

static inline void nt_vec_stream(float *to, nt_vec value) {
    _mm256_stream_ps(to, value);
}

static inline void nt_vec_end_streams(void) {
    _mm_sfence();
}

static inline nt_vec nt_vec_fma(nt_vec a, nt_vec b, nt_vec c) {
    return _mm256_fmadd_ps(a, b, c);
}

static inline __m128 nt_half_fma_f64(__m128 a, double k, __m128 c) {
    return _mm256_cvtpd_ps(
        _mm256_fmadd_pd(_mm256_cvtps_pd(a), _mm256_set1_pd(k), _mm256_cvtps_pd(c)));
}

static inline nt_vec nt_vec_fma_f64(nt_vec a, double k, nt_vec c) {
    return _mm256_set_m128(
        nt_half_fma_f64(_mm256_extractf128_ps(a, 1), k, _mm256_extractf128_ps(c, 1)),
        nt_half_fma_f64(_mm256_castps256_ps128(a), k, _mm256_castps256_ps128(c)));
}

static inline nt_vec nt_vec_min(nt_vec a, nt_vec b) {
    return _mm256_min_ps(a, b);
}

static inline nt_vec nt_vec_max(nt_vec a, nt_vec b) {
    return _mm256_max_ps(a, b);
}

static inline nt_mask nt_vec_less(nt_vec a, nt_vec b) {
    return _mm256_cmp_ps(a, b, _CMP_LT_OQ);
}

static inline nt_mask nt_vec_equal(nt_vec a, nt_vec b) {
    return _mm256_cmp_ps(a, b, _CMP_EQ_OQ);
}

static inline nt_vec nt_vec_select(nt_mask mask, nt_vec a, nt_vec b) {
    return _mm256_blendv_ps(b, a, mask);
}

static inline nt_mask nt_mask_and(nt_mask a, nt_mask b) {
    return _mm256_and_ps(a, b);
}

static inline nt_mask nt_mask_except(nt_mask a, nt_mask b) {
    return _mm256_andnot_ps(b, a);
}

static inline unsigned nt_mask_bits(nt_mask mask) {
    return (unsigned)_mm256_movemask_ps(mask);
}

static inline nt_vec nt_vec_sqrt(nt_vec value) {
    return _mm256_sqrt_ps(value);
}

static inline nt_vec nt_vec_round(nt_vec value) {
    return _mm256_round_ps(value, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

static inline float nt_vec_sum(nt_vec value) {
    __m128 four = _mm256_castps256_ps128(value) + _mm256_extractf128_ps(value, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

/* Each of these halves the number of terms in two vectors' sums, and puts them in one. */
static inline nt_vec nt_fold_to_fours(nt_vec a, nt_vec b) {
    return _mm256_permute2f128_ps(a, b, 0x20) + _mm256_permute2f128_ps(a, b, 0x31);
}

static inline nt_vec nt_fold_to_twos(nt_vec a, nt_vec b) {
    return _mm256_shuffle_ps(a, b, 0x44) + _mm256_shuffle_ps(a, b, 0xee);
}

static inline nt_vec nt_fold_to_ones(nt_vec a, nt_vec b) {
    return _mm256_shuffle_ps(a, b, 0x88) + _mm256_shuffle_ps(a, b, 0xdd);
}

static inline nt_vec nt_vec_sums(const nt_vec *vectors) {
    nt_vec fours[4];
    for (size_t i = 0; i < 4; ++i)
        fours[i] = nt_fold_to_fours(vectors[i], vectors[4 + i]);
    return nt_fold_to_ones(nt_fold_to_twos(fours[0], fours[1]),
                           nt_fold_to_twos(fours[2], fours[3]));
}

#endif
