/* A GRU's step on vectors. */
#include "kernels/recurrent/gru.h"

#include "kernels/recurrent/step_simd.h"

static void step(const nt_gru_arguments *a, nt_unit_lanes lanes, bool starts) {
    const nt_vec r = nt_vec_sigmoid(nt_units_load_gate(lanes, a->gates, NT_GRU_RESET) +
                                    nt_units_recurrent_sum(lanes, a, starts, NT_GRU_RESET));
    const nt_vec z = nt_vec_sigmoid(nt_units_load_gate(lanes, a->gates, NT_GRU_UPDATE) +
                                    nt_units_recurrent_sum(lanes, a, starts, NT_GRU_UPDATE));
    const nt_vec gated = nt_units_recurrent_sum(lanes, a, starts, NT_GRU_CANDIDATE);
    const nt_vec n =
        nt_vec_tanh(nt_vec_fma(r, gated, nt_units_load_gate(lanes, a->gates, NT_GRU_CANDIDATE)));
    const nt_vec before = starts ? nt_vec_splat(0) : nt_units_load(lanes, a->h_before);
    nt_units_store(lanes, a->h, nt_vec_fma(z, before - n, n));
    if (!a->previous)
        return;
    nt_units_store(lanes, a->previous, before);
    nt_units_store(lanes, a->gated, gated);
    nt_units_store_gate(lanes, a->gates, NT_GRU_RESET, r);
    nt_units_store_gate(lanes, a->gates, NT_GRU_UPDATE, z);
    nt_units_store_gate(lanes, a->gates, NT_GRU_CANDIDATE, n);
}

static void step_back(const nt_gru_back_arguments *a, nt_unit_lanes lanes) {
    const nt_vec r = nt_units_load_gate(lanes, a->gates, NT_GRU_RESET);
    const nt_vec z = nt_units_load_gate(lanes, a->gates, NT_GRU_UPDATE);
    const nt_vec n = nt_units_load_gate(lanes, a->gates, NT_GRU_CANDIDATE);
    const nt_vec dh = nt_units_arriving(lanes, a->h_gradient, a->h_carry, a->last);
    const nt_vec dn = dh * (1 - z) * (1 - n * n);
    const nt_vec gradients[NT_GRU_GATES] = {
        dn * nt_units_load(lanes, a->gated) * r * (1 - r),
        dh * (nt_units_load(lanes, a->previous) - n) * z * (1 - z), dn};
    for (size_t k = 0; k < NT_GRU_GATES; ++k) {
        nt_units_store_gate(lanes, a->gates, k, gradients[k]);
        nt_units_store_gate(lanes, a->recurrent_gradient, k,
                            k == NT_GRU_CANDIDATE ? dn * r : gradients[k]);
    }
    nt_units_store(lanes, a->h_carry, dh * z);
}

void NT_SIMD_NAME(nt_gru)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_gru_arguments a = *(const nt_gru_arguments *)arguments;
    for (size_t stream = 0; stream < a.streams; ++stream) {
        const bool starts = nt_recurrent_starts(&a, stream);
        for (size_t unit = 0; unit < a.units; unit += NT_LANES)
            step(&a, nt_unit_lanes_at(stream, unit, a.units, NT_GRU_GATES), starts);
    }
}

void NT_SIMD_NAME(nt_gru_back)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_gru_back_arguments a = *(const nt_gru_back_arguments *)arguments;
    for (size_t stream = 0; stream < a.streams; ++stream) {
        for (size_t unit = 0; unit < a.units; unit += NT_LANES)
            step_back(&a, nt_unit_lanes_at(stream, unit, a.units, NT_GRU_GATES));
    }
}
