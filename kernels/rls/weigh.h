/* The middle kernel of an rls sample, which makes every decision and moves D. It is one task. */
#ifndef NT_KERNELS_RLS_WEIGH_H
#define NT_KERNELS_RLS_WEIGH_H

#include "kernels/rls/groups.h"
#include "kernels/rls/trust.h"

NT_BEGIN_C

typedef nt_rls_sample_arguments nt_rls_weigh_arguments;

/* Clipped answers and outliers are not reported while a channel first learns. */
NT_SHARED bool nt_rls_is_young(const nt_rls_sample_arguments *a, const nt_rls_channel *channel) {
    return channel->labels > 0 && channel->labels < NT_RLS_RECENT + 4.0 * a->size;
}

NT_SHARED uint32_t nt_rls_count_clipped(const nt_rls_sample_arguments *a) {
    const nt_rls_weighing *w = a->weighing;
    uint32_t count = 0;
    for (size_t stream = 0; stream < w->streams; ++stream) {
        NT_ACROSS(out, 0, a->outputs) {
            count += nt_range_has_clipped(w->ranges[out], w->sent[stream * a->outputs + out]) &&
                     !nt_rls_is_young(a, &a->channels[out]);
        }
    }
    if (!nt_any_lane(count))
        return 0;
    NT_SUM_LANES(count);
    return count;
}

/* The feature whose reach has most outgrown its ridge, or 0 if none has by much. */
NT_SHARED uint32_t nt_rls_find_short_ridge(const nt_rls_sample_arguments *a, uint32_t group) {
    const double *ridge = nt_rls_directions_of(a, group).ridge;
    const double *sizes = a->weighing->sizes;
    const double min_information = a->weighing->settings->min_information;
    double shortest = 4;
    uint32_t found = 0;
    NT_ACROSS(j, 1, a->size + 1) {
        const double due = nt_greater(NT_RLS_PRIOR * sizes[j], min_information);
        if (due > shortest * ridge[j] && ridge[j] > 0) {
            shortest = due / ridge[j];
            found = j;
        }
    }
    return nt_any_lane(found) ? nt_lane_of_greatest(shortest, found) : 0;
}

/* The prior goes with a feature's size, which shows only over time. What it lacks is added as an
 * observation that the feature's weights are 0, or for inherited ones that they are right. */
NT_SHARED void nt_rls_add_ridge(const nt_rls_sample_arguments *a, uint32_t group,
                                uint32_t feature) {
    const uint32_t n = a->size + 1;
    const nt_rls_directions d = nt_rls_directions_of(a, group);
    double *innovations = nt_rls_innovations(a, group);
    const double due = nt_rls_ridge_due(a, feature);
    const double lacking = due - d.ridge[feature];
    NT_SYNC_LANES();
    NT_ACROSS(j, 0, feature) {
        innovations[j] = 0;
    }
    const double gain = nt_factor_change_row(nt_rls_factor(a, group), n, feature,
                                             nt_rls_changes(a, group, NT_RLS_SAMPLE), innovations);
    NT_SYNC_LANES();
    const double variance = nt_factor_observe(d.information, n, innovations, lacking,
                                              nt_rls_changes(a, group, NT_RLS_RIDGE));
    NT_ACROSS(out, 0, a->outputs) {
        nt_rls_lesson *lesson = &a->lessons[out];
        if (lesson->group != group)
            continue;
        const double weight = *nt_rls_weight(a, out, feature) + lesson->steps[NT_RLS_SAMPLE] * gain;
        lesson->steps[NT_RLS_RIDGE] = a->channels[out].inherited != 0 ? 0 : -weight / variance;
    }
    if (NT_LANE == 0)
        d.ridge[feature] = due;
    NT_SYNC_LANES();
}

NT_SHARED void nt_rls_learn(const nt_rls_sample_arguments *a, uint32_t group, double trust) {
    NT_ACROSS(out, 0, a->outputs) {
        if (nt_rls_teaches(&a->lessons[out], group))
            nt_rls_note_label(a, out, trust);
    }
    NT_SYNC_LANES();
    nt_rls_start_directions(a, group);
    if (a->weighing->drift_count)
        nt_rls_follow_drift(a, group);
    nt_rls_weigh_errors(a, group, trust);
    nt_rls_forget(a, group);
    const double variance = nt_factor_observe(nt_rls_directions_of(a, group).information,
                                              a->size + 1, nt_rls_innovations(a, group), trust,
                                              nt_rls_changes(a, group, NT_RLS_SAMPLE));
    nt_rls_size_steps(a, group, trust, variance);
    const uint32_t feature = nt_rls_find_short_ridge(a, group);
    if (feature)
        nt_rls_add_ridge(a, group, feature);
    const nt_rls_orders orders = {feature ? 2U : 1U, a->outputs > 1 ? nt_rls_split(a, group) : 0};
    if (NT_LANE == 0)
        a->orders[group] = orders;
}

