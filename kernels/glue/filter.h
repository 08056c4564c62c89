/* The filters that remember one value for each channel. One that is not finite is no memory, as at
 * a stream's start. */
#ifndef NT_KERNELS_GLUE_FILTER_H
#define NT_KERNELS_GLUE_FILTER_H

#include "kernels/support/clock.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef enum nt_filter_kind {
    NT_LOW_PASS,   /* y = y' + gain (x - y') */
    NT_INTEGRATOR, /* y = y' + gain x, within min and max */
    NT_DERIVATIVE, /* y = gain (x - x') */
} nt_filter_kind;

typedef struct nt_filter_channel {
    float gain, min, max;
} nt_filter_channel;

typedef struct nt_filter_arguments {
    nt_filter_kind kind;
    uint32_t steps;
    uint32_t streams;
    uint32_t size;
    const nt_filter_channel *channels; /* [size] */
    const nt_clock *clock;             /* at the first step */
    const float *before;               /* [streams, size]: x' or y' of the first step */
    const float *x;                    /* [steps, streams, size] */
    float *y;
    const float *gradient; /* of y */
    nt_sink x_gradient;
} nt_filter_arguments;

typedef nt_filter_arguments nt_filter_back_arguments;

NT_SHARED float nt_filter_first_memory(const nt_filter_arguments *a, size_t stream, uint32_t i) {
    return nt_clock_streams(a->clock)[stream].age ? a->before[stream * a->size + i] : NAN;
}

/* A sample that is not finite leaves a low-pass or an integrator as it was. */
NT_SHARED float nt_filter_value(nt_filter_kind kind, nt_filter_channel c, float memory, float x) {
    if (kind == NT_DERIVATIVE)
        return isfinite(memory) ? c.gain * (x - memory) : 0 * x;
    if (kind == NT_LOW_PASS)
        return !isfinite(memory) ? x : isfinite(x) ? memory + c.gain * (x - memory) : memory;
    const float sum = (isfinite(memory) ? memory : 0) + (isfinite(x) ? c.gain * x : 0);
    return sum < c.min ? c.min : sum > c.max ? c.max : sum;
}

NT_SHARED size_t nt_filter_tasks(const nt_filter_arguments *a) {
    return nt_pieces(a->streams, a->size);
}

NT_SHARED void nt_filter_task(const nt_filter_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->size);
    NT_ACROSS(i, piece.begin, piece.end) {
        float memory = nt_filter_first_memory(a, piece.row, i);
        for (size_t step = 0; step < a->steps; ++step) {
            const size_t at = (step * a->streams + piece.row) * a->size + i;
            const float x = a->x[at];
            const float y = a->y[at] = nt_filter_value(a->kind, a->channels[i], memory, x);
            memory = a->kind == NT_DERIVATIVE ? x : y;
        }
    }
}

NT_SHARED size_t nt_filter_back_tasks(const nt_filter_arguments *a) {
    return nt_filter_tasks(a);
}

/* Returns the gradient of a step's x, and turns `*carried` from that of the memory which the step
 * leaves into that of the one which it found. */
NT_SHARED float nt_filter_pass_back(const nt_filter_arguments *a, nt_filter_channel c, size_t at,
                                    bool remembers, float *carried) {
    const float later = *carried;
    if (a->kind == NT_DERIVATIVE) {
        *carried = remembers ? -c.gain * a->gradient[at] : 0;
        return later - *carried;
    }
    const float gradient = a->gradient[at] + later;
    const float gain = isfinite(a->x[at]) ? c.gain : 0;
    if (a->kind == NT_LOW_PASS) {
        *carried = remembers ? (1 - gain) * gradient : 0;
        return remembers ? gain * gradient : gradient;
    }
    *carried = a->y[at] > c.min && a->y[at] < c.max ? gradient : 0;
    return gain * *carried;
}

NT_SHARED void nt_filter_back_task(const nt_filter_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->size);
    const size_t stride = (size_t)a->streams * a->size;
    const float *memories = a->kind == NT_DERIVATIVE ? a->x : a->y;
    NT_ACROSS(i, piece.begin, piece.end) {
        float carried = 0;
        for (size_t step = a->steps; step--;) {
            const size_t at = step * stride + piece.row * a->size + i;
            const float memory =
                step ? memories[at - stride] : nt_filter_first_memory(a, piece.row, i);
            nt_sink_put(a->x_gradient, at,
                        nt_filter_pass_back(a, a->channels[i], at, isfinite(memory), &carried));
        }
    }
}

NT_KERNEL_DECLARE(filter);
NT_KERNEL_DECLARE(filter_back);

NT_END_C

#endif
