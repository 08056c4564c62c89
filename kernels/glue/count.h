/* Counts the values of a signal that a node could not take as they were. */
#ifndef NT_KERNELS_GLUE_COUNT_H
#define NT_KERNELS_GLUE_COUNT_H

#include "kernels/support/clock.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef enum nt_count_rule {
    NT_COUNT_CLIPPED,  /* those whose size is not below the limit */
    NT_COUNT_NO_INDEX, /* those that are no whole number below it, but for NaN */
    NT_COUNT_OUTSIDE,  /* those that are finite, and outside the range */
} nt_count_rule;

typedef struct nt_count_range {
    double min;
    double max;
    uint64_t whole; /* not 0: fractions are outside too */
} nt_count_range;

typedef struct nt_count_arguments {
    nt_count_rule rule;
    uint32_t size;
    uint32_t first_tick; /* nothing counts before it */
    float limit;
    const nt_count_range *range; /* in place of the limit; an edit can change it */
    const nt_clock *clock;
    const float *values;
    uint32_t *tally; /* [tasks], in the frame */
} nt_count_arguments;

/* A warp waits for each 32 values in turn, so a part has few. */
NT_SHARED size_t nt_count_parts(size_t size) {
    return nt_min_size(nt_divide_up(size, 64), 256);
}

NT_SHARED size_t nt_count_tasks(const nt_count_arguments *a) {
    return nt_count_parts(a->size);
}

NT_SHARED bool nt_count_is_outside(const nt_count_range *range, float value) {
    return fabsf(value) < INFINITY &&
           (value < range->min || value > range->max || (range->whole && value > floorf(value)));
}

NT_SHARED void nt_count_task(const nt_count_arguments *a, size_t part) {
    const size_t width = nt_divide_up(a->size, nt_count_tasks(a));
    const uint32_t end = (uint32_t)nt_min_size((part + 1) * width, a->size);
    uint32_t found = 0;
    NT_ACROSS(i, (uint32_t)(part * width), end) {
        const float value = a->values[i];
        if (a->rule == NT_COUNT_CLIPPED)
            found += !(fabsf(value) < a->limit);
        else if (a->rule == NT_COUNT_OUTSIDE)
            found += nt_count_is_outside(a->range, value);
        else
            found += value < 0 || value >= a->limit || value > floorf(value);
    }
    NT_SUM_LANES(found);
    if (NT_LANE == 0)
        a->tally[part] = a->clock->tick >= a->first_tick ? found : 0;
}

NT_KERNEL_DECLARE(count);

NT_END_C

#endif
