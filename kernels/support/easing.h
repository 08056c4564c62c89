/* Eases in the answers of a learner that is asked about other inputs than it learns from.
 *
 * Such a learner is a controller, and none of its labels checks those answers. A fit of a few
 * neighbouring ticks extrapolates wildly. Its answer drives the plant away from what was wanted, so
 * the next samples lie further from the question, and the next answer is wilder still. */
#ifndef NT_KERNELS_SUPPORT_EASING_H
#define NT_KERNELS_SUPPORT_EASING_H

#include "kernels/support/portable.h"

#define NT_EASING_LABELS 256

/* The share of its answer that a learner sends after so many labels. */
NT_SHARED double nt_easing_share(double labels) {
    const double progress = labels / NT_EASING_LABELS;
    return nt_lesser(progress * progress, 1);
}

#endif
