/* SGD with momentum and AdamW, as PyTorch defines them. A step is three kernels: `measure` sums the
 * gradients' squares, `decide` works out whether and how far to step, and `descend` does. */
#ifndef NT_KERNELS_OPTIM_OPTIM_H
#define NT_KERNELS_OPTIM_OPTIM_H

#include "kernels/support/tasks.h"

NT_BEGIN_C

#define NT_CHUNK 1024

/* What is stepped in log space stays within a factor of this from 1. */
#define NT_LOG_SPACE_RANGE 1e6F

/* Up to NT_CHUNK values of one parameter. */
typedef struct nt_chunk {
    float *values;
    const float *gradient;
    float *momentum;
    float *variance; /* for AdamW */
    uint32_t count;
    bool logarithmic; /* its logarithm is what is stepped, with no decay and no clamp */
} nt_chunk;

typedef struct nt_optimizer_settings {
    bool adam;
    float rate;
    float beta1; /* for SGD, the momentum */
    float beta2;
    float rest1; /* 1 - beta, from before that was rounded */
    float rest2;
    float log_beta1;
    float log_beta2;
    float epsilon;
    float weight_decay;
    float clip; /* infinite for none, and so is `clamp` */
    float clamp;
} nt_optimizer_settings;

typedef struct nt_decision {
    bool steps;
    float gradient_scale;
    float step_size;
    float spread_scale;
} nt_decision;

typedef struct nt_optimizer_arguments {
    uint32_t chunk_count;
    const nt_chunk *chunks;
    const nt_optimizer_settings *settings;
    float *squares;     /* [chunk_count] */
    uint32_t *labelled; /* as the loss left it; `decide` clears it */
    int64_t *steps;
    nt_decision *decision;
} nt_optimizer_arguments;

typedef nt_optimizer_arguments nt_measure_arguments, nt_decide_arguments, nt_descend_arguments;

/* Lets a GPU load four values at once. */
typedef struct __attribute__((aligned(16))) nt_quad {
    float values[4];
} nt_quad;

NT_SHARED size_t nt_measure_tasks(const nt_optimizer_arguments *a) {
    return a->chunk_count;
}

NT_SHARED void nt_measure_task(const nt_optimizer_arguments *a, size_t index) {
    const nt_chunk chunk = a->chunks[index];
    nt_total squares = 0;
    const uint32_t quads = chunk.logarithmic ? 0 : chunk.count / 4;
    NT_UNROLL
    NT_ACROSS(i, 0, NT_CHUNK / 4) {
        const nt_quad none = {{0, 0, 0, 0}};
        const nt_quad quad = i < quads ? ((const nt_quad *)chunk.gradient)[i] : none;
        for (int k = 0; k < 4; ++k)
            squares += quad.values[k] * quad.values[k];
    }
    NT_ACROSS(i, 4 * quads, chunk.count) {
        float gradient = chunk.gradient[i] * (chunk.logarithmic ? chunk.values[i] : 1);
        squares += gradient * gradient;
    }
    NT_SUM_LANES(squares);
    if (NT_LANE == 0)
        a->squares[index] = (float)squares;
}

NT_SHARED size_t nt_decide_tasks(const nt_optimizer_arguments *a) {
    (void)a;
    return 1;
}

/* With no label, or a gradient that is not finite, nothing changes. */
NT_SHARED void nt_decide_task(const nt_optimizer_arguments *a, size_t index) {
    (void)index;
    const nt_optimizer_settings s = *a->settings;
    const int64_t step = *a->steps + 1;
    const bool labelled = *a->labelled;
    nt_total squares = 0;
    NT_ACROSS(i, 0, a->chunk_count) {
        squares += a->squares[i];
    }
    NT_SUM_LANES(squares);
    if (NT_LANE != 0)
        return;
    nt_decision d = {labelled && isfinite((float)squares),
                     fminf(1, s.clip / (sqrtf((float)squares) + 1e-6F)), s.rate, 1};
    if (s.adam) {
        d.step_size /= -expm1f((float)step * s.log_beta1);
        d.spread_scale /= sqrtf(-expm1f((float)step * s.log_beta2));
    }
    *a->decision = d;
    *a->steps = d.steps ? step : step - 1;
    *a->labelled = 0;
}

typedef struct nt_trainee {
    float value;
    float gradient;
    float momentum;
    float variance;
} nt_trainee;

NT_SHARED nt_trainee nt_trainee_load(const nt_chunk *chunk, uint32_t i) {
    nt_trainee t = {chunk->values[i], chunk->gradient[i], chunk->momentum[i],
                    chunk->variance ? chunk->variance[i] : 0};
    return t;
}

NT_SHARED void nt_trainee_step(const nt_optimizer_settings *s, nt_decision d, const nt_chunk *chunk,
                               uint32_t i, nt_trainee t) {
    const float decay = chunk->logarithmic ? 0 : s->weight_decay * t.value;
    const float g = t.gradient * d.gradient_scale * (chunk->logarithmic ? t.value : 1);
    float change = 0;
    if (s->adam) {
        t.momentum += (g - t.momentum) * s->rest1;
        chunk->variance[i] = t.variance = s->beta2 * t.variance + s->rest2 * g * g;
        change = s->rate * decay +
                 d.step_size * t.momentum / (sqrtf(t.variance) * d.spread_scale + s->epsilon);
    } else {
        t.momentum = s->beta1 * t.momentum + g + decay;
        change = d.step_size * t.momentum;
    }
    chunk->momentum[i] = t.momentum;
    chunk->values[i] =
        chunk->logarithmic
            ? fminf(fmaxf(t.value + t.value * expm1f(-change), 1 / NT_LOG_SPACE_RANGE),
                    NT_LOG_SPACE_RANGE)
            : fminf(fmaxf(t.value - change, -s->clamp), s->clamp);
}

NT_KERNEL_DECLARE(measure);
NT_KERNEL_DECLARE(decide);
NT_KERNEL_DECLARE(descend);
NT_SIMD_DECLARE(nt_cpu_function, nt_measure);
NT_SIMD_DECLARE(nt_cpu_function, nt_descend);

NT_END_C

#endif
