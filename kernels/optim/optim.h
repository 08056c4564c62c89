/* SGD with momentum and AdamW, as PyTorch defines them. A step is three kernels: `measure` sums the
 * gradients' squares and what rollback needs, `decide` (decide.h) works out whether and how far to
 * step, and `descend` does, or rolls back. */
#ifndef NT_KERNELS_OPTIM_OPTIM_H
#define NT_KERNELS_OPTIM_OPTIM_H

#include "kernels/loss/loss.h"
#include "kernels/optim/limits.h"
#include "kernels/optim/survey.h"

NT_BEGIN_C

#define NT_CHUNK 1024

/* What is stepped in log space stays within a factor of this from 1. */
#define NT_LOG_SPACE_RANGE 1e6F

/* Up to NT_CHUNK values of one parameter. */
typedef struct nt_chunk {
    float *values;
    const float *gradient;
    float *momentum;
    float *variance;  /* for AdamW */
    float *copies[2]; /* the parameters, as kept for rollback */
    uint32_t count;
    bool logarithmic; /* its logarithm is what is stepped, with no decay and no clamp */
} nt_chunk;

/* A chunk of the same length, `offset` values further on. */
NT_SHARED nt_chunk nt_chunk_at(nt_chunk chunk, size_t offset) {
    chunk.values += offset;
    chunk.gradient += offset;
    chunk.momentum += offset;
    chunk.variance = chunk.variance ? chunk.variance + offset : NULL;
    chunk.copies[0] += offset;
    chunk.copies[1] += offset;
    return chunk;
}

typedef struct nt_optimizer_settings {
    bool adam;
    bool finds_units; /* see survey.h */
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
    uint32_t rollback_interval;
    float loss_scale;     /* from the sum of `losses` to what the gradient is of */
    uint32_t label_count; /* the surveyed channels */
    uint32_t parked_samples;
    nt_limits_growth growth;
    bool has_loss; /* or else its gradient is given */
} nt_optimizer_settings;

typedef struct nt_decision {
    bool steps;
    nt_verdict verdict;
    float gradient_scale;
    float step_size;
    float spread_scale;
} nt_decision;

/* A chunk's sums of squares. */
typedef struct nt_squares {
    float gradient;
    float values; /* 0 in log space */
} nt_squares;

typedef struct nt_optimizer_arguments {
    uint32_t chunk_count;
    uint32_t row_sums; /* how many `squares` follow the chunks', for tables trained by rows */
    uint32_t rows;
    float value_share; /* 1 over the number of all values */
    const nt_chunk *chunks;
    const nt_optimizer_settings *settings;
    nt_loss_pair *losses;    /* [rows] */
    nt_loss_pair *loss_sums; /* one for each NT_CHUNK of those */
    nt_squares *squares;     /* [chunk_count + row_sums] */
    uint32_t *labelled;      /* as the loss left it; `decide` clears it */
    int64_t *steps;
    nt_rollback_state *rollback;
    nt_step_limits *limits;
    nt_survey_status *survey;
    nt_label_survey *labels; /* these two are [label_count] */
    nt_label_limits *label_limits;
    uint32_t *keeps; /* [2], or NULL: how often each rollback copy has been renewed */
    nt_decision *decision;
    uint32_t *update_status; /* in the frame: NT_UPDATE_* bits, written only if there are any */
} nt_optimizer_arguments;

typedef nt_optimizer_arguments nt_measure_arguments, nt_decide_arguments, nt_descend_arguments;

/* Lets a GPU load four values at once. */
typedef struct __attribute__((aligned(16))) nt_quad {
    float values[4];
} nt_quad;

NT_SHARED uint32_t nt_loss_sum_count(const nt_optimizer_arguments *a) {
    return (a->rows + NT_CHUNK - 1) / NT_CHUNK;
}

NT_SHARED size_t nt_measure_tasks(const nt_optimizer_arguments *a) {
    return (size_t)a->chunk_count + nt_loss_sum_count(a);
}

