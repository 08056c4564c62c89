/* The norms on the GPU. A row stays in the registers of a warp or a block, so memory is crossed
 * once each way, and the next row is loaded while this one is worked on. Few rows, and widths that
 * do not suit, go to norm.cuh. */
#include "kernels/chain/link.cuh"

namespace {

constexpr unsigned THREADS = 256;
constexpr unsigned WARPS = THREADS / NT_WARP;

/* SHARERS threads hold a row, 4 * QUADS values each. */
template <unsigned SHARERS, unsigned QUADS>
struct layout {
    static constexpr unsigned ROWS = THREADS / SHARERS;
    static constexpr unsigned COUNT = 4 * QUADS;
    static constexpr unsigned RESIDENT = QUADS == 1 ? 4 : 2;

    struct share {
        float values[COUNT];
    };

    static __device__ uint32_t column(unsigned i) {
        return (i / 4 * SHARERS + threadIdx.x % SHARERS) * 4;
    }

    static __device__ share load(const float *row, uint32_t width) {
        share s;
#pragma unroll
        for (unsigned i = 0; i < COUNT; i += 4) {
            const float4 quad =
                column(i) < width ? *reinterpret_cast<const float4 *>(row + column(i)) : float4{};
            s.values[i] = quad.x;
            s.values[i + 1] = quad.y;
            s.values[i + 2] = quad.z;
            s.values[i + 3] = quad.w;
        }
        return s;
    }

    static __device__ void store(float *row, uint32_t width, const share &s) {
#pragma unroll
        for (unsigned i = 0; i < COUNT; i += 4) {
            if (column(i) < width)
                *reinterpret_cast<float4 *>(row + column(i)) = {s.values[i], s.values[i + 1],
                                                                s.values[i + 2], s.values[i + 3]};
        }
    }

    /* Over a row's sharers. `sums` is shared memory that the sum before this one did not use. */
    static __device__ float2 sum(float2 value, float2 *sums) {
        value = {nt_warp_sum(value.x), nt_warp_sum(value.y)};
        if constexpr (SHARERS == THREADS) {
            if (nt_lane() == 0)
                sums[threadIdx.x / NT_WARP] = value;
            __syncthreads();
            value = {};
#pragma unroll
            for (unsigned warp = 0; warp < WARPS; ++warp)
                value = {value.x + sums[warp].x, value.y + sums[warp].y};
        }
        return value;
    }

