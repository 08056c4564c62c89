/* One stage of a forecaster: least squares on the factor of kernels/rls/factor.h.
 *
 * It keeps a target's weight on each innovation, and not on each feature. The innovations up to a
 * cut span just the features up to it, so their sum is the fit of those alone. One pass thus gives
 * every expert. */
#ifndef NT_KERNELS_FORECAST_STAGE_H
#define NT_KERNELS_FORECAST_STAGE_H

#include "kernels/forecast/mixer.h"

NT_BEGIN_C

/* Vector code names its own passes over a factor. */
#ifndef NT_FACTOR_PASS
#define NT_FACTOR_PASS(name) nt_factor_##name
#endif

/* The experts for each target of one group. */
NT_SHARED void nt_stage_ask_experts(const nt_forecaster *f, uint32_t stage, double *record) {
    const nt_forecast_layout *l = f->layout;
    const nt_forecast_stage *s = &l->stages[stage];
    const double *information = nt_forecaster_row(f, s, NT_ROW_INFORMATION);
    double *innovations = f->scratch + l->innovations;
    NT_FACTOR_PASS(project)(nt_forecaster_factor(f, s), s->size, record + s->features, innovations);
    /* Far from what a cut's features have seen, they add less. The very first carry the offset. */
    const double caution = stage == NT_STAGE_QUICK ? 3 : 0.3;
    double shares[NT_FORECAST_EXPERTS] = {0};
    double leverage = 0;
    for (uint32_t cut = 0, first = 0; cut < s->cut_count; first = s->cuts[cut++]) {
        if (stage != NT_STAGE_LINEAR || cut)
            leverage +=
                nt_factor_leverage(information + first, innovations + first, s->cuts[cut] - first);
        shares[cut] = 1 / (1 + caution * leverage);
    }
    for (uint32_t target = 0; target < l->targets; ++target) {
        if (!nt_forecaster_has_in_group(f, target))
            continue;
        const double *weights = nt_forecaster_weights(f, s, target);
        const nt_label_range range = nt_forecaster_channel(f, target)->range;
        double *experts = record + s->experts + (size_t)target * NT_FORECAST_EXPERTS;
        const double base = stage == NT_STAGE_LINEAR ? 0 : experts[0];
        double sum = 0;
        for (uint32_t cut = 0, first = 0; cut < s->cut_count; first = s->cuts[cut++]) {
            sum += shares[cut] *
                   NT_FACTOR_PASS(dot)(weights + first, innovations + first, s->cuts[cut] - first);
            if (NT_LANE == 0)
                experts[1 + cut] = nt_range_bound(range, base + sum);
        }
    }
    NT_SYNC_LANES();
}

/* The stage's experts for each target, and their mix. `record` has its features, and the fallbacks.
 */
NT_SHARED void nt_stage_answer(const nt_forecaster *f, uint32_t stage, double *record) {
    const nt_forecast_layout *l = f->layout;
    const nt_forecast_stage *s = &l->stages[stage];
    for (uint32_t group = 0; group < nt_forecaster_group_count(f); ++group) {
        const nt_forecaster view = nt_forecaster_in_group(f, group);
        nt_stage_ask_experts(&view, stage, record);
    }
    NT_ACROSS(target, 0, l->targets) {
        record[s->answers + target] =
            nt_mixer_answer(nt_forecaster_mixer(f, s, target), 1 + s->cut_count,
                            record + s->experts + (size_t)target * NT_FORECAST_EXPERTS,
                            &record[l->doubts + target]);
    }
    NT_SYNC_LANES();
}

/* How much a stage takes from one label. */
typedef struct nt_stage_rates {
    double weight;
    double forgetting; /* the share of its information that goes */
    double following;  /* of the means and variances */
} nt_stage_rates;

/* A bounded feature that rarely moves has next to no variance, and would get a huge weight. */
NT_SHARED double nt_stage_ridge_due(const nt_forecaster *f, uint32_t stage, uint32_t j,
                                    double variance) {
    const nt_forecast_layout *l = f->layout;
    const nt_forecast_stage *s = &l->stages[stage];
    const uint32_t units_end =
        stage == NT_STAGE_NONLINEAR ? s->size - l->cube_lags * l->targets : 0;
    const bool bounded = (j >= s->bounded_from && j < s->bounded_end) ||
                         (j < units_end && j + l->unit_count >= units_end);
    return bounded ? 0.3 : (stage == NT_STAGE_QUICK ? 0.3 : 1e-4) * variance;
}

/* Follows each feature, and forgets. One joins the fit once it varies, as if it had stood at its
 * mean until then. */
NT_SHARED void nt_stage_follow(const nt_forecaster *f, uint32_t stage, const double *features,
                               nt_stage_rates rates) {
    const nt_forecast_stage *s = &f->layout->stages[stage];
    double *__restrict__ information = nt_forecaster_row(f, s, NT_ROW_INFORMATION);
    double *__restrict__ ridge = nt_forecaster_row(f, s, NT_ROW_RIDGE);
    double *__restrict__ mean = nt_forecaster_row(f, s, NT_ROW_MEAN);
    double *__restrict__ variance = nt_forecaster_row(f, s, NT_ROW_VARIANCE);
    for (size_t j = NT_LANE; j < s->size; j += NT_LANE_STEP) {
        const double off = features[j] - mean[j];
        mean[j] += rates.following * off;
        /* The size of a feature that has stuck is kept, and with it the ridge. */
        const double rate = off * off > 1e-10 * variance[j] ? rates.following : 0;
        variance[j] = (1 - rate) * (variance[j] + rate * off * off);
        information[j] *= 1 - rates.forgetting;
        ridge[j] *= 1 - rates.forgetting;
    }
    NT_ACROSS(j, 0, s->size) {
        if (information[j] > 0 || (j && !(variance[j] > 0)))
            continue;
        information[j] = ridge[j] = j ? nt_stage_ridge_due(f, stage, j, variance[j]) : 1e-30;
        if (j)
            nt_forecaster_factor(f, s)[nt_factor_column(j)] = -mean[j];
    }
    NT_SYNC_LANES();
}

