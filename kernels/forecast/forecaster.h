/* A forecaster's tick. Act answers into the scratch, and settle keeps that and learns. */
#ifndef NT_KERNELS_FORECAST_FORECASTER_H
#define NT_KERNELS_FORECAST_FORECASTER_H

#include "kernels/forecast/features.h"
#include "kernels/forecast/groups.h"
#include "kernels/forecast/monitor.h"
#include "kernels/forecast/stage.h"
#include "kernels/support/easing.h"

NT_BEGIN_C

#define NT_QUICK_MEMORY 50
#define NT_FARTHEST 1e6 /* what an input that has never varied adds to a squared distance */

/* The first stage falls back on the mean label. The last one would do as well, but would make an
 * integrator of a controller whose labels contain its own answers. */
NT_SHARED void nt_forecaster_answer(const nt_forecaster *f, const float *x, size_t stride) {
    const nt_forecast_layout *l = f->layout;
    double *record = f->scratch;
    nt_forecaster_despike(f, x, stride);
    NT_ACROSS(target, 0, l->targets) {
        record[l->doubts + target] = 0;
        record[l->known + target] = f->monitors[target].despiker.value;
    }
    for (uint32_t stage = 0; stage < NT_FORECAST_STAGES; ++stage) {
        const nt_forecast_stage *s = &l->stages[stage];
        NT_ACROSS(target, 0, l->targets) {
            record[s->experts + (size_t)target * NT_FORECAST_EXPERTS] =
                stage ? record[s[-1].answers + target] : nt_forecaster_channel(f, target)->mean;
        }
        if (NT_LANE == 0)
            record[s->features] = 1;
        NT_SYNC_LANES();
        if (stage == NT_STAGE_LINEAR)
            nt_forecaster_bin(f, &l->long_bins, 0, record + s->features + 1);
        else if (stage == NT_STAGE_NONLINEAR)
            nt_forecaster_second_features(f);
        else
            nt_forecaster_quick_features(f);
        nt_stage_answer(f, stage, record);
    }
    NT_ACROSS(target, 0, l->targets) {
        record[l->spreads + target] =
            nt_monitor_spread(&f->monitors[target], record[l->doubts + target]);
    }
    NT_SYNC_LANES();
}

/* Errors are known only near the `latest` inputs that it has learned from, where the fits have just
 * been corrected. At a Mahalanobis distance of 1 for each input, the answer may be as far off as a
 * linear fit is. */
NT_SHARED void nt_forecaster_widen(const nt_forecaster *f, const double *latest) {
    const nt_forecast_layout *l = f->layout;
    const nt_forecast_stage *linear = &l->stages[NT_STAGE_LINEAR];
    const double *information = nt_forecaster_row(f, linear, NT_ROW_INFORMATION);
    double *step = f->scratch + l->gains;
    double *innovations = f->scratch + l->innovations;
    NT_ACROSS(j, 0, (uint32_t)nt_factor_padded(l->inputs)) {
        step[j] = j && j <= l->inputs ? nt_forecaster_stepped(f)[j - 1].value - latest[j - 1] : 0;
    }
    NT_SYNC_LANES();
    NT_FACTOR_PASS(project)(nt_forecaster_factor(f, linear), 1 + l->inputs, step, innovations);
    double distance = 0;
    NT_ACROSS(j, 1, 1 + l->inputs) {
        const double square = innovations[j] * innovations[j] * information[0];
        distance += square > 0 ? square / nt_greater(information[j], square / NT_FARTHEST) : 0;
    }
    NT_SUM_LANES(distance);
    NT_ACROSS(target, 0, l->targets) {
        const double unexplained =
            nt_forecaster_mixer(f, linear, target)->products[1][1] - f->monitors[target].slow_error;
        double *spread = &f->scratch[l->spreads + target];
        *spread = sqrt(*spread * *spread + distance / l->inputs * nt_greater(unexplained, 0));
    }
    NT_SYNC_LANES();
}

/* Sets the lessons' labels, and returns how many it has held back. */
NT_SHARED uint32_t nt_forecaster_take_labels(const nt_forecaster *f, const float *labels,
                                             const double *record) {
    uint32_t held = 0;
    NT_ACROSS(target, 0, f->layout->targets) {
        nt_despiker *d = &f->monitors[target].despiker;
        const bool given = isfinite(labels[target]) &&
                           isfinite(record[f->layout->stages[NT_STAGE_QUICK].answers + target]);
        const nt_forecaster own = nt_forecaster_of_target(f, target);
        if (given)
            *d = nt_despike(*d, labels[target], nt_forecaster_status(&own)->awake);
        nt_forecaster_lessons(f)[target].label =
            given && d->held == 0 && d->seen >= NT_DESPIKER_START ? d->value : NAN;
        held += given && d->held > 0;
    }
    NT_SYNC_LANES();
    NT_SUM_LANES(held);
    return held;
}

