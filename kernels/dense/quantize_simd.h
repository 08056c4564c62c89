/* quantize.h on vectors. */
#ifndef NT_KERNELS_DENSE_QUANTIZE_SIMD_H
#define NT_KERNELS_DENSE_QUANTIZE_SIMD_H

#include "kernels/dense/quantize.h"
#include "kernels/support/vector_math.h"

static inline nt_vec nt_vec_quanta(nt_vec weights, float scale) {
    typedef int32_t whole __attribute__((vector_size(sizeof(nt_vec))));
    const nt_vec scaled = nt_vec_clamp(weights * scale, -NT_MAX_QUANTA, NT_MAX_QUANTA);
    const nt_vec_bits half =
        ((nt_vec_bits)scaled & 0x80000000U) | (nt_vec_bits)nt_vec_splat(NT_ALMOST_HALF);
    return __builtin_convertvector(__builtin_convertvector(scaled + (nt_vec)half, whole), nt_vec);
}

static inline nt_vec nt_vec_in_quanta(nt_vec weights, float scale) {
    return scale != 0 ? nt_vec_quanta(weights, scale) : weights;
}

#endif
