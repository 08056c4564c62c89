/* The kernels of op: forecast. A task is one forecaster's act, or its settle. */
#ifndef NT_KERNELS_FORECAST_FORECAST_H
#define NT_KERNELS_FORECAST_FORECAST_H

#include "kernels/forecast/forecaster.h"
#include "kernels/support/clock.h"

NT_BEGIN_C

typedef struct nt_forecast_horizon {
    uint32_t ticks;
    uint32_t first_record; /* among a stream's */
} nt_forecast_horizon;

/* There is a forecaster for each of [streams, horizons, members]. A bank has several members, each
 * with one target. */
typedef struct nt_forecast_arguments {
    uint32_t streams;
    uint32_t horizon_count;
    uint32_t members;
    size_t record_count; /* of one stream and member: the sum of the horizons */
    double longest_memory;
    const nt_forecast_layout *layout;
    const nt_forecast_unit *units;
    const nt_forecast_horizon *horizons;
    const nt_clock *clock;
    double *learned;
    nt_forecast_monitor *monitors; /* [forecasters, targets] */
    double *latest;                /* [forecasters, inputs], of the copy that learns */
    bool only_answers;             /* another copy learns, from other inputs */
    nt_easing *easing;   /* [forecasters, targets], or NULL if the live node learns for itself */
    const double *asked; /* the scratch of the live node */
    double *pasts;
    double *scratch;

    const float *x; /* [streams, inputs, members] */
    float *y;       /* these three [forecasters, targets] */
    float *spread;
    float *surprise;

    /* These are NULL in a copy that only answers. */
    const float *labels; /* [streams, members, targets] */
    double *records;
    nt_forecast_run_score *run_scores; /* [forecasters, targets] */
    uint32_t *outliers;                /* these two are in the frame, for each forecaster */
    uint32_t *lone_labels;
} nt_forecast_arguments;

typedef nt_forecast_arguments nt_forecast_settle_arguments;

NT_SHARED size_t nt_forecast_tasks(const nt_forecast_arguments *a) {
    return (size_t)a->streams * a->horizon_count * a->members;
}

typedef struct nt_forecast_seat {
    uint32_t stream, horizon, member;
} nt_forecast_seat;

NT_SHARED nt_forecast_seat nt_forecast_seat_of(const nt_forecast_arguments *a, size_t index) {
    const size_t row = index / a->members;
    const nt_forecast_seat seat = {(uint32_t)(row / a->horizon_count),
                                   (uint32_t)(row % a->horizon_count),
                                   (uint32_t)(index % a->members)};
    return seat;
}

NT_SHARED nt_forecaster nt_forecaster_at(const nt_forecast_arguments *a, size_t index) {
    const nt_forecast_layout *l = a->layout;
    double *past = a->pasts + index * l->past_size;
    const nt_forecast_seat seat = nt_forecast_seat_of(a, index);
    const bool goes_on = past[0] >= 1 && nt_clock_streams(a->clock)[seat.stream].age;
    const nt_forecaster f = {l,
                             a->units,
                             a->horizons[seat.horizon].ticks,
                             goes_on ? (uint32_t)nt_lesser(past[0], NT_DESPIKER_START) : 0,
                             a->clock->tick,
                             a->longest_memory,
                             a->learned + index * l->learned_size,
                             a->monitors + index * l->targets,
                             past,
                             a->scratch + index * l->scratch_size,
                             0};
    NT_SYNC_LANES();
    return f;
}

NT_SHARED void nt_forecast_task(const nt_forecast_arguments *a, size_t index) {
    const nt_forecaster f = nt_forecaster_at(a, index);
    const nt_forecast_layout *l = f.layout;
    const nt_forecast_seat seat = nt_forecast_seat_of(a, index);
    nt_forecaster_answer(&f, a->x + (size_t)seat.stream * l->inputs * a->members + seat.member,
                         a->members);
    if (a->only_answers)
        nt_forecaster_widen(&f, a->latest + index * l->inputs);
    NT_ACROSS(target, 0, l->targets) {
        const size_t channel = index * l->targets + target;
        double answer = f.scratch[l->stages[NT_STAGE_QUICK].answers + target];
        double spread = f.scratch[l->spreads + target];
        /* The part of an answer that is withheld counts as an error in its spread. */
        if (a->only_answers && a->easing) {
            const double withheld = a->easing[channel].withheld * answer;
            spread = sqrt(spread * spread + withheld * withheld);
            answer *= nt_easing_share(&a->easing[channel]);
        }
        a->y[channel] = (float)answer;
        a->spread[channel] = (float)spread;
        a->surprise[channel] = (float)sqrt(f.monitors[target].strain);
    }
}