/* Judges a record's present inputs by the group in hand. Their past is left out, since it differs
 * between two motions that both are familiar. */
NT_SHARED bool nt_forecaster_is_unfamiliar(const nt_forecaster *f, const double *record) {
    const nt_forecast_stage *linear = &f->layout->stages[NT_STAGE_LINEAR];
    const uint32_t n = 1 + f->layout->inputs;
    const double *information = nt_forecaster_row(f, linear, NT_ROW_INFORMATION);
    double *innovations = f->scratch + f->layout->innovations;
    NT_FACTOR_PASS(project)
    (nt_forecaster_factor(f, linear), n, record + linear->features, innovations);
    const double leverage = nt_factor_leverage(information, innovations, n);
    NT_SYNC_LANES();
    return nt_easing_is_unfamiliar(leverage, information[0], n);
}

/* Checks the answers in the live node's record, `asked`, against the lessons' labels. */
NT_SHARED void nt_forecaster_ease(const nt_forecaster *f, const double *asked, nt_easing *easing,
                                  bool teaches) {
    const double *answers = asked + f->layout->stages[NT_STAGE_QUICK].answers;
    for (uint32_t group = 0; group < nt_forecaster_group_count(f); ++group) {
        const nt_forecaster view = nt_forecaster_in_group(f, group);
        const bool unfamiliar = teaches && nt_forecaster_is_unfamiliar(&view, asked);
        NT_ACROSS(target, 0, f->layout->targets) {
            if (!nt_forecaster_has_in_group(&view, target))
                continue;
            const double label = teaches ? nt_forecaster_lessons(f)[target].label : NAN;
            if (isnan(label))
                nt_easing_release(&easing[target]);
            else
                nt_easing_check(&easing[target], answers[target], label, unfamiliar,
                                f->longest_memory);
        }
    }
    NT_SYNC_LANES();
}

/* What this tick's labels are, over a group's targets. */
typedef struct nt_labels_seen {
    double awake;   /* the most awake of them, or -1 if there are none */
    double novelty; /* see nt_channel_novelty */
} nt_labels_seen;

NT_SHARED nt_labels_seen nt_forecaster_wake(const nt_forecaster *f) {
    nt_labels_seen seen = {-1, 1};
    NT_ACROSS(target, 0, f->layout->targets) {
        nt_forecast_channel *c = nt_forecaster_channel(f, target);
        const double label = nt_forecaster_lessons(f)[target].label;
        if (isnan(label) || !nt_forecaster_has_in_group(f, target))
            continue;
        seen.novelty = nt_greater(seen.novelty, nt_channel_novelty(c, label));
        seen.awake = nt_greater(seen.awake, nt_channel_wake(c, label));
    }
    NT_MAX_WIDE_LANES(seen.awake);
    NT_MAX_WIDE_LANES(seen.novelty);
    return seen;
}

/* Follows the errors of one target that has a label, and returns what nt_monitor_notice does. */
NT_SHARED double nt_forecaster_monitor(const nt_forecaster *f, const double *record,
                                       uint32_t target, double awake, bool learning) {
    const nt_forecast_layout *l = f->layout;
    nt_forecast_monitor *m = &f->monitors[target];
    const double label = nt_forecaster_lessons(f)[target].label;
    const double spread = record[l->spreads + target];
    const nt_forecaster own = nt_forecaster_of_target(f, target);
    const double age = nt_forecaster_status(&own)->age;
    /* An answer from before the first labels is 0, and its error is only their offset. */
    const bool blind = spread >= NT_NO_SPREAD;
    const double sent = blind ? nt_forecaster_channel(f, target)->mean
                              : record[l->stages[NT_STAGE_QUICK].answers + target];
    nt_monitor_calibrate(m, label - sent, spread, age, f->horizon);
    const double miss = label - record[l->stages[NT_STAGE_NONLINEAR].answers + target];
    return blind ? 0
                 : nt_monitor_notice(m, miss, label - record[l->known + target], awake, age,
                                     learning);
}

/* For labels that are not learned from. */
NT_SHARED void nt_forecaster_only_monitor(const nt_forecaster *f, const double *record) {
    NT_ACROSS(target, 0, f->layout->targets) {
        if (!isnan(nt_forecaster_lessons(f)[target].label) &&
            nt_forecaster_channel(f, target)->labels > 0)
            nt_forecaster_monitor(f, record, target, 1, false);
    }
}

