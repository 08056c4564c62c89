/* The two passes of factor.h over a whole factor, on vectors. */
#ifndef NT_KERNELS_RLS_FACTOR_SIMD_H
#define NT_KERNELS_RLS_FACTOR_SIMD_H

#include <string.h>

#include "kernels/rls/factor.h"
#include "kernels/support/vector_wide.h"

#define NT_COLUMNS_AT_ONCE 4

static inline nt_wide nt_wide_load(const double *from) {
    return *(const nt_wide *)from;
}

static inline double nt_wide_sum(nt_wide all) {
    double sum = 0;
    for (size_t k = 0; k < NT_WIDE_LANES; ++k)
        sum += all[k];
    return sum;
}

NT_ALWAYS_INLINE void nt_project_columns(const double *columns, size_t count, size_t length,
                                         const double *features, double *innovations) {
    nt_wide sums[NT_COLUMNS_AT_ONCE] = {0};
    for (size_t i = 0; i < length; i += NT_WIDE_LANES) {
        for (size_t k = 0; k < count; ++k)
            sums[k] += nt_wide_load(columns + k * length + i) * nt_wide_load(features + i);
    }
    for (size_t k = 0; k < count; ++k)
        innovations[k] = nt_wide_sum(sums[k]);
}

NT_ALWAYS_INLINE void nt_change_columns(double *restrict columns, size_t count, size_t length,
                                        const nt_factor_change *restrict changes,
                                        double *restrict gains) {
    for (size_t i = 0; i < length; i += NT_WIDE_LANES) {
        nt_wide gain = nt_wide_load(gains + i);
        for (size_t k = 0; k < count; ++k) {
            const nt_wide old = nt_wide_load(columns + k * length + i);
            *(nt_wide *)(columns + k * length + i) = old + changes[k].along * gain;
            gain += changes[k].weighted * old;
        }
        *(nt_wide *)(gains + i) = gain;
    }
}

static inline double nt_factor_dot_wide(const double *a, const double *b, uint32_t count) {
    nt_wide sums = {0};
    size_t i = 0;
    for (; i + NT_WIDE_LANES <= count; i += NT_WIDE_LANES)
        sums += nt_wide_load(a + i) * nt_wide_load(b + i);
    double sum = nt_wide_sum(sums);
    for (; i < count; ++i)
        sum += a[i] * b[i];
    return sum;
}

static inline void nt_factor_project_wide(const double *factor, uint32_t n, const double *features,
                                          double *innovations) {
    size_t j = 0;
    for (; j + NT_COLUMNS_AT_ONCE <= n; j += NT_COLUMNS_AT_ONCE)
        nt_project_columns(factor + nt_factor_column(j), NT_COLUMNS_AT_ONCE, nt_factor_padded(j),
                           features, innovations + j);
    for (; j < n; ++j)
        nt_project_columns(factor + nt_factor_column(j), 1, nt_factor_padded(j), features,
                           innovations + j);
}

static inline void nt_factor_change_all_wide(double *factor, uint32_t n, uint32_t first,
                                             const nt_factor_change *changes, double *gains) {
    memset(gains, 0, nt_factor_padded(n - 1) * sizeof *gains);
    size_t j = first - first % NT_COLUMNS_AT_ONCE;
    for (; j + NT_COLUMNS_AT_ONCE <= n; j += NT_COLUMNS_AT_ONCE)
        nt_change_columns(factor + nt_factor_column(j), NT_COLUMNS_AT_ONCE, nt_factor_padded(j),
                          changes + j, gains);
    for (; j < n; ++j)
        nt_change_columns(factor + nt_factor_column(j), 1, nt_factor_padded(j), changes + j, gains);
}

#endif
