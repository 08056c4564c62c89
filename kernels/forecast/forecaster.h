/* A forecaster's tick. Act answers into the scratch, and settle keeps that and learns. */
#ifndef NT_KERNELS_FORECAST_FORECASTER_H
#define NT_KERNELS_FORECAST_FORECASTER_H

#include "kernels/forecast/features.h"
#include "kernels/forecast/monitor.h"
#include "kernels/forecast/stage.h"

NT_BEGIN_C

NT_SHARED void nt_forecaster_answer(const nt_forecaster *f, const float *x) {
    const nt_forecast_layout *l = f->layout;
    double *record = f->scratch;
    nt_forecaster_despike(f, x);
    for (uint32_t stage = 0; stage < NT_FORECAST_STAGES; ++stage) {
        const nt_forecast_stage *s = &l->stages[stage];
        NT_ACROSS(target, 0, l->targets) {
            const nt_despiker *last = &nt_forecaster_despikers(f)[l->inputs + target];
            const double known = f->age && last->seen > 0 ? last->value : nt_forecaster_channel(f, target)->level;
            record[s->experts + (size_t)target * NT_FORECAST_EXPERTS] = stage ? record[s[-1].answers + target] : known;
            record[l->doubts + target] = stage ? record[l->doubts + target] : 0;
            record[s->features] = 1;
        }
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
        record[l->spreads + target] = nt_channel_spread(nt_forecaster_channel(f, target), record[l->doubts + target]);
    }
    NT_SYNC_LANES();
}

/* Returns whether any label is to be learned from. */
NT_SHARED bool nt_forecaster_take_labels(const nt_forecaster *f, const float *labels) {
    bool any = false;
    NT_ACROSS(target, 0, f->layout->targets) {
        nt_despiker *d = &nt_forecaster_despikers(f)[f->layout->inputs + target];
        d->seen = f->age ? d->seen : 0;
        if (isfinite(labels[target]))
            *d = nt_despike(*d, labels[target], nt_forecaster_status(f)->awake);
        const bool passed = isfinite(labels[target]) && d->held == 0;
        nt_forecaster_lessons(f)[target].label = passed ? labels[target] : NAN;
        any |= passed;
    }
    NT_SYNC_LANES();
    return nt_any_lane(any);
}

NT_SHARED void nt_forecaster_restart(const nt_forecaster *f) {
    const nt_forecast_layout *l = f->layout;
    nt_forecast_status *status = nt_forecaster_status(f);
    const double kept = nt_lesser(K(kept,10) / status->age, 1);
    for (const nt_forecast_stage *s = l->stages; s < l->stages + NT_FORECAST_STAGES; ++s) {
        NT_ACROSS(j, 0, s - l->stages < NT_STAGE_QUICK ? s->size : 0) {
            nt_forecaster_row(f, s, NT_ROW_INFORMATION)[j] *= kept;
            nt_forecaster_row(f, s, NT_ROW_RIDGE)[j] *= kept;
        }
        NT_ACROSS(target, 0, l->targets) {
            for (uint32_t i = 0; i < NT_FORECAST_EXPERTS * NT_FORECAST_EXPERTS; ++i)
                nt_forecaster_mixer(f, s, target)->products[i / NT_FORECAST_EXPERTS][i % NT_FORECAST_EXPERTS] *= kept;
        }
    }
    NT_SYNC_LANES();
    if (NT_LANE == 0) {
        status->age = K(rage,50);
        status->samples = nt_lesser(status->samples, K(rsamples,1e5));
        status->alarm = 0;
        status->restarts += 1;
    }
    NT_SYNC_LANES();
}

