/* Finds the usual interval between samples, by the rules of docs/logs.md. */
#include "runtime/formats/intervals.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/support/random.h"

#define MAX_SAMPLED 1024
#define MIN_REGULAR 3 /* intervals, to tell a gap */
#define MIN_IRREGULAR 16
#define LONGEST_BURST 128

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Fills `sorted` with the longest interval in each of some runs of `run` intervals, and returns how
 * many. Runs are drawn at random, since an even stride could fall in with a pattern. */
static size_t sample_longest(const double *times, size_t intervals, size_t run, double *sorted) {
    const size_t runs = intervals / run;
    const size_t count = nt_min_size(runs, MAX_SAMPLED);
    for (size_t i = 0; i < count; ++i) {
        const double *first = times + run * (count == runs ? i : nt_mix(i + 1) % runs);
        sorted[i] = -INFINITY;
        for (size_t k = 0; k < run; ++k)
            sorted[i] = fmax(sorted[i], first[k + 1] - first[k]);
    }
    qsort(sorted, count, sizeof *sorted, ascending);
    return count;
}

/* The longest interval of a typical run. Runs grow until one spans a tick of a coarse clock. */
static double typical_longest(const double *times, size_t intervals) {
    double sorted[MAX_SAMPLED];
    for (size_t run = nt_min_size(LONGEST_BURST, intervals / 4); run <= intervals; run *= 2) {
        const double longest = sorted[(sample_longest(times, intervals, run, sorted) - 1) / 2];
        if (longest > 0)
            return longest;
    }
    return INFINITY;
}

nt_intervals nt_intervals_of(const double *times, size_t count) {
    nt_intervals found = {.longest = INFINITY};
    if (count < 2)
        return found;
    const size_t intervals = count - 1;
    double sorted[MAX_SAMPLED];
    const size_t last = sample_longest(times, intervals, 1, sorted) - 1;
    const double low = sorted[last / 10];
    const double high = sorted[last * 9 / 10];
    found.median = sorted[last / 2];
    /* A clock that is rounded to its own step gives steps of 1 and 2. */
    found.regular = intervals >= MIN_REGULAR && low > 0 && high <= 2.01 * low;
    if (found.regular)
        found.longest = fmax(1.75 * found.median, found.median + 1.5 * (high - low));
    else if (intervals >= MIN_IRREGULAR)
        found.longest = 2 * typical_longest(times, intervals);
    return found;
}
