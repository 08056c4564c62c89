/* A forecaster's tick. Act answers into the scratch, and settle keeps that and learns. */
#ifndef NT_KERNELS_FORECAST_FORECASTER_H
#define NT_KERNELS_FORECAST_FORECASTER_H

#include "kernels/forecast/features.h"
#include "kernels/forecast/monitor.h"
#include "kernels/forecast/stage.h"

NT_BEGIN_C

#define NT_QUICK_MEMORY 50

/* The first stage falls back on the mean label. The last one would do as well, but would make an
 * integrator of a controller whose labels contain its own answers. */
NT_SHARED void nt_forecaster_answer(const nt_forecaster *f, const float *x) {
    const nt_forecast_layout *l = f->layout;
    double *record = f->scratch;
    nt_forecaster_despike(f, x);
    NT_ACROSS(target, 0, l->targets) {
        record[l->doubts + target] = 0;
        record[l->known + target] = nt_forecaster_channel(f, target)->latest;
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
            nt_channel_spread(nt_forecaster_channel(f, target), record[l->doubts + target]);
    }
    NT_SYNC_LANES();
}

/* Sets the lessons' labels, and returns how many it has held back. */
NT_SHARED uint32_t nt_forecaster_take_labels(const nt_forecaster *f, const float *labels,
                                             const double *record) {
    uint32_t held = 0;
    NT_ACROSS(target, 0, f->layout->targets) {
        nt_despiker *d = &nt_forecaster_channel(f, target)->despiker;
        const bool given = isfinite(labels[target]) &&
                           isfinite(record[f->layout->stages[NT_STAGE_QUICK].answers + target]);
        if (given)
            *d = nt_despike(*d, labels[target], nt_forecaster_status(f)->awake);
        nt_forecaster_lessons(f)[target].label = given && d->held == 0 ? labels[target] : NAN;
        held += given && d->held > 0;
    }
    NT_SYNC_LANES();
    NT_SUM_LANES(held);
    return held;
}

/* Returns how awake the most awake of its targets is, or -1 if none has a label. */
NT_SHARED double nt_forecaster_wake(const nt_forecaster *f) {
    const nt_forecast_lesson *lessons = nt_forecaster_lessons(f);
    double awake = -1;
    NT_ACROSS(target, 0, f->layout->targets) {
        if (!isnan(lessons[target].label))
            awake = nt_greater(
                awake, nt_channel_wake(nt_forecaster_channel(f, target), lessons[target].label));
    }
    NT_MAX_WIDE_LANES(awake);
    NT_ACROSS(target, 0, awake < 0 ? 0 : f->layout->targets) {
        nt_follow(&nt_forecaster_channel(f, target)->density, !isnan(lessons[target].label),
                  1 / nt_lesser(1 + nt_forecaster_status(f)->samples, 1000));
    }
    return awake;
}

/* Over all the targets that have a label. */
typedef struct nt_verdict {
    double distrust;
    double growth; /* of the squared miss */
} nt_verdict;

NT_SHARED nt_verdict nt_forecaster_judge(const nt_forecaster *f, const double *record, double awake,
                                         double age) {
    const nt_forecast_layout *l = f->layout;
    const double mixing = awake / nt_lesser(1500, 10 + age / 6);
    nt_verdict verdict = {0, 0};
    NT_ACROSS(target, 0, l->targets) {
        nt_forecast_channel *c = nt_forecaster_channel(f, target);
        const double label = nt_forecaster_lessons(f)[target].label;
        if (isnan(label))
            continue;
        const double error = label - record[l->stages[NT_STAGE_QUICK].answers + target];
        const double miss = label - record[l->stages[NT_STAGE_NONLINEAR].answers + target];
        const double spread = record[l->spreads + target];
        const double known = record[l->known + target];
        /* An answer from before the first labels is 0, and its error is only their offset. */
        if (spread >= NT_NO_SPREAD) {
            nt_channel_calibrate(c, label - c->mean, spread, age, f->horizon);
            continue;
        }
        const double trust = nt_channel_trust(c, error, awake);
        verdict.distrust = nt_greater(verdict.distrust, 1 - trust);
        verdict.growth =
            nt_greater(verdict.growth, nt_channel_notice(c, miss, label - known, awake));
        nt_channel_calibrate(c, error, spread, age, f->horizon);
        for (const nt_forecast_stage *s = l->stages; s < l->stages + NT_FORECAST_STAGES; ++s)
            nt_mixer_learn(nt_forecaster_mixer(f, s, target), 1 + s->cut_count,
                           record + s->experts + (size_t)target * NT_FORECAST_EXPERTS, label, trust,
                           mixing);
    }
    NT_MAX_WIDE_LANES(verdict.distrust);
    NT_MAX_WIDE_LANES(verdict.growth);
    return verdict;
}

/* While the squared miss stays above twice the usual, evidence builds up that the plant has
 * changed. With enough of it, the fit grows younger, and forgets in step. */
NT_SHARED void nt_forecaster_learn(const nt_forecaster *f, const double *record) {
    const double awake = nt_forecaster_wake(f);
    if (awake < 0)
        return;
    nt_forecast_status status = *nt_forecaster_status(f);
    const double patience = 200 + 4.0 * f->horizon;
    const double shedding = status.evidence > 1 && status.age > 50 ? 3 / patience : 0;
    status.age = nt_lesser(status.age * (1 - awake * shedding) + awake, NT_FORECAST_OLDEST);
    status.samples = nt_lesser(status.samples + awake, NT_FORECAST_OLDEST);
    status.awake = awake;
    const nt_verdict verdict = nt_forecaster_judge(f, record, awake, status.age);
    status.evidence +=
        (awake * log(nt_lesser(nt_greater(verdict.growth, 0.1), 100) / 2) + awake - 1) / patience;
    status.evidence = nt_lesser(nt_greater(status.evidence, 0), 2);
    NT_SYNC_LANES();
    if (NT_LANE == 0)
        *nt_forecaster_status(f) = status;
    NT_SYNC_LANES();
    for (uint32_t stage = 0; stage < NT_FORECAST_STAGES; ++stage) {
        const bool quick = stage == NT_STAGE_QUICK;
        const double grown = 20 + status.age * (stage == NT_STAGE_LINEAR ? 3 : 0.5);
        const double memory = nt_lesser(grown, quick ? NT_QUICK_MEMORY : f->longest_memory);
        const double counts = quick ? 1 : awake;
        const nt_stage_rates rates = {(1 - verdict.distrust) * counts,
                                      counts * (1 / memory + (quick ? 0 : 1.5 * shedding)),
                                      awake / status.samples};
        if (rates.weight > 1e-100)
            nt_stage_learn(f, stage, record, rates);
    }
}

NT_END_C

#endif