NT_SHARED void nt_measure_losses(const nt_optimizer_arguments *a, uint32_t index) {
    const uint32_t first = index * NT_CHUNK;
    nt_total loss = 0;
    nt_total plain = 0;
    NT_ACROSS(row, first, a->rows - first < NT_CHUNK ? a->rows : first + NT_CHUNK) {
        loss += a->losses[row].loss;
        plain += a->losses[row].plain;
    }
    NT_SUM_LANES(loss);
    NT_SUM_LANES(plain);
    const nt_loss_pair sums = {(float)loss, (float)plain};
    if (NT_LANE == 0)
        a->loss_sums[index] = sums;
}

typedef struct nt_lane_squares {
    nt_total gradient;
    nt_total values;
} nt_lane_squares;

NT_SHARED void nt_chunk_add_squares(nt_chunk chunk, nt_lane_squares *sums) {
    const uint32_t quads =
        chunk.logarithmic || (uintptr_t)chunk.values % sizeof(nt_quad) ? 0 : chunk.count / 4;
    NT_UNROLL
    NT_ACROSS(i, 0, NT_CHUNK / 4) {
        const nt_quad none = {{0, 0, 0, 0}};
        const nt_quad quad = i < quads ? ((const nt_quad *)chunk.gradient)[i] : none;
        const nt_quad own = i < quads ? ((const nt_quad *)chunk.values)[i] : none;
        for (int k = 0; k < 4; ++k) {
            sums->gradient += quad.values[k] * quad.values[k];
            sums->values += own.values[k] * own.values[k];
        }
    }
    NT_ACROSS(i, 4 * quads, chunk.count) {
        const float value = chunk.values[i];
        const float gradient = chunk.gradient[i] * (chunk.logarithmic ? value : 1);
        sums->gradient += gradient * gradient;
        sums->values += chunk.logarithmic ? 0 : value * value;
    }
}

NT_SHARED void nt_squares_store(nt_squares *to, nt_lane_squares sums, float value_scale) {
    NT_SUM_LANES(sums.gradient);
    NT_SUM_LANES(sums.values);
    const nt_squares all = {(float)sums.gradient, (float)sums.values * value_scale};
    if (NT_LANE == 0)
        *to = all;
}

NT_SHARED void nt_measure_task(const nt_optimizer_arguments *a, size_t index) {
    if (index >= a->chunk_count) {
        nt_measure_losses(a, (uint32_t)index - a->chunk_count);
        return;
    }
    nt_lane_squares sums = {0, 0};
    nt_chunk_add_squares(a->chunks[index], &sums);
    nt_squares_store(&a->squares[index], sums, 1);
}

/* Does what the verdict asks for every `stride`-th value of a chunk. It comes before the step. */
NT_SHARED void nt_chunk_obey(const nt_chunk *chunk, nt_verdict verdict, uint32_t first,
                             uint32_t stride) {
    const float *good = verdict.good ? chunk->copies[1] : chunk->copies[0];
    for (uint32_t i = first; verdict.restores && i < chunk->count; i += stride)
        chunk->values[i] = good[i];
    for (uint32_t i = first; verdict.clears && i < chunk->count; i += stride) {
        chunk->momentum[i] = 0;
        if (chunk->variance)
            chunk->variance[i] = 0;
    }
    for (uint32_t i = first; (verdict.keeps & 1) && i < chunk->count; i += stride)
        chunk->copies[0][i] = chunk->values[i];
    for (uint32_t i = first; (verdict.keeps & 2) && i < chunk->count; i += stride)
        chunk->copies[1][i] = chunk->values[i];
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
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): AdamW always has one */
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
NT_KERNEL_DECLARE(descend);
NT_SIMD_DECLARE(nt_cpu_function, nt_measure);
NT_SIMD_DECLARE(nt_cpu_function, nt_descend);

NT_END_C

#endif
