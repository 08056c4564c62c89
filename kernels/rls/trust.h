/* How far an rls node trusts a sample, and what each channel keeps of its labels and errors. */
#ifndef NT_KERNELS_RLS_TRUST_H
#define NT_KERNELS_RLS_TRUST_H

#include "kernels/rls/sample.h"

NT_BEGIN_C

#define NT_RLS_EVENT_GROWTH 3 /* of a wild signal's reach, when an event begins */

typedef struct nt_rls_wildness {
    bool features; /* some are wild */
    bool event;    /* and so is a label, which no one glitch explains */
} nt_rls_wildness;

/* Returns whether any are wild. */
NT_SHARED bool nt_rls_screen_features(const nt_rls_sample_arguments *a) {
    const nt_rls_weighing *w = a->weighing;
    const float *x = nt_rls_features(a);
    const bool filling = a->clock->tick < (uint64_t)a->horizon + w->filling;
    bool wild = false;
    NT_ACROSS(i, 0, a->size) {
        nt_screen *screen = &w->screens[i];
        w->excesses[i] = nt_screen_take(screen, x[i], filling);
        w->sizes[i + 1] = screen->reach * screen->reach;
        wild |= w->excesses[i] > 1;
    }
    return nt_any_lane(wild);
}

/* Starts each channel's lesson. Returns whether any label is wild. */
NT_SHARED bool nt_rls_screen_labels(const nt_rls_sample_arguments *a) {
    const float *labels = nt_rls_labels(a);
    bool wild = false;
    NT_ACROSS(out, 0, a->outputs) {
        nt_rls_channel *channel = &a->channels[out];
        nt_rls_lesson *lesson = &a->lessons[out];
        const double excess =
            isfinite(labels[out]) ? nt_screen_take(&channel->screen, labels[out], false) : INFINITY;
        lesson->labelled = channel->labels > 0 ? isfinite(excess) : excess <= 1;
        lesson->wild = lesson->labelled && excess > 1;
        lesson->error = lesson->labelled ? labels[out] - lesson->answer : 0;
        lesson->group = nt_rls_index(channel->group, nt_rls_groups_in_use(a));
        wild |= lesson->wild;
    }
    return nt_any_lane(wild);
}

/* An event may be rare and real, such as an impact, so it widens its screens for good. */
NT_SHARED nt_rls_wildness nt_rls_screen(const nt_rls_sample_arguments *a) {
    const bool was_event = a->status->event != 0;
    nt_rls_wildness wild = {nt_rls_screen_features(a), false};
    wild.event = nt_rls_screen_labels(a) && wild.features;
    if (wild.event && !was_event) {
        NT_ACROSS(i, 0, a->size) {
            a->weighing->screens[i].reach *= a->weighing->excesses[i] > 1 ? NT_RLS_EVENT_GROWTH : 1;
        }
        NT_ACROSS(out, 0, a->outputs) {
            a->channels[out].screen.reach *= a->lessons[out].wild ? NT_RLS_EVENT_GROWTH : 1;
        }
    }
    NT_SYNC_LANES();
    if (NT_LANE == 0)
        a->status->event = wild.event;
    return wild;
}

/* How far an error lies beyond the channel's peak. That peak rises only while the sample's own
 * values are usual, so that a glitch cannot raise it by lasting. */
NT_SHARED double nt_rls_judge_error(const nt_rls_sample_arguments *a, uint32_t out,
                                    nt_rls_wildness wild) {
    nt_rls_channel *channel = &a->channels[out];
    const double error = fabs(a->lessons[out].error);
    const double reach = channel->screen.reach;
    if (channel->labels == 0 || reach == 0)
        return 1;
    const bool first = channel->labels < NT_SCREEN_YOUTH;
    const double peak = nt_greater(channel->peak_error, (first ? 0.5 : 0.01) * reach);
    const double limit = nt_greater(2 * peak, first || wild.event ? NT_SCREEN_WIDTH * reach : 0);
    const double rise =
        wild.features || a->lessons[out].wild ? 1 : 1.1 + 4 * a->weighing->settings->rate;
    channel->peak_error =
        nt_greater(peak * (1 - 1.0 / NT_SCREEN_MEMORY), nt_lesser(error, rise * peak));
    return error > limit ? error / limit : 1;
}

/* Whether a feature joins a fit that is under way at this sample, such as a flag that is first
 * raised. The error is then that feature's to explain, however large. */
NT_SHARED bool nt_rls_feature_joins(const nt_rls_sample_arguments *a, uint32_t group) {
    const nt_rls_weighing *w = a->weighing;
    const double *information = nt_rls_directions_of(a, group).information;
    bool joins = false;
    NT_ACROSS(i, 0, a->size) {
        joins |= !(information[i + 1] > 0) && w->screens[i].reach > 0 && w->excesses[i] <= 1;
    }
    return nt_any_lane(joins) && w->groups[group].samples > NT_SCREEN_YOUTH &&
           a->clock->tick > (uint64_t)a->horizon + w->filling + NT_SCREEN_YOUTH;
}

/* With no weights yet, the first error is the labels' offset, and goes to the constant alone. */
NT_SHARED void nt_rls_start_channel(const nt_rls_sample_arguments *a, uint32_t out) {
    nt_rls_channel *channel = &a->channels[out];
    nt_rls_lesson *lesson = &a->lessons[out];
    channel->range.low = channel->range.high = channel->screen.centre;
    channel->inherited = lesson->answer != 0;
    if (channel->inherited != 0)
        return;
    *nt_rls_weight(a, out, 0) += lesson->error;
    lesson->error = 0;
}

/* The errors of a young fit say nothing of what is usual. */
NT_SHARED void nt_rls_note_error(nt_rls_channel *channel, double square) {
    const double usual = channel->usual_error;
    const double recent = channel->recent_error +=
        (square - channel->recent_error) / nt_lesser(channel->labels, NT_RLS_RECENT);
    channel->usual_error =
        channel->labels < NT_SCREEN_MEMORY / 2.0 || usual == 0
            ? recent
            : nt_greater(usual * (1 - 1.0 / NT_SCREEN_MEMORY),
                         nt_lesser(recent, usual * (1 + 2.0 / NT_SCREEN_MEMORY)));
}

NT_SHARED void nt_rls_note_label(const nt_rls_sample_arguments *a, uint32_t out, double trust) {
    nt_rls_channel *channel = &a->channels[out];
    nt_rls_lesson *lesson = &a->lessons[out];
    if (channel->labels == 0)
        nt_rls_start_channel(a, out);
    channel->labels += 1;
    nt_rls_note_error(channel, trust * lesson->error * lesson->error);
    nt_range_widen(&channel->range, &channel->screen, nt_rls_labels(a)[out],
                   lesson->answer + (trust == 1 ? lesson->error : 0));
    /* Inherited weights may know of far more than these labels have shown. */
    if (channel->inherited == 0 || nt_range_is_known(a->weighing->ranges[out]))
        a->weighing->ranges[out] = nt_range_join(a->weighing->ranges[out], channel->range);
    const double width = channel->range.high - channel->range.low;
    lesson->doubting = nt_greater(1e-4 * width * width, channel->recent_error / 16);
    lesson->contradicting = 2 * channel->usual_error;
}

NT_END_C

#endif
