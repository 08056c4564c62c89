/* The middle kernel of an optimizer's step, which works out whether and how far to step. */
#ifndef NT_KERNELS_OPTIM_DECIDE_H
#define NT_KERNELS_OPTIM_DECIDE_H

#include "kernels/optim/optim.h"

NT_BEGIN_C

/* What `measure` found, over all its parts. */
typedef struct nt_measures {
    float norm; /* of the gradient */
    nt_evidence evidence;
} nt_measures;

NT_SHARED nt_measures nt_decide_sum(const nt_optimizer_arguments *a) {
    nt_total squares = 0;
    nt_total size = 0;
    nt_total loss = 0;
    nt_total plain = 0;
    NT_ACROSS(i, 0, a->chunk_count + a->row_sums) {
        squares += a->squares[i].gradient;
        size += a->squares[i].values;
    }
    NT_ACROSS(i, 0, nt_loss_sum_count(a)) {
        loss += a->loss_sums[i].loss;
        plain += a->loss_sums[i].plain;
    }
    NT_SUM_LANES(squares);
    NT_SUM_LANES(size);
    NT_SUM_LANES(loss);
    NT_SUM_LANES(plain);
    const nt_measures found = {sqrtf((float)squares),
                               {*a->labelled != 0, (float)loss, (float)plain,
                                (float)size * a->value_share, 0, NT_LOSS_AS_USUAL, false, false}};
    return found;
}

/* Hands the surveys' findings to the next update, whose job may run beside the ticks that change
 * them. Returns whether every channel that has had labels is at rest. */
NT_SHARED bool nt_decide_limit_labels(const nt_optimizer_arguments *a) {
    bool resting = false;
    bool moving = false;
    NT_ACROSS(i, 0, a->settings->label_count) {
        const nt_label_survey *s = &a->labels[i];
        const double width = nt_survey_width(&s->channel);
        const double usual = fabs(s->errors.centre) + NT_SCREEN_WIDTH * s->errors.reach;
        const double leeway = s->channel.count < NT_SCREEN_YOUTH ? 100 : 2;
        const nt_label_limits limits = {
            s->errors.reach > 0 ? (float)(leeway * nt_greater(width, usual)) : 0,
            (float)s->channel.units.scale};
        a->label_limits[i] = limits;
        const bool rests = nt_survey_is_resting(s, a->settings->parked_samples);
        resting |= rests;
        moving |= !rests && width > 0;
    }
    NT_SYNC_LANES();
    return nt_any_lane(resting) && !nt_any_lane(moving);
}

/* The loss is in the labels' own units, so it cannot be set against a gradient in others. */
NT_SHARED nt_step_forecast nt_decide_forecast(const nt_optimizer_arguments *a, double norm,
                                              double clipped, double size) {
    const nt_optimizer_settings *s = a->settings;
    const double length = s->rate * (s->adam ? (double)(norm > 0) : clipped);
    const bool comparable = a->settings->has_loss && a->survey->changed_at == 0;
    const nt_step_forecast step = {(s->adam ? length : length * sqrtf(a->value_share)) +
                                       (double)s->rate * s->weight_decay * sqrt(size),
                                   comparable ? length * norm / a->settings->loss_scale : 0};
    return step;
}

/* Whether the optimizer must start afresh: its moments and the rollback copies are in units that
 * have changed, or its first gradients were wild. */
NT_SHARED bool nt_decide_restarts(const nt_optimizer_arguments *a, const nt_step_limits *limits,
                                  nt_evidence e) {
    return isfinite(e.size) &&
           (a->survey->changed_at == limits->updates || nt_limits_began_wild(limits));
}

/* Whether a wild input explains a wild gradient or loss. */
NT_SHARED bool nt_decide_is_misled(const nt_optimizer_arguments *a, const nt_step_limits *limits,
                                   const nt_rollback_state *rollback, nt_measures found) {
    return found.evidence.labelled && a->survey->wild_until >= limits->updates &&
           isfinite(found.norm) &&
           (found.norm > nt_limits_greatest_norm(limits) ||
            nt_limits_surges(rollback, found.evidence.loss));
}