/* Adds an observation, whose innovations are in the scratch and are 0 before `first`. Each lesson's
 * residual is what its target should come to. */
NT_SHARED void nt_stage_observe(const nt_forecaster *f, const nt_forecast_stage *s, uint32_t first,
                                double weight) {
    const nt_forecast_layout *l = f->layout;
    const double *innovations = f->scratch + l->innovations;
    double *information = nt_forecaster_row(f, s, NT_ROW_INFORMATION);
    double *gains = f->scratch + l->gains;
    nt_factor_change *changes = (nt_factor_change *)(f->scratch + l->changes);
    nt_factor_observe(information, s->size, innovations, weight, changes);
    NT_SYNC_LANES();
    NT_ACROSS(j, first, s->size) {
        gains[j] = -changes[j].along / nt_greater(information[j], 1e-300);
    }
    NT_SYNC_LANES();
    for (uint32_t target = 0; target < l->targets; ++target) {
        if (!nt_forecaster_has_in_group(f, target))
            continue;
        double *weights = nt_forecaster_weights(f, s, target);
        double miss = -nt_forecaster_lessons(f)[target].residual;
        for (uint32_t start = first; start < s->size; start += NT_LANE_STEP) {
            const uint32_t j = start + NT_LANE;
            const double part = j < s->size ? weights[j] * innovations[j] : 0;
            const double so_far = nt_running_sum(&miss, part) + part;
            if (j < s->size)
                weights[j] -= gains[j] * so_far;
        }
    }
    NT_SYNC_LANES();
    NT_FACTOR_PASS(change_all)(nt_forecaster_factor(f, s), s->size, first, changes, gains);
}

/* The prior fades with all else, and a feature's size shows only over time. So the feature that
 * lacks the most gets an observation that its weights are 0. */
NT_SHARED void nt_stage_renew_ridge(const nt_forecaster *f, uint32_t stage) {
    const nt_forecast_stage *s = &f->layout->stages[stage];
    double *ridge = nt_forecaster_row(f, s, NT_ROW_RIDGE);
    const double *variance = nt_forecaster_row(f, s, NT_ROW_VARIANCE);
    double shortest = 2; /* it is renewed at half, to half as much again */
    uint32_t found = 0;
    NT_ACROSS(j, 1, s->size) {
        const double due = nt_stage_ridge_due(f, stage, j, variance[j]);
        if (ridge[j] > 0 && due > shortest * ridge[j]) {
            shortest = due / ridge[j];
            found = j;
        }
    }
    found = nt_lane_of_greatest(shortest, found);
    if (!found)
        return;
    const double due = 1.5 * nt_stage_ridge_due(f, stage, found, variance[found]);
    const double lacking = due - ridge[found];
    NT_ACROSS(j, 0, s->size) {
        f->scratch[f->layout->innovations + j] =
            j < found ? 0 : nt_forecaster_factor(f, s)[nt_factor_column(j) + found];
    }
    NT_ACROSS(target, 0, f->layout->targets) {
        nt_forecaster_lessons(f)[target].residual = 0;
    }
    NT_SYNC_LANES();
    if (NT_LANE == 0)
        ridge[found] = due;
    nt_stage_observe(f, s, found, lacking);
}

/* A target with no label is given the fit's own answer, which leaves its weights as they are. */
NT_SHARED void nt_stage_set_residuals(const nt_forecaster *f, uint32_t stage,
                                      const double *record) {
    const nt_forecast_stage *s = &f->layout->stages[stage];
    for (uint32_t target = 0; target < f->layout->targets; ++target) {
        if (!nt_forecaster_has_in_group(f, target))
            continue;
        nt_forecast_lesson *lesson = &nt_forecaster_lessons(f)[target];
        const double base = stage == NT_STAGE_LINEAR
                                ? 0
                                : record[s->experts + (size_t)target * NT_FORECAST_EXPERTS];
        const double residual =
            isnan(lesson->label) ? NT_FACTOR_PASS(dot)(nt_forecaster_weights(f, s, target),
                                                       f->scratch + f->layout->innovations, s->size)
                                 : lesson->label - base;
        if (NT_LANE == 0)
            lesson->residual = residual;
    }
    NT_SYNC_LANES();
}

NT_SHARED void nt_stage_learn(const nt_forecaster *f, uint32_t stage, const double *record,
                              nt_stage_rates rates) {
    const nt_forecast_stage *s = &f->layout->stages[stage];
    nt_stage_follow(f, stage, record + s->features, rates);
    NT_FACTOR_PASS(project)
    (nt_forecaster_factor(f, s), s->size, record + s->features,
     f->scratch + f->layout->innovations);
    nt_stage_set_residuals(f, stage, record);
    nt_stage_observe(f, s, 0, rates.weight);
    nt_stage_renew_ridge(f, stage);
}

NT_END_C

#endif
