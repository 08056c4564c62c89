/* Reduces rows on vectors. Products need f64, and so are left to the scalar twin, as are narrow
 * rows. */
#include "kernels/reduce/rows.h"

#include "kernels/support/vector_math.h"

/* How many values are added in f32 before their sum joins the one in f64. */
#define STRIP ((size_t)16 * NT_LANES)

static bool suits_vectors(const nt_reduce_rows_arguments *a) {
    return a->function != NT_REDUCE_PRODUCT && a->width > NT_NARROW_ROW;
}

static bool sums(const nt_reduce_rows_arguments *a) {
    return a->function == NT_REDUCE_SUM || a->function == NT_REDUCE_MEAN;
}

static double sum_of(const float *x, size_t width) {
    double total = 0;
    for (size_t first = 0; first < width; first += STRIP) {
        nt_vec sum = nt_vec_splat(0);
        for (size_t i = first; i < nt_min_size(first + STRIP, width); i += NT_LANES)
            sum += nt_vec_load_up_to(x + i, width - i);
        total += nt_vec_sum(sum);
    }
    return total;
}

/* The least value is minus the greatest of the negatives. */
static float extreme_of(nt_reduce_function function, const float *x, size_t width) {
    const float sign = function == NT_REDUCE_MAX ? 1 : -1;
    nt_vec most = nt_vec_splat(-INFINITY);
    for (size_t i = 0; i < width; i += NT_LANES) {
        const nt_vec values = sign * nt_vec_load_up_to(x + i, width - i);
        most = nt_vec_maximum(
            nt_vec_select(nt_vec_first(width - i), values, nt_vec_splat(-INFINITY)), most);
    }
    if (nt_mask_bits(nt_vec_equal(most, most)) != (1U << NT_LANES) - 1)
        return NAN;
    float greatest = most[0];
    for (size_t lane = 1; lane < NT_LANES; ++lane)
        greatest = greatest > most[lane] ? greatest : most[lane];
    return sign * greatest;
}

void NT_SIMD_NAME(nt_reduce_rows)(const void *arguments, const nt_target *target) {
    const nt_reduce_rows_arguments a = *(const nt_reduce_rows_arguments *)arguments;
    if (!suits_vectors(&a)) {
        nt_reduce_rows_scalar(arguments, target);
        return;
    }
    for (size_t row = 0; row < a.rows; ++row) {
        const float *x = a.x + row * a.width;
        a.y[row] = sums(&a) ? nt_reduce_scaled(&a, sum_of(x, a.width))
                            : extreme_of(a.function, x, a.width);
    }
}

static size_t first_extreme(nt_reduce_function function, const float *x, size_t width) {
    const float extreme = extreme_of(function, x, width);
    size_t first = 0;
    while (first + 1 < width && x[first] != extreme && !isnan(x[first]))
        ++first;
    return first;
}

void NT_SIMD_NAME(nt_reduce_rows_back)(const void *arguments, const nt_target *target) {
    const nt_reduce_rows_arguments a = *(const nt_reduce_rows_arguments *)arguments;
    if (!suits_vectors(&a)) {
        nt_reduce_rows_back_scalar(arguments, target);
        return;
    }
    for (size_t row = 0; row < a.rows; ++row) {
        float *to = a.x_gradient.values + row * a.width;
        const nt_vec share = nt_vec_splat(sums(&a) ? nt_reduce_scaled(&a, a.gradient[row]) : 0);
        for (size_t i = 0; i < a.width; i += NT_LANES)
            nt_vec_put(to + i, a.width - i, a.x_gradient.adds, share);
        if (!sums(&a))
            to[first_extreme(a.function, a.x + row * a.width, a.width)] += a.gradient[row];
    }
}
