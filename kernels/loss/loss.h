/* Losses: their gradients for learning, and their values for the host. A label that is not finite
 * is no label. */
#ifndef NT_KERNELS_LOSS_LOSS_H
#define NT_KERNELS_LOSS_LOSS_H

#include "kernels/elementwise/functions.h"
#include "kernels/support/clock.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef enum nt_loss_kind {
    NT_LOSS_MSE,
    NT_LOSS_HUBER,
    NT_LOSS_CROSS_ENTROPY,
    NT_LOSS_SIGMOID_MSE,
    NT_LOSS_GIVEN, /* the label is the gradient itself */
} nt_loss_kind;

typedef struct nt_loss_function {
    nt_loss_kind kind;
    uint32_t size;
    uint32_t label_size; /* for cross-entropy, 1 makes the label a class's number */
    float huber_delta;
} nt_loss_function;

/* The loss of one row, and the number of terms in it. */
typedef struct nt_loss_sum {
    float sum;
    uint32_t terms;
} nt_loss_sum;

NT_SHARED float nt_class_share(nt_loss_function f, const float *label, uint32_t i) {
    return f.label_size == f.size ? label[i] : label[0] == (float)i ? 1 : 0;
}

NT_SHARED nt_loss_sum nt_cross_entropy(nt_loss_function f, const float *y, const float *label,
                                       float scale, float *gradient) {
    float top = -INFINITY;
    float shares = 0;
    NT_ACROSS(i, 0, f.size) {
        top = fmaxf(top, y[i]);
        shares += nt_class_share(f, label, i);
    }
    NT_MAX_LANES(top);
    NT_SUM_LANES(shares);
    const bool labelled = isfinite(shares) && shares > 0;
    nt_total powers = 0;
    nt_total sum = 0;
    NT_ACROSS(i, 0, f.size) {
        powers += expf(y[i] - top);
        sum += nt_class_share(f, label, i) * (top - y[i]);
    }
    NT_SUM_LANES(powers);
    NT_SUM_LANES(sum);
    NT_ACROSS(i, 0, gradient ? f.size : 0) {
        gradient[i] =
            labelled
                ? scale * (shares * expf(y[i] - top) / (float)powers - nt_class_share(f, label, i))
                : 0;
    }
    nt_loss_sum loss = {labelled ? (float)sum + shares * logf((float)powers) : 0, labelled};
    return loss;
}

/* What the survey of a channel's labels has found. Zeros leave the channel as it is. */
typedef struct nt_label_limits {
    float error; /* the greatest that is not wild */
    float scale; /* of its units */
} nt_label_limits;

/* What to weigh a channel's slope by. A wild error comes of a wild label, or of a wild input, whose
 * gradient grows with the error's square. */
NT_SHARED float nt_label_weight(nt_label_limits limits, float error) {
    const float trust = limits.error > 0 && fabsf(error) > limits.error ? limits.error / error : 1;
    const float weight = limits.scale > 0 ? trust / limits.scale : trust;
    return weight * weight;
}

/* Also writes the gradient, times `scale`, unless that is NULL. `limits` may be NULL. */
NT_SHARED nt_loss_sum nt_row_loss(nt_loss_function f, const float *y, const float *label,
                                  float scale, const nt_label_limits *limits, float *gradient) {
    if (f.kind == NT_LOSS_CROSS_ENTROPY)
        return nt_cross_entropy(f, y, label, scale, gradient);
    nt_loss_sum loss = {0, 0};
    NT_ACROSS(i, 0, f.size) {
        const bool labelled = isfinite(label[i]);
        const bool squashed = f.kind == NT_LOSS_SIGMOID_MSE;
        const float error = (squashed ? nt_sigmoid(y[i]) : y[i]) - label[i];
        const float held = fabsf(error) > f.huber_delta ? copysignf(f.huber_delta, error) : error;
        const float slope = f.kind == NT_LOSS_GIVEN   ? label[i]
                            : f.kind == NT_LOSS_HUBER ? held
                            : squashed                ? 2 * error * nt_unary_slope(NT_SIGMOID, y[i])
                                                      : 2 * error;
        loss.sum += !labelled                 ? 0
                    : f.kind == NT_LOSS_HUBER ? held * (error - held / 2)
                                              : error * error;
        loss.terms += labelled;
        const float weight = limits ? nt_label_weight(limits[i], error) : 1;
        if (gradient)
            gradient[i] = labelled ? scale * (weight * slope) : 0;
    }
    NT_SUM_LANES(loss.sum);
    NT_SUM_LANES(loss.terms);
    return loss;
}

