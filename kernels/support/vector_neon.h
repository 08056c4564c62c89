/* The vector layer on 64-bit Arm. vector.h describes each operation. */
#ifndef NT_KERNELS_SUPPORT_VECTOR_NEON_H
#define NT_KERNELS_SUPPORT_VECTOR_NEON_H

#include <arm_neon.h>

#define NT_LANES 4
#define NT_SIMD_NAME(name) name##_neon

typedef float nt_vec __attribute__((vector_size(16)));
typedef uint32x4_t nt_mask;

static inline nt_vec nt_vec_splat(float x) {
    return vdupq_n_f32(x);
}

static inline nt_vec nt_vec_load_first(const float *from, size_t count) {
    return (nt_vec){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}

static inline void nt_vec_store_first(float *to, size_t count, nt_vec value) {
    for (size_t lane = 0; lane < count && lane < NT_LANES; ++lane)
        to[lane] = value[lane];
}

static inline void nt_vec_stream(float *to, nt_vec value) {
    vst1q_f32(to, value);
}

static inline void nt_vec_end_streams(void) {}

static inline nt_vec nt_vec_fma(nt_vec a, nt_vec b, nt_vec c) {
    return vfmaq_f32(c, a, b);
}

static inline nt_vec nt_vec_fma_f64(nt_vec a, double k, nt_vec c) {
    float64x2_t low = vfmaq_n_f64(vcvt_f64_f32(vget_low_f32(c)), vcvt_f64_f32(vget_low_f32(a)), k);
    float64x2_t high = vfmaq_n_f64(vcvt_high_f64_f32(c), vcvt_high_f64_f32(a), k);
    return vcvt_high_f32_f64(vcvt_f32_f64(low), high);
}

static inline nt_vec nt_vec_min(nt_vec a, nt_vec b) {
    return vminq_f32(a, b);
}

static inline nt_vec nt_vec_max(nt_vec a, nt_vec b) {
    return vmaxq_f32(a, b);
}

static inline nt_mask nt_vec_less(nt_vec a, nt_vec b) {
    return vcltq_f32(a, b);
}

static inline nt_mask nt_vec_equal(nt_vec a, nt_vec b) {
    return vceqq_f32(a, b);
}

static inline nt_vec nt_vec_select(nt_mask mask, nt_vec a, nt_vec b) {
    return vbslq_f32(mask, a, b);
}

static inline nt_mask nt_mask_and(nt_mask a, nt_mask b) {
    return a & b;
}

static inline nt_mask nt_mask_except(nt_mask a, nt_mask b) {
    return a & ~b;
}

static inline unsigned nt_mask_bits(nt_mask mask) {
    return vaddvq_u32(mask & (nt_mask){1, 2, 4, 8});
}

static inline nt_vec nt_vec_sqrt(nt_vec value) {
    return vsqrtq_f32(value);
}

static inline nt_vec nt_vec_round(nt_vec value) {
    return vrndnq_f32(value);
}

static inline float nt_vec_sum(nt_vec value) {
    return vaddvq_f32(value);
}

static inline nt_vec nt_vec_sums(const nt_vec *vectors) {
    return vpaddq_f32(vpaddq_f32(vectors[0], vectors[1]), vpaddq_f32(vectors[2], vectors[3]));
}

#endif
