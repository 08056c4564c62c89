/* Follows the labels and the first layers' inputs as they arrive, for the gradient learner: their
 * range, the units to train them in, and whether they stand still. docs/learning.md has the rules.
 *
 * Checkpoints hold each struct as it is, as f64. A zeroed one has seen nothing. */
#ifndef NT_KERNELS_OPTIM_SURVEY_H
#define NT_KERNELS_OPTIM_SURVEY_H

#include "kernels/optim/limits.h"
#include "kernels/support/clock.h"
#include "kernels/support/label_range.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

#define NT_SURVEY_RECENT 64    /* the samples in a recent mean */
#define NT_SURVEY_STILL 256    /* those for which a channel must stay put, to be parked */
#define NT_SURVEY_SMALL 500    /* those before a channel can be taken for a small one */
#define NT_SURVEY_ORDINARY 4   /* sizes within this factor of 1 need no units of their own */
#define NT_SURVEY_BLOCK 4000   /* those after which units may prove too coarse */
#define NT_SURVEY_HUGE 64      /* an input so large must have its units before the first step */
#define NT_SURVEY_CHANNELS 256 /* the inputs of one layer that a tick looks at */
#define NT_SURVEY_PARTS 32     /* the limit on tasks for labels */

/* A channel is trained as (x - origin) / scale. */
typedef struct nt_units {
    double origin;
    double scale; /* a power of 2, or 0 for 1 */
} nt_units;

typedef struct nt_channel_survey {
    nt_screen screen;
    nt_label_range range;
    nt_label_range lately; /* the range that new units would be made for */
    double strays; /* the values that its units have not fitted, less those that they have */
    double count;
    double last;
    double mean; /* these three are recent means: of the values, */
    double variance;
    double roughness; /* and of the squared steps between them */
    double anchor;    /* where it has stayed for `still` samples */
    double still;
    nt_units units;
    nt_units units_before; /* those of the latest update, if `changed_at` is the next */
    double changed_at;
} nt_channel_survey;

typedef struct nt_label_survey {
    nt_channel_survey channel;
    nt_screen errors;
    double error_mean;
    double error_square;
    double settled_error; /* the least `error_square` while the labels moved, slowly forgotten */
    double long_variance; /* of the labels, over their screen's memory */
} nt_label_survey;

typedef enum nt_weights_origin {
    NT_WEIGHTS_UNSEEN,
    NT_WEIGHTS_DRAWN,
    NT_WEIGHTS_GIVEN, /* by a file or the host, so they know things that no label has shown */
} nt_weights_origin;

typedef struct nt_survey_status {
    double origin;      /* an nt_weights_origin */
    double first_tick;  /* a replay may reach further back */
    double changed_at;  /* the latest update, counted from 1, before which any units changed */
    double waits_at;    /* likewise, before which a huge input had no units yet */
    double wild_until;  /* and up to which a wild input may be behind a wild gradient */
    double parked_tick; /* 1 more than the latest at which an input was parked */
} nt_survey_status;

typedef struct nt_survey_arguments {
    uint32_t streams;
    uint32_t size;
    uint32_t horizon;
    bool given;              /* the model's `weights` had some of the trained ones */
    bool scales;             /* these channels may have a scale of their own, */
    bool centres;            /* and an origin */
    const bool *finds_units; /* among the optimizer's settings */
    const nt_step_limits *limits;
    const nt_clock *clock;
    const float *values; /* [streams, size] */
    nt_survey_status *status;
    nt_channel_survey *inputs; /* [size], for survey_inputs; the rest are for survey_labels */
    nt_label_survey *labels;
    nt_ring answers;
    const float *sent;      /* [streams, size]: this tick's */
    nt_label_range *bounds; /* [size] */
    uint32_t *clipped;      /* these two are [tasks], in the frame */
    uint32_t *outliers;
} nt_survey_arguments;

typedef nt_survey_arguments nt_survey_inputs_arguments, nt_survey_labels_arguments;

NT_SHARED double nt_units_scale(nt_units units) {
    return units.scale > 0 ? units.scale : 1;
}

NT_SHARED double nt_survey_width(const nt_channel_survey *s) {
    return s->range.high - s->range.low;
}

/* It stays in one place, and what moves is noise. */
NT_SHARED bool nt_survey_is_parked(const nt_channel_survey *s, double samples) {
    return s->still >= samples && s->roughness >= s->variance && nt_survey_width(s) > 0;
}

NT_SHARED bool nt_survey_is_fitted(const nt_label_survey *s) {
    const double width = nt_survey_width(&s->channel);
    return s->error_square <= nt_lesser(4e-3 * width * width, 16 * s->settled_error);
}

