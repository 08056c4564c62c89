/* reduce_axis0 on the GPU. A block takes a strip of columns, and its threads share out the parts.
 */
#include "kernels/reduce/reduce.h"

#include "kernels/support/block.cuh"
#include "kernels/support/gate.cuh"

namespace {

constexpr unsigned THREADS = 256;
constexpr unsigned IN_FLIGHT = 32;

/* Narrow enough that a thread has about IN_FLIGHT parts, but no narrower than a memory sector. */
__host__ __device__ uint32_t strip_width(const nt_reduce_job &job) {
    uint32_t width = THREADS;
    while (width > 8 && THREADS / width * IN_FLIGHT < job.parts)
        width /= 2;
    return width;
}

__host__ __device__ uint32_t strips(const nt_reduce_job &job) {
    return (job.width + strip_width(job) - 1) / strip_width(job);
}

__global__ void __launch_bounds__(THREADS)
    reduce(const __grid_constant__ nt_reduce_axis0_arguments a, nt_gate) {
    __shared__ float sums[THREADS];
    uint32_t strip = blockIdx.x;
    uint32_t which = 0;
    for (; strip >= strips(a.jobs[which]); ++which)
        strip -= strips(a.jobs[which]);
    const nt_reduce_job job = a.jobs[which];
    const uint32_t width = strip_width(job);
    const uint32_t sharers = THREADS / width;
    const uint32_t column = strip * width + threadIdx.x % width;
    nt_await_earlier();

    float sum = 0;
    for (uint32_t first = threadIdx.x / width; column < job.width && first < job.parts;
         first += IN_FLIGHT * sharers) {
        float values[IN_FLIGHT];
#pragma unroll
        for (uint32_t i = 0; i < IN_FLIGHT; ++i) {
            uint32_t part = first + i * sharers;
            values[i] = part < job.parts ? job.from[size_t(part) * job.width + column] : 0;
        }
#pragma unroll
        for (float value : values)
            sum += value;
    }
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x >= width || column >= job.width)
        return;
    for (uint32_t other = threadIdx.x + width; other < THREADS; other += width)
        sum += sums[other];
    job.to[column] = sum;
}

} // namespace

nt_launch nt_reduce_axis0_cuda(const void *arguments, const nt_target *) {
    const auto &a = *static_cast<const nt_reduce_axis0_arguments *>(arguments);
    size_t blocks = 0;
    for (uint32_t i = 0; i < a.count; ++i)
        blocks += strips(a.jobs[i]);
    return nt_launch_early(reduce, blocks, THREADS);
}
