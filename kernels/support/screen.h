/* Screens one channel for outliers, whatever its unit and offset.
 *
 * A screen knows where the channel usually is, and how far from there it has been. A value that is
 * much further off is wild. Each wild value stretches the screen by a bounded factor, which soon
 * wears off. So glitches change nothing, even if they recur, and a lasting change is soon usual. */
#ifndef NT_KERNELS_SUPPORT_SCREEN_H
#define NT_KERNELS_SUPPORT_SCREEN_H

#include <math.h>

#include "kernels/support/portable.h"

#define NT_SCREEN_WIDTH 3               /* in reaches */
#define NT_SCREEN_GROWTH 1.25           /* of the stretch, for a wild value */
#define NT_SCREEN_RELAX 0.998           /* and for a usual one: 1 in 100 may be wild */
#define NT_SCREEN_HOLD 256              /* the ticks for which a slow sensor may hold one value */
#define NT_SCREEN_OUTLIER 10            /* how far off a value must be, to be reported */
#define NT_SCREEN_YOUTH 32              /* in values */
#define NT_SCREEN_MEMORY 2000           /* in values */
#define NT_SCREEN_FADE (1 - 1.0 / 5000) /* what a peak keeps at each value */

/* Checkpoints hold it as it is. A zeroed one has seen nothing. */
typedef struct nt_screen {
    double centre;
    double reach;   /* the greatest distance from the centre, fading; 0 until the channel varies */
    double suspect; /* the latest value that was not borne out, or at first the centre */
    double seen;    /* how many values stand behind the centre */
    double stretch; /* how much wider it is for recent wild values, less 1 */
    double haste;   /* in a run of wild values, the latest growth; otherwise 0 */
    double held;    /* how often the latest of those has come again */
} nt_screen;

NT_SHARED double nt_screen_width(const nt_screen *s) {
    return NT_SCREEN_WIDTH * s->reach * (1 + s->stretch);
}

/* Any one of a channel's first values may be the wild one, so a change counts only once another
 * value bears it out. Returns false for a value that waits for that. */
NT_SHARED bool nt_screen_calibrate(nt_screen *s, double x, bool may_repeat_first) {
    if (s->seen == 0) {
        const nt_screen first = {x, 0, x, 1, 0, 0, 0};
        *s = first;
        return false;
    }
    if (x != s->centre && s->suspect == s->centre) {
        s->suspect = x;
        return false;
    }
    if (s->seen == 1 && fabs(x - s->suspect) < fabs(x - s->centre)) {
        const double first = s->centre;
        s->centre = s->suspect;
        s->suspect = x == s->centre ? x : first;
    }
    s->reach = nt_lesser(fabs(s->suspect - s->centre), fabs(x - s->centre));
    const bool repeats_first = may_repeat_first && s->reach == 0 && s->suspect == s->centre;
    s->seen += !repeats_first && s->seen < NT_SCREEN_MEMORY;
    return true;
}

/* How far off a finite value is: up to 1 if it is usual, and infinite if it cannot be judged yet.
 * With `may_repeat_first`, the channel's first value does not bear itself out by coming again, as
 * it does in a `history` that is still filling. */
NT_SHARED double nt_screen_judge(nt_screen *s, double x, bool may_repeat_first) {
    if (s->reach == 0 && !nt_screen_calibrate(s, x, may_repeat_first))
        return INFINITY;
    const double distance = fabs(x - s->centre);
    const double width = nt_screen_width(s);
    return distance > width ? distance / width : 1;
}

/* Moves on, after a value was judged wild. Wild values that keep coming, and differ, are a real
 * change, so the stretch grows ever faster. One that a slow sensor holds is still one value. A
 * young screen knows so little that two in a row are enough. */
NT_SHARED void nt_screen_follow_wild(nt_screen *s, double x) {
    const bool again = s->haste > 0 && x == s->suspect;
    s->held = again ? s->held + 1 : 0;
    if (s->reach == 0 || (again && s->held < NT_SCREEN_HOLD))
        return;
    if (s->haste > 0 && s->seen < NT_SCREEN_YOUTH)
        s->reach =
            nt_greater(s->reach, nt_lesser(fabs(s->suspect - s->centre), fabs(x - s->centre)));
    s->haste = nt_greater(s->haste, 1) * NT_SCREEN_GROWTH;
    s->stretch = nt_lesser((1 + s->stretch) * s->haste, fabs(x - s->centre) / s->reach) - 1;
    s->stretch = nt_greater(s->stretch, 0);
    s->suspect = x;
}

/* Moves on, after a value was judged usual. The reach does not fade while nothing moves. */
NT_SHARED void nt_screen_follow_usual(nt_screen *s, double x) {
    const double distance = fabs(x - s->centre);
    s->haste = 0;
    if (s->stretch > 0)
        s->stretch = distance > NT_SCREEN_WIDTH * s->reach
                         ? 0
                         : nt_greater((1 + s->stretch) * NT_SCREEN_RELAX - 1, 0);
    if (!(distance > 1e-6 * s->reach))
        return;
    s->reach = nt_greater(distance, s->reach * NT_SCREEN_FADE);
    if (s->seen < NT_SCREEN_MEMORY)
        s->centre += (x - s->centre) / ++s->seen;
    else
        s->centre += (x - s->centre) * (1.0 / NT_SCREEN_MEMORY);
}

/* Judges a value, and moves on. */
NT_SHARED double nt_screen_take(nt_screen *s, double x, bool may_repeat_first) {
    const double excess = nt_screen_judge(s, x, may_repeat_first);
    if (excess > 1)
        nt_screen_follow_wild(s, x);
    else
        nt_screen_follow_usual(s, x);
    return excess;
}

#endif
