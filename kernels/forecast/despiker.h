/* Holds a signal's last value in place of a step that is far larger than any before.
 *
 * A screen (screen.h) only weighs a sample down. A forecaster's features would carry a glitch for
 * hundreds of ticks, so it has to be kept out of them. */
#ifndef NT_KERNELS_FORECAST_DESPIKER_H
#define NT_KERNELS_FORECAST_DESPIKER_H

#include "kernels/support/label_range.h"

#define NT_DESPIKER_START 3  /* the values of which it takes the middle one, to begin with */
#define NT_DESPIKER_YOUTH 32 /* until so many, it knows little of the steps */
#define NT_DESPIKER_HOLD 16  /* the most that it holds back in a row, unless they are one value */
#define NT_DESPIKER_WIDTH 3  /* in peaks, and half as much again for each that it has held */

/* A zeroed one has seen nothing. */
typedef struct nt_despiker {
    double value;
    double peak; /* the largest step that it has passed, fading */
    double held; /* for how many values in a row */
    double seen;
    double suspect;       /* the latest that it has held back */
    double excursion;     /* how far the last run of several such went, before it came back */
    nt_label_range range; /* of those that it has passed */
} nt_despiker;

/* Any one of the first values may be the wild one. */
NT_SHARED nt_despiker nt_despiker_start(nt_despiker d, double x) {
    const double low = nt_lesser(d.value, d.suspect);
    const double high = nt_greater(d.value, d.suspect);
    const bool third = d.seen + 1 >= NT_DESPIKER_START;
    const double middle = nt_greater(low, nt_lesser(high, x));
    const double peak = nt_lesser(middle - nt_lesser(low, x), nt_greater(high, x) - middle);
    const double value = third && fabs(x - middle) > NT_DESPIKER_WIDTH * peak ? middle : x;
    const nt_despiker next = {value, third ? peak : 0, 0, d.seen + 1, d.value, 0, {value, value}};
    return next;
}

/* Whether `x` bears out the value before it, which was held back. A step then passes if it is of a
 * usual size, or recurs, as a flag's does. A sensor's code for an error repeats exactly. */
NT_SHARED bool nt_despiker_is_borne_out(const nt_despiker *d, double x, double step) {
    const bool recurs = x != d->suspect && step <= 2 * d->excursion;
    return d->held > 0 && fabs(x - d->suspect) < step / 2 &&
           (d->seen < NT_DESPIKER_YOUTH || recurs || step <= 2 * (d->range.high - d->range.low));
}

/* The despiker after `x`. A signal that has never moved gives it nothing to judge by. */
NT_SHARED nt_despiker nt_despike(nt_despiker d, double x, double awake) {
    if (isfinite(x) && d.seen < NT_DESPIKER_START)
        return nt_despiker_start(d, x);
    const double step = fabs(x - d.value);
    double limit = (d.seen < NT_DESPIKER_YOUTH ? 8 : 1) * NT_DESPIKER_WIDTH * d.peak;
    for (int held = 0; held < NT_DESPIKER_HOLD && held < d.held; ++held)
        limit *= 1.5;
    const bool judges = d.peak > 0 && d.held < (x == d.suspect ? NT_SCREEN_HOLD : NT_DESPIKER_HOLD);
    if (!isfinite(x) || (judges && step > limit && !nt_despiker_is_borne_out(&d, x, step))) {
        d.suspect = isfinite(x) ? x : d.value;
        d.held += 1;
        return d;
    }
    const double went = fabs(d.suspect - d.value);
    const nt_label_range point = {x, x};
    const nt_despiker passed = {
        x,
        nt_greater(step, d.peak * (1 - awake * (1 - NT_SCREEN_FADE))),
        0,
        nt_lesser(d.seen + 1, NT_DESPIKER_YOUTH),
        x,
        d.held > 1 && d.held <= NT_DESPIKER_HOLD && step < went / 2 ? went : d.excursion,
        nt_range_join(d.range, point)};
    return passed;
}

#endif
