/* A wide layer that adds up the rows of a table that its samples list.
 *
 * Going back, a row's gradient is the sum over the samples that list it, in their order. A CPU
 * walks the samples and adds to rows. A GPU first groups the samples by feature, so that one warp
 * can add up each row with no atomics. A gradient is 0 outside its `used` rows, so only those are
 * cleared. */
#ifndef NT_KERNELS_SPARSE_SPARSE_H
#define NT_KERNELS_SPARSE_SPARSE_H

#include "kernels/dense/quantize.h"
#include "kernels/optim/rows.h"
#include "kernels/sparse/lists.h"

NT_BEGIN_C

/* The table, or its factorizer, whose row r is added to every row r + k `rows` of the table. */
typedef struct nt_sparse_table {
    uint32_t rows; /* 0 for no factorizer */
    const float *values;
    float *gradient;
    uint32_t *used;   /* how many rows have a gradient, and then which */
    uint32_t *counts; /* [rows]: scratch that is 0 between updates */
    uint32_t *starts; /* [rows + 1]: on a GPU, where each row's samples are among `grouped` */
} nt_sparse_table;

/* A CPU has only the first two, and a GPU goes back by the rest, in their order. */
typedef enum nt_sparse_stage {
    NT_SPARSE_SUM,
    NT_SPARSE_BACK,
    NT_SPARSE_FOLD,   /* before the sum: fills `folded` */
    NT_SPARSE_COUNT,  /* each row's samples, which gives each its place in the group */
    NT_SPARSE_FORGET, /* clears the rows that are no longer used */
    NT_SPARSE_SCAN,   /* lays the groups out, and lists the used rows */
    NT_SPARSE_PLACE,
    NT_SPARSE_ORDER, /* sorts each group, since places were taken in any order */
    NT_SPARSE_GATHER,
    NT_SPARSE_FACTOR, /* the factorizer's gradient, from the table's */
    NT_SPARSE_BIAS,
    NT_SPARSE_STAGES,
} nt_sparse_stage;

typedef struct nt_sparse_arguments {
    nt_sparse_stage stage;
    uint32_t width;
    uint32_t bias_parts;
    float scale;
    bool lazy; /* or else every row counts as used */
    nt_lists lists;
    nt_sparse_table table;
    nt_sparse_table shared;
    const float *bias;
    float *sums;           /* [samples, width]; going back, their gradient */
    float *bias_gradients; /* [bias_parts, width] */

    /* On a GPU. */
    void *folded;      /* or NULL: each row with its factorizer's added, as int16_t if quantised */
    uint32_t *places;  /* [samples, lists.max] */
    uint32_t *grouped; /* as many */
} nt_sparse_arguments;

/* The two loops that a CPU's instruction sets do differently. */
typedef struct nt_sparse_loops {
    void (*sum)(const nt_sparse_arguments *a, size_t sample);
    void (*add)(float *to, const float *from, size_t count);
} nt_sparse_loops;

void nt_sparse_run(const nt_sparse_arguments *a, const nt_target *target, nt_sparse_loops loops);

NT_KERNEL_DECLARE(sparse);
NT_SIMD_DECLARE(nt_cpu_function, nt_sparse);

/* The launch of the stages from NT_SPARSE_COUNT to NT_SPARSE_ORDER. */
nt_launch nt_sparse_group_launch(const nt_sparse_arguments *a, const nt_target *target);

NT_END_C

#endif
