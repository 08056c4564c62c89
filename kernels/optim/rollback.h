/* Judges each update, keeps the last good parameters, and says when to go back to them.
 *
 * There are two copies. One is good. The other becomes so once it has stood for a whole interval,
 * so that a slow divergence cannot reach both. docs/guards.md gives the rules to users. */
#ifndef NT_KERNELS_OPTIM_ROLLBACK_H
#define NT_KERNELS_OPTIM_ROLLBACK_H

#include <math.h>

#include "kernels/support/portable.h"

/* These apply to squares. Parameters that start near 0 may grow as if from the least size. */
#define NT_DIVERGED_LOSS 16
#define NT_DIVERGED_SIZE 100
#define NT_MIN_SIZE 0.25F

/* Bounded outputs and a `clamp` keep below those. So less growth will do, with a useless loss. */
#define NT_USELESS_SIZE 4
#define NT_MIN_USELESS_SIZE 0.01F

/* What the host is told of an update. A sound one that stepped has none of these. */
#define NT_UPDATE_SKIPPED 1U /* its gradient was not finite */
#define NT_UPDATE_ROLLED_BACK 2U
#define NT_UPDATE_DOUBTED 4U /* it did not show the parameters before it to be sound */
#define NT_UPDATE_CLIPPED 8U /* its gradient was an outlier */
#define NT_UPDATE_RESTED 16U /* it had nothing to learn but noise */

/* Saved as 32-bit words. A zeroed one starts afresh, at the next labelled update. */
typedef struct nt_rollback_state {
    uint32_t started;
    uint32_t good;       /* which copy is */
    uint32_t until_keep; /* these two count updates */
    uint32_t paused;
    float usual;  /* the greatest loss of past intervals, slowly forgotten */
    float peak;   /* the greatest of this one */
    float recent; /* running means of the loss, and of the plain one */
    float recent_plain;
    float sizes[2]; /* of each copy, and `recent` as it was when that was made */
    float losses[2];
} nt_rollback_state;

typedef enum nt_loss_cause {
    NT_LOSS_AS_USUAL,
    NT_LOSS_BY_GLITCH, /* it surged, and not because of a step */
    NT_LOSS_BY_WORLD,  /* and it has lasted */
} nt_loss_cause;

/* What an update shows of the parameters before it. limits.h works out the last four. */
typedef struct nt_evidence {
    bool labelled;
    float loss;
    float plain_loss;  /* of an output of zeros */
    float size;        /* the parameters' mean square */
    float plain_level; /* the greatest recent plain loss so far */
    nt_loss_cause cause;
    bool churns; /* the latest steps were large enough to diverge */
    bool leaps;  /* the next one would diverge at once */
} nt_evidence;

typedef struct nt_verdict {
    bool may_step;
    bool doubted;
    bool restores; /* from the copy `good` */
    bool clears;   /* the optimizer's moments */
    uint8_t good;
    uint8_t
        keeps; /* a bit for each copy that gets the parameters, as restored or before the step */
} nt_verdict;

NT_SHARED void nt_rollback_keep(nt_rollback_state *w, unsigned copy, float size, uint32_t interval,
                                nt_verdict *verdict) {
    w->sizes[copy] = size;
    w->losses[copy] = w->recent;
    w->until_keep = interval;
    w->peak = 0;
    verdict->keeps |= (uint8_t)(1 << copy);
}

NT_SHARED void nt_rollback_start(nt_rollback_state *w, nt_evidence e, uint32_t interval,
                                 nt_verdict *verdict) {
    w->started = 1;
    w->paused = 0;
    w->usual = w->recent = e.loss;
    w->recent_plain = e.plain_loss;
    nt_rollback_keep(w, 0, e.size, interval, verdict);
    nt_rollback_keep(w, 1, e.size, interval, verdict);
}

NT_SHARED void nt_rollback_go_back(nt_rollback_state *w, uint32_t interval, nt_verdict *verdict) {
    verdict->restores = verdict->clears = true;
    verdict->may_step = false;
    verdict->good = (uint8_t)w->good;
    w->paused = interval;
    w->recent = w->losses[w->good];
    nt_rollback_keep(w, 1 - w->good, w->sizes[w->good], interval, verdict);
}

