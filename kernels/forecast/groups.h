/* Which of a forecaster's targets share a fit.
 *
 * A factor describes one set of samples, so a group can learn only from those that have all its
 * labels. When too many do not, the targets that lack theirs go on with a copy. */
#ifndef NT_KERNELS_FORECAST_GROUPS_H
#define NT_KERNELS_FORECAST_GROUPS_H

#include "kernels/forecast/layout.h"

NT_BEGIN_C

/* Each group takes time for good, so a glitch that is held back must not make one. */
#define NT_SPLIT_DISCORD (NT_DESPIKER_HOLD + 4)
#define NT_DISCORD_RELIEF 0.25 /* of a whole sample; so one in five may be dropped */

/* With no room for a copy, it goes on without a target after so many samples in a row. */
#define NT_LONGEST_WAIT 1000

typedef enum nt_sample_kind {
    NT_SAMPLE_NONE, /* the group has no label */
    NT_SAMPLE_WHOLE,
    NT_SAMPLE_DROPPED,
    NT_SAMPLE_FILLED /* with the fit's own answers */
} nt_sample_kind;

NT_SHARED bool nt_group_lacks(const nt_forecaster *f, uint32_t target) {
    return nt_forecaster_has_in_group(f, target) && isnan(nt_forecaster_lessons(f)[target].label);
}

NT_SHARED void nt_group_split(const nt_forecaster *f) {
    const nt_forecaster copy = nt_forecaster_in_group(f, nt_forecaster_group_count(f));
    const double *from = nt_forecaster_group(f);
    double *to = nt_forecaster_group(&copy);
    for (size_t i = NT_LANE; i < f->layout->group_size; i += NT_LANE_STEP)
        to[i] = from[i];
    NT_ACROSS(target, 0, f->layout->targets) {
        if (nt_group_lacks(f, target))
            nt_forecaster_channel(f, target)->group = copy.group;
    }
    NT_SYNC_LANES();
    if (NT_LANE == 0)
        f->learned[0] = copy.group;
    NT_SYNC_LANES();
}

/* Decides what the lessons' labels are to the group in hand, which it may split. */
NT_SHARED nt_sample_kind nt_group_take_sample(const nt_forecaster *f) {
    const bool has_room = nt_forecaster_group_count(f) < f->layout->most_groups;
    bool given = false;
    bool lacking = false;
    NT_ACROSS(target, 0, f->layout->targets) {
        const bool lacks = nt_group_lacks(f, target);
        given |= !lacks && nt_forecaster_has_in_group(f, target);
        lacking |= lacks && (has_room || nt_forecaster_channel(f, target)->labels > 0);
    }
    if (!nt_any_lane(given))
        return NT_SAMPLE_NONE;
    lacking = nt_any_lane(lacking);
    nt_forecast_status *status = nt_forecaster_status(f);
    const double incomplete = lacking ? nt_lesser(status->incomplete + 1, NT_LONGEST_WAIT) : 0;
    const double discord = lacking ? nt_lesser(status->discord + 1, NT_SPLIT_DISCORD)
                                   : nt_greater(status->discord - NT_DISCORD_RELIEF, 0);
    const bool splits = has_room && discord >= NT_SPLIT_DISCORD;
    NT_SYNC_LANES();
    if (NT_LANE == 0) {
        status->incomplete = incomplete;
        status->discord = discord;
    }
    NT_SYNC_LANES();
    if (splits)
        nt_group_split(f);
    if (splits || !lacking)
        return NT_SAMPLE_WHOLE;
    return incomplete < NT_LONGEST_WAIT ? NT_SAMPLE_DROPPED : NT_SAMPLE_FILLED;
}

NT_END_C

#endif
