/* An LSTM's step on vectors. */
#include "kernels/recurrent/lstm.h"

#include "kernels/recurrent/step_simd.h"

static void step(const nt_lstm_arguments *a, nt_unit_lanes lanes, bool starts) {
    const nt_vec zero = nt_vec_splat(0);
    nt_vec gates[NT_LSTM_GATES];
#pragma GCC unroll 4
    for (size_t k = 0; k < NT_LSTM_GATES; ++k) {
        const nt_vec sum =
            nt_units_load_gate(lanes, a->gates, k) + nt_units_recurrent_sum(lanes, a, starts, k);
        gates[k] = k == NT_LSTM_CANDIDATE ? nt_vec_tanh(sum) : nt_vec_sigmoid(sum);
    }
    const nt_vec before = starts ? zero : nt_units_load(lanes, a->c_before);
    const nt_vec c =
        nt_vec_fma(gates[NT_LSTM_FORGET], before, gates[NT_LSTM_INPUT] * gates[NT_LSTM_CANDIDATE]);
    nt_units_store(lanes, a->c, c);
    nt_units_store(lanes, a->h, gates[NT_LSTM_OUTPUT] * nt_vec_tanh(c));
    if (!a->previous)
        return;
    nt_units_store(lanes, a->previous, starts ? zero : nt_units_load(lanes, a->h_before));
    nt_units_store(lanes, a->gated, before);
    for (size_t k = 0; k < NT_LSTM_GATES; ++k)
        nt_units_store_gate(lanes, a->gates, k, gates[k]);
}

static void step_back(const nt_lstm_back_arguments *a, nt_unit_lanes lanes) {
    const nt_vec i = nt_units_load_gate(lanes, a->gates, NT_LSTM_INPUT);
    const nt_vec f = nt_units_load_gate(lanes, a->gates, NT_LSTM_FORGET);
    const nt_vec g = nt_units_load_gate(lanes, a->gates, NT_LSTM_CANDIDATE);
    const nt_vec o = nt_units_load_gate(lanes, a->gates, NT_LSTM_OUTPUT);
    const nt_vec before = nt_units_load(lanes, a->gated);
    const nt_vec shown = nt_vec_tanh(nt_vec_fma(f, before, i * g));
    const nt_vec dh = nt_units_arriving(lanes, a->h_gradient, a->h_carry, a->last);
    const nt_vec dc =
        nt_units_arriving(lanes, a->c_gradient, a->c_carry, a->last) + dh * o * (1 - shown * shown);
    nt_units_store_gate(lanes, a->gates, NT_LSTM_INPUT, dc * g * i * (1 - i));
    nt_units_store_gate(lanes, a->gates, NT_LSTM_FORGET, dc * before * f * (1 - f));
    nt_units_store_gate(lanes, a->gates, NT_LSTM_CANDIDATE, dc * i * (1 - g * g));
    nt_units_store_gate(lanes, a->gates, NT_LSTM_OUTPUT, dh * shown * o * (1 - o));
    nt_units_store(lanes, a->h_carry, nt_vec_splat(0));
    nt_units_store(lanes, a->c_carry, dc * f);
}

void NT_SIMD_NAME(nt_lstm)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lstm_arguments a = *(const nt_lstm_arguments *)arguments;
    for (size_t stream = 0; stream < a.streams; ++stream) {
        const bool starts = nt_recurrent_starts(&a, stream);
        for (size_t unit = 0; unit < a.units; unit += NT_LANES)
            step(&a, nt_unit_lanes_at(stream, unit, a.units, NT_LSTM_GATES), starts);
    }
}

void NT_SIMD_NAME(nt_lstm_back)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lstm_back_arguments a = *(const nt_lstm_back_arguments *)arguments;
    for (size_t stream = 0; stream < a.streams; ++stream) {
        for (size_t unit = 0; unit < a.units; unit += NT_LANES)
            step_back(&a, nt_unit_lanes_at(stream, unit, a.units, NT_LSTM_GATES));
    }
}
