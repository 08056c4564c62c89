/* Lets the optimizer step a layer in the units that survey.h has found for its inputs and labels.
 *
 * `into_units` converts the layer's weights and gradients in place, just before a step, and
 * `out_of_units` converts the weights back. So the model and its files only ever see the signals'
 * own units, and a layer on ordinary signals is not touched. Scales are powers of 2, which is
 * exact. */
#ifndef NT_KERNELS_OPTIM_UNITS_H
#define NT_KERNELS_OPTIM_UNITS_H

#include "kernels/optim/survey.h"

NT_BEGIN_C

/* A weight that new units make greater than the first was not made for them. One below the second,
 * on a small signal that then grows, was fitted to noise. */
#define NT_UNITS_WILD 1
#define NT_UNITS_FAINT 0.1

typedef struct nt_units_arguments {
    uint32_t rows;
    uint32_t columns;
    uint32_t label_count;
    bool labels_are_rows; /* the layer's port is the learner's output */
    double parked_samples;
    const nt_clock *clock;
    const nt_step_limits *limits;
    const nt_survey_status *status;
    const nt_channel_survey *inputs; /* [columns], or NULL */
    const nt_label_survey *labels;   /* [label_count] */
    float *weight;
    float *weight_gradient;
    float *bias; /* these three are [rows], or NULL */
    float *bias_gradient;
    double *bias_rounding; /* what f32 has lost of a bias that carries a large offset */
} nt_units_arguments;

typedef nt_units_arguments nt_into_units_arguments, nt_out_of_units_arguments;

/* A channel's units now, or with `before` those of the latest update. */
NT_SHARED nt_units nt_units_of(const nt_units_arguments *a, const nt_channel_survey *s,
                               bool before) {
    nt_units units = {0, 0};
    if (s)
        units = before && s->changed_at == a->limits->updates + 1 ? s->units_before : s->units;
    units.scale = nt_units_scale(units);
    return units;
}

NT_SHARED nt_units nt_column_units(const nt_units_arguments *a, uint32_t column, bool before) {
    return nt_units_of(a, a->inputs ? &a->inputs[column] : NULL, before);
}

NT_SHARED nt_units nt_row_units(const nt_units_arguments *a, size_t row, bool before) {
    return nt_units_of(a, a->labels_are_rows ? &a->labels[row].channel : NULL, before);
}

/* What a row's weights make of the inputs' origins. */
NT_SHARED double nt_units_offset(const nt_units_arguments *a, size_t row, bool before) {
    double sum = 0;
    NT_ACROSS(j, 0, a->columns) {
        sum += a->weight[row * a->columns + j] * nt_column_units(a, j, before).origin;
    }
    NT_SUM_LANES(sum);
    return sum;
}

NT_SHARED bool nt_units_all_fitted(const nt_units_arguments *a) {
    bool unfitted = false;
    NT_ACROSS(i, 0, a->label_count) {
        unfitted |= !nt_survey_is_fitted(&a->labels[i]);
    }
    return a->label_count && !nt_any_lane(unfitted);
}

/* Whether the model does little better than a constant would, so that it has nothing to lose. */
NT_SHARED bool nt_units_are_useless(const nt_units_arguments *a) {
    bool useless = false;
    NT_ACROSS(i, 0, a->label_count) {
        const nt_label_survey *s = &a->labels[i];
        useless |= !nt_survey_is_fitted(s) && 2 * s->error_square > s->long_variance;
    }
    return a->label_count ? nt_any_lane(useless) : a->limits->useful == 0;
}

/* A parked input shows only its noise, which would draw its weights to 0. */
NT_SHARED void nt_units_hold_parked(const nt_units_arguments *a, size_t row) {
    NT_ACROSS(j, 0, a->columns) {
        if (nt_survey_is_parked(&a->inputs[j], a->parked_samples) && a->inputs[j].roughness > 0)
            a->weight_gradient[row * a->columns + j] = 0;
    }
}

/* New units leave the layer's answers as they are. But weights that were drawn for signals of unit
 * size, and are of no use, keep their values in the new units instead. */
