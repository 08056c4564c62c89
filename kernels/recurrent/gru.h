/* A GRU's step. docs/layers.md has the equations. */
#ifndef NT_KERNELS_RECURRENT_GRU_H
#define NT_KERNELS_RECURRENT_GRU_H

#include "kernels/recurrent/step.h"

NT_BEGIN_C

enum {
    NT_GRU_RESET,
    NT_GRU_UPDATE,
    NT_GRU_CANDIDATE,
    NT_GRU_GATES
};

typedef nt_recurrent_arguments nt_gru_arguments;
typedef nt_recurrent_back_arguments nt_gru_back_arguments;

NT_SHARED size_t nt_gru_tasks(const nt_gru_arguments *a) {
    return nt_pieces(a->streams, a->units);
}

NT_SHARED void nt_gru_task(const nt_gru_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->units);
    const bool starts = nt_recurrent_starts(a, piece.row);
    const size_t units = a->units;
    const size_t first = piece.row * NT_GRU_GATES * units;
    NT_ACROSS(unit, piece.begin, piece.end) {
        const size_t at = piece.row * units + unit;
        float *gates = a->gates + first + unit;
        float sums[NT_GRU_GATES];
        for (uint32_t k = 0; k < NT_GRU_GATES; ++k)
            sums[k] = nt_recurrent_sum(a, starts, first, k * a->units + unit);
        const float r = nt_sigmoid(gates[NT_GRU_RESET * units] + sums[NT_GRU_RESET]);
        const float z = nt_sigmoid(gates[NT_GRU_UPDATE * units] + sums[NT_GRU_UPDATE]);
        const float n = tanhf(gates[NT_GRU_CANDIDATE * units] + r * sums[NT_GRU_CANDIDATE]);
        const float before = starts ? 0 : a->h_before[at];
        a->h[at] = n + z * (before - n);
        if (!a->previous)
            continue;
        a->previous[at] = before;
        a->gated[at] = sums[NT_GRU_CANDIDATE];
        gates[NT_GRU_RESET * units] = r;
        gates[NT_GRU_UPDATE * units] = z;
        gates[NT_GRU_CANDIDATE * units] = n;
    }
}

NT_SHARED size_t nt_gru_back_tasks(const nt_gru_back_arguments *a) {
    return nt_pieces(a->streams, a->units);
}

NT_SHARED void nt_gru_back_task(const nt_gru_back_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->units);
    const size_t units = a->units;
    const size_t first = piece.row * NT_GRU_GATES * units;
    NT_ACROSS(unit, piece.begin, piece.end) {
        const size_t at = piece.row * units + unit;
        float *gates = a->gates + first + unit;
        const float r = gates[NT_GRU_RESET * units];
        const float z = gates[NT_GRU_UPDATE * units];
        const float n = gates[NT_GRU_CANDIDATE * units];
        const float dh = nt_recurrent_arriving(a->h_gradient, a->h_carry, a->last, at);
        const float dn = dh * (1 - z) * (1 - n * n);
        const float gradients[NT_GRU_GATES] = {dn * a->gated[at] * r * (1 - r),
                                               dh * (a->previous[at] - n) * z * (1 - z), dn};
        for (size_t k = 0; k < NT_GRU_GATES; ++k) {
            gates[k * units] = gradients[k];
            a->recurrent_gradient[first + k * units + unit] =
                k == NT_GRU_CANDIDATE ? dn * r : gradients[k];
        }
        a->h_carry[at] = dh * z;
    }
}

NT_KERNEL_DECLARE(gru);
NT_KERNEL_DECLARE(gru_back);
NT_SIMD_DECLARE(nt_cpu_function, nt_gru);
NT_SIMD_DECLARE(nt_cpu_function, nt_gru_back);

NT_END_C

#endif