NT_SHARED void nt_forecaster_learn(const nt_forecaster *f, const double *record) {
    const nt_forecast_layout *l = f->layout;
    nt_forecast_status *status = nt_forecaster_status(f);
    const nt_forecast_lesson *lessons = nt_forecaster_lessons(f);
    const double *sent = record + l->stages[NT_STAGE_QUICK].answers;
    double awake = 0;
    NT_ACROSS(target, 0, l->targets) {
        nt_forecast_channel *c = nt_forecaster_channel(f, target);
        const bool labelled = !isnan(lessons[target].label);
        nt_follow(&c->coverage, labelled, 1 / nt_lesser(1 + status->samples, 1000));
        awake = nt_greater(awake, labelled ? nt_channel_wake(c, lessons[target].label) : 0);
    }
    NT_MAX_WIDE_LANES(awake);
    const double age = nt_lesser(status->age * (1 - awake * status->a) + awake, 1e5);
    const double mixing = awake / nt_lesser(K(mixn,1500), K(mix0,10) + age / K(mixd,6));
    double distrust = 0;
    double surprise = 0;
    NT_ACROSS(target, 0, l->targets) {
        nt_forecast_channel *c = nt_forecaster_channel(f, target);
        const double label = lessons[target].label;
        if (isnan(label))
            continue;
        const double trust = nt_channel_trust(c, label - sent[target], awake);
        distrust = nt_greater(distrust, 1 - trust);
        nt_channel_calibrate(c, label - sent[target], record[l->spreads + target], age, f->horizon);
        double own = (nt_channel_notice(c, label - record[l->stages[NT_STAGE_NONLINEAR].answers + target], awake, awake / nt_lesser(K(un,4000), 10 + K(ua,0.25)*status->samples)));
        { double t = label - record[l->stages[0].experts + target*NT_FORECAST_EXPERTS];
          nt_follow(&c->d, t*t, awake / nt_lesser(c->labels, K(recent,100))); nt_follow(&c->e, c->d, awake / nt_lesser(K(un,4000), 10 + K(ua,0.25)*status->samples));
          if (c->e > 0) own /= pow(nt_greater(1, c->d / c->e), K(norm,1)); surprise = nt_greater(surprise, own); }
        for (const nt_forecast_stage *s = l->stages; s < l->stages + NT_FORECAST_STAGES; ++s)
            nt_mixer_learn(nt_forecaster_mixer(f, s, target), 1 + s->cut_count, record + s->experts + (size_t)target * NT_FORECAST_EXPERTS, label, trust,
              s - l->stages == 2 ? nt_greater(mixing, awake/K(mixq,4000)) : mixing);
    }
    NT_MAX_WIDE_LANES(distrust);
    NT_MAX_WIDE_LANES(surprise);
    const double samples = nt_lesser(status->samples + awake, 1e5);
    const double alarm = status->alarm + awake * ((surprise > K(thr,9)) - status->alarm) / (K(alarmn,200) + 4.0 * f->horizon);
    NT_SYNC_LANES();
    if (NT_LANE == 0) {
        status->age = age;
        status->samples = samples;
        status->awake = awake;
        status->alarm = alarm;
        const double window = K(gw,200) + 4.0 * f->horizon;
        status->b = nt_greater(0, status->b + awake * (log(nt_lesser(nt_greater(surprise, K(glo,0.1)), K(gcap,100))) - log(K(gthr,2))) / window);
        status->b = nt_lesser(status->b, 2*K(gh,1));
        status->a = status->b > K(gh,1) && age > 50 ? K(g,3) / window : 0;
    }
    NT_SYNC_LANES();
    for (uint32_t stage = 0; stage < NT_FORECAST_STAGES; ++stage) {
        const bool quick = stage == NT_STAGE_QUICK;
        const double memory = nt_lesser(quick ? K(qmem,50) : f->longest_memory, K(mem0,20) + age * (stage ? K(mem2,0.5) : K(mem1,3)));
        const double counts = quick ? nt_greater(awake, K(qa,1)) : awake;
        const nt_stage_rates rates = {(1 - distrust) * counts, counts * (1 / memory + (quick ? 0 : K(gp,1.5)*status->a)), awake / samples};
        if (rates.weight > 1e-100)
            nt_stage_learn(f, stage, record, rates);
    }
    if (K(cus,0) && status->b > K(gh,1)) { status->b = 0; nt_forecaster_restart(f); }
    if (alarm > K(alarm,2))
        nt_forecaster_restart(f);
}

/* `labels` is NULL in a copy that only answers. */
NT_SHARED void nt_forecaster_settle(const nt_forecaster *f, const float *labels, bool teaches) {
    const nt_forecast_layout *l = f->layout;
    double *slot = f->horizon ? f->state + l->records + f->tick % f->horizon * l->record_size : f->scratch;
    nt_forecaster_keep_inputs(f);
    if (nt_forecaster_take_labels(f, labels) && teaches && f->age >= f->horizon)
        nt_forecaster_learn(f, slot);
    NT_SYNC_LANES();
    NT_ACROSS(i, 0, f->horizon ? (uint32_t)l->record_size : 0) {
        slot[i] = f->scratch[i];
    }
}

NT_END_C

#endif
