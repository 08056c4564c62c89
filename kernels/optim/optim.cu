/* The optimizer's step on the GPU: a block for each chunk, or for each row in turn. */
#include "kernels/chain/link.cuh"

namespace {

constexpr unsigned CHUNK_THREADS = 512;
constexpr unsigned ROW_THREADS = 256;
constexpr unsigned ROW_BLOCKS_EACH = 6; /* multiprocessor */

/* Steps up to NT_CHUNK values from `first`. */
template <unsigned THREADS>
__device__ void step(const nt_optimizer_settings &settings, nt_decision decision,
                     const nt_chunk &chunk, uint32_t first) {
    constexpr unsigned EACH = NT_CHUNK / THREADS;
    first += threadIdx.x;
    nt_trainee trainees[EACH] = {};
#pragma unroll
    for (unsigned k = 0; k < EACH; ++k) {
        if (first + k * THREADS < chunk.count)
            trainees[k] = nt_trainee_load(&chunk, first + k * THREADS);
    }
#pragma unroll
    for (unsigned k = 0; k < EACH; ++k) {
        if (decision.steps && first + k * THREADS < chunk.count)
            nt_trainee_step(&settings, decision, &chunk, first + k * THREADS, trainees[k]);
    }
}

__global__ void __launch_bounds__(CHUNK_THREADS)
    descend(const __grid_constant__ nt_optimizer_arguments a, nt_gate) {
    const nt_chunk chunk = a.chunks[blockIdx.x];
    const nt_optimizer_settings settings = *a.settings;
    nt_await_earlier();
    const nt_decision decision = *a.decision;
    nt_chunk_obey(&chunk, decision.verdict, threadIdx.x, CHUNK_THREADS);
    step<CHUNK_THREADS>(settings, decision, chunk, 0);
}

__global__ void __launch_bounds__(ROW_THREADS)
    descend_rows(const __grid_constant__ nt_rows_arguments a, nt_gate) {
    nt_await_earlier();
    const nt_optimizer_settings settings = *a.settings;
    const nt_decision decision = *a.decision;
    for (uint32_t i = blockIdx.x, count = nt_visit_count(&a, decision); i < count; i += gridDim.x) {
        const uint32_t row = nt_visited_row(&a, decision, i);
        const nt_chunk chunk = nt_row_chunk(&a, row);
        const nt_verdict verdict = nt_row_verdict(&a, decision, row);
        nt_chunk_obey(&chunk, verdict, threadIdx.x, ROW_THREADS);
        for (uint32_t first = 0; decision.steps && first < chunk.count; first += NT_CHUNK)
            step<ROW_THREADS>(settings, decision, chunk, first);
        if (__syncthreads_or(verdict.keeps) && threadIdx.x == 0)
            nt_row_stamp(&a, row);
    }
}

/* A block for each of the task's sums, whose warps take its rows in turn. */
__global__ void __launch_bounds__(ROW_THREADS, 4)
    measure_rows(const __grid_constant__ nt_rows_arguments a, nt_gate) {
    constexpr unsigned WARPS = ROW_THREADS / NT_WARP;
    __shared__ nt_squares each[WARPS];
    nt_await_earlier();
    const unsigned warp = threadIdx.x / NT_WARP;
    nt_measure_some_rows(&a, blockIdx.x + warp * gridDim.x, WARPS * gridDim.x, &each[warp]);
    __syncthreads();
    if (warp == 0)
        nt_squares_store(&a.squares[blockIdx.x],
                         nt_lane() < WARPS
                             ? nt_lane_squares{each[nt_lane()].gradient, each[nt_lane()].values}
                             : nt_lane_squares{},
                         1);
}

} // namespace

nt_launch nt_measure_rows_cuda(const void *arguments, const nt_target *target) {
    const auto *a = static_cast<const nt_rows_arguments *>(arguments);
    const nt_launch link =
        nt_link_launch<nt_measure_rows_link>(nt_measure_rows_tasks(a) * NT_WARP, target);
    return link.link && a->first.count <= NT_WARP * 4
               ? link
               : nt_launch_early(measure_rows, nt_measure_rows_tasks(a), ROW_THREADS);
}

nt_launch nt_descend_cuda(const void *arguments, const nt_target *) {
    return nt_launch_early(descend,
                           static_cast<const nt_optimizer_arguments *>(arguments)->chunk_count,
                           CHUNK_THREADS);
}

nt_launch nt_descend_rows_cuda(const void *arguments, const nt_target *target) {
    const size_t rows = static_cast<const nt_rows_arguments *>(arguments)->rows;
    return nt_launch_early(descend_rows,
                           nt_min_size(rows, size_t(4) * ROW_BLOCKS_EACH * target->multiprocessors),
                           ROW_THREADS);
}
