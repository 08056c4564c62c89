/* One step of the gated cell, on vectors. */
#include "kernels/cfc/gated.h"

#include "kernels/elementwise/functions_simd.h"

/* A vector of one stream's units. */
typedef struct strip {
    size_t stream;
    size_t unit;
    size_t left;
    float span;
    float *head;
} strip;

static inline nt_vec head_of(const nt_gated_arguments *a, strip s, size_t head) {
    return nt_vec_load_up_to(s.head + head * a->units, s.left);
}

static inline nt_vec decay_of(const nt_gated_arguments *a, strip s) {
    return nt_vec_exp(-s.span * (nt_vec_abs(nt_vec_load_up_to(a->w_tau + s.unit, s.left)) +
                                 nt_vec_abs(head_of(a, s, 0))));
}

static inline void go_forward(const nt_gated_arguments *a, strip s) {
    nt_vec h = head_of(a, s, 0);
    if (a->mode == NT_GATED_PURE) {
        h = nt_vec_load_up_to(a->level + s.unit, s.left) * (1 - h * decay_of(a, s));
    } else {
        const nt_vec share = nt_vec_sigmoid(head_of(a, s, 2) * s.span + head_of(a, s, 3));
        h = nt_vec_tanh(h);
        h = (a->mode == NT_GATED_DEFAULT ? h * (1 - share) : h) +
            share * nt_vec_tanh(head_of(a, s, 1));
    }
    nt_vec_store_up_to(a->h + s.stream * a->units + s.unit, s.left, h);
    if (a->next)
        nt_vec_store_up_to(a->next + s.stream * a->joined_width + s.unit, s.left, h);
}

static inline void back_pure(const nt_gated_arguments *a, strip s, nt_vec g) {
    const size_t at = s.stream * a->units + s.unit;
    const nt_vec f = head_of(a, s, 0);
    const nt_vec w = nt_vec_load_up_to(a->w_tau + s.unit, s.left);
    const nt_vec decay = decay_of(a, s);
    const nt_vec pull = g * nt_vec_load_up_to(a->level + s.unit, s.left) * decay;
    const nt_vec sign = nt_vec_unary_slope(NT_RELU, w) - nt_vec_unary_slope(NT_RELU, -w);
    nt_vec_put(a->w_tau_gradients + at, s.left, a->next, pull * f * s.span * sign);
    nt_vec_put(a->level_gradients + at, s.left, a->next, g * (1 - f * decay));
    nt_vec_store_up_to(s.head, s.left, pull * (s.span * nt_vec_abs(f) - 1));
}

static inline void back_gated(const nt_gated_arguments *a, strip s, nt_vec g) {
    const bool gates = a->mode == NT_GATED_DEFAULT;
    const nt_vec first = head_of(a, s, 0);
    const nt_vec second = head_of(a, s, 1);
    const nt_vec time = head_of(a, s, 2) * s.span + head_of(a, s, 3);
    const nt_vec share = nt_vec_sigmoid(time);
    const nt_vec rest = nt_vec_sigmoid(-time);
    const nt_vec gap = gates ? nt_vec_tanh(second) - nt_vec_tanh(first) : nt_vec_tanh(second);
    const nt_vec gradients[] = {(gates ? g * rest : g) * nt_vec_tanh_slope(first),
                                g * share * nt_vec_tanh_slope(second),
                                g * gap * share * rest * s.span, g * gap * share * rest};
    for (size_t head = 0; head < NT_COUNT(gradients); ++head)
        nt_vec_store_up_to(s.head + head * a->units, s.left, gradients[head]);
}

static inline void go_back(const nt_gated_arguments *a, strip s) {
    nt_vec g = nt_vec_load_up_to(a->gradient + s.stream * a->units + s.unit, s.left);
    if (a->next)
        g += nt_vec_load_up_to(a->next + s.stream * a->joined_width + s.unit, s.left);
    (a->mode == NT_GATED_PURE ? back_pure : back_gated)(a, s, g);
}

NT_ALWAYS_INLINE void for_each_strip(nt_gated_arguments a,
                                     void (*visit)(const nt_gated_arguments *a, strip s)) {
    for (size_t stream = 0; stream < a.streams; ++stream) {
        float *heads = a.heads + stream * nt_gated_heads(a.mode) * a.units;
        for (size_t unit = 0; unit < a.units; unit += NT_LANES)
            visit(&a, (strip){stream, unit, a.units - unit, nt_gated_timespan(&a, stream),
                              heads + unit});
    }
}

void NT_SIMD_NAME(nt_gated)(const void *arguments, const nt_target *target) {
    (void)target;
    for_each_strip(*(const nt_gated_arguments *)arguments, go_forward);
}

void NT_SIMD_NAME(nt_gated_back)(const void *arguments, const nt_target *target) {
    (void)target;
    for_each_strip(*(const nt_gated_arguments *)arguments, go_back);
}
