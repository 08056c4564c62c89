/* Screens one channel for outliers, whatever its unit and offset.
 *
 * A screen knows where the channel usually is, and how far from there it has been. A value that is
 * much further off is wild. Each wild value widens the screen by a bounded factor, so one glitch
 * changes little, and a lasting change is soon usual. */
#ifndef NT_KERNELS_SUPPORT_SCREEN_H
#define NT_KERNELS_SUPPORT_SCREEN_H

#include <math.h>

#include "kernels/support/portable.h"

#define NT_SCREEN_WIDTH 3               /* in reaches */
#define NT_SCREEN_GROWTH 1.25           /* of the reach, for a wild value */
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
    double haste;   /* in a run of wild values, the reach's latest growth; otherwise 0 */
} nt_screen;

/* Any one of a channel's first values may be the wild one, so a change counts only once another
 * value bears it out. Returns false for a value that waits for that. */
NT_SHARED bool nt_screen_calibrate(nt_screen *s, double x, bool may_repeat_first) {
    if (s->seen == 0) {
        const nt_screen first = {x, 0, x, 1, 0};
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
    s->seen = may_repeat_first && s->reach == 0 && s->suspect == s->centre ? s->seen : 2;
    return true;
}

/* How far off a finite value is: up to 1 if it is usual, and infinite if it cannot be judged yet.
 * With `may_repeat_first`, the channel's first value does not bear itself out by coming again, as
 * it does in a `history` that is still filling. */
NT_SHARED double nt_screen_judge(nt_screen *s, double x, bool may_repeat_first) {
    if (s->reach == 0 && !nt_screen_calibrate(s, x, may_repeat_first))
        return INFINITY;
    const double distance = fabs(x - s->centre);
    const double width = NT_SCREEN_WIDTH * s->reach;
    return distance > width ? distance / width : 1;
}

/* Wild values that keep coming, and differ, are a real change, so the reach grows ever faster. One
 * that a slow sensor holds for some ticks is still one value. A young screen knows so little that
 * two wild values in a row are enough. */
NT_SHARED void nt_screen_widen(nt_screen *s, double x, double growth) {
    const double distance = fabs(x - s->centre);
    const bool goes_on = s->haste > 0 && x != s->suspect;
    s->haste = goes_on ? s->haste * NT_SCREEN_GROWTH : NT_SCREEN_GROWTH;
    s->reach *= nt_greater(s->haste, growth);
    if (goes_on && s->seen < NT_SCREEN_YOUTH)
        s->reach = nt_greater(s->reach, fabs(s->suspect - s->centre));
    s->reach = nt_lesser(s->reach, distance);
    s->suspect = x;
}

NT_SHARED void nt_screen_move_centre(nt_screen *s, double towards) {
    if (s->seen < NT_SCREEN_MEMORY)
        s->centre += towards / ++s->seen;
    else
        s->centre += towards * (1.0 / NT_SCREEN_MEMORY);
}

/* Moves on, after a value was judged usual. The reach does not fade while nothing moves. */
NT_SHARED void nt_screen_follow_usual(nt_screen *s, double x) {
    const double distance = fabs(x - s->centre);
    s->haste = 0;
    if (!(distance > 1e-6 * s->reach))
        return;
    s->reach = nt_greater(distance, s->reach * NT_SCREEN_FADE);
    nt_screen_move_centre(s, x - s->centre);
}

/* Moves on, after any value was judged. If that was wild, the reach grows by at least `growth`. */
NT_SHARED void nt_screen_follow(nt_screen *s, double x, double growth) {
    if (s->reach == 0)
        return;
    if (fabs(x - s->centre) <= NT_SCREEN_WIDTH * s->reach) {
        nt_screen_follow_usual(s, x);
        return;
    }
    nt_screen_widen(s, x, growth);
    nt_screen_move_centre(s, copysign(s->reach, x - s->centre));
}

#endif
