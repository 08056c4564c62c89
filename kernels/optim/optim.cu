/* The optimizer's step on the GPU: a block for each chunk. */
#include "kernels/optim/optim.h"

#include "kernels/support/block.cuh"
#include "kernels/support/gate.cuh"

namespace {

constexpr unsigned THREADS = 512;
constexpr unsigned EACH = NT_CHUNK / THREADS;

__global__ void __launch_bounds__(THREADS)
    descend(const __grid_constant__ nt_optimizer_arguments a, nt_gate) {
    const nt_chunk chunk = a.chunks[blockIdx.x];
    const nt_optimizer_settings settings = *a.settings;
    nt_await_earlier();
    const nt_decision decision = *a.decision;
    nt_chunk_obey(&chunk, decision.verdict, threadIdx.x, THREADS);
    nt_trainee trainees[EACH];
#pragma unroll
    for (unsigned k = 0; k < EACH; ++k)
        trainees[k] = nt_trainee_load(&chunk, min(threadIdx.x + k * THREADS, chunk.count - 1));
#pragma unroll
    for (unsigned k = 0; k < EACH; ++k) {
        if (decision.steps && threadIdx.x + k * THREADS < chunk.count)
            nt_trainee_step(&settings, decision, &chunk, threadIdx.x + k * THREADS, trainees[k]);
    }
}

} // namespace

nt_launch nt_descend_cuda(const void *arguments, const nt_target *) {
    return nt_launch_early(
        descend, static_cast<const nt_optimizer_arguments *>(arguments)->chunk_count, THREADS);
}
