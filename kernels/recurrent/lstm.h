/* An LSTM's step. docs/layers.md has the equations. */
#ifndef NT_KERNELS_RECURRENT_LSTM_H
#define NT_KERNELS_RECURRENT_LSTM_H

#include "kernels/recurrent/step.h"

NT_BEGIN_C

enum {
    NT_LSTM_INPUT,
    NT_LSTM_FORGET,
    NT_LSTM_CANDIDATE,
    NT_LSTM_OUTPUT,
    NT_LSTM_GATES
};

typedef nt_recurrent_arguments nt_lstm_arguments;
typedef nt_recurrent_back_arguments nt_lstm_back_arguments;

NT_SHARED size_t nt_lstm_tasks(const nt_lstm_arguments *a) {
    return nt_pieces(a->streams, a->units);
}

NT_SHARED void nt_lstm_task(const nt_lstm_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->units);
    const bool starts = nt_recurrent_starts(a, piece.row);
    const size_t first = piece.row * NT_LSTM_GATES * a->units;
    NT_ACROSS(unit, piece.begin, piece.end) {
        const size_t at = piece.row * a->units + unit;
        float gates[NT_LSTM_GATES];
        for (uint32_t k = 0, i = unit; k < NT_LSTM_GATES; ++k, i += a->units) {
            const float sum = a->gates[first + i] + nt_recurrent_sum(a, starts, first, i);
            gates[k] = k == NT_LSTM_CANDIDATE ? tanhf(sum) : nt_sigmoid(sum);
        }
        const float before = starts ? 0 : a->c_before[at];
        const float c =
            gates[NT_LSTM_FORGET] * before + gates[NT_LSTM_INPUT] * gates[NT_LSTM_CANDIDATE];
        a->c[at] = c;
        a->h[at] = gates[NT_LSTM_OUTPUT] * tanhf(c);
        if (!a->previous)
            continue;
        a->previous[at] = starts ? 0 : a->h_before[at];
        a->gated[at] = before;
        for (uint32_t k = 0, i = unit; k < NT_LSTM_GATES; ++k, i += a->units)
            a->gates[first + i] = gates[k];
    }
}

NT_SHARED size_t nt_lstm_back_tasks(const nt_lstm_back_arguments *a) {
    return nt_pieces(a->streams, a->units);
}

NT_SHARED void nt_lstm_back_task(const nt_lstm_back_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->units);
    const size_t units = a->units;
    NT_ACROSS(unit, piece.begin, piece.end) {
        const size_t at = piece.row * units + unit;
        float *gates = a->gates + piece.row * NT_LSTM_GATES * units + unit;
        const float i = gates[NT_LSTM_INPUT * units];
        const float f = gates[NT_LSTM_FORGET * units];
        const float g = gates[NT_LSTM_CANDIDATE * units];
        const float o = gates[NT_LSTM_OUTPUT * units];
        const float before = a->gated[at];
        const float shown = tanhf(f * before + i * g);
        const float dh = nt_recurrent_arriving(a->h_gradient, a->h_carry, a->last, at);
        const float dc = nt_recurrent_arriving(a->c_gradient, a->c_carry, a->last, at) +
                         dh * o * (1 - shown * shown);
        gates[NT_LSTM_INPUT * units] = dc * g * i * (1 - i);
        gates[NT_LSTM_FORGET * units] = dc * before * f * (1 - f);
        gates[NT_LSTM_CANDIDATE * units] = dc * i * (1 - g * g);
        gates[NT_LSTM_OUTPUT * units] = dh * shown * o * (1 - o);
        a->h_carry[at] = 0;
        a->c_carry[at] = dc * f;
    }
}

NT_KERNEL_DECLARE(lstm);
NT_KERNEL_DECLARE(lstm_back);
NT_SIMD_DECLARE(nt_cpu_function, nt_lstm);
NT_SIMD_DECLARE(nt_cpu_function, nt_lstm_back);

NT_END_C

#endif
