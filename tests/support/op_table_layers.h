/* More rows for the op harness: convolutions, LSTMs, GRUs, and layers at several positions. */
#ifndef NT_TESTS_SUPPORT_OP_TABLE_LAYERS_H
#define NT_TESTS_SUPPORT_OP_TABLE_LAYERS_H

#include "tests/support/op_table.h"

/* Ended by a row with no name. */
extern const op_row op_table_layers[];

/* A conv1d node's keys, and the length of each channel of its source. */
typedef struct op_convolution {
    size_t channels;
    size_t length;
    size_t filters;
    size_t kernel;
    size_t stride;
    size_t dilation;
    size_t padding[2];
    size_t groups;
    const char *activation;
} op_convolution;

/* Writes y, and returns its size. `bias` may be NULL. */
size_t op_convolve(const op_convolution *c, const double *x, const double *weight,
                   const double *bias, double *y);

/* `axes` has one down and one across. Channels, filters, groups and activation are of the first. */
size_t op_convolve_2d(const op_convolution *axes, const double *x, const double *weight,
                      const double *bias, double *y);

#endif
