/* One RLS sample on vectors. The compiler vectorises the loops that are not sums. */
#include "kernels/rls/rls.h"

#include "kernels/support/vector_wide.h"

static inline nt_wide load(const double *from) {
    return *(const nt_wide *)from;
}

static inline double dot(const double *a, const double *b, size_t count) {
    nt_wide sums[4] = {0};
    size_t i = 0;
    for (; i + 4 * NT_WIDE_LANES <= count; i += 4 * NT_WIDE_LANES) {
        for (size_t k = 0; k < 4; ++k)
            sums[k] += load(a + i + k * NT_WIDE_LANES) * load(b + i + k * NT_WIDE_LANES);
    }
    for (; i + NT_WIDE_LANES <= count; i += NT_WIDE_LANES)
        sums[0] += load(a + i) * load(b + i);
    double sum = 0;
    for (; i < count; ++i)
        sum += a[i] * b[i];
    const nt_wide all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (size_t k = 0; k < NT_WIDE_LANES; ++k)
        sum += all[k];
    return sum;
}

void NT_SIMD_NAME(nt_rls_project)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_rls_sample_arguments *a = arguments;
    if (!nt_rls_has_sample(a))
        return;
    const size_t n = a->size + 1;
    const float *f = nt_rls_features(a);
    const double *restrict row = a->root;
    double *restrict projected = memcpy(a->projected, row + a->size * n, n * sizeof *projected);
    size_t feature = 0;
    for (; feature + 2 <= a->size; feature += 2, row += 2 * n) {
        for (size_t i = 0; i < n; ++i)
            projected[i] += row[i] * f[feature] + row[n + i] * f[feature + 1];
    }
    for (size_t i = 0; feature < a->size && i < n; ++i)
        projected[i] += row[i] * f[feature];
    for (size_t out = 0; out < a->outputs; ++out)
        nt_rls_find_error(a, out);
}

void NT_SIMD_NAME(nt_rls_update)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_rls_sample_arguments *a = arguments;
    if (!nt_rls_has_sample(a))
        return;
    const size_t n = a->size + 1;
    const double *restrict projected = a->projected;
    const double surprise = 1 + dot(projected, projected, n);
    for (size_t feature = 0; isfinite(surprise) && feature < n; ++feature) {
        double *restrict row = a->root + feature * n;
        const nt_rls_change change =
            nt_rls_learn_feature(a, feature, surprise, dot(row, projected, n), dot(row, row, n));
        for (size_t i = 0; i < n; ++i)
            row[i] = change.keep * (row[i] - change.along * projected[i]);
    }
}