/* Whether or not it may be learned, a label shows how good the answer was. */
NT_SHARED void nt_forecaster_score(const nt_forecaster *f, const double *record,
                                   const float *labels, nt_forecast_run_score *run_scores) {
    const nt_forecast_layout *l = f->layout;
    NT_ACROSS(target, 0, l->targets) {
        const double error = labels[target] - record[l->stages[NT_STAGE_QUICK].answers + target];
        const double spread = record[l->spreads + target];
        const double known = record[l->known + target];
        if (!(isfinite(error) && spread < NT_NO_SPREAD))
            continue;
        nt_score_add(&f->monitors[target].score, labels[target], error, known, spread);
        if (run_scores[target].ticks >= f->horizon)
            nt_score_add(&run_scores[target].score, labels[target], error, known, spread);
    }
}

NT_SHARED void nt_forecast_settle_task(const nt_forecast_arguments *a, size_t index) {
    const nt_forecaster f = nt_forecaster_at(a, index);
    const nt_forecast_layout *l = f.layout;
    const nt_forecast_seat seat = nt_forecast_seat_of(a, index);
    const uint32_t stream = seat.stream;
    uint32_t held = nt_forecaster_keep_inputs(&f);
    if (!a->labels)
        return;
    NT_ACROSS(i, 0, l->inputs) {
        a->latest[index * l->inputs + i] = nt_forecaster_stepped(&f)[i].value;
    }
    const size_t learner = (size_t)stream * a->members + seat.member;
    const float *labels = a->labels + learner * l->targets;
    const size_t first = learner * a->record_count + a->horizons[seat.horizon].first_record;
    double *record =
        f.horizon ? a->records + (first + f.tick % f.horizon) * l->record_size : f.scratch;
    /* A record lacks the constant if no tick has filled it, or its inputs were not yet despiked. */
    const size_t constant = l->stages[NT_STAGE_LINEAR].features;
    if (NT_LANE == 0 && f.ticks_seen + 1 < NT_DESPIKER_START)
        f.scratch[constant] = 0;
    NT_SYNC_LANES();
    nt_forecast_run_score *run_scores = a->run_scores + index * l->targets;
    const bool answered =
        record[constant] == 1 && nt_clock_streams(a->clock)[stream].age >= f.horizon;
    const bool teaches = answered && nt_clock_teaches(a->clock, stream, f.horizon);
    if (answered) {
        nt_forecaster_score(&f, record, labels, run_scores);
        held += nt_forecaster_take_labels(&f, labels, record);
    }
    if (a->easing)
        nt_forecaster_ease(&f, a->asked + index * l->scratch_size, a->easing + index * l->targets,
                           teaches);
    bool lone = false;
    if (teaches)
        lone = nt_forecaster_learn(&f, record);
    else if (answered)
        nt_forecaster_only_monitor(&f, record);
    NT_SYNC_LANES();
    NT_ACROSS(i, 0, f.horizon ? (uint32_t)l->record_size : 0) {
        record[i] = f.scratch[i];
    }
    NT_ACROSS(target, 0, l->targets) {
        run_scores[target].ticks += 1;
    }
    /* Each horizon sees the same samples. */
    const bool counts = seat.horizon == 0;
    if (NT_LANE != 0)
        return;
    a->outliers[index] = counts && held;
    a->lone_labels[index] = counts && lone;
}

NT_KERNEL_DECLARE(forecast);
NT_KERNEL_DECLARE(forecast_settle);
NT_SIMD_DECLARE(nt_cpu_function, nt_forecast);
NT_SIMD_DECLARE(nt_cpu_function, nt_forecast_settle);

NT_END_C

#endif
