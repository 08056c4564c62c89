/* What an rls node forgets before it adds a sample, and the floor on each feature's information.
 * A CPU's compiler vectorises the loops over directions. */
#ifndef NT_KERNELS_RLS_FORGET_H
#define NT_KERNELS_RLS_FORGET_H

#include "kernels/rls/sample.h"

NT_BEGIN_C

/* The prior, and the floor on the information, of a feature whose screen has a reach of 1. */
#define NT_RLS_PRIOR 3e-3
#define NT_RLS_MIN_INFORMATION 1e-7

#define NT_RLS_REPLACES 4   /* how much old information a unit of new may displace */
#define NT_RLS_MAX_OWED 0.5 /* the greatest share of the information that one sample displaces */
#define NT_RLS_HURRY 10     /* how many times as fast a contradicted direction forgets */
#define NT_RLS_DRIFT_FORGETS 50 /* in e-folds, when a scale upstream moves by its size */

/* What a feature's ridge should be by now; 0 until it has varied. */
NT_SHARED double nt_rls_ridge_due(const nt_rls_sample_arguments *a, uint32_t j) {
    const double size = a->weighing->sizes[j];
    if (j == 0 || size == 0)
        return j ? 0 : NT_RLS_MIN_INFORMATION;
    return nt_greater(NT_RLS_PRIOR * size, a->weighing->settings->min_information);
}

/* A feature joins the fit once it varies and is not wild. Until then it counts as having stood at
 * its screen's centre. */
NT_SHARED void nt_rls_start_directions(const nt_rls_sample_arguments *a, uint32_t group) {
    const nt_rls_directions d = nt_rls_directions_of(a, group);
    NT_ACROSS(j, 0, a->size + 1) {
        if (d.information[j] > 0)
            continue;
        const bool wild = j && a->weighing->excesses[j - 1] > 1;
        d.information[j] = d.ridge[j] = wild ? 0 : nt_rls_ridge_due(a, j);
        if (j == 0)
            continue;
        const double centre = a->weighing->screens[j - 1].centre;
        nt_rls_factor(a, group)[nt_factor_column(j)] = -centre;
        nt_rls_innovations(a, group)[j] = wild ? 0 : nt_rls_features(a)[j - 1] - centre;
    }
}

/* What was learned on a scale upstream that has since moved is stale. */
NT_SHARED void nt_rls_follow_drift(const nt_rls_sample_arguments *a, uint32_t group) {
    const nt_rls_weighing *w = a->weighing;
    double total = 0;
    for (uint32_t i = 0; i < w->drift_count; ++i) {
        for (size_t part = 0; part < w->drifts[i].count; ++part)
            total += w->drifts[i].parts[part];
    }
    const double moved = total - w->groups[group].drift;
    NT_SYNC_LANES();
    if (NT_LANE == 0)
        w->groups[group].drift = total;
    if (!(moved > 0))
        return;
    const double kept = exp(-NT_RLS_DRIFT_FORGETS * moved);
    const nt_rls_directions d = nt_rls_directions_of(a, group);
    NT_ACROSS(j, 0, a->size + 1) {
        const double lowest = nt_lesser(d.information[j], nt_rls_ridge_due(a, j));
        d.information[j] = nt_greater(d.information[j] * kept, lowest);
    }
}

/* Sets the rate at which each direction must forget, whatever it is given to replace. That is 0
 * unless some channel's recent errors line up with its innovations. It is the set rate if they put
 * the direction in doubt. It is quicker if they contradict it, or if it is in doubt and holds far
 * more than the data could replace, as after a change of units. */
NT_SHARED void nt_rls_weigh_errors(const nt_rls_sample_arguments *a, uint32_t group, double trust) {
    const size_t n = a->size + 1;
    const nt_rls_directions d = nt_rls_directions_of(a, group);
    const double *__restrict__ innovations = nt_rls_innovations(a, group);
    const double *__restrict__ information = d.information;
    double *__restrict__ power = d.power;
    double *__restrict__ urges = a->weighing->urges;
    const double rate = a->weighing->settings->rate;
    const double hurried = nt_lesser(NT_RLS_HURRY * rate, NT_RLS_MAX_OWED);
    for (size_t j = NT_LANE; j < n; j += NT_LANE_STEP) {
        power[j] += (trust * innovations[j] * innovations[j] - power[j]) * (1.0 / NT_RLS_RECENT);
        urges[j] = 0;
    }
    for (uint32_t out = 0; out < a->outputs; ++out) {
        const nt_rls_lesson lesson = a->lessons[out];
        double *__restrict__ pulls = a->weighing->pulls + out * n;
        for (size_t j = NT_LANE; j < (nt_rls_teaches(&lesson, group) ? n : 0); j += NT_LANE_STEP) {
            const double pull = pulls[j] +=
                (innovations[j] * lesson.error * trust - pulls[j]) * (1.0 / NT_RLS_RECENT);
            const double in_doubt = information[j] * rate > 8 * power[j] ? hurried : rate;
            const double urge = pull * pull > lesson.doubting * power[j] ? in_doubt : 0;
            urges[j] = nt_greater(pull * pull > lesson.contradicting * power[j] ? hurried : urge,
                                  urges[j]);
        }
    }
}

/* Each sample adds the set rate to the share that a direction is due to forget. The direction
 * forgets that share only as fast as new information replaces it. */
NT_SHARED void nt_rls_forget(const nt_rls_sample_arguments *a, uint32_t group) {
    const nt_rls_directions d = nt_rls_directions_of(a, group);
    const nt_rls_settings settings = *a->weighing->settings;
    const double *__restrict__ innovations = nt_rls_innovations(a, group);
    const double *__restrict__ urges = a->weighing->urges;
    const double *__restrict__ sizes = a->weighing->sizes;
    double *__restrict__ information = d.information;
    double *__restrict__ owed = d.owed;
    for (size_t j = NT_LANE; j < (size_t)a->size + 1; j += NT_LANE_STEP) {
        const double due = nt_lesser(owed[j] + settings.rate, NT_RLS_MAX_OWED);
        const double replaced = NT_RLS_REPLACES * innovations[j] * innovations[j] / information[j];
        const double share = nt_greater(nt_lesser(replaced, due), urges[j]);
        const double lowest =
            nt_greater(NT_RLS_MIN_INFORMATION * sizes[j], settings.min_information);
        owed[j] = nt_greater(due - share, 0);
        information[j] =
            nt_greater(information[j] * (1 - share), nt_lesser(information[j], lowest));
    }
}

NT_END_C

#endif
