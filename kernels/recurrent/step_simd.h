/* What the vector code of the LSTM and the GRU shares. */
#ifndef NT_KERNELS_RECURRENT_STEP_SIMD_H
#define NT_KERNELS_RECURRENT_STEP_SIMD_H

#include "kernels/recurrent/step.h"
#include "kernels/support/vector_math.h"

/* One vector of one stream's units. */
typedef struct nt_unit_lanes {
    size_t units;
    size_t unit;      /* the first of these */
    size_t remaining; /* the units from that one on */
    size_t at;        /* its index in [streams, units] */
    size_t gates_at;  /* and in [streams, gates, units], for the first gate */
} nt_unit_lanes;

static inline nt_unit_lanes nt_unit_lanes_at(size_t stream, size_t unit, size_t units,
                                             size_t gates) {
    return (nt_unit_lanes){units, unit, units - unit, stream * units + unit,
                           stream * gates * units + unit};
}

static inline nt_vec nt_units_load(nt_unit_lanes lanes, const float *from) {
    return nt_vec_load_up_to(from + lanes.at, lanes.remaining);
}

static inline void nt_units_store(nt_unit_lanes lanes, float *to, nt_vec value) {
    nt_vec_store_up_to(to + lanes.at, lanes.remaining, value);
}

static inline nt_vec nt_units_load_gate(nt_unit_lanes lanes, const float *from, size_t gate) {
    return nt_vec_load_up_to(from + lanes.gates_at + gate * lanes.units, lanes.remaining);
}

static inline void nt_units_store_gate(nt_unit_lanes lanes, float *to, size_t gate, nt_vec value) {
    nt_vec_store_up_to(to + lanes.gates_at + gate * lanes.units, lanes.remaining, value);
}

/* The vector forms of nt_recurrent_sum and nt_recurrent_arriving. */
static inline nt_vec nt_units_recurrent_sum(nt_unit_lanes lanes, const nt_recurrent_arguments *a,
                                            bool starts, size_t gate) {
    const nt_vec bias =
        nt_vec_load_up_to(a->bias_rec + gate * lanes.units + lanes.unit, lanes.remaining);
    return starts ? bias : bias + nt_units_load_gate(lanes, a->recurrent, gate);
}

static inline nt_vec nt_units_arriving(nt_unit_lanes lanes, const float *gradient,
                                       const float *carry, bool last) {
    const nt_vec own = gradient ? nt_units_load(lanes, gradient) : nt_vec_splat(0);
    return last ? own : own + nt_units_load(lanes, carry);
}

#endif
