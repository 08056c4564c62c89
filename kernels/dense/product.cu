/* Large products on the GPU, in true f32, and the choice between this kernel and the small one. */
#include "kernels/dense/product.cuh"

#include <cuda_pipeline_primitives.h>

#include "kernels/chain/link.cuh"

namespace {

constexpr unsigned THREADS = 128;
constexpr unsigned ACROSS = 16; /* threads along the columns */
constexpr unsigned DOWN = THREADS / ACROSS;
constexpr unsigned COLUMNS = 4 * ACROSS;
constexpr unsigned DEPTH = 32;

/* EXTENT rows or columns of an operand, DEPTH deep, laid out as in global memory. SHARERS threads
 * split the extent, in the way that lets them read without bank conflicts. */
template <bool BY_DEPTH, unsigned EXTENT, unsigned SHARERS>
struct alignas(16) slab {
    static constexpr unsigned EACH = EXTENT / SHARERS;
    static constexpr unsigned LINES = BY_DEPTH ? DEPTH : EXTENT;
    static constexpr unsigned LENGTH = BY_DEPTH ? EXTENT : DEPTH;
    float values[LINES][LENGTH + 4];

    /* The row or column that is a sharer's i-th. */
    static __device__ unsigned place(unsigned sharer, unsigned i) {
        return BY_DEPTH ? (i / 4 * SHARERS + sharer) * 4 + i % 4 : i * SHARERS + sharer;
    }

    template <unsigned WIDTH>
    __device__ void fetch_by(const float *from, uint32_t stride, uint32_t lines, uint32_t length) {
        constexpr unsigned PER_LINE = LENGTH / WIDTH;
        const unsigned at = threadIdx.x % PER_LINE * WIDTH;
#pragma unroll
        for (unsigned round = 0; round < LINES * PER_LINE / THREADS; ++round) {
            const unsigned line = threadIdx.x / PER_LINE + round * (THREADS / PER_LINE);
            if (line < lines && at < length) {
                __pipeline_memcpy_async(&values[line][at], from + size_t(line) * stride + at,
                                        WIDTH * sizeof(float));
            } else {
                for (unsigned i = 0; i < WIDTH; ++i)
                    values[line][at + i] = 0;
            }
        }
    }

    /* Starts copying from `first` of the operand's `extent`, and from `k` to at most `k_end`. */
    __device__ void fetch(const float *operand, uint32_t extent, uint32_t depth, uint32_t first,
                          uint32_t k, uint32_t k_end) {
        const uint32_t stride = BY_DEPTH ? extent : depth;
        const float *from =
            operand + (BY_DEPTH ? size_t(k) * stride + first : size_t(first) * stride + k);
        const uint32_t lines = BY_DEPTH ? k_end - k : extent - first;
        const uint32_t length = BY_DEPTH ? extent - first : k_end - k;
        if (stride % 4 == 0 && uintptr_t(operand) % 16 == 0)
            fetch_by<4>(from, stride, lines, length);
        else
            fetch_by<1>(from, stride, lines, length);
    }

