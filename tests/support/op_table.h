/* The table that every learning op joins: its YAML, and what it computes, in f64. */
#ifndef NT_TESTS_SUPPORT_OP_TABLE_H
#define NT_TESTS_SUPPORT_OP_TABLE_H

#include <stddef.h>

#include "tests/support/functions.h"

#define MAX_OP_TENSORS 12

/* The inputs `left` and `right` are lists of up to OP_PLACES indices below OP_FEATURES. */
#define OP_PLACES 5
#define OP_FEATURES 11

/* One tick of one stream, as an op's reference sees it. */
typedef struct op_tick {
    size_t inputs;
    size_t units;
    const double *x; /* this tick's; the tick before is at x - inputs, back to the stream's start */
    size_t age;      /* the ticks since that start */
    double dt;
    float pick;             /* 0, 1 or 3, or now and then 4 */
    const float *lists;     /* [2, OP_PLACES], some of them out of range */
    double *const *p;       /* the row's tensors */
    double *const *unmoved; /* the same, before a finite difference moved them */
    double *state;          /* 2 * units values that start as 0 */
} op_tick;

typedef struct op_row {
    const char *name;
    /* The last node is `it`. They read `pre`, and may read `dt`, `unlabelled`, `pick`, `left` and
     * `right`. UNITS is replaced, and TWICE by twice that. */
    const char *nodes;
    /* Writes y, and returns its size. */
    size_t (*reference)(const op_tick *t, const void *argument, double *y);
    const void *argument;
    const char *tensors[MAX_OP_TENSORS];
} op_row;

/* Ended by a row with no name. */
extern const op_row op_table[];

#endif