/* Whether there is nothing to learn but noise. There is more if the error has an offset, or if the
 * model foresees much of what looks like noise. */
NT_SHARED bool nt_survey_is_resting(const nt_label_survey *s, double samples) {
    return nt_survey_is_parked(&s->channel, samples) && nt_survey_is_fitted(s) &&
           8 * s->error_mean * s->error_mean < s->error_square &&
           4 * s->error_square >= s->channel.variance;
}

/* Brings a recorded value that has proved wild in to the edge of its channel's range. */
NT_SHARED float nt_survey_tame(const nt_channel_survey *s, float x) {
    const double leeway = NT_SCREEN_WIDTH * nt_survey_width(s);
    const double within = nt_greater(s->range.low, nt_lesser(s->range.high, x));
    return leeway > 0 && fabs(x - within) > leeway ? (float)within : x;
}

/* A signal may start slowly, so it counts as small only after a while. Weights that were given may
 * rely on a small signal being no more than noise. */
NT_SHARED bool nt_survey_may_amplify(const nt_survey_arguments *a, const nt_channel_survey *s) {
    return s->count >= NT_SURVEY_SMALL && s->lately.high > s->lately.low &&
           (a->labels || a->status->origin == NT_WEIGHTS_DRAWN);
}

/* Larger units for labels mean larger steps, which could undo weights that were given. */
NT_SHARED double nt_survey_greatest_scale(const nt_survey_arguments *a) {
    return a->labels && a->status->origin != NT_WEIGHTS_DRAWN ? 1 : INFINITY;
}

/* About how far a channel reaches from its origin, in its own units. A label sums several inputs.
 */
NT_SHARED double nt_survey_span(const nt_survey_arguments *a) {
    return a->labels ? 2 : 1;
}

/* Notes whether a value fits its channel's units. A burst of garbage must not change those, so a
 * mature channel's have to be outgrown for longer than a sensor would hold one value. */
NT_SHARED bool nt_survey_outgrows(const nt_survey_arguments *a, nt_channel_survey *s, double x) {
    const double limit =
        s->units.scale > 0 ? 3 * nt_survey_span(a) * s->units.scale : NT_SURVEY_ORDINARY;
    const bool strays =
        fabs(x - s->units.origin) > limit && nt_units_scale(s->units) < nt_survey_greatest_scale(a);
    const double width = s->lately.high - s->lately.low;
    const bool has_jumped =
        strays && s->strays == 0 && nt_greater(x - s->lately.high, s->lately.low - x) > 8 * width;
    const nt_label_range point = {x, x};
    s->lately = has_jumped || s->count == 1 ? point : nt_range_join(s->lately, point);
    s->strays = strays ? s->strays + 1 : nt_greater(s->strays - 0.25, 0);
    const bool settled = s->count > NT_SCREEN_MEMORY && !(s->units.scale > 0 && s->units.scale < 1);
    return s->strays >= (settled ? NT_SURVEY_STILL : NT_SCREEN_YOUTH);
}

/* Whether a channel's motion is far smaller than its units. Noise is no motion, but at first
 * nothing tells it from a small signal. A model of ordinary signals is trained as it is; once one
 * channel needs units, all get theirs. */
NT_SHARED bool nt_survey_is_small(const nt_survey_arguments *a, const nt_channel_survey *s) {
    if (!nt_survey_may_amplify(a, s))
        return false;
    const double size = a->centres ? (s->lately.high - s->lately.low) / 2
                                   : nt_greater(s->lately.high, -s->lately.low);
    if (s->units.scale == 0 || s->count == NT_SURVEY_SMALL)
        return a->limits->has_units != 0 ||
               (s->count < NT_SURVEY_BLOCK && size * NT_SURVEY_ORDINARY < 1);
    return fmod(s->count, (double)NT_SURVEY_BLOCK) == 0 && 16 * size < s->units.scale &&
           s->roughness < s->variance / 2;
}

NT_SHARED void nt_survey_find_units(const nt_survey_arguments *a, nt_channel_survey *s) {
    const double middle = (s->lately.high + s->lately.low) / 2;
    const double size = (s->lately.high - s->lately.low) / 2 + (a->centres ? 0 : fabs(middle));
    const double scale =
        nt_lesser(exp2(round(log2(size / nt_survey_span(a)))), nt_survey_greatest_scale(a));
    const nt_units units = {a->centres ? (float)middle : 0,
                            nt_survey_may_amplify(a, s) ? scale : nt_greater(scale, 1)};
    s->strays = 0;
    const double next_update = a->limits->updates + 1;
    if (s->changed_at != next_update)
        s->units_before = s->units;
    s->units = units;
    a->status->changed_at = s->changed_at = next_update;
}

