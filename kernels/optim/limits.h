/* Bounds what one update can do, and tells rollback.h whether a step caused a high loss. */
#ifndef NT_KERNELS_OPTIM_LIMITS_H
#define NT_KERNELS_OPTIM_LIMITS_H

#include "kernels/optim/rollback.h"
#include "kernels/support/screen.h"

#define NT_LIMITS_YOUTH 32   /* updates */
#define NT_LIMITS_WIDTH 8    /* how many times the peak a gradient's norm may be */
#define NT_LIMITS_YOUNG 1000 /* the same, in the first NT_LIMITS_YOUTH updates */
#define NT_LIMITS_EXCUSES 16 /* the updates for which a sudden loss is taken for a glitch */

/* Step sizes, as shares of the parameters' size. Steps above the first can add up to a divergence,
 * and a single step above the second can be one. */
#define NT_LIMITS_CHURN 0.02
#define NT_LIMITS_LARGE 0.25

/* Checkpoints hold this struct as f64 values. Zeroed limits start afresh. */
typedef struct nt_step_limits {
    double updates;
    double has_units;  /* not 0: some channel is trained in other units; see survey.h */
    double useful;     /* not 0: the recent loss is clearly below that of an output of zeros */
    double judged;     /* updates with a label and a finite gradient, since a restart */
    double peak_norm;  /* of the gradient, fading */
    double later_norm; /* the norm's peak in the second stretch of NT_LIMITS_YOUTH */
    double exceeded;   /* not 0: the latest gradient was clipped */
    double peak_step;  /* these two are root mean squares, which fade slowly and quickly */
    double recent_step;
    double plain_level; /* the greatest recent loss of an output of zeros */
    double excused;     /* updates in a row whose loss was taken for a glitch */
} nt_step_limits;

/* How the peak follows gradients that exceed it. A replay meets one wild sample again and again, so
 * there only a run of them counts. */
typedef struct nt_limits_growth {
    float factor;
    bool needs_run;
} nt_limits_growth;

NT_SHARED double nt_limits_greatest_norm(const nt_step_limits *l) {
    const double width = l->judged < NT_LIMITS_YOUTH ? NT_LIMITS_YOUNG : NT_LIMITS_WIDTH;
    return l->peak_norm > 0 ? width * l->peak_norm : INFINITY;
}

/* Returns what to scale a gradient of that norm by. */
NT_SHARED double nt_limits_clip(nt_step_limits *l, double norm, nt_limits_growth growth) {
    const bool young = l->judged < NT_LIMITS_YOUTH;
    const double limit = nt_limits_greatest_norm(l);
    const bool exceeds = norm > limit;
    const double taken = exceeds ? limit : norm;
    if (young || !exceeds)
        l->peak_norm = nt_greater(taken, l->peak_norm * NT_SCREEN_FADE);
    else if (l->exceeded != 0 || !growth.needs_run)
        l->peak_norm *= growth.factor;
    l->later_norm = young ? 0 : nt_greater(l->later_norm, taken);
    l->exceeded = exceeds;
    l->judged += 1;
    return exceeds ? limit / norm : 1;
}

/* The first gradients have nothing to be judged by. If one dwarfs all that follow, it has spoiled
 * the optimizer's moments and these limits. */
NT_SHARED bool nt_limits_began_wild(const nt_step_limits *l) {
    return l->judged == 2 * NT_LIMITS_YOUTH && l->later_norm > 0 &&
           l->peak_norm > 100 * l->later_norm;
}

/* The step that an update is about to take. */
typedef struct nt_step_forecast {
    double size;     /* its root mean square */
    double decrease; /* of the loss, to first order; 0 if there is no loss */
} nt_step_forecast;

NT_SHARED double nt_limits_large_step(const nt_evidence *e) {
    return NT_LIMITS_LARGE * sqrt(nt_greater(e->size, NT_MIN_SIZE));
}

/* A leap is a step that is large beside the parameters, and would either move the output by several
 * times the labels' size, or dwarf all the steps that have worked so far. A huge first step is a
 * leap too. */
NT_SHARED bool nt_limits_is_leap(const nt_step_limits *l, nt_step_forecast step,
                                 const nt_evidence *e) {
    if (!(step.size > nt_limits_large_step(e)))
        return false;
    if (l->judged == 1 && step.size > NT_LIMITS_YOUNG * nt_limits_large_step(e))
        return true;
    const double level = nt_greater(nt_greater(e->loss, e->plain_loss), l->plain_level);
    const bool overshoots = step.decrease * step.decrease > 64 * e->loss * level;
    const bool has_worked = step.decrease == 0 || e->loss < l->plain_level / 4;
    return overshoots || (has_worked && l->peak_step > 0 && step.size > 30 * l->peak_step);
}

NT_SHARED bool nt_limits_surges(const nt_rollback_state *state, float loss) {
    return state->started && loss > NT_DIVERGED_LOSS * fmaxf(state->usual, state->peak);
}

/* Fills in the rest of the evidence. A loss that surges after a small step is no divergence. */
NT_SHARED void nt_limits_weigh(nt_step_limits *l, const nt_rollback_state *state,
                               nt_step_forecast step, nt_evidence *e) {
    const double size = sqrt(nt_greater(e->size, NT_MIN_USELESS_SIZE));
    const bool excused = nt_limits_surges(state, e->loss) &&
                         (l->excused > 0 || l->recent_step < nt_limits_large_step(e));
    l->excused = excused && l->excused < NT_LIMITS_EXCUSES ? l->excused + 1 : 0;
    e->cause = !excused ? NT_LOSS_AS_USUAL : l->excused > 0 ? NT_LOSS_BY_GLITCH : NT_LOSS_BY_WORLD;
    l->plain_level = nt_greater(l->plain_level, state->started ? state->recent_plain : 0);
    e->plain_level = (float)l->plain_level;
    e->churns = l->recent_step > NT_LIMITS_CHURN * size;
    e->leaps = nt_limits_is_leap(l, step, e);
}

NT_SHARED void nt_limits_note_step(nt_step_limits *l, double size) {
    l->peak_step = nt_greater(size, l->peak_step * NT_SCREEN_FADE);
    l->recent_step = nt_greater(size, l->recent_step * 0.9);
}

#endif
