/* The launches of the planner's smaller kernels. */
#include "kernels/mppi/choose.h"
#include "kernels/mppi/half_product.cuh"
#include "kernels/support/gate.cuh"

namespace {

constexpr unsigned THREADS = 1024;

/* A block for each channel of the action. */
__global__ void __launch_bounds__(THREADS)
    choose(const __grid_constant__ nt_mppi_arguments a, nt_gate gate) {
    nt_await_earlier();
    nt_mppi_choose(&a, nt_mppi_scale_of(&a), blockIdx.x);
    nt_gate_leave(gate);
}

/* A block for each value of the plan, and one more. */
__global__ void __launch_bounds__(THREADS)
    shift(const __grid_constant__ nt_mppi_arguments a, nt_gate gate) {
    nt_await_earlier();
    if (blockIdx.x < a.steps * a.actions)
        nt_mppi_shift_one(&a, blockIdx.x);
    else if (threadIdx.x < NT_WARP)
        nt_mppi_note_doubt(&a);
    nt_gate_leave(gate);
}

__global__ void pack(const __grid_constant__ nt_mppi_arguments a, nt_gate gate) {
    const nt_team team = nt_whole_grid();
    for (uint32_t which = 0; which < a.program.packing_count; ++which) {
        const nt_packing p = a.program.packings[which];
        for (uint32_t i = team.thread; i < nt_packing_floats(&p); i += team.threads)
            a.program.packed[p.to + i] =
                p.input_tiles ? nt_packed_halves(p, i) : nt_packed_float(&p, i);
    }
    nt_gate_leave(gate);
}

nt_launch gated(nt_launch launch) {
    launch.gated = true;
    return launch;
}

unsigned threads_for(const nt_mppi_arguments *a) {
    return unsigned(nt_min_size(nt_round_up(a->rollouts, NT_WARP), THREADS));
}

} // namespace

nt_launch nt_mppi_choose_cuda(const void *arguments, const nt_target *) {
    const auto *a = static_cast<const nt_mppi_arguments *>(arguments);
    return gated(nt_launch_early(choose, a->actions, threads_for(a)));
}

nt_launch nt_mppi_shift_cuda(const void *arguments, const nt_target *) {
    const auto *a = static_cast<const nt_mppi_arguments *>(arguments);
    return gated(nt_launch_early(shift, a->steps * a->actions + 1, threads_for(a)));
}

nt_launch nt_mppi_pack_cuda(const void *arguments, const nt_target *target) {
    const auto *a = static_cast<const nt_mppi_arguments *>(arguments);
    return gated(nt_launch_over(pack, a->program.packed_floats, target));
}
