/* Holds a signal's last value in place of a step that is far larger than any before.
 *
 * A screen (screen.h) only weighs a sample down. A forecaster's features would carry a glitch for
 * hundreds of ticks, so it has to be kept out of them. */
#ifndef NT_KERNELS_FORECAST_DESPIKER_H
#define NT_KERNELS_FORECAST_DESPIKER_H

#include "kernels/support/label_range.h"

#define NT_DESPIKER_YOUTH 32 /* the values that it takes on trust */
#define NT_DESPIKER_HOLD 16  /* the most that it holds back in a row */
#define NT_DESPIKER_WIDTH 3  /* in peaks, and half as much again for each that it has held */

/* A zeroed one has seen nothing. */
typedef struct nt_despiker {
    double value;
    double peak; /* the largest step that it has passed, fading */
    double held; /* for how many values in a row */
    double seen;
    double suspect;       /* the latest that it has held back */
    nt_label_range range; /* of those that it has passed */
} nt_despiker;

/* The despiker after `x`. A step of a usual size passes once the next value bears it out. */
NT_SHARED nt_despiker nt_despike(nt_despiker d, double x, double awake) {
    const double step = d.seen > 0 ? fabs(x - d.value) : 0;
    double limit = NT_DESPIKER_WIDTH * d.peak;
    for (int held = 0; held < NT_DESPIKER_HOLD && held < d.held; ++held)
        limit *= 1.5;
    const bool judges = d.seen >= NT_DESPIKER_YOUTH && d.held < NT_DESPIKER_HOLD;
    const bool borne_out =
        d.held > 0 && fabs(x - d.suspect) < step / 2 && step <= 2 * (d.range.high - d.range.low);
    if (!isfinite(x) || (judges && step > limit && !borne_out)) {
        d.suspect = isfinite(x) ? x : d.value;
        d.held += 1;
        return d;
    }
    const nt_label_range point = {x, x};
    const nt_despiker passed = {x, nt_greater(step, d.peak * (1 - awake * (1 - NT_SCREEN_FADE))),
                                0, nt_lesser(d.seen + 1, NT_DESPIKER_YOUTH),
                                x, d.seen > 0 ? nt_range_join(d.range, point) : point};
    return passed;
}

#endif