/* A row's loss, beside the one that an output of zeros would have. */
typedef struct nt_loss_pair {
    float loss;
    float plain;
} nt_loss_pair;

/* For a given gradient there is no loss, and its square stands for both. */
NT_SHARED nt_loss_pair nt_row_losses(nt_loss_function f, nt_loss_sum loss, const float *label) {
    float plain = 0;
    NT_ACROSS(i, 0, f.kind == NT_LOSS_CROSS_ENTROPY ? 0 : f.size) {
        const float size =
            isfinite(label[i]) ? fabsf(label[i] - (f.kind == NT_LOSS_SIGMOID_MSE ? 0.5F : 0)) : 0;
        const float held = fminf(size, f.huber_delta);
        plain += f.kind == NT_LOSS_HUBER ? held * (size - held / 2) : size * size;
    }
    NT_SUM_LANES(plain);
    if (f.kind == NT_LOSS_CROSS_ENTROPY)
        plain = logf((float)f.size);
    const nt_loss_pair pair = {f.kind == NT_LOSS_GIVEN ? plain : loss.sum, plain};
    return pair;
}

typedef struct nt_loss_arguments {
    nt_loss_function function;
    uint32_t rows;
    float scale;
    const float *y;
    const float *labels;
    const nt_label_limits *limits; /* [size], or NULL */
    float *gradient;
    const nt_clock *clock; /* if the rows are its streams, and their labels are yet to be vetted */
    uint32_t *labelled;    /* set to 1 if any row has a label */
    nt_loss_pair *losses;  /* [rows] */
} nt_loss_arguments;

NT_SHARED size_t nt_loss_tasks(const nt_loss_arguments *a) {
    return a->rows;
}

NT_SHARED void nt_loss_task(const nt_loss_arguments *a, size_t row) {
    const nt_loss_function f = a->function;
    const bool teaches = !a->clock || nt_clock_teaches(a->clock, (uint32_t)row, 0);
    const nt_loss_sum loss =
        nt_row_loss(f, a->y + row * f.size, a->labels + row * f.label_size, teaches ? a->scale : 0,
                    a->limits, a->gradient + row * f.size);
    const nt_loss_pair pair = nt_row_losses(f, loss, a->labels + row * f.label_size);
    const nt_loss_pair none = {0, 0};
    if (NT_LANE != 0)
        return;
    a->losses[row] = loss.terms && teaches ? pair : none;
    if (loss.terms && teaches)
        *a->labelled = 1;
}

/* Scores each stream's output, as it was sent, against the label that has now arrived. */
typedef struct nt_score_arguments {
    nt_loss_function function;
    uint32_t streams;
    uint32_t horizon;
    const nt_clock *clock;
    nt_ring sent;
    const float *labels;
    nt_loss_sum *scores; /* [streams] */
} nt_score_arguments;

NT_SHARED size_t nt_score_tasks(const nt_score_arguments *a) {
    return a->streams;
}

NT_SHARED void nt_score_task(const nt_score_arguments *a, size_t stream) {
    const nt_loss_function f = a->function;
    const float *sent = nt_ring_row(a->sent, a->clock->tick, a->horizon) + stream * f.size;
    const nt_loss_sum loss = nt_row_loss(f, sent, a->labels + stream * f.label_size, 0, NULL, NULL);
    const nt_loss_sum none = {0, 0};
    if (NT_LANE == 0)
        a->scores[stream] = nt_clock_streams(a->clock)[stream].age >= a->horizon ? loss : none;
}

NT_KERNEL_DECLARE(loss);
NT_KERNEL_DECLARE(score);

NT_END_C

#endif
