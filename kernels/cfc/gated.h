/* The gated closed-form cell of ncps. docs/ops.md has the equations.
 *
 * Its layers are left to kernels/dense. `gated_join` lays out their input, `gated` turns one step's
 * heads into the state, and `gated_back` turns them into their gradient. */
#ifndef NT_KERNELS_CFC_GATED_H
#define NT_KERNELS_CFC_GATED_H

#include "kernels/elementwise/functions.h"
#include "kernels/support/clock.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef enum nt_gated_mode {
    NT_GATED_DEFAULT,
    NT_GATED_NO_GATE,
    NT_GATED_PURE,
} nt_gated_mode;

/* ff1, ff2, time_a and time_b, or ff1 alone. */
NT_SHARED uint32_t nt_gated_heads(nt_gated_mode mode) {
    return mode == NT_GATED_PURE ? 1 : 4;
}

/* Each row of `joined` is x and then h. This fills all the x, and the h of the first step. */
typedef struct nt_gated_join_arguments {
    uint32_t rows;
    uint32_t streams;
    uint32_t inputs;
    uint32_t units;
    const float *x;
    const float *state;
    const nt_stream_clock *clocks; /* a stream of age 0 starts from 0 */
    float *joined;
} nt_gated_join_arguments;

NT_SHARED size_t nt_gated_join_tasks(const nt_gated_join_arguments *a) {
    return nt_pieces(a->rows, a->inputs + a->units);
}

NT_SHARED void nt_gated_join_task(const nt_gated_join_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->inputs + a->units);
    float *to = a->joined + piece.row * (a->inputs + a->units);
    const uint32_t middle = piece.end < a->inputs     ? piece.end
                            : piece.begin > a->inputs ? piece.begin
                                                      : a->inputs;
    NT_ACROSS(i, piece.begin, middle) {
        to[i] = a->x[piece.row * a->inputs + i];
    }
    if (piece.row >= a->streams)
        return;
    const bool fresh = a->clocks[piece.row].age == 0;
    NT_ACROSS(i, middle, piece.end) {
        to[i] = fresh ? 0 : a->state[piece.row * a->units + i - a->inputs];
    }
}

/* One step. */
typedef struct nt_gated_arguments {
    uint32_t streams;
    uint32_t units;
    uint32_t joined_width;
    nt_gated_mode mode;
    float time_scale;
    const float *timespans; /* [streams], or NULL for 1 */
    const float *w_tau;     /* these two are [units], in pure mode */
    const float *level;
    float *heads; /* [streams, heads, units] */
    float *h;
    /* The h part of the next step's joined rows, or going back of their gradient; NULL at the last.
     */
    float *next;
    const float *gradient;  /* of h */
    float *w_tau_gradients; /* these two are [streams, units], added up over the steps */
    float *level_gradients;
} nt_gated_arguments;

typedef nt_gated_arguments nt_gated_back_arguments;

/* One that is negative or NaN counts as 0. */
NT_SHARED float nt_gated_timespan(const nt_gated_arguments *a, size_t stream) {
    return (!a->timespans              ? 1
            : a->timespans[stream] > 0 ? a->timespans[stream]
                                       : 0) *
           a->time_scale;
}

NT_SHARED size_t nt_gated_tasks(const nt_gated_arguments *a) {
    return nt_pieces(a->streams, a->units);
}

NT_SHARED void nt_gated_task(const nt_gated_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->units);
    const size_t units = a->units;
    const float span = nt_gated_timespan(a, piece.row);
    NT_ACROSS(i, piece.begin, piece.end) {
        const float *head = a->heads + piece.row * nt_gated_heads(a->mode) * units + i;
        float h = 0;
        if (a->mode == NT_GATED_PURE) {
            h = a->level[i] * (1 - *head * expf(-span * (fabsf(a->w_tau[i]) + fabsf(*head))));
        } else {
            const float s = nt_sigmoid(head[2 * units] * span + head[3 * units]);
            h = tanhf(*head) * (a->mode == NT_GATED_DEFAULT ? 1 - s : 1) + s * tanhf(head[units]);
        }
        a->h[piece.row * units + i] = h;
        if (a->next)
            a->next[piece.row * a->joined_width + i] = h;
    }
}

NT_SHARED size_t nt_gated_back_tasks(const nt_gated_arguments *a) {
    return nt_gated_tasks(a);
}

NT_SHARED void nt_gated_back_task(const nt_gated_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->units);
    const size_t units = a->units;
    const float span = nt_gated_timespan(a, piece.row);
    NT_ACROSS(i, piece.begin, piece.end) {
        const size_t at = piece.row * units + i;
        float *head = a->heads + piece.row * nt_gated_heads(a->mode) * units + i;
        const float g = a->gradient[at] + (a->next ? a->next[piece.row * a->joined_width + i] : 0);
        const float f = *head;
        if (a->mode == NT_GATED_PURE) {
            const float w = a->w_tau[i];
            const float decay = expf(-span * (fabsf(w) + fabsf(f)));
            const float pull = g * a->level[i] * decay;
            const float sign = w > 0 ? 1.0F : w < 0 ? -1.0F : 0;
            a->w_tau_gradients[at] =
                (a->next ? a->w_tau_gradients[at] : 0) + pull * f * span * sign;
            a->level_gradients[at] = (a->next ? a->level_gradients[at] : 0) + g * (1 - f * decay);
            *head = pull * (span * fabsf(f) - 1);
            continue;
        }
        const bool gates = a->mode == NT_GATED_DEFAULT;
        const float time = head[2 * units] * span + head[3 * units];
        const float s = nt_sigmoid(time);
        const float rest = nt_sigmoid(-time);
        head[3 * units] = g * (tanhf(head[units]) - (gates ? tanhf(f) : 0)) * s * rest;
        head[2 * units] = head[3 * units] * span;
        head[units] = g * s * nt_tanh_slope(head[units]);
        *head = g * (gates ? rest : 1) * nt_tanh_slope(f);
    }
}

/* Clears the values whose place in the mask is 0. It writes no others, and none that is 0. */
typedef struct nt_mask_out_arguments {
    uint32_t parts;
    uint32_t repeats; /* how often the mask applies, from the start of each part */
    uint32_t size;    /* of the mask */
    size_t stride;    /* from one part to the next */
    const float *mask;
    float *values;
} nt_mask_out_arguments;

NT_SHARED size_t nt_mask_out_tasks(const nt_mask_out_arguments *a) {
    return nt_pieces((size_t)a->parts * a->repeats, a->size);
}

NT_SHARED void nt_mask_out_task(const nt_mask_out_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->size);
    float *values =
        a->values + piece.row / a->repeats * a->stride + piece.row % a->repeats * a->size;
    NT_ACROSS(i, piece.begin, piece.end) {
        if (a->mask[i] == 0 && values[i] != 0)
            values[i] = 0;
    }
}

NT_KERNEL_DECLARE(gated_join);
NT_KERNEL_DECLARE(gated);
NT_KERNEL_DECLARE(gated_back);
NT_KERNEL_DECLARE(mask_out);
NT_SIMD_DECLARE(nt_cpu_function, nt_gated);
NT_SIMD_DECLARE(nt_cpu_function, nt_gated_back);

NT_END_C

#endif
