/* A bank's launch: a warp for each member. It is too long to be a link of a chain. */
#include "kernels/rls/bank.h"
#include "kernels/support/block.cuh"
#include "kernels/support/gate.cuh"

namespace {

constexpr unsigned WARPS = 4;

__global__ void __launch_bounds__(WARPS *NT_WARP)
    learn(const __grid_constant__ nt_rls_bank_arguments a, nt_gate gate) {
    nt_await_earlier();
    const size_t member = size_t(blockIdx.x) * WARPS + threadIdx.x / NT_WARP;
    if (member < nt_rls_bank_tasks(&a))
        nt_rls_bank_task(&a, member);
    nt_gate_leave(gate);
}

} // namespace

nt_launch nt_rls_bank_cuda(const void *arguments, const nt_target *) {
    const size_t members = nt_rls_bank_tasks(static_cast<const nt_rls_bank_arguments *>(arguments));
    nt_launch launch = nt_launch_early(learn, nt_divide_up(members, WARPS), WARPS * NT_WARP);
    launch.gated = true;
    return launch;
}
