/* Keeps a learner's answers near the labels that it has seen. */
#ifndef NT_KERNELS_SUPPORT_LABEL_RANGE_H
#define NT_KERNELS_SUPPORT_LABEL_RANGE_H

#include "kernels/support/screen.h"

/* How far an answer may lie outside the range, as a share of its width. */
#define NT_RANGE_MARGIN 0.25

/* Checkpoints hold it as it is. One whose `low` is above its `high` is unknown, and bounds nothing.
 */
typedef struct nt_label_range {
    double low;
    double high;
} nt_label_range;

#define NT_UNKNOWN_RANGE                                                                           \
    { 1, -1 }

NT_SHARED bool nt_range_is_known(nt_label_range range) {
    return range.low <= range.high;
}

/* An answer that is not finite stays so, for the output's guard to replace. */
NT_SHARED double nt_range_bound(nt_label_range range, double answer) {
    const double margin = NT_RANGE_MARGIN * (range.high - range.low);
    return nt_range_is_known(range) && isfinite(answer)
               ? nt_greater(range.low - margin, nt_lesser(range.high + margin, answer))
               : answer;
}

/* Whether an answer that was sent lies on a bound. */
NT_SHARED bool nt_range_has_clipped(nt_label_range range, float sent) {
    const double margin = NT_RANGE_MARGIN * (range.high - range.low);
    return margin > 0 &&
           (sent == (float)(range.low - margin) || sent == (float)(range.high + margin));
}

NT_SHARED nt_label_range nt_range_join(nt_label_range a, nt_label_range b) {
    const nt_label_range both = {nt_lesser(a.low, b.low), nt_greater(a.high, b.high)};
    return nt_range_is_known(a) ? both : b;
}

/* A label widens the range if it is usual for its screen, or the model's own answer agrees. */
NT_SHARED void nt_range_widen(nt_label_range *range, const nt_screen *screen, double label,
                              double answer) {
    const double off = nt_lesser(fabs(label - answer), fabs(label - screen->centre));
    const nt_label_range point = {label, label};
    if (off <= NT_SCREEN_WIDTH * screen->reach)
        *range = nt_range_join(*range, point);
}

#endif
