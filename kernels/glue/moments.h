/* Finds the mean and spread of each channel of a `standardize` node, in a warm-up, and again if the
 * signal later outgrows them. */
#ifndef NT_KERNELS_GLUE_MOMENTS_H
#define NT_KERNELS_GLUE_MOMENTS_H

#include "kernels/support/clock.h"
#include "kernels/support/screen.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

#define NT_MOMENTS_PARTS 16    /* the limit on tasks */
#define NT_MOMENTS_STREAMS 8   /* streams sampled in a tick, once the warm-up is over */
#define NT_MOMENTS_LEAK 0.02   /* the share of ticks that may stray without widening the scale */
#define NT_MOMENTS_NOTICE 0.02 /* the smallest move of a scale that counts as drift */

/* Welford's sums. Each stream's value counts as its share of a tick. */
typedef struct nt_running_moments {
    double count;
    double mean;
    double squares;
} nt_running_moments;

typedef enum nt_scale_origin {
    NT_SCALE_UNSEEN,
    NT_SCALE_FIRST_WARM_UP,
    NT_SCALE_RESTARTED,
    NT_SCALE_GIVEN, /* loaded with weights that depend on the scale, so it never moves */
} nt_scale_origin;

/* Tracks whether a channel's scale still fits. Checkpoints hold this struct as f64 values. */
typedef struct nt_scale_tracker {
    nt_screen screen;
    nt_running_moments strays; /* the values that the scale has not fitted */
    double noticed_mean;       /* the scale as of its latest drift */
    double noticed_spread;
    double origin; /* an nt_scale_origin */
} nt_scale_tracker;

typedef struct nt_moments_arguments {
    uint32_t streams;
    uint32_t size;
    float stray; /* the size of an output that does not fit */
    double ticks;
    const nt_clock *clock;
    const float *x;     /* [streams, size] */
    const float *when;  /* [streams]: only those above 0 count; or NULL */
    const float *floor; /* or NULL */
    nt_running_moments *running;
    nt_scale_tracker *trackers;
    /* [tasks]. Their sum grows by 1 when every channel's scale moves by its own spread. */
    double *drift;
    float *mean;
    float *spread;
} nt_moments_arguments;

NT_SHARED uint32_t nt_moments_width(uint32_t size) {
    return (uint32_t)nt_round_up(nt_divide_up(size ? size : 1, NT_MOMENTS_PARTS), 32);
}

NT_SHARED size_t nt_moments_parts(uint32_t size) {
    return nt_divide_up(size, nt_moments_width(size));
}

NT_SHARED size_t nt_moments_tasks(const nt_moments_arguments *a) {
    return nt_moments_parts(a->size);
}

NT_SHARED void nt_moments_add(nt_running_moments *m, double x, double share) {
    const double from_mean = x - m->mean;
    m->count += share;
    m->mean = m->count == share ? x : m->mean + from_mean * share / m->count;
    m->squares += share * from_mean * (x - m->mean);
}

/* Returns false for a value that cannot be judged yet, and brings a wild one in to the screen. */
NT_SHARED bool nt_moments_screen(nt_screen *screen, double *x) {
    const double excess = nt_screen_take(screen, *x, false);
    if (excess > 1)
        *x = screen->centre + copysign(NT_SCREEN_WIDTH * screen->reach, *x - screen->centre);
    return isfinite(excess);
}

/* Until a channel varies, and with no floor, nothing shows its unit. */
NT_SHARED void nt_moments_publish(const nt_moments_arguments *a, uint32_t i) {
    const nt_running_moments m = a->running[i];
    if (m.squares > 0 || a->floor) {
        a->mean[i] = (float)m.mean;
        a->spread[i] = fmaxf((float)sqrt(m.squares / m.count), a->floor ? a->floor[i] : 1e-30F);
    } else if (a->trackers[i].origin == NT_SCALE_FIRST_WARM_UP) {
        a->mean[i] = (float)m.mean;
    }
}

/* Nothing can have been learned from a channel that has not varied, so its warm-up starts anew. */
NT_SHARED void nt_moments_restart(const nt_moments_arguments *a, uint32_t i, double x) {
    const nt_running_moments none = {0, 0, 0};
    a->running[i] = none;
    a->trackers[i].origin = NT_SCALE_RESTARTED;
    if ((float)x != a->mean[i])
        a->spread[i] = fmaxf(fabsf((float)x - a->mean[i]), 1e-30F);
}