NT_SHARED bool nt_survey_is_outlier(const nt_channel_survey *s, double excess) {
    return excess > NT_SCREEN_OUTLIER && isfinite(excess) && s->count >= NT_SURVEY_STILL;
}

/* `answer` may bear a wild value out. Returns how wild that was; see nt_screen_judge. */
NT_SHARED double nt_survey_take(const nt_survey_arguments *a, nt_channel_survey *s, double x,
                                double answer) {
    const double excess = nt_screen_take(&s->screen, x, false);
    if (s->count == 0)
        s->range.low = s->range.high = s->mean = s->last = s->anchor = s->screen.centre;
    nt_range_widen(&s->range, &s->screen, x, excess > 1 ? answer : x);
    if (a->scales && !a->labels && *a->finds_units && s->units.scale == 0 &&
        s->count < 2 * NT_SCREEN_YOUTH && fabs(x) > NT_SURVEY_HUGE)
        a->status->waits_at = a->limits->updates + 1;
    if (!a->labels && nt_survey_is_outlier(s, excess))
        a->status->wild_until = a->limits->updates + NT_SURVEY_RECENT;
    if (excess > 1)
        return excess;
    s->count += 1;
    s->mean += (x - s->mean) * (1.0 / NT_SURVEY_RECENT);
    s->variance += ((x - s->mean) * (x - s->mean) - s->variance) * (1.0 / NT_SURVEY_RECENT);
    s->roughness += ((x - s->last) * (x - s->last) - s->roughness) * (1.0 / NT_SURVEY_RECENT);
    s->last = x;
    const bool stays = fabs(s->mean - s->anchor) <= 0.02 * nt_survey_width(s) &&
                       s->variance <= 1e-3 * nt_survey_width(s) * nt_survey_width(s);
    s->anchor = stays ? s->anchor : s->mean;
    s->still = stays ? s->still + 1 : 0;
    if (!a->scales || !*a->finds_units)
        return excess;
    if (nt_survey_outgrows(a, s, x) || nt_survey_is_small(a, s))
        nt_survey_find_units(a, s);
    if (s->units.scale > 0 && s->strays == 0 && fmod(s->count, (double)NT_SURVEY_BLOCK) == 0)
        s->lately.low = s->lately.high = x;
    return excess;
}

/* A learner that starts at a later tick has joined weights that were already there. */
NT_SHARED void nt_survey_find_origin(const nt_survey_arguments *a) {
    if (NT_LANE != 0 || a->status->origin != NT_WEIGHTS_UNSEEN)
        return;
    a->status->origin = a->clock->tick == 0 && !a->given ? NT_WEIGHTS_DRAWN : NT_WEIGHTS_GIVEN;
    a->status->first_tick = (double)a->clock->tick;
}

/* The ticks in which each input of a layer is looked at once. */
NT_SHARED uint32_t nt_survey_round(uint32_t size) {
    return (uint32_t)nt_divide_up(size, NT_SURVEY_CHANNELS);
}

NT_SHARED size_t nt_survey_inputs_tasks(const nt_survey_arguments *a) {
    return nt_pieces(1, (uint32_t)nt_min_size(a->size, NT_SURVEY_CHANNELS));
}

NT_SHARED void nt_survey_inputs_task(const nt_survey_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, (uint32_t)nt_min_size(a->size, NT_SURVEY_CHANNELS));
    const uint32_t tick = (uint32_t)a->clock->tick;
    const uint32_t first = tick % nt_survey_round(a->size) * NT_SURVEY_CHANNELS;
    const uint32_t stream = tick / nt_survey_round(a->size) % a->streams;
    nt_survey_find_origin(a);
    if (!nt_clock_teaches(a->clock, stream, 0))
        return;
    NT_ACROSS(i, first + piece.begin, nt_min_size(first + piece.end, a->size)) {
        const float x = a->values[(size_t)stream * a->size + i];
        if (isfinite(x))
            nt_survey_take(a, &a->inputs[i], x, NAN);
        if (nt_survey_is_parked(&a->inputs[i], NT_SURVEY_STILL))
            a->status->parked_tick = (double)a->clock->tick + 1;
    }
}

/* One channel's labels at this tick, over all streams. */
typedef struct nt_label_batch {
    double negated_low;
    double high;
    double worst_error; /* in size */
    double error_sum;
    uint32_t count;
    uint32_t clipped;
} nt_label_batch;

