/* The leaky closed-form cell. docs/ops.md has the equations.
 *
 * The products with the weights are left to kernels/dense. `cell` and `cell_back` do the rest of
 * one step. On a GPU, `cfc_window` and `cfc_window_back` do all the steps of a narrow cell instead,
 * and the product with w_rec too. */
#ifndef NT_KERNELS_CFC_CFC_H
#define NT_KERNELS_CFC_CFC_H

#include "kernels/support/clock.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

#define NT_CFC_MIN_TAU 1e-6F

/* The widest cell whose w_rec fits in a block's registers. */
#define NT_CFC_WINDOW_UNITS 128

/* What is [steps, ...] has one step for `cell` and `cell_back`. */
typedef struct nt_cfc_arguments {
    uint32_t steps;
    uint32_t streams;
    uint32_t units;
    float period;       /* in seconds, for when there is no `dt` */
    bool last;          /* backward: no later step has left a `carry` or `tau_gradients` */
    const float *dt;    /* [steps, streams], or NULL */
    const float *tau;   /* [units] */
    const float *w_rec; /* for the window kernels */
    const nt_stream_clock *clocks; /* a stream of age 0 starts from 0; NULL after the first step */
    const float *state;            /* [streams, units]: h before the first step */
    /* [streams, units]. Forward it holds w_rec state, and backward the gradient of h. */
    float *carry;
    /* [steps, streams, units]. It holds w_in x + bias, then the tanh, then that one's gradient. */
    float *drive;
    float *h;              /* [steps, streams, units] */
    float *previous;       /* the same shape: h before each step; NULL if nothing goes backward */
    const float *gradient; /* of h */
    float *tau_gradients;  /* [streams, units] */
} nt_cfc_arguments;

typedef nt_cfc_arguments nt_cell_arguments, nt_cell_back_arguments, nt_cfc_window_arguments,
    nt_cfc_window_back_arguments;

/* A step that is negative or NaN holds the state, as 0 does. */
NT_SHARED float nt_cfc_dt(const nt_cfc_arguments *a, size_t row) {
    return !a->dt ? a->period : a->dt[row] > 0 ? a->dt[row] : 0;
}

/* 1 - decay. */
NT_SHARED float nt_cfc_uptake(float dt, float tau) {
    return -expm1f(-dt / fmaxf(tau, NT_CFC_MIN_TAU));
}

/* The derivative of decay by tau. */
NT_SHARED float nt_cfc_decay_slope(float dt, float tau) {
    float spans = fminf(dt / tau, 128);
    return tau > NT_CFC_MIN_TAU ? expf(-spans) * spans / tau : 0;
}

NT_SHARED size_t nt_cell_tasks(const nt_cfc_arguments *a) {
    return nt_pieces(a->streams, a->units);
}

NT_SHARED void nt_cell_task(const nt_cfc_arguments *a, size_t index) {
    nt_piece piece = nt_piece_at(index, a->units);
    NT_ACROSS(unit, piece.begin, piece.end) {
        size_t i = piece.row * a->units + unit;
        float h = a->state[i];
        float recurrent = a->carry[i];
        float drive = a->drive[i];
        float uptake = nt_cfc_uptake(nt_cfc_dt(a, piece.row), a->tau[unit]);
        if (a->clocks && a->clocks[piece.row].age == 0)
            h = recurrent = 0;
        float s = tanhf(drive + recurrent);
        a->h[i] = h + uptake * (s - h);
        if (a->previous) {
            a->previous[i] = h;
            a->drive[i] = s;
        }
    }
}

NT_SHARED size_t nt_cell_back_tasks(const nt_cfc_arguments *a) {
    return nt_cell_tasks(a);
}

NT_SHARED void nt_cell_back_task(const nt_cfc_arguments *a, size_t index) {
    nt_piece piece = nt_piece_at(index, a->units);
    float dt = nt_cfc_dt(a, piece.row);
    NT_ACROSS(unit, piece.begin, piece.end) {
        size_t i = piece.row * a->units + unit;
        float g = a->gradient[i] + (a->last ? 0 : a->carry[i]);
        float s = a->drive[i];
        float tau = a->tau[unit];
        float uptake = nt_cfc_uptake(dt, tau);
        a->tau_gradients[i] = (a->last ? 0 : a->tau_gradients[i]) +
                              g * (a->previous[i] - s) * nt_cfc_decay_slope(dt, tau);
        a->drive[i] = g * uptake * (1 - s * s);
        a->carry[i] = g - g * uptake;
    }
}

NT_KERNEL_DECLARE(cell);
NT_KERNEL_DECLARE(cell_back);
NT_KERNEL_DECLARE(cfc_window);
NT_KERNEL_DECLARE(cfc_window_back);
NT_SIMD_DECLARE(nt_cpu_function, nt_cell);
NT_SIMD_DECLARE(nt_cpu_function, nt_cell_back);

NT_END_C

#endif
