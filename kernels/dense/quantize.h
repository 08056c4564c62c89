/* Weights that are read in whole steps of 1 / scale. A scale of 0 leaves them as they are. */
#ifndef NT_KERNELS_DENSE_QUANTIZE_H
#define NT_KERNELS_DENSE_QUANTIZE_H

#include "kernels/support/tasks.h"

NT_BEGIN_C

#define NT_MAX_QUANTA 32767.0F

/* Adding the float just below a half, and cutting off, rounds halves away from 0. */
#define NT_ALMOST_HALF 0x1.fffffep-2F

/* The number of steps, which fits 16 bits. */
NT_SHARED float nt_quanta(float weight, float scale) {
    const float scaled = fminf(fmaxf(weight * scale, -NT_MAX_QUANTA), NT_MAX_QUANTA);
    return truncf(scaled + copysignf(NT_ALMOST_HALF, scaled));
}

/* A sum of products with weights is taken over these, and then multiplied by nt_quantum. */
NT_SHARED float nt_in_quanta(float weight, float scale) {
    return scale != 0 ? nt_quanta(weight, scale) : weight;
}

NT_SHARED float nt_quantum(float scale) {
    return scale != 0 ? 1 / scale : 1;
}

/* Writes weights as they are read. */
typedef struct nt_quantize_arguments {
    uint32_t count;
    float scale;
    const float *from;
    float *to;
} nt_quantize_arguments;

NT_SHARED size_t nt_quantize_tasks(const nt_quantize_arguments *a) {
    return nt_pieces(1, a->count);
}

NT_SHARED void nt_quantize_task(const nt_quantize_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->count);
    NT_ACROSS(i, piece.begin, piece.end) {
        a->to[i] = nt_quanta(a->from[i], a->scale) * nt_quantum(a->scale);
    }
}

NT_KERNEL_DECLARE(quantize);
NT_SIMD_DECLARE(nt_cpu_function, nt_quantize);

NT_END_C

#endif
