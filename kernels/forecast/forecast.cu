/* The forecaster's launches: a warp for each. They are too long to be links of a chain. */
#include "kernels/rls/factor.cuh"

#ifdef __CUDA_ARCH__
#define NT_FACTOR_PASS(name) nt_factor_##name##_warp
#endif

#include "kernels/forecast/forecast.h"
#include "kernels/support/gate.cuh"

namespace {

constexpr unsigned WARPS = 4;

template <bool SETTLES>
__global__ void __launch_bounds__(WARPS *NT_WARP)
    run(const __grid_constant__ nt_forecast_arguments a, nt_gate gate) {
    const size_t index = size_t(blockIdx.x) * WARPS + threadIdx.x / NT_WARP;
    if (index < nt_forecast_tasks(&a))
        SETTLES ? nt_forecast_settle_task(&a, index) : nt_forecast_task(&a, index);
    nt_gate_leave(gate);
}

template <bool SETTLES>
nt_launch launch_for(const void *arguments) {
    nt_launch launch = {};
    launch.function = reinterpret_cast<const void *>(run<SETTLES>);
    launch.blocks = unsigned(nt_divide_up(
        nt_forecast_tasks(static_cast<const nt_forecast_arguments *>(arguments)), WARPS));
    launch.threads = WARPS * NT_WARP;
    launch.gated = true;
    return launch;
}

} // namespace

nt_launch nt_forecast_cuda(const void *arguments, const nt_target *) {
    return launch_for<false>(arguments);
}

nt_launch nt_forecast_settle_cuda(const void *arguments, const nt_target *) {
    return launch_for<true>(arguments);
}
