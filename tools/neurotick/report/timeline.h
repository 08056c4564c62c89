/* Series over a run of any length, in fixed memory: the least, mean and greatest value in each of a
 * few hundred stretches, and each value of the latest ticks. */
#ifndef NT_TOOLS_NEUROTICK_REPORT_TIMELINE_H
#define NT_TOOLS_NEUROTICK_REPORT_TIMELINE_H

#include "kernels/support/portable.h"
#include "runtime/formats/json.h"

#define STRETCHES 512
#define LATEST_TICKS 1000

typedef struct tally {
    float least;
    float greatest;
    double sum;
    uint64_t count; /* of finite values */
} tally;

typedef struct stretch {
    uint64_t ticks;
    uint32_t next; /* in time */
} stretch;

/* Starts zeroed. Once the stretches run out, each new one takes the place that merging two old ones
 * frees, so no tick does more than one merge. */
typedef struct timeline {
    size_t width;   /* the number of series */
    uint64_t ticks; /* that were added */
    float *row;     /* [width]: the caller fills it for each tick. NaN is no value. */
    float *latest;  /* [LATEST_TICKS, width], a ring */
    tally *tallies; /* [STRETCHES, width] */
    stretch stretches[STRETCHES];
    uint32_t used;
    uint32_t newest;
    uint32_t merging;     /* the stretch that takes in its next */
    uint32_t merges_left; /* until all are `stride` long */
    uint64_t stride;
} timeline;

/* Before timeline_open: adds so many series, and returns the number of the first. */
size_t timeline_reserve(timeline *t, size_t count);

/* False when out of memory. */
bool timeline_open(timeline *t);

/* Adds `row` as the next tick, and clears it. It allocates nothing. */
void timeline_add(timeline *t);

/* A series over the whole run. */
tally timeline_total(const timeline *t, size_t series);

/* The ticks in each stretch. Like all of the report's JSON, it is NULL when out of memory. */
json_t *timeline_stretches_json(const timeline *t);

/* An object with the lists `least`, `mean`, `greatest` and `latest`. */
json_t *timeline_series_json(const timeline *t, size_t series);

void timeline_release(timeline *t);

/* Takes both, and returns the list, or NULL if either is. */
json_t *appended(json_t *list, json_t *item);

#endif
