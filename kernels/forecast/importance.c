/* With innovations scaled to unit information, a fit is a vector whose square is what it explains.
 * A weight is that vector's product with its feature's row of the factor. So setting some weights
 * to 0 loses the vector's projection on their rows. */
#include "kernels/forecast/importance.h"

#include <stdlib.h>

#include "kernels/support/memory.h"

/* Makes `row` a unit vector at right angles to the `count` before it, or else 0. */
static void orthonormalise(double *row, size_t count, uint32_t n) {
    const double before = nt_factor_dot(row, row, n);
    for (const double *other = row - count * n; other < row; other += n) {
        const double along = nt_factor_dot(row, other, n);
        for (size_t j = 0; j < n; ++j)
            row[j] -= along * other[j];
    }
    const double square = nt_factor_dot(row, row, n);
    for (size_t j = 0; j < n; ++j)
        row[j] = square > 1e-24 * before ? row[j] / sqrt(square) : 0;
}

bool nt_forecast_weigh_inputs(const nt_forecast_layout *layout, double *learned, uint32_t target,
                              float *shares) {
    const nt_forecaster whole = {.layout = layout, .learned = learned};
    const nt_forecaster f = nt_forecaster_of_target(&whole, target);
    const nt_forecast_stage *s = &layout->stages[NT_STAGE_LINEAR];
    const uint32_t n = s->size;
    const double *information = nt_forecaster_row(&f, s, NT_ROW_INFORMATION);
    const double *factor = nt_forecaster_factor(&f, s);
    double *fit = nt_allocate(1 + layout->long_bins.count, n * sizeof *fit);
    if (!fit)
        return false;
    for (size_t j = 1; j < n; ++j)
        fit[j] = nt_forecaster_weights(&f, s, target)[j] * sqrt(information[j]);
    const double explained = nt_factor_dot(fit, fit, n);
    for (size_t input = 0; input < layout->inputs; ++input) {
        double lost = 0;
        for (size_t bin = 0; bin < layout->long_bins.count; ++bin) {
            const size_t feature = 1 + bin * layout->inputs + input;
            double *row = fit + (1 + bin) * n;
            for (size_t j = 0; j < n; ++j)
                row[j] = j >= feature && information[j] > 0
                             ? factor[nt_factor_column(j) + feature] / sqrt(information[j])
                             : 0;
            orthonormalise(row, bin, n);
            const double along = nt_factor_dot(row, fit, n);
            lost += along * along;
        }
        shares[input] = explained > 0 ? (float)(lost / explained) : 0;
    }
    free(fit);
    return true;
}
