/* Chooses a forecaster's features, and lays out its memory. */
#ifndef NT_KERNELS_FORECAST_SIZES_H
#define NT_KERNELS_FORECAST_SIZES_H

#include "kernels/forecast/layout.h"

/* `breadth` scales the number of features, and is 1 by default. The more `forecasters` a node
 * has, the fewer groups each has room for. */
void nt_forecast_lay_out(nt_forecast_layout *layout, uint32_t inputs, uint32_t targets,
                         double breadth, size_t forecasters);

/* Draws `layout->unit_count` of them, the same for every model. */
void nt_forecast_draw_units(const nt_forecast_layout *layout, nt_forecast_unit *units);

/* Roughly what a tick takes on one core. Checkpoints depend on it, by way of `budget`. */
double nt_forecast_cost_ns(const nt_forecast_layout *layout);

/* Gives a zeroed block what a forecaster knows before its first label. */
void nt_forecast_start(const nt_forecast_layout *layout, double *learned);

#endif
