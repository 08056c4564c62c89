/* Lets each label channel of an rls node learn at its own rate. */
#ifndef NT_KERNELS_RLS_GROUPS_H
#define NT_KERNELS_RLS_GROUPS_H

#include "kernels/rls/forget.h"

NT_BEGIN_C

/* A channel that has had a label for only a share of its group's samples knows that much less, and
 * takes a longer step. */
NT_SHARED void nt_rls_size_steps(const nt_rls_sample_arguments *a, uint32_t group, double trust,
                                 double variance) {
    const double forgetting = 1 - a->weighing->settings->rate;
    const double samples = a->weighing->groups[group].samples * forgetting + 1;
    const double leverage = 1 - 1 / (trust * variance);
    NT_ACROSS(out, 0, a->outputs) {
        nt_rls_lesson *lesson = &a->lessons[out];
        if (lesson->group != group)
            continue;
        const double own = a->channels[out].samples * forgetting + lesson->labelled;
        a->channels[out].samples = own;
        lesson->steps[NT_RLS_SAMPLE] =
            lesson->labelled
                ? lesson->error * samples / (variance * (own + (samples - own) * leverage))
                : 0;
    }
    NT_SYNC_LANES();
    if (NT_LANE == 0)
        a->weighing->groups[group].samples = samples;
    NT_SYNC_LANES();
}

NT_SHARED bool nt_rls_lags_behind(const nt_rls_sample_arguments *a, uint32_t group, uint32_t out,
                                  double samples) {
    return nt_rls_teaches(&a->lessons[out], group) && a->channels[out].samples < samples / 2 - 4;
}

/* Channels that miss most of their group's samples leave it, with the share of its information that
 * is theirs. Returns their new group, or 0 if there is none to make. */
NT_SHARED uint32_t nt_rls_split(const nt_rls_sample_arguments *a, uint32_t group) {
    const double samples = a->weighing->groups[group].samples;
    const uint32_t next = nt_rls_groups_in_use(a);
    double own = 0;
    bool staying = false;
    NT_ACROSS(out, 0, a->outputs) {
        const bool leaves = nt_rls_lags_behind(a, group, out, samples);
        own = leaves ? nt_greater(own, a->channels[out].samples) : own;
        staying |= a->lessons[out].group == group && !leaves;
    }
    staying = nt_any_lane(staying);
    if (!nt_any_lane(own > 0) || (staying && next == a->max_groups))
        return 0;
    NT_MAX_WIDE_LANES(own);
    const uint32_t to = staying ? next : group;
    const nt_rls_directions old = nt_rls_directions_of(a, group);
    const nt_rls_directions copy = nt_rls_directions_of(a, to);
    NT_ACROSS(j, 0, a->size + 1) {
        const double lowest = nt_lesser(old.information[j], nt_rls_ridge_due(a, j));
        copy.information[j] = nt_greater(old.information[j] * (own - 1) / samples, lowest);
        copy.owed[j] = old.owed[j];
        copy.power[j] = old.power[j];
        copy.ridge[j] = old.ridge[j];
    }
    NT_ACROSS(out, 0, a->outputs) {
        if (nt_rls_lags_behind(a, group, out, samples))
            a->channels[out].group = to;
    }
    const nt_rls_group made = {own, a->weighing->groups[group].drift};
    NT_SYNC_LANES();
    if (NT_LANE == 0) {
        a->weighing->groups[to] = made;
        a->status->splits += staying;
    }
    NT_SYNC_LANES();
    return staying ? to : 0;
}

NT_END_C

#endif
