/* Which inputs matter to a forecaster. */
#ifndef NT_KERNELS_FORECAST_IMPORTANCE_H
#define NT_KERNELS_FORECAST_IMPORTANCE_H

#include "kernels/forecast/layout.h"

/* For each input: the share of what the linear stage explains of a target that a fit without that
 * input would lose. False when out of memory. */
bool nt_forecast_weigh_inputs(const nt_forecast_layout *layout, double *learned, uint32_t target,
                              float *shares);

#endif