/* A wild sample counts as it would if it were scaled down to the edge of what is usual. Returns
 * whether it was an outlier. */
NT_SHARED bool nt_rls_weigh_group(const nt_rls_sample_arguments *a, uint32_t group,
                                  nt_rls_wildness wild) {
    double excess = 0;
    bool mature = false;
    NT_ACROSS(out, 0, a->outputs) {
        nt_rls_channel *channel = &a->channels[out];
        if (!nt_rls_teaches(&a->lessons[out], group))
            continue;
        excess = nt_greater(excess, nt_rls_judge_error(a, out, wild));
        mature |= channel->labels > 0 && !nt_rls_is_young(a, channel);
    }
    if (!nt_any_lane(excess > 0))
        return false;
    excess = nt_any_lane(excess > 1) && !nt_rls_feature_joins(a, group) ? nt_greater(excess, 1) : 1;
    if (wild.features) {
        NT_ACROSS(i, 0, a->size) {
            if (nt_rls_directions_of(a, group).information[i + 1] > 0)
                excess = nt_greater(excess, a->weighing->excesses[i]);
        }
    }
    if (nt_any_lane(excess > 1)) {
        NT_MAX_WIDE_LANES(excess);
    }
    if (!(excess < 1e100))
        return false;
    nt_rls_learn(a, group, 1 / (excess * excess));
    return excess > NT_SCREEN_OUTLIER && nt_any_lane(mature);
}

/* Checks the live node's answers against the sample's labels. Inherited weights know more than a
 * young factor shows, so that finds no question unfamiliar. */
NT_SHARED void nt_rls_ease(const nt_rls_sample_arguments *a, bool teaches) {
    const nt_rls_weighing *w = a->weighing;
    const uint32_t n = a->size + 1;
    const uint32_t groups = nt_rls_groups_in_use(a);
    const float *labels = nt_rls_labels(a);
    const double memory = w->settings->rate > 0 ? 1 / w->settings->rate : HUGE_VAL;
    nt_easing *easing = w->asked.easing + (size_t)a->stream * w->asked.easing_stride;
    NT_ACROSS(out, 0, a->outputs) {
        if (!teaches || !isfinite(labels[out]))
            nt_easing_release(&easing[out]);
    }
    for (uint32_t group = 0; teaches && group < groups; ++group) {
        const double leverage = nt_factor_leverage(nt_rls_directions_of(a, group).information,
                                                   w->asked.innovations + (size_t)group * n, n);
        NT_ACROSS(out, 0, a->outputs) {
            const nt_rls_channel *channel = &a->channels[out];
            if (!isfinite(labels[out]) || nt_rls_index(channel->group, groups) != group)
                continue;
            const bool exempt = channel->inherited != 0 && nt_rls_is_young(a, channel);
            nt_easing_check(
                &easing[out], nt_range_bound(w->ranges[out], w->asked.lessons[out].answer),
                nt_range_bound(w->ranges[out], labels[out]),
                !exempt && nt_easing_is_unfamiliar(leverage, channel->samples, n), memory);
        }
    }
    NT_SYNC_LANES();
}

NT_SHARED size_t nt_rls_weigh_tasks(const nt_rls_sample_arguments *a) {
    (void)a;
    return 1;
}

NT_SHARED void nt_rls_weigh_task(const nt_rls_sample_arguments *a, size_t index) {
    (void)index;
    const uint32_t groups = nt_rls_groups_in_use(a);
    const uint32_t clipped = a->stream ? 0 : nt_rls_count_clipped(a);
    NT_ACROSS(group, 0, nt_min_size(2 * (size_t)groups, a->max_groups)) {
        const nt_rls_orders none = {0, 0};
        a->orders[group] = none;
    }
    NT_SYNC_LANES();
    bool outlier = false;
    /* An answer is not finite if any feature is not, whatever its weight. */
    const bool teaches = nt_rls_has_sample(a) && isfinite(a->lessons[0].answer);
    if (a->weighing->asked.easing)
        nt_rls_ease(a, teaches);
    if (teaches) {
        const nt_rls_wildness wild = nt_rls_screen(a);
        for (uint32_t group = 0; group < groups; ++group)
            outlier |= nt_rls_weigh_group(a, group, wild);
    }
    if (NT_LANE != 0)
        return;
    a->weighing->outliers[a->stream] = outlier;
    if (a->stream == 0)
        *a->weighing->clipped = clipped;
}

NT_END_C

#endif