NT_SHARED size_t nt_decide_tasks(const nt_optimizer_arguments *a) {
    (void)a;
    return 1;
}

/* With no label, or a gradient that is not finite, there is no step. */
NT_SHARED void nt_decide_task(const nt_optimizer_arguments *a, size_t index) {
    (void)index;
    const nt_optimizer_settings s = *a->settings;
    const int64_t step = *a->steps + 1;
    nt_rollback_state rollback = *a->rollback;
    nt_step_limits limits = *a->limits;
    nt_measures found = nt_decide_sum(a);
    const bool rests = nt_decide_limit_labels(a) && found.evidence.labelled;
    if (NT_LANE != 0)
        return;
    limits.updates += 1;
    const bool restarts = nt_decide_restarts(a, &limits, found.evidence);
    if (restarts) {
        const nt_step_limits afresh = {limits.updates,
                                       a->survey->changed_at > 0 ? 1.0 : 0.0,
                                       limits.useful,
                                       0,
                                       0,
                                       0,
                                       0,
                                       0,
                                       0,
                                       0,
                                       0};
        limits = afresh;
        rollback.started = found.evidence.labelled = false;
    }
    const bool misled = nt_decide_is_misled(a, &limits, &rollback, found);
    found.evidence.labelled &= !misled && a->survey->waits_at != limits.updates;
    const bool skips = found.evidence.labelled && !isfinite(found.norm);
    const bool sound = found.evidence.labelled && !skips && !rests;
    const double trust = sound ? nt_limits_clip(&limits, found.norm, a->settings->growth) : 1;
    const float scale = fminf((float)trust, s.clip / (found.norm + 1e-6F));
    const nt_step_forecast forecast = nt_decide_forecast(
        a, sound ? found.norm : 0, sound ? found.norm * scale : 0, found.evidence.size);
    if (found.evidence.labelled)
        nt_limits_weigh(&limits, &rollback, forecast, &found.evidence);
    nt_decision d = {false, nt_rollback_judge(&rollback, found.evidence, s.rollback_interval),
                     scale, s.rate, 1};
    d.steps = sound && d.verdict.may_step;
    d.verdict.clears |= restarts;
    if (s.adam) {
        d.step_size /= -expm1f((float)step * s.log_beta1);
        d.spread_scale /= sqrtf(-expm1f((float)step * s.log_beta2));
    }
    if (d.steps)
        nt_limits_note_step(&limits, forecast.size);
    /* A young model has little to lose, whatever its loss. */
    if (found.evidence.labelled)
        limits.useful =
            limits.updates > NT_SCREEN_MEMORY &&
            (!s.has_loss || !rollback.started || rollback.recent < 0.9F * rollback.recent_plain);
    *a->decision = d;
    *a->steps = d.verdict.clears ? 0 : d.steps ? step : step - 1;
    *a->labelled = 0;
    *a->rollback = rollback;
    *a->limits = limits;
    if (a->keeps) {
        a->keeps[0] += d.verdict.keeps & 1U;
        a->keeps[1] += d.verdict.keeps >> 1 & 1U;
    }
    const bool refused = sound && found.evidence.leaps && !d.steps && !rollback.paused;
    const uint32_t update_status =
        (skips || refused ? NT_UPDATE_SKIPPED : 0U) |
        (d.verdict.restores ? NT_UPDATE_ROLLED_BACK : 0U) |
        (d.verdict.doubted && s.rollback_interval ? NT_UPDATE_DOUBTED : 0U) |
        (misled || trust * NT_SCREEN_OUTLIER < 1 ? NT_UPDATE_CLIPPED : 0U) |
        (rests ? NT_UPDATE_RESTED : 0U);
    if (update_status)
        *a->update_status = update_status;
}

NT_KERNEL_DECLARE(decide);

NT_END_C

#endif