    /* Adds up what the block's rows have gathered for each column, and stores that. */
    static __device__ void store_part(float *to, uint32_t width, const share &s) {
        if constexpr (ROWS == 1) {
            store(to, width, s);
        } else {
            __shared__ alignas(16) float rows[ROWS][SHARERS * COUNT];
            __syncthreads();
            store(rows[threadIdx.x / SHARERS], width, s);
            __syncthreads();
            for (uint32_t i = threadIdx.x; i < width; i += THREADS) {
                float total = 0;
                for (const auto &row : rows)
                    total += row[i];
                to[i] = total;
            }
        }
    }
};

template <class L, bool CENTRED>
__global__ void __launch_bounds__(THREADS, L::RESIDENT)
    forward(const __grid_constant__ nt_norm_arguments a, nt_gate) {
    __shared__ float2 sums[2][WARPS];
    const float inverse_width = 1 / float(a.width);
    nt_await_earlier();
    const auto gain = L::load(a.gain, a.width);
    const auto bias = L::load(a.bias, CENTRED ? a.width : 0);
    typename L::share next;
    float next_shift = 0;
    auto fetch = [&](size_t row) {
        next = L::load(a.x + row * a.width, row < a.rows ? a.width : 0);
        next_shift = CENTRED && row < a.rows ? a.x[row * a.width] : 0;
    };
    uint32_t row = blockIdx.x * L::ROWS + threadIdx.x * L::ROWS / THREADS;
    fetch(row);
    for (unsigned turn = 0; row < a.rows; row += gridDim.x * L::ROWS) {
        auto x = next;
        const float shift = next_shift;
        fetch(row + gridDim.x * L::ROWS);
        float mean = 0;
        if constexpr (CENTRED) {
#pragma unroll
            for (unsigned i = 0; i < L::COUNT; ++i) {
                x.values[i] -= shift;
                mean += L::column(i) < a.width ? x.values[i] : 0;
            }
            mean = L::sum({mean, 0}, sums[turn++ % 2]).x * inverse_width;
        }
        float squares = 0;
#pragma unroll
        for (unsigned i = 0; i < L::COUNT; ++i) {
            x.values[i] = L::column(i) < a.width ? x.values[i] - mean : 0;
            squares = fmaf(x.values[i], x.values[i], squares);
        }
        const float inverse =
            rsqrtf(L::sum({squares, 0}, sums[turn++ % 2]).x * inverse_width + a.epsilon);
#pragma unroll
        for (unsigned i = 0; i < L::COUNT; ++i)
            x.values[i] = fmaf(x.values[i] * inverse, gain.values[i], bias.values[i]);
        L::store(a.y + size_t(row) * a.width, a.width, x);
        if (L::column(0) == 0)
            a.statistics[row] = {mean, inverse};
    }
}

/* It goes from the last row to the first, since the last ones may still be in the L2 cache. */
template <class L, bool CENTRED>
__global__ void __launch_bounds__(THREADS, L::RESIDENT)
    backward(const __grid_constant__ nt_norm_arguments a, nt_gate) {
    __shared__ float2 sums[2][WARPS];
    const float inverse_width = 1 / float(a.width);
    nt_await_earlier();
    typename L::share gain_gradient = {};
    typename L::share bias_gradient = {};
    struct {
        typename L::share x, dy;
        float shift;
        nt_row_statistics statistics;
    } next;
    auto fetch = [&](uint32_t back) {
        const uint32_t width = back < a.rows ? a.width : 0;
        const size_t row = width ? a.rows - 1 - back : 0;
        next = {L::load(a.x + row * a.width, width), L::load(a.gradient + row * a.width, width),
                CENTRED ? a.x[row * a.width] : 0, a.statistics[row]};
    };
    uint32_t back = blockIdx.x * L::ROWS + threadIdx.x * L::ROWS / THREADS;
    fetch(back);
    for (unsigned turn = 0; back < a.rows; back += gridDim.x * L::ROWS) {
        auto [x, dy, shift, statistics] = next;
        const auto gain = L::load(a.gain, a.width);
        float2 along = {};
#pragma unroll
        for (unsigned i = 0; i < L::COUNT; ++i) {
            x.values[i] = (x.values[i] - shift - statistics.mean) * statistics.inverse_spread;
            gain_gradient.values[i] = fmaf(dy.values[i], x.values[i], gain_gradient.values[i]);
            bias_gradient.values[i] += dy.values[i];
            dy.values[i] *= gain.values[i];
            along = {along.x + dy.values[i], fmaf(dy.values[i], x.values[i], along.y)};
        }
        fetch(back + gridDim.x * L::ROWS);
        if (!a.x_gradient.values)
            continue;
        along = L::sum(along, sums[turn++ % 2]);
        const float level = CENTRED ? along.x * inverse_width : 0;
        float *to = a.x_gradient.values + size_t(a.rows - 1 - back) * a.width;
#pragma unroll
        for (unsigned i = 0; i < L::COUNT; ++i)
            dy.values[i] = statistics.inverse_spread *
                           fmaf(x.values[i], -along.y * inverse_width, dy.values[i] - level);
        if (a.x_gradient.adds) {
            x = L::load(to, a.width);
#pragma unroll
            for (unsigned i = 0; i < L::COUNT; ++i)
                dy.values[i] += x.values[i];
        }
        L::store(to, a.width, dy);
    }
    L::store_part(a.gain_gradients + size_t(blockIdx.x) * a.width, a.width, gain_gradient);
    if constexpr (CENTRED)
        L::store_part(a.bias_gradients + size_t(blockIdx.x) * a.width, a.width, bias_gradient);
}

template <class L>
nt_launch launch_layout(const nt_norm_arguments &a, bool back, const nt_target *target) {
    if (back)
        return nt_launch_early(a.bias ? backward<L, true> : backward<L, false>, a.parts, THREADS);
    /* At most four rows each, so that blocks come and go and keep the memory busy between them. */
    size_t blocks = nt_divide_up(a.rows, L::ROWS);
    size_t resident = size_t(target->multiprocessors) * L::RESIDENT;
    return nt_launch_early(a.bias ? forward<L, true> : forward<L, false>,
                           nt_max_size(nt_min_size(blocks, resident), blocks / 4), THREADS);
}

nt_launch launch_rows(const nt_norm_arguments &a, bool back, const nt_target *target) {
    if (a.width <= 128)
        return launch_layout<layout<NT_WARP, 1>>(a, back, target);
    if (a.width <= 512)
        return launch_layout<layout<NT_WARP, 4>>(a, back, target);
    return launch_layout<layout<THREADS, 4>>(a, back, target);
}

bool suits_registers(const nt_norm_arguments &a) {
    return a.width % 4 == 0 && a.width <= 16 * THREADS && (a.rows > 4 || a.width > 512);
}

} // namespace

nt_launch nt_norm_cuda(const void *arguments, const nt_target *target) {
    const auto &a = *static_cast<const nt_norm_arguments *>(arguments);
    if (suits_registers(a))
        return launch_rows(a, false, target);
    nt_launch launch = nt_link_launch<nt_norm_link>(nt_norm_tasks(&a) * NT_WARP, target);
    launch.warm[0] = nt_floats(a.gain, a.width);
    launch.warm[1] = nt_floats(a.bias, a.width);
    return launch;
}

nt_launch nt_norm_back_cuda(const void *arguments, const nt_target *target) {
    const auto &a = *static_cast<const nt_norm_arguments *>(arguments);
    if (suits_registers(a))
        return launch_rows(a, true, target);
    nt_launch launch = nt_link_launch<nt_norm_back_link>(nt_norm_back_tasks(&a) * NT_WARP, target);
    launch.warm[0] = nt_floats(a.gain, a.width);
    launch.warm[1] = nt_floats(a.x, size_t(a.rows) * a.width);
    launch.warm[2] = {a.statistics, a.rows * sizeof *a.statistics};
    return launch;
}
