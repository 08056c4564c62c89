/* Judges each update, keeps the last good parameters, and says when to go back to them.
 *
 * There are two copies. One is good. The other becomes so once it has stood for a whole interval,
 * so that a slow divergence cannot reach both. docs/guards.md gives the rules to users. */
#ifndef NT_KERNELS_OPTIM_ROLLBACK_H
#define NT_KERNELS_OPTIM_ROLLBACK_H

#include <math.h>

#include "kernels/support/portable.h"

/* The factors by which the loss, or the parameters' mean square, grows in a divergence. Parameters
 * near 0 count as having a mean square of NT_MIN_SIZE. */
#define NT_DIVERGED_LOSS 16
#define NT_DIVERGED_SIZE 100
#define NT_MIN_SIZE 0.25F

/* Bounded outputs or a `clamp` can keep a divergence under those factors. So these lower limits
 * apply while the steps are large and the loss is worse than that of an output of zeros. */
#define NT_USELESS_SIZE 4
#define NT_MIN_USELESS_SIZE 0.01F

/* What the host is told of an update. A sound update that stepped has none of these bits. */
#define NT_UPDATE_SKIPPED 1U /* its gradient was not finite */
#define NT_UPDATE_ROLLED_BACK 2U
#define NT_UPDATE_DOUBTED 4U /* it did not show the parameters before it to be sound */
#define NT_UPDATE_CLIPPED 8U /* its gradient was an outlier */
#define NT_UPDATE_RESTED 16U /* it had nothing to learn but noise */

/* Checkpoints hold this as 32-bit words. Zeros start afresh, at the next labelled update. */
typedef struct nt_rollback_state {
    uint32_t started;
    uint32_t good;       /* the index of the good copy */
    uint32_t until_keep; /* these two count updates */
    uint32_t paused;
    float usual;  /* the greatest loss of past intervals, slowly forgotten */
    float peak;   /* the greatest loss of the current interval */
    float recent; /* running means of the loss, and of that of an output of zeros */
    float recent_plain;
    float sizes[2];  /* each copy's mean square */
    float losses[2]; /* `recent` as it was when each copy was made */
} nt_rollback_state;

typedef enum nt_loss_cause {
    NT_LOSS_AS_USUAL,
    NT_LOSS_BY_GLITCH, /* the loss surged, and not because of a step */
    NT_LOSS_BY_WORLD,  /* such a surge has lasted, so the data has changed */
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
    bool leaps;  /* the next step would diverge at once */
} nt_evidence;

typedef struct nt_verdict {
    bool may_step;
    bool doubted;
    bool restores; /* from the copy `good` */
    bool clears;   /* the optimizer's moments */
    uint8_t good;
    /* A bit for each copy that gets the parameters, as restored or before the step. */
    uint8_t keeps;
} nt_verdict;

NT_SHARED void nt_rollback_keep(nt_rollback_state *state, unsigned copy, float size,
                                uint32_t interval, nt_verdict *verdict) {
    state->sizes[copy] = size;
    state->losses[copy] = state->recent;
    state->until_keep = interval;
    state->peak = 0;
    verdict->keeps |= (uint8_t)(1 << copy);
}

NT_SHARED void nt_rollback_start(nt_rollback_state *state, nt_evidence e, uint32_t interval,
                                 nt_verdict *verdict) {
    state->started = 1;
    state->paused = 0;
    state->usual = state->recent = e.loss;
    state->recent_plain = e.plain_loss;
    nt_rollback_keep(state, 0, e.size, interval, verdict);
    nt_rollback_keep(state, 1, e.size, interval, verdict);
}

NT_SHARED void nt_rollback_go_back(nt_rollback_state *state, uint32_t interval,
                                   nt_verdict *verdict) {
    verdict->restores = verdict->clears = true;
    verdict->may_step = false;
    verdict->good = (uint8_t)state->good;
    state->paused = interval;
    state->recent = state->losses[state->good];
    nt_rollback_keep(state, 1 - state->good, state->sizes[state->good], interval, verdict);
}