NT_SHARED nt_label_batch nt_survey_gather(const nt_survey_arguments *a, uint32_t channel) {
    const float *answers = nt_ring_row(a->answers, a->clock->tick, a->horizon);
    nt_label_batch b = {-HUGE_VAL, -HUGE_VAL, 0, 0, 0, 0};
    NT_ACROSS(stream, 0, a->streams) {
        const size_t at = (size_t)stream * a->size + channel;
        const double error = (double)a->values[at] - answers[at];
        b.clipped += nt_range_has_clipped(a->bounds[channel], a->sent[at]);
        if (!isfinite(error) || !nt_clock_teaches(a->clock, stream, a->horizon))
            continue;
        b.negated_low = nt_greater(b.negated_low, -a->values[at]);
        b.high = nt_greater(b.high, a->values[at]);
        b.worst_error = nt_greater(b.worst_error, fabs(error));
        b.error_sum += error;
        b.count += 1;
    }
    if (a->streams == 1)
        return b;
    NT_MAX_WIDE_LANES(b.negated_low);
    NT_MAX_WIDE_LANES(b.high);
    NT_MAX_WIDE_LANES(b.worst_error);
    NT_SUM_LANES(b.error_sum);
    NT_SUM_LANES(b.count);
    NT_SUM_LANES(b.clipped);
    return b;
}

/* Weights that were drawn know nothing beyond the labels, so they are bounded at once, if at first
 * loosely. The bounds take in 0, since a model may be meant to start there. */
NT_SHARED void nt_survey_set_bounds(const nt_survey_arguments *a, uint32_t channel) {
    const nt_channel_survey *s = &a->labels[channel].channel;
    const double greatest = nt_greater(1, nt_greater(s->range.high, -s->range.low));
    const double leeway = s->count < NT_SCREEN_YOUTH ? 2 * NT_SURVEY_ORDINARY * greatest : 0;
    const nt_label_range around_zero = {-leeway, leeway};
    if (a->status->origin == NT_WEIGHTS_DRAWN || nt_range_is_known(a->bounds[channel]))
        a->bounds[channel] = nt_range_join(around_zero, s->range);
}

/* Returns whether a label was an outlier. */
NT_SHARED bool nt_survey_take_labels(const nt_survey_arguments *a, uint32_t channel,
                                     nt_label_batch b) {
    nt_label_survey *s = &a->labels[channel];
    double excess = nt_survey_take(a, &s->channel, b.high, b.high - b.worst_error);
    if (b.count > 1)
        excess = nt_greater(
            excess, nt_survey_take(a, &s->channel, -b.negated_low, b.worst_error - b.negated_low));
    nt_survey_set_bounds(a, channel);
    if (excess > 1)
        return nt_survey_is_outlier(&s->channel, excess);
    const double width = nt_survey_width(&s->channel);
    const double error = nt_greater(-width, nt_lesser(b.error_sum / b.count, width));
    const double worst = nt_lesser(b.worst_error, width);
    s->error_mean += (error - s->error_mean) * (1.0 / NT_SURVEY_RECENT);
    s->error_square += (worst * worst - s->error_square) * (1.0 / NT_SURVEY_RECENT);
    const double off = b.high - s->channel.screen.centre;
    s->long_variance += (off * off - s->long_variance) / s->channel.screen.seen;
    if (s->channel.count < NT_SURVEY_STILL || s->settled_error == 0)
        s->settled_error = s->error_square;
    else if (s->channel.still == 0)
        s->settled_error = nt_lesser(s->error_square, s->settled_error / NT_SCREEN_FADE);
    nt_screen_take(&s->errors, b.worst_error, false);
    return false;
}

NT_SHARED size_t nt_survey_labels_tasks(const nt_survey_arguments *a) {
    return nt_min_size(a->size, NT_SURVEY_PARTS);
}

NT_SHARED void nt_survey_labels_task(const nt_survey_arguments *a, size_t part) {
    uint32_t clipped = 0;
    uint32_t outliers = 0;
    nt_survey_find_origin(a);
    for (uint32_t channel = (uint32_t)part; channel < a->size; channel += NT_SURVEY_PARTS) {
        const nt_label_batch batch = nt_survey_gather(a, channel);
        NT_SYNC_LANES();
        if (NT_LANE != 0)
            continue;
        /* Clipped answers are not reported until the channel has first been fitted. */
        clipped += a->labels[channel].channel.count >= NT_SCREEN_MEMORY ? batch.clipped : 0;
        outliers += batch.count && nt_survey_take_labels(a, channel, batch);
    }
    if (NT_LANE != 0)
        return;
    a->clipped[part] = clipped;
    a->outliers[part] = outliers;
}

NT_KERNEL_DECLARE(survey_inputs);
NT_KERNEL_DECLARE(survey_labels);

NT_END_C

#endif
