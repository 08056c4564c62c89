/* The circuit kernels that share their text with a CPU: wiring, refresh, guests and plasticity. */
#include "kernels/circuit/guests.h"
#include "kernels/circuit/landed.h"
#include "kernels/circuit/plastic.h"
#include "kernels/circuit/start.h"
#include "kernels/support/block.cuh"
#include "kernels/support/gate.cuh"

namespace {

constexpr unsigned ARRANGING_THREADS = 1024;

__global__ void wire(const __grid_constant__ nt_circuit_wire_arguments a, nt_gate) {
    const nt_team team = nt_whole_grid();
    for (uint64_t walk = team.thread; walk < nt_projection_walks(&a.projection);
         walk += team.threads)
        nt_circuit_wire_walk(&a, walk);
}

/* One block takes the rows in turn, a thread for each. */
__global__ void __launch_bounds__(ARRANGING_THREADS)
    arrange(const __grid_constant__ nt_circuit_wire_arguments a, nt_gate) {
    __shared__ uint32_t warp_sums[ARRANGING_THREADS / NT_WARP];
    const uint32_t rows = nt_circuit_senders(&a.shape);
    for (uint32_t first = 0, start = 0; first < rows; first += ARRANGING_THREADS) {
        const uint32_t row = first + threadIdx.x;
        uint32_t size = 0;
        for (uint32_t part = 1; row < rows && part <= a.shape.parts; ++part)
            size += *nt_circuit_bound(&a.shape, &a.table, part, row);
        uint32_t total = 0;
        const uint32_t before = nt_block_exclusive_scan(size, warp_sums, total);
        nt_circuit_arrange_rows(&a.shape, &a.table, row, min(row + 1, rows), start + before);
        start += total;
        __syncthreads();
    }
}

} // namespace

nt_launch nt_circuit_wire_cuda(const void *arguments, const nt_target *target) {
    const auto *a = static_cast<const nt_circuit_wire_arguments *>(arguments);
    return nt_launch_over(wire, nt_projection_walks(&a->projection), target);
}

nt_launch nt_circuit_arrange_cuda(const void *, const nt_target *) {
    nt_launch launch = nt_launch_early(arrange, 1, ARRANGING_THREADS);
    launch.early = false;
    return launch;
}

#define TASKS_LAUNCH(name)                                                                         \
    static __global__ void name##_grid(const __grid_constant__ nt_##name##_arguments a, nt_gate) { \
        nt_await_earlier();                                                                        \
        const nt_team team = nt_whole_grid();                                                      \
        for (size_t task = team.warp(); task < nt_##name##_tasks(&a); task += team.warps())        \
            nt_##name##_task(&a, task);                                                            \
    }                                                                                              \
    nt_launch nt_##name##_cuda(const void *arguments, const nt_target *target) {                   \
        const size_t tasks =                                                                       \
            nt_##name##_tasks(static_cast<const nt_##name##_arguments *>(arguments));              \
        nt_launch launch = nt_launch_over(name##_grid, tasks * NT_WARP, target);                   \
        launch.early = true;                                                                       \
        return launch;                                                                             \
    }

TASKS_LAUNCH(circuit_start)
TASKS_LAUNCH(circuit_land)
TASKS_LAUNCH(circuit_listen)
TASKS_LAUNCH(circuit_reinforce)
TASKS_LAUNCH(circuit_observe)
TASKS_LAUNCH(circuit_remember)
