/* Modified Gram-Schmidt on the root's rows, from the last feature to the constant. */
#include "kernels/rls/from_root.h"

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t k = 0; k < count; ++k)
        sum += a[k] * b[k];
    return sum;
}

void nt_rls_factor_from_root(double *root, size_t n, double *factor, double *information) {
    for (size_t j = n; j--;) {
        const double *own = root + (j ? j - 1 : n - 1) * n;
        double *column = factor + nt_factor_column(j);
        column[j] = 1;
        const double own_information = 1 / dot(own, own, n);
        if (!isfinite(own_information) || own_information == 0)
            continue;
        information[j] = own_information;
        for (size_t i = 0; i < j; ++i) {
            double *other = root + (i ? i - 1 : n - 1) * n;
            column[i] = dot(other, own, n) * own_information;
            for (size_t k = 0; k < n; ++k)
                other[k] -= column[i] * own[k];
        }
    }
}
