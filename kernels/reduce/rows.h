/* Reduces each row to one value, or takes that value's gradient back to the row. It works in f64,
 * so that a product does not overflow on the way. */
#ifndef NT_KERNELS_REDUCE_ROWS_H
#define NT_KERNELS_REDUCE_ROWS_H

#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef enum nt_reduce_function {
    NT_REDUCE_SUM,
    NT_REDUCE_MEAN,
    NT_REDUCE_MAX,
    NT_REDUCE_MIN,
    NT_REDUCE_PRODUCT,
} nt_reduce_function;

typedef struct nt_reduce_rows_arguments {
    uint32_t rows;
    uint32_t width;
    nt_reduce_function function;
    const float *x;        /* [rows, width] */
    float *y;              /* [rows] */
    const float *gradient; /* of y */
    nt_sink x_gradient;
} nt_reduce_rows_arguments;

typedef nt_reduce_rows_arguments nt_reduce_rows_back_arguments;

/* A row up to this wide is quicker for one lane than for all together. */
#define NT_NARROW_ROW 8

/* What changes no result. */
NT_SHARED float nt_reduce_identity(nt_reduce_function function) {
    if (function == NT_REDUCE_MAX)
        return -INFINITY;
    if (function == NT_REDUCE_MIN)
        return INFINITY;
    return function == NT_REDUCE_PRODUCT ? 1 : 0;
}

/* NaN goes through. */
NT_SHARED double nt_reduce_pair(nt_reduce_function function, double a, double b) {
    if (function == NT_REDUCE_MAX)
        return a > b || isnan(a) ? a : b;
    if (function == NT_REDUCE_MIN)
        return a < b || isnan(a) ? a : b;
    return function == NT_REDUCE_PRODUCT ? a * b : a + b;
}

/* Reduces every `step`-th value of a row, from `first` on. */
NT_SHARED double nt_reduce_some(const nt_reduce_rows_arguments *a, size_t row, uint32_t first,
                                uint32_t step) {
    double result = nt_reduce_identity(a->function);
    for (uint32_t i = first; i < a->width; i += step)
        result = nt_reduce_pair(a->function, result, a->x[row * a->width + i]);
    return result;
}

/* Every lane must call it, and gets the result. */
NT_SHARED double nt_reduce_across(const nt_reduce_rows_arguments *a, size_t row) {
    double result = nt_reduce_some(a, row, NT_LANE, NT_LANE_STEP);
    NT_FOLD_LANES(result, nt_reduce_pair(a->function, result, nt_other));
    return result;
}

/* Turns a sum into a mean, or a mean's gradient into the sum's. */
NT_SHARED float nt_reduce_scaled(const nt_reduce_rows_arguments *a, double value) {
    return a->function == NT_REDUCE_MEAN ? (float)value / (float)a->width : (float)value;
}

NT_SHARED size_t nt_reduce_rows_tasks(const nt_reduce_rows_arguments *a) {
    return a->width <= NT_NARROW_ROW ? nt_pieces(1, a->rows) : a->rows;
}

NT_SHARED void nt_reduce_rows_task(const nt_reduce_rows_arguments *a, size_t index) {
    if (a->width <= NT_NARROW_ROW) {
        const nt_piece piece = nt_piece_at(index, a->rows);
        NT_ACROSS(row, piece.begin, piece.end) {
            a->y[row] = nt_reduce_scaled(a, nt_reduce_some(a, row, 0, 1));
        }
        return;
    }
    const double result = nt_reduce_across(a, index);
    if (NT_LANE == 0)
        a->y[index] = nt_reduce_scaled(a, result);
}

/* The first channel that has the row's extreme, or is NaN, gets all the gradient. */
NT_SHARED void nt_reduce_extreme_back(const nt_reduce_rows_arguments *a, size_t row) {
    const float *x = a->x + row * a->width;
    const float extreme = (float)nt_reduce_across(a, row);
    uint32_t first = a->width;
    NT_ACROSS(i, 0, a->width) {
        if (i < first && (x[i] == extreme || isnan(x[i])))
            first = i;
    }
    NT_FOLD_LANES(first, nt_other < first ? nt_other : first);
    NT_ACROSS(i, 0, a->width) {
        nt_sink_put(a->x_gradient, row * a->width + i, i == first ? a->gradient[row] : 0);
    }
}

/* A channel's slope is the product of the others. Zeros are counted, since they cannot be divided
 * out. */
NT_SHARED void nt_reduce_product_back(const nt_reduce_rows_arguments *a, size_t row) {
    const float *x = a->x + row * a->width;
    double product = 1;
    uint32_t zeros = 0;
    NT_ACROSS(i, 0, a->width) {
        product *= x[i] == 0 ? 1 : x[i];
        zeros += x[i] == 0;
    }
    NT_FOLD_LANES(product, (product * nt_other));
    NT_SUM_LANES(zeros);
    NT_ACROSS(i, 0, a->width) {
        const bool is_zero = x[i] == 0;
        const bool passes = zeros == (is_zero ? 1U : 0U) && a->gradient[row] != 0;
        const double others = is_zero ? product : product / x[i];
        nt_sink_put(a->x_gradient, row * a->width + i,
                    passes ? (float)(a->gradient[row] * others) : 0);
    }
}

NT_SHARED size_t nt_reduce_rows_back_tasks(const nt_reduce_rows_arguments *a) {
    return a->rows;
}

NT_SHARED void nt_reduce_rows_back_task(const nt_reduce_rows_arguments *a, size_t row) {
    if (a->function == NT_REDUCE_PRODUCT) {
        nt_reduce_product_back(a, row);
    } else if (a->function == NT_REDUCE_MAX || a->function == NT_REDUCE_MIN) {
        nt_reduce_extreme_back(a, row);
    } else {
        const float share = nt_reduce_scaled(a, a->gradient[row]);
        NT_ACROSS(i, 0, a->width) {
            nt_sink_put(a->x_gradient, row * a->width + i, share);
        }
    }
}

NT_KERNEL_DECLARE(reduce_rows);
NT_KERNEL_DECLARE(reduce_rows_back);
NT_SIMD_DECLARE(nt_cpu_function, nt_reduce_rows);
NT_SIMD_DECLARE(nt_cpu_function, nt_reduce_rows_back);

NT_END_C

#endif