NT_SHARED void nt_units_convert(const nt_units_arguments *a, size_t row) {
    const bool redraws = a->status->changed_at == a->limits->updates + 1 &&
                         a->status->origin == NT_WEIGHTS_DRAWN && nt_units_are_useless(a);
    const nt_units now = nt_row_units(a, row, false);
    const nt_units before = nt_row_units(a, row, true);
    const double bias = a->bias ? a->bias[row] + a->bias_rounding[row] : 0;
    const double bias_gradient = a->bias ? a->bias_gradient[row] : 0;
    const double kept_bias = (bias + nt_units_offset(a, row, false) - now.origin) / now.scale;
    const double old_bias =
        redraws ? (bias + nt_units_offset(a, row, true) - before.origin) / before.scale : 0;
    uint32_t redrawn = 0;
    NT_ACROSS(j, 0, a->columns) {
        const size_t at = row * a->columns + j;
        const nt_units column = nt_column_units(a, j, false);
        const double kept = a->weight[at] * column.scale / now.scale;
        const double old = a->weight[at] * nt_column_units(a, j, true).scale / before.scale;
        const double scale_before = nt_column_units(a, j, true).scale;
        const bool was_noise =
            scale_before < nt_lesser(column.scale, 1) && fabs(old) < NT_UNITS_FAINT;
        const bool wild = was_noise || (redraws && kept != old && fabs(kept) > NT_UNITS_WILD);
        redrawn += wild;
        a->weight[at] =
            (float)(wild ? nt_greater(-NT_UNITS_WILD, nt_lesser(old, NT_UNITS_WILD)) : kept);
        a->weight_gradient[at] = (float)((a->weight_gradient[at] - bias_gradient * column.origin) *
                                         now.scale / column.scale);
    }
    NT_SUM_LANES(redrawn);
    if (NT_LANE != 0 || !a->bias)
        return;
    const bool wild = redraws && fabs(kept_bias) > nt_greater(NT_UNITS_WILD, fabs(old_bias));
    a->bias[row] = (float)(wild || redrawn ? old_bias : kept_bias);
    a->bias_gradient[row] = (float)(bias_gradient * now.scale);
}

NT_SHARED size_t nt_into_units_tasks(const nt_units_arguments *a) {
    return nt_min_size(nt_divide_up(a->rows, 8), 1024);
}

NT_SHARED void nt_into_units_task(const nt_units_arguments *a, size_t first_row) {
    if (a->status->changed_at == 0 && a->status->parked_tick == 0)
        return;
    const bool any_parked =
        a->inputs && a->status->parked_tick > 0 &&
        a->status->parked_tick + nt_survey_round(a->columns) > (double)a->clock->tick;
    const bool holds = any_parked && nt_units_all_fitted(a);
    const bool converts = a->status->changed_at != 0;
    for (size_t row = first_row; (holds || converts) && row < a->rows;
         row += nt_into_units_tasks(a)) {
        if (converts)
            nt_units_convert(a, row);
        if (holds)
            nt_units_hold_parked(a, row);
    }
}

NT_SHARED size_t nt_out_of_units_tasks(const nt_units_arguments *a) {
    return nt_into_units_tasks(a);
}

NT_SHARED void nt_out_of_units_task(const nt_units_arguments *a, size_t first_row) {
    for (size_t row = first_row; a->status->changed_at != 0 && row < a->rows;
         row += nt_into_units_tasks(a)) {
        const nt_units own = nt_row_units(a, row, false);
        NT_ACROSS(j, 0, a->columns) {
            a->weight[row * a->columns + j] *=
                (float)(own.scale / nt_column_units(a, j, false).scale);
        }
        const double offset = nt_units_offset(a, row, false);
        if (NT_LANE != 0 || !a->bias)
            continue;
        const double bias = a->bias[row] * own.scale + own.origin - offset;
        a->bias[row] = (float)bias;
        a->bias_rounding[row] = isfinite(a->bias[row]) ? bias - a->bias[row] : 0;
    }
}

NT_KERNEL_DECLARE(into_units);
NT_KERNEL_DECLARE(out_of_units);

NT_END_C

#endif