/* In a pause the parameters are the good ones, so whatever loss they have is the world's doing.
 * That keeps a changed world from being taken for divergence twice. */
NT_SHARED void nt_rollback_rest(nt_rollback_state *w, float loss) {
    w->usual = fmaxf(w->usual, loss);
    w->losses[0] = w->losses[1] = w->recent;
    --w->paused;
}

/* The loss is high for good, and it is not the learner's doing. */
NT_SHARED void nt_rollback_adopt(nt_rollback_state *w, nt_evidence e) {
    w->usual = fmaxf(e.loss, e.plain_loss);
    w->losses[0] = w->losses[1] = w->recent = e.loss;
    w->recent_plain = e.plain_loss;
}

/* Judges the parameters by a loss that was no glitch. */
NT_SHARED void nt_rollback_weigh(nt_rollback_state *w, nt_evidence e, uint32_t interval,
                                 nt_verdict *verdict) {
    const bool finite = e.labelled && isfinite(e.loss) && isfinite(e.plain_loss);
    if (finite) {
        w->recent += (e.loss - w->recent) / 16;
        w->recent_plain += (e.plain_loss - w->recent_plain) / 16;
    }
    const float good_size = w->sizes[w->good];
    const bool worse = e.labelled && (!finite || w->recent > 2 * w->losses[w->good]);
    const bool useless = worse && w->recent > 1.25F * fmaxf(w->recent_plain, e.plain_level);
    /* A given gradient stands for both losses, so it cannot show that the output is useless. */
    const bool suspect = useless || !finite || w->recent == w->recent_plain;
    const bool grown =
        e.size > (useless && e.churns ? NT_USELESS_SIZE * fmaxf(good_size, NT_MIN_USELESS_SIZE)
                                      : NT_DIVERGED_SIZE * fmaxf(good_size, NT_MIN_SIZE));
    const float usual = fmaxf(w->usual, fmaxf(e.plain_loss, e.plain_level));
    const bool wild = e.labelled && e.churns && e.loss > NT_DIVERGED_LOSS * usual;
    if (!w->paused && (wild || (grown && worse && suspect))) {
        nt_rollback_go_back(w, interval, verdict);
    } else if (!finite) {
        w->paused -= w->paused > 1;
    } else if (w->paused) {
        verdict->doubted = false;
        nt_rollback_rest(w, e.loss);
    } else {
        verdict->doubted = grown || useless;
        w->peak = fmaxf(w->peak, fmaxf(e.loss, e.plain_loss));
        if (!w->until_keep && !useless) {
            w->usual = fmaxf(0.9F * w->usual, w->peak);
            w->good = 1 - w->good;
            nt_rollback_keep(w, 1 - w->good, e.size, interval, verdict);
        }
    }
}

/* `interval` is in updates, and 0 switches the watch off. */
NT_SHARED nt_verdict nt_rollback_judge(nt_rollback_state *w, nt_evidence e, uint32_t interval) {
    w->started &= interval != 0;
    w->good &= 1;
    w->until_keep = w->until_keep > interval ? interval : w->until_keep - (w->until_keep > 0);
    w->paused = w->paused > interval ? interval : w->paused;
    nt_verdict verdict = {!w->paused, true, false, false, 0, 0};
    if (!w->started) {
        verdict.doubted = !interval || !e.labelled || !isfinite(e.loss + e.plain_loss + e.size);
        verdict.may_step = verdict.doubted || !e.leaps;
        if (!verdict.doubted)
            nt_rollback_start(w, e, interval, &verdict);
        return verdict;
    }
    if (e.cause == NT_LOSS_BY_WORLD)
        nt_rollback_adopt(w, e);
    if (isfinite(e.size) && e.cause == NT_LOSS_BY_GLITCH)
        verdict.may_step &= !e.leaps;
    else if (!isfinite(e.size) || (e.leaps && !w->paused))
        nt_rollback_go_back(w, interval, &verdict);
    else
        nt_rollback_weigh(w, e, interval, &verdict);
    return verdict;
}

#endif