    /* A sharer's values at four depths from `k`. */
    __device__ void read(unsigned sharer, unsigned k, float (&out)[EACH][4]) const {
#pragma unroll
        for (unsigned i = 0; i < EACH; ++i) {
            const unsigned base = i / 4 * 4;
            const float4 quad = *reinterpret_cast<const float4 *>(
                BY_DEPTH ? &values[k + i % 4][place(sharer, base)] : &values[place(sharer, i)][k]);
            const float four[] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
            for (unsigned j = 0; j < 4; ++j)
                (BY_DEPTH ? out[base + j][i % 4] : out[i][j]) = four[j];
        }
    }
};

template <class Left, class Right>
__device__ void multiply(const Left &left, const Right &right, float (&sums)[Left::EACH][4]) {
#pragma unroll
    for (unsigned k = 0; k < DEPTH; k += 4) {
        float xs[Left::EACH][4];
        float ws[4][4];
        left.read(threadIdx.x / ACROSS, k, xs);
        right.read(threadIdx.x % ACROSS, k, ws);
#pragma unroll
        for (unsigned n = 0; n < 16 * Left::EACH; ++n) {
            const unsigned step = n / (4 * Left::EACH);
            const unsigned i = n / 4 % Left::EACH;
            sums[i][n % 4] = fmaf(xs[i][step], ws[n % 4][step], sums[i][n % 4]);
        }
    }
}

/* Calls visit(i, j, index, column) for each of a thread's outputs that is within `out`. */
template <class Left, class Right, class Visit>
__device__ void for_outputs(const nt_product_arguments &a, uint32_t part, uint32_t first_row,
                            uint32_t first_column, Visit visit) {
#pragma unroll
    for (unsigned n = 0; n < 4 * Left::EACH; ++n) {
        const uint32_t row = first_row + Left::place(threadIdx.x / ACROSS, n / 4);
        const uint32_t column = first_column + Right::place(threadIdx.x % ACROSS, n % 4);
        if (row < a.rows && column < a.columns)
            visit(n / 4, n % 4, (size_t(part) * a.rows + row) * a.columns + column, column);
    }
}

__device__ __noinline__ float activate(nt_activation activation, float x) {
    return nt_activate(activation, x);
}

template <nt_product_form FORM, unsigned ROWS>
__global__ void __launch_bounds__(THREADS)
    tiled(const __grid_constant__ nt_product_arguments a, nt_gate) {
    using Left = slab<FORM == NT_PRODUCT_WEIGHTS, ROWS, DOWN>;
    using Right = slab<FORM != NT_PRODUCT_FORWARD, COLUMNS, ACROSS>;
    __shared__ Left lefts[2];
    __shared__ Right rights[2];
    const uint32_t across = (a.columns + COLUMNS - 1) / COLUMNS;
    const uint32_t down = (a.rows + ROWS - 1) / ROWS;
    const uint32_t first_column = blockIdx.x % across * COLUMNS;
    const uint32_t first_row = blockIdx.x / across % down * ROWS;
    const uint32_t part = blockIdx.x / across / down;
    const uint32_t share = (a.depth + a.parts * DEPTH - 1) / (a.parts * DEPTH) * DEPTH;
    const uint32_t end = min((part + 1) * share, a.depth);
    auto fetch = [&](uint32_t k) {
        if (k < end) {
            lefts[k / DEPTH % 2].fetch(a.left, a.rows, a.depth, first_row, k, end);
            rights[k / DEPTH % 2].fetch(a.right, a.columns, a.depth, first_column, k, end);
        }
        __pipeline_commit();
    };
    nt_await_earlier();
    fetch(part * share);

    float sums[Left::EACH][4] = {};
    float left_sum = 0;
    const bool sums_left =
        FORM == NT_PRODUCT_WEIGHTS && a.left_sums && first_column == 0 && threadIdx.x < ROWS;
    if (a.adds || a.bias)
        for_outputs<Left, Right>(a, part, first_row, first_column,
                                 [&](unsigned i, unsigned j, size_t index, uint32_t column) {
                                     sums[i][j] = nt_product_start(&a, index, column);
                                 });
    for (uint32_t k = part * share; k < end; k += DEPTH) {
        __pipeline_wait_prior(0);
        __syncthreads();
        fetch(k + DEPTH);
        multiply(lefts[k / DEPTH % 2], rights[k / DEPTH % 2], sums);
        if constexpr (FORM == NT_PRODUCT_WEIGHTS) {
            for (unsigned line = 0; sums_left && line < DEPTH; ++line)
                left_sum += lefts[k / DEPTH % 2].values[line][threadIdx.x];
        }
    }
    for_outputs<Left, Right>(
        a, part, first_row, first_column, [&](unsigned i, unsigned j, size_t index, uint32_t) {
            if (FORM == NT_PRODUCT_FORWARD && a.linear)
                a.linear[index] = sums[i][j];
            a.out[index] = FORM != NT_PRODUCT_FORWARD || a.activation == NT_LINEAR
                               ? sums[i][j]
                               : activate(a.activation, sums[i][j]);
        });
    if (sums_left && first_row + threadIdx.x < a.rows)
        a.left_sums[size_t(part) * a.rows + first_row + threadIdx.x] = left_sum;
}

size_t blocks_for(const nt_product_arguments &a, unsigned rows) {
    return nt_divide_up(a.rows, rows) * nt_divide_up(a.columns, COLUMNS) * a.parts;
}

template <unsigned ROWS>
nt_launch launch_tiled(const nt_product_arguments &a) {
    const auto function = a.form == NT_PRODUCT_FORWARD ? tiled<NT_PRODUCT_FORWARD, ROWS>
                          : a.form == NT_PRODUCT_BACK  ? tiled<NT_PRODUCT_BACK, ROWS>
                                                       : tiled<NT_PRODUCT_WEIGHTS, ROWS>;
    return nt_launch_early(function, blocks_for(a, ROWS), THREADS);
}

} // namespace

nt_launch nt_product_cuda(const void *arguments, const nt_target *target) {
    const auto &a = *static_cast<const nt_product_arguments *>(arguments);
    const size_t outputs = size_t(a.rows) * a.columns;
    const bool few_rows = a.form != NT_PRODUCT_WEIGHTS && a.rows < 8;
    if (a.parts == 1 && (few_rows || outputs * a.depth <= 1 << 20)) {
        const size_t threads = outputs << nt_product_lane_bits(a);
        nt_launch launch = nt_link_launch<nt_product_link>(threads, target);
        launch.link = outputs * a.depth <= 1 << 15 ? launch.link : NT_LINK_NONE;
        return launch;
    }
    return 2 * blocks_for(a, 64) >= 3 * size_t(target->multiprocessors) ? launch_tiled<64>(a)
                                                                        : launch_tiled<32>(a);
}