/* Over a group's targets that have a label. */
typedef struct nt_verdict {
    double distrust;
    double evidence;
} nt_verdict;

NT_SHARED double nt_forecaster_patience(const nt_forecaster *f) {
    return 200 + 4.0 * f->horizon;
}

NT_SHARED nt_verdict nt_forecaster_judge(const nt_forecaster *f, const double *record, double awake,
                                         double age) {
    const nt_forecast_layout *l = f->layout;
    const double mixing = awake / nt_lesser(1500, 10 + age / 6);
    nt_verdict verdict = {0, 0};
    NT_ACROSS(target, 0, l->targets) {
        nt_forecast_channel *c = nt_forecaster_channel(f, target);
        const double label = nt_forecaster_lessons(f)[target].label;
        if (isnan(label) || !nt_forecaster_has_in_group(f, target))
            continue;
        const double ratio = nt_forecaster_monitor(f, record, target, awake, true);
        if (record[l->spreads + target] >= NT_NO_SPREAD)
            continue;
        const double trust =
            nt_channel_trust(c, label - record[l->stages[NT_STAGE_QUICK].answers + target], awake);
        nt_channel_weigh_evidence(c, ratio, awake, nt_forecaster_patience(f));
        verdict.distrust = nt_greater(verdict.distrust, 1 - trust);
        verdict.evidence = nt_greater(verdict.evidence, c->evidence);
        for (const nt_forecast_stage *s = l->stages; s < l->stages + NT_FORECAST_STAGES; ++s)
            nt_mixer_learn(nt_forecaster_mixer(f, s, target), 1 + s->cut_count,
                           record + s->experts + (size_t)target * NT_FORECAST_EXPERTS, label, trust,
                           mixing);
    }
    NT_MAX_WIDE_LANES(verdict.distrust);
    NT_MAX_WIDE_LANES(verdict.evidence);
    return verdict;
}

/* With evidence that the plant has changed, the fit grows younger, and forgets in step. That stops
 * at a few samples for each feature, since a younger fit's own errors would keep the evidence up.
 */
NT_SHARED void nt_forecaster_learn_in_group(const nt_forecaster *f, const double *record,
                                            double fits) {
    const nt_labels_seen seen = nt_forecaster_wake(f);
    const double awake = seen.awake;
    nt_forecast_status status = *nt_forecaster_status(f);
    status.age = nt_lesser(status.age / seen.novelty + fits * awake, NT_FORECAST_OLDEST);
    status.samples = nt_lesser(status.samples / seen.novelty + fits * awake, NT_FORECAST_OLDEST);
    status.awake = awake;
    const nt_verdict verdict = nt_forecaster_judge(f, record, awake, status.age);
    const bool sheds =
        verdict.evidence > 1 && status.age > 3 * f->layout->stages[NT_STAGE_NONLINEAR].size;
    const double shedding = sheds ? 3 / nt_forecaster_patience(f) : 0;
    status.age *= 1 - fits * awake * shedding;
    if (verdict.evidence > 1 && status.samples > 50)
        status.samples *= 1 - fits * awake * 6 / nt_forecaster_patience(f);
    NT_SYNC_LANES();
    if (NT_LANE == 0)
        *nt_forecaster_status(f) = status;
    NT_SYNC_LANES();
    for (uint32_t stage = 0; stage < NT_FORECAST_STAGES; ++stage) {
        const bool quick = stage == NT_STAGE_QUICK;
        const double grown = 20 + status.age * (stage == NT_STAGE_LINEAR ? 3 : 0.5);
        const double memory = nt_lesser(grown, quick ? NT_QUICK_MEMORY : f->longest_memory);
        const double counts = quick ? fits : fits * awake;
        const nt_stage_rates rates = {(1 - verdict.distrust) * counts,
                                      counts * (1 / memory + (quick ? 0 : 1.5 * shedding)),
                                      awake / nt_greater(status.samples, 1)};
        if (rates.weight > 1e-100)
            nt_stage_learn(f, stage, record, rates);
    }
}

/* Returns whether some group's sample lacked a label. */
NT_SHARED bool nt_forecaster_learn(const nt_forecaster *f, const double *record) {
    bool partial = false;
    for (uint32_t group = 0; group < nt_forecaster_group_count(f); ++group) {
        const nt_forecaster view = nt_forecaster_in_group(f, group);
        const nt_sample_kind kind = nt_group_take_sample(&view);
        if (kind != NT_SAMPLE_NONE)
            nt_forecaster_learn_in_group(&view, record, kind != NT_SAMPLE_DROPPED);
        partial |= kind == NT_SAMPLE_DROPPED || kind == NT_SAMPLE_FILLED;
    }
    return partial;
}

NT_END_C

#endif
