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

__device__ __noinline__ float activate(nt_function activation, float x) {
    return nt_unary(activation, x);
}

template <nt_product_form FORM, unsigned ROWS>
struct tile {
    using Left = slab<FORM == NT_PRODUCT_WEIGHTS, ROWS, DOWN>;
    using Right = slab<FORM != NT_PRODUCT_FORWARD, COLUMNS, ACROSS>;
    Left lefts[2];
    Right rights[2];

    /* `index` is that of a row's first output. Going backward, a thread's four are neighbours. */
    static __device__ void finish_row(const nt_product_arguments &a, size_t index,
                                      uint32_t first_column, const float (&sums)[4],
                                      const float (&biases)[4]) {
        const uint32_t column = first_column + Right::place(threadIdx.x % ACROSS, 0);
        if (FORM != NT_PRODUCT_FORWARD && !a.adds && a.columns % 4 == 0) {
            if (column < a.columns)
                *reinterpret_cast<float4 *>(a.out + index + column) = {sums[0], sums[1], sums[2],
                                                                       sums[3]};
            return;
        }
#pragma unroll
        for (unsigned j = 0; j < 4; ++j) {
            const size_t at = index + column + Right::place(0, j);
            if (column + Right::place(0, j) >= a.columns)
                break;
            const float sum = sums[j] + (FORM == NT_PRODUCT_BACK && a.adds ? a.out[at] : biases[j]);
            if (FORM == NT_PRODUCT_FORWARD && a.linear)
                a.linear[at] = sum;
            a.out[at] = FORM != NT_PRODUCT_FORWARD || a.activation == NT_LINEAR
                            ? sum
                            : activate(a.activation, sum);
        }
    }

    __device__ void run(const nt_product_arguments &a, uint32_t block) {
        const uint32_t across = (a.columns + COLUMNS - 1) / COLUMNS;
        const uint32_t down = (a.rows + ROWS - 1) / ROWS;
        const uint32_t first_column = block % across * COLUMNS;
        const uint32_t first_row = block / across % down * ROWS;
        const uint32_t part = block / across / down;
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

        float biases[4] = {};
        for (unsigned j = 0; a.bias && j < 4; ++j)
            biases[j] =
                a.bias[min(first_column + Right::place(threadIdx.x % ACROSS, j), a.columns - 1)];
        float sums[Left::EACH][4] = {};
        float left_sum = 0;
        const bool sums_left =
            FORM == NT_PRODUCT_WEIGHTS && a.left_sums && first_column == 0 && threadIdx.x < ROWS;
        for (uint32_t k = part * share; k < end; k += DEPTH) {
            __pipeline_wait_prior(0);
            __syncthreads();
            fetch(k + DEPTH);
            multiply(lefts[k / DEPTH % 2], rights[k / DEPTH % 2], sums);
            if (sums_left) {
#pragma unroll
                for (unsigned line = 0; line < Left::LINES; ++line)
                    left_sum += lefts[k / DEPTH % 2].values[line][threadIdx.x];
            }
        }
#pragma unroll
        for (unsigned i = 0; i < Left::EACH; ++i) {
            const uint32_t row = first_row + Left::place(threadIdx.x / ACROSS, i);
            if (row < a.rows)
                finish_row(a, (size_t(part) * a.rows + row) * a.columns, first_column, sums[i],
                           biases);
        }
        if (sums_left && first_row + threadIdx.x < a.rows)
            a.left_sums[size_t(part) * a.rows + first_row + threadIdx.x] = left_sum;
    }
};

__host__ __device__ uint32_t blocks_for(const nt_product_arguments &a, unsigned rows) {
    return (a.rows + rows - 1) / rows * ((a.columns + COLUMNS - 1) / COLUMNS) * a.parts;
}

template <nt_product_form FORM, unsigned ROWS>
__global__ void __launch_bounds__(THREADS, 4)
    alone(const __grid_constant__ nt_product_arguments a, nt_gate) {
    __shared__ tile<FORM, ROWS> memory;
    memory.run(a, blockIdx.x);
}

/* It starts from the last, since gradients of weights are the deepest and come last. */
template <unsigned ROWS>
__global__ void __launch_bounds__(THREADS, 4)
    together(const __grid_constant__ nt_products_arguments a, nt_gate) {
    __shared__ union {
        tile<NT_PRODUCT_BACK, ROWS> back;
        tile<NT_PRODUCT_WEIGHTS, ROWS> weights;
    } memory;
    uint32_t block = blockIdx.x;
    uint32_t which = a.count - 1;
    for (; block >= blocks_for(a.each[which], ROWS); --which)
        block -= blocks_for(a.each[which], ROWS);
    const nt_product_arguments own = a.each[which];
    if (own.form == NT_PRODUCT_BACK)
        memory.back.run(own, block);
    else
        memory.weights.run(own, block);
}

bool fills_with_tall_tiles(size_t blocks, const nt_target *target) {
    return blocks >= size_t(2) * target->multiprocessors;
}

template <unsigned ROWS>
nt_launch launch_alone(const nt_product_arguments &a) {
    const auto function = a.form == NT_PRODUCT_FORWARD ? alone<NT_PRODUCT_FORWARD, ROWS>
                          : a.form == NT_PRODUCT_BACK  ? alone<NT_PRODUCT_BACK, ROWS>
                                                       : alone<NT_PRODUCT_WEIGHTS, ROWS>;
    return nt_launch_early(function, blocks_for(a, ROWS), THREADS);
}

/* A thread finishes each output, and fetches each input. One layer may take most of the memory. */
bool suits_a_cluster(const nt_product_arguments &a) {
    return a.fixed && uintptr_t(a.right) % 16 == 0 && a.rows == 1 &&
           a.columns <= NT_CHAIN_THREADS && a.depth <= NT_CHAIN_THREADS &&
           a.columns * a.depth <= 1 << 18;
}

} // namespace

nt_launch nt_product_cuda(const void *arguments, const nt_target *target) {
    const auto &a = *static_cast<const nt_product_arguments *>(arguments);
    if (nt_product_is_tiled(&a))
        return fills_with_tall_tiles(blocks_for(a, 64), target) ? launch_alone<64>(a)
                                                                : launch_alone<32>(a);
    const size_t outputs = size_t(a.rows) * a.columns;
    const bool weights = a.form == NT_PRODUCT_WEIGHTS;
    nt_launch launch = nt_link_launch<nt_product_link>(
        weights ? size_t(nt_product_patches(a)) * NT_WARP : outputs * nt_product_lanes(a), target);
    launch.link = outputs * a.depth <= 1 << 15 ? launch.link : NT_LINK_NONE;
    if (target->clusters && suits_a_cluster(a)) {
        launch.cluster_use = launch.link ? NT_CLUSTER_WELCOME : NT_CLUSTER_NEEDED;
        launch.link = NT_LINK_product;
    }
    launch.warm[0] = nt_floats(a.right, size_t(a.columns) * a.depth);
    launch.warm[1] = nt_floats(a.bias, a.columns);
    return launch;
}

nt_launch nt_products_cuda(const void *arguments, const nt_target *target) {
    const auto &a = *static_cast<const nt_products_arguments *>(arguments);
    size_t tall = 0;
    size_t low = 0;
    for (uint32_t i = 0; i < a.count; ++i) {
        tall += blocks_for(a.each[i], 64);
        low += blocks_for(a.each[i], 32);
    }
    return fills_with_tall_tiles(tall, target) ? nt_launch_early(together<64>, tall, THREADS)
                                               : nt_launch_early(together<32>, low, THREADS);
}