/* In the pause after a rollback the parameters are the good ones, so their loss becomes the usual
 * loss. That keeps changed data from being taken for divergence twice. */
NT_SHARED void nt_rollback_rest(nt_rollback_state *state, float loss) {
    state->usual = fmaxf(state->usual, loss);
    state->losses[0] = state->losses[1] = state->recent;
    --state->paused;
}

/* Takes a lasting rise of the loss, which no step caused, as the new usual level. */
NT_SHARED void nt_rollback_adopt(nt_rollback_state *state, nt_evidence e) {
    state->usual = fmaxf(e.loss, e.plain_loss);
    state->losses[0] = state->losses[1] = state->recent = e.loss;
    state->recent_plain = e.plain_loss;
}

/* Judges the parameters by a loss that was no glitch. */
NT_SHARED void nt_rollback_weigh(nt_rollback_state *state, nt_evidence e, uint32_t interval,
                                 nt_verdict *verdict) {
    const bool finite = e.labelled && isfinite(e.loss) && isfinite(e.plain_loss);
    if (finite) {
        state->recent += (e.loss - state->recent) / 16;
        state->recent_plain += (e.plain_loss - state->recent_plain) / 16;
    }
    const float good_size = state->sizes[state->good];
    const bool worse = e.labelled && (!finite || state->recent > 2 * state->losses[state->good]);
    const bool useless = worse && state->recent > 1.25F * fmaxf(state->recent_plain, e.plain_level);
    /* A given gradient stands for both losses, so it cannot show that the output is useless. */
    const bool suspect = useless || !finite || state->recent == state->recent_plain;
    const bool grown =
        e.size > (useless && e.churns ? NT_USELESS_SIZE * fmaxf(good_size, NT_MIN_USELESS_SIZE)
                                      : NT_DIVERGED_SIZE * fmaxf(good_size, NT_MIN_SIZE));
    const float usual = fmaxf(state->usual, fmaxf(e.plain_loss, e.plain_level));
    const bool wild = e.labelled && e.churns && e.loss > NT_DIVERGED_LOSS * usual;
    if (!state->paused && (wild || (grown && worse && suspect))) {
        nt_rollback_go_back(state, interval, verdict);
    } else if (!finite) {
        state->paused -= state->paused > 1;
    } else if (state->paused) {
        verdict->doubted = false;
        nt_rollback_rest(state, e.loss);
    } else {
        verdict->doubted = grown || useless;
        state->peak = fmaxf(state->peak, fmaxf(e.loss, e.plain_loss));
        if (!state->until_keep && !useless) {
            state->usual = fmaxf(0.9F * state->usual, state->peak);
            state->good = 1 - state->good;
            nt_rollback_keep(state, 1 - state->good, e.size, interval, verdict);
        }
    }
}

/* `interval` is in updates, and 0 switches rollback off. */
NT_SHARED nt_verdict nt_rollback_judge(nt_rollback_state *state, nt_evidence e, uint32_t interval) {
    state->started &= interval != 0;
    state->good &= 1;
    state->until_keep =
        state->until_keep > interval ? interval : state->until_keep - (state->until_keep > 0);
    state->paused = state->paused > interval ? interval : state->paused;
    nt_verdict verdict = {!state->paused, true, false, false, 0, 0};
    if (!state->started) {
        verdict.doubted = !interval || !e.labelled || !isfinite(e.loss + e.plain_loss + e.size);
        verdict.may_step = verdict.doubted || !e.leaps;
        if (!verdict.doubted)
            nt_rollback_start(state, e, interval, &verdict);
        return verdict;
    }
    if (e.cause == NT_LOSS_BY_WORLD)
        nt_rollback_adopt(state, e);
    if (isfinite(e.size) && e.cause == NT_LOSS_BY_GLITCH)
        verdict.may_step &= !e.leaps;
    else if (!isfinite(e.size) || (e.leaps && !state->paused))
        nt_rollback_go_back(state, interval, &verdict);
    else
        nt_rollback_weigh(state, e, interval, &verdict);
    return verdict;
}

#endif
