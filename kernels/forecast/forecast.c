/* The forecaster's kernels, as the back ends see them. */
#include "kernels/forecast/forecast.h"

NT_SHARED size_t nt_forecast_settle_tasks(const nt_forecast_arguments *a) {
    return nt_forecast_tasks(a);
}

NT_TASKS_SIMD_KERNEL(forecast);
NT_TASKS_SIMD_KERNEL(forecast_settle);
