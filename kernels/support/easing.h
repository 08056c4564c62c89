/* Eases the answers of a learner that is asked about other inputs than it learns from.
 *
 * Such a learner is a controller. Its samples lie along one path, so they hardly show how the label
 * changes across that path, and a kick or a payload can give the fit any slope there. An answer
 * along a wrong slope drives the plant further from the question, and the next is wilder still.
 *
 * The labels show that at once: they are what was applied in all, so they fall short of an answer
 * that the host's own controller works against, or that a limit cuts. While the questions are
 * unlike the samples, an answer is therefore sent only as far as the latest labels bear it out. */
#ifndef NT_KERNELS_SUPPORT_EASING_H
#define NT_KERNELS_SUPPORT_EASING_H

#include <math.h>

#include "kernels/support/portable.h"

#define NT_EASING_MEMORY 6 /* the labels that an answer is held against */

/* Below this support the share falls with its square, or the plant would swing. */
#define NT_EASING_FAIR 0.5

/* The share falls at once. It rises from none to all over so many labels at least, or over so many
 * ticks that teach nothing. */
#define NT_EASING_RISE 24
#define NT_EASING_RELEASE 256

/* Wariness counts labels: so many for each unfamiliar question, up to the most. It has its full
 * effect from NT_EASING_WARY on. */
#define NT_EASING_ALARM 32
#define NT_EASING_WARY 64
#define NT_EASING_MOST_WARY 1024

/* Of one channel and stream. Checkpoints hold it as it is, and a zeroed one withholds nothing. */
typedef struct nt_easing {
    double latest;  /* the whole answer at the last label */
    double product; /* these two are recent means: of the whole answer times the label, */
    double square;  /* and of its square */
    double wariness;
    double withheld; /* the share of the next answer that is not sent */
} nt_easing;

/* A question's leverage times the number of samples is its squared Mahalanobis distance from them.
 * That of a sample averages the number of features, and is seldom as large as this bound. */
NT_SHARED bool nt_easing_is_unfamiliar(double leverage, double samples, uint32_t features) {
    return leverage * samples > 2.0 * features + 16;
}

NT_SHARED double nt_easing_share(const nt_easing *e) {
    return 1 - e->withheld;
}

/* For a tick that teaches the channel nothing. */
NT_SHARED void nt_easing_release(nt_easing *e) {
    e->withheld = nt_greater(e->withheld - 1.0 / NT_EASING_RELEASE, 0);
}

/* The share to withhold. The support is the factor on the recent answers that fits their labels
 * best. A fit that has yet to answer starts from nothing. */
NT_SHARED double nt_easing_doubt(const nt_easing *e) {
    if (!(e->square > 0))
        return 1;
    const double support = nt_greater(nt_lesser(e->product / e->square, 1), 0);
    const double share = support * nt_lesser(support / NT_EASING_FAIR, 1);
    return (1 - share) * nt_lesser(e->wariness / NT_EASING_WARY, 1);
}

/* Holds this tick's label against the answer before it, which is the latest that can have acted.
 * `answer` is this tick's, whole. A wrong slope lasts no longer than the fit's `memory`, in
 * samples, and so neither does the wariness. */
NT_SHARED void nt_easing_check(nt_easing *e, double answer, double label, bool unfamiliar,
                               double memory) {
    if (!isfinite(answer * answer + label * label))
        return;
    const double acted = e->square > 0 ? e->latest : answer;
    e->product += (acted * label - e->product) / NT_EASING_MEMORY;
    e->square += (acted * acted - e->square) / NT_EASING_MEMORY;
    e->latest = answer;
    const double most = nt_lesser(memory, NT_EASING_MOST_WARY);
    e->wariness = unfamiliar ? nt_lesser(e->wariness + NT_EASING_ALARM, most)
                             : nt_greater(e->wariness - 1, 0);
    e->withheld = nt_greater(nt_easing_doubt(e), e->withheld - 1.0 / NT_EASING_RISE);
}

#endif