/* The new scale fits the strays and what came before them alike. */
NT_SHARED void nt_moments_widen(const nt_moments_arguments *a, uint32_t i) {
    nt_running_moments *old = &a->running[i];
    nt_running_moments *strays = &a->trackers[i].strays;
    const double half_way = (strays->mean - old->mean) / 2;
    const double variance =
        (old->squares / old->count + strays->squares / strays->count) / 2 + half_way * half_way;
    const nt_running_moments none = {0, 0, 0};
    old->mean += half_way;
    old->squares = variance * old->count;
    *strays = none;
    nt_moments_publish(a, i);
}

NT_SHARED void nt_moments_track(const nt_moments_arguments *a, uint32_t i, double x, double share) {
    nt_scale_tracker *tracker = &a->trackers[i];
    nt_running_moments *strays = &tracker->strays;
    if (fabs(x - a->mean[i]) >= a->stray * (double)a->spread[i]) {
        if (nt_moments_screen(&tracker->screen, &x))
            nt_moments_add(strays, x, share);
        if (strays->count >= a->ticks)
            nt_moments_widen(a, i);
    } else if (strays->count > 0) {
        const double left = nt_greater(strays->count - NT_MOMENTS_LEAK * share, 0);
        strays->squares *= left / strays->count;
        strays->count = left;
        nt_screen_take(&tracker->screen, x, false);
    }
}

NT_SHARED bool nt_moments_are_warm(const nt_moments_arguments *a, uint32_t i) {
    return a->running[i].count >= a->ticks * (1 - 1e-9);
}

NT_SHARED void nt_moments_take(const nt_moments_arguments *a, uint32_t i, double x, double share) {
    const nt_running_moments m = a->running[i];
    const bool first_change = !a->floor && m.count > 0 && m.squares == 0 && x != m.mean;
    if (nt_moments_are_warm(a, i) && !first_change) {
        nt_moments_track(a, i, x, share);
        return;
    }
    nt_scale_tracker *tracker = &a->trackers[i];
    if (!nt_moments_screen(&tracker->screen, &x)) {
        a->mean[i] = m.count == 0 ? (float)tracker->screen.centre : a->mean[i];
        return;
    }
    if (first_change && (tracker->origin != NT_SCALE_RESTARTED || nt_moments_are_warm(a, i)))
        nt_moments_restart(a, i, x);
    nt_moments_add(&a->running[i], x, 1.0 / a->streams);
    nt_moments_publish(a, i);
}

/* How far a channel's scale has moved since that was last counted, in spreads. */
NT_SHARED double nt_moments_notice(const nt_moments_arguments *a, uint32_t i) {
    nt_scale_tracker *tracker = &a->trackers[i];
    const double moved =
        fabs(a->mean[i] - tracker->noticed_mean) + fabs(a->spread[i] - tracker->noticed_spread);
    if (!(moved > NT_MOMENTS_NOTICE * a->spread[i]))
        return 0;
    const bool is_first = tracker->noticed_spread == 0;
    tracker->noticed_mean = a->mean[i];
    tracker->noticed_spread = a->spread[i];
    return is_first ? 0 : nt_lesser(moved / a->spread[i], 1);
}

NT_SHARED void nt_moments_task(const nt_moments_arguments *a, size_t part) {
    const uint32_t first = (uint32_t)part * nt_moments_width(a->size);
    double moved = 0;
    NT_ACROSS(i, first, nt_min_size(first + nt_moments_width(a->size), a->size)) {
        const bool warm = nt_moments_are_warm(a, i);
        nt_scale_tracker *tracker = &a->trackers[i];
        if (tracker->origin == NT_SCALE_UNSEEN)
            tracker->origin = warm ? NT_SCALE_GIVEN : NT_SCALE_FIRST_WARM_UP;
        if (warm && tracker->origin == NT_SCALE_GIVEN)
            continue;
        const uint32_t count =
            warm ? (uint32_t)nt_min_size(a->streams, NT_MOMENTS_STREAMS) : a->streams;
        for (uint32_t k = 0; k < count; ++k) {
            const uint32_t stream =
                count == a->streams ? k : (uint32_t)((a->clock->tick * count + k) % a->streams);
            const double x = a->x[(size_t)stream * a->size + i];
            if (nt_clock_teaches(a->clock, stream, 0) && isfinite(x) &&
                (!a->when || a->when[stream] > 0))
                nt_moments_take(a, i, x, 1.0 / count);
        }
        moved += nt_moments_notice(a, i);
    }
    NT_SUM_LANES(moved);
    if (NT_LANE == 0 && moved > 0)
        a->drift[part] += moved / a->size;
}

NT_KERNEL_DECLARE(moments);

NT_END_C

#endif
