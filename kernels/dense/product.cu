/* Large products on the GPU, and the choice between this kernel and the small one. */
#include "kernels/dense/product.cuh"

#include <type_traits>

#include "kernels/chain/link.cuh"
#include "kernels/dense/tile_sums.cuh"

namespace {

constexpr unsigned THREADS = NT_TILE_THREADS;
constexpr unsigned COLUMNS = NT_TILE_COLUMNS;
constexpr unsigned DEPTH = NT_SLAB_DEPTH;

__device__ __noinline__ float activate(nt_function activation, float x) {
    return nt_unary(activation, x);
}

template <unsigned COUNT>
struct alignas(COUNT * sizeof(float)) neighbours {
    float values[COUNT];

    /* Only the first `room` of them are within their row. */
    __device__ void store(float *to, uint32_t room) const {
        if (room >= COUNT && uintptr_t(to) % sizeof *this == 0) {
            *reinterpret_cast<neighbours *>(to) = *this;
            return;
        }
#pragma unroll
        for (unsigned k = 0; k < COUNT; ++k) {
            if (k < room)
                to[k] = values[k];
        }
    }
};

template <nt_product_form FORM, unsigned ROWS, bool TENSOR_CORES>
struct tile {
    static constexpr bool LEFT_BY_DEPTH = FORM == NT_PRODUCT_WEIGHTS;
    static constexpr bool RIGHT_BY_DEPTH = FORM != NT_PRODUCT_FORWARD;
    using Sums =
        std::conditional_t<TENSOR_CORES, nt_tensor_sums<LEFT_BY_DEPTH, RIGHT_BY_DEPTH, ROWS>,
                           nt_plain_sums<LEFT_BY_DEPTH, RIGHT_BY_DEPTH, ROWS>>;
    nt_slab<LEFT_BY_DEPTH, ROWS> lefts[2];
    nt_slab<RIGHT_BY_DEPTH, COLUMNS> rights[2];

    /* `index` is that of the first of a thread's neighbouring outputs. */
    static __device__ void finish(const nt_product_arguments &a, size_t index, uint32_t room,
                                  const float *sums, const float *biases) {
        neighbours<Sums::RUN> run;
#pragma unroll
        for (unsigned k = 0; k < Sums::RUN; ++k)
            run.values[k] = FORM == NT_PRODUCT_FORWARD ? sums[k] + biases[k]
                            : FORM == NT_PRODUCT_BACK && a.adds && k < room
                                ? sums[k] + a.out[index + k]
                                : sums[k];
        if (FORM == NT_PRODUCT_FORWARD && a.linear)
            run.store(a.linear + index, room);
        if (FORM == NT_PRODUCT_FORWARD && a.activation != NT_LINEAR) {
#pragma unroll
            for (float &value : run.values)
                value = activate(a.activation, value);
        }
        run.store(a.out + index, room);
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

        float biases[Sums::OWN_COLUMNS] = {};
#pragma unroll
        for (unsigned j = 0; j < Sums::OWN_COLUMNS; ++j) {
            if (FORM == NT_PRODUCT_FORWARD && a.bias)
                biases[j] = a.bias[min(first_column + Sums::column(j), a.columns - 1)];
        }
        Sums own = {};
        float left_sum = 0;
        const bool sums_left =
            FORM == NT_PRODUCT_WEIGHTS && a.left_sums && first_column == 0 && threadIdx.x < ROWS;
        for (uint32_t k = part * share; k < end; k += DEPTH) {
            __pipeline_wait_prior(0);
            __syncthreads();
            fetch(k + DEPTH);
            own.add(lefts[k / DEPTH % 2], rights[k / DEPTH % 2]);
            if (sums_left) {
#pragma unroll
                for (unsigned line = 0; line < DEPTH; ++line)
                    left_sum += lefts[k / DEPTH % 2].at(threadIdx.x, line);
            }
        }
#pragma unroll
        for (unsigned n = 0; n < Sums::OWN_ROWS * Sums::OWN_COLUMNS; n += Sums::RUN) {
            const unsigned i = n / Sums::OWN_COLUMNS;
            const unsigned j = n % Sums::OWN_COLUMNS;
            const uint32_t row = first_row + Sums::row(i);
            const uint32_t column = first_column + Sums::column(j);
            if (row < a.rows && column < a.columns)
                finish(a, (size_t(part) * a.rows + row) * a.columns + column, a.columns - column,
                       &own.sums[i][j], &biases[j]);
        }
        if (sums_left && first_row + threadIdx.x < a.rows)
            a.left_sums[size_t(part) * a.rows + first_row + threadIdx.x] = left_sum;
    }
};

__host__ __device__ uint32_t blocks_for(const nt_product_arguments &a, unsigned rows) {
    return (a.rows + rows - 1) / rows * ((a.columns + COLUMNS - 1) / COLUMNS) * a.parts;
}

template <nt_product_form FORM, unsigned ROWS, bool TENSOR_CORES>
__global__ void __launch_bounds__(THREADS, 4)
    alone(const __grid_constant__ nt_product_arguments a, nt_gate) {
    __shared__ tile<FORM, ROWS, TENSOR_CORES> memory;
    memory.run(a, blockIdx.x);
}

/* It starts from the last, since gradients of weights are the deepest and come last. */
template <unsigned ROWS, bool TENSOR_CORES>
__global__ void __launch_bounds__(THREADS, 4)
    together(const __grid_constant__ nt_products_arguments a, nt_gate) {
    __shared__ union {
        tile<NT_PRODUCT_BACK, ROWS, TENSOR_CORES> back;
        tile<NT_PRODUCT_WEIGHTS, ROWS, TENSOR_CORES> weights;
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

template <unsigned ROWS, bool TENSOR_CORES>
nt_launch launch_tiles(const nt_product_arguments &a, size_t blocks) {
    return nt_launch_early(
        a.form == NT_PRODUCT_FORWARD ? alone<NT_PRODUCT_FORWARD, ROWS, TENSOR_CORES>
        : a.form == NT_PRODUCT_BACK  ? alone<NT_PRODUCT_BACK, ROWS, TENSOR_CORES>
                                     : alone<NT_PRODUCT_WEIGHTS, ROWS, TENSOR_CORES>,
        blocks, THREADS);
}

template <unsigned ROWS, bool TENSOR_CORES>
nt_launch launch_tiles(const nt_products_arguments &, size_t blocks) {
    return nt_launch_early(together<ROWS, TENSOR_CORES>, blocks, THREADS);
}

size_t blocks_for(const nt_products_arguments &a, unsigned rows) {
    size_t blocks = 0;
    for (uint32_t i = 0; i < a.count; ++i)
        blocks += blocks_for(a.each[i], rows);
    return blocks;
}

/* Tall tiles are quicker, where there are enough of them to fill the GPU. */
template <class Arguments>
nt_launch launch_tiled(const Arguments &a, const nt_target *target) {
    const size_t tall = blocks_for(a, 64);
    if (tall >= size_t(2) * target->multiprocessors)
        return target->tensor_cores ? launch_tiles<64, true>(a, tall)
                                    : launch_tiles<64, false>(a, tall);
    const size_t low = blocks_for(a, 32);
    return target->tensor_cores ? launch_tiles<32, true>(a, low) : launch_tiles<32, false>(a, low);
}

/* A cluster fetches its weights once, at its start. A thread finishes each output, and fetches each
 * input. One layer may take most of the memory. */
bool suits_a_cluster(const nt_product_arguments &a) {
    return nt_product_is_fixed_layer(a) && uintptr_t(a.right) % 16 == 0 && a.rows == 1 &&
           a.columns <= NT_CHAIN_THREADS && a.depth <= NT_CHAIN_THREADS &&
           a.columns * a.depth <= 1 << 18;
}

} // namespace

nt_launch nt_product_cuda(const void *arguments, const nt_target *target) {
    const auto &a = *static_cast<const nt_product_arguments *>(arguments);
    if (nt_product_is_tiled(&a))
        return launch_tiled(a, target);
    const size_t outputs = size_t(a.rows) * a.columns;
    const bool weights = a.form == NT_PRODUCT_WEIGHTS;
    nt_launch launch = nt_link_launch<nt_product_link>(
        weights ? size_t(nt_product_patches(a)) * NT_WARP : outputs * nt_product_lanes(a), target);
    launch.link = outputs * a.depth <= 1 << 15 ? launch.link : NT_LINK_NONE;
    if (target->clusters && !target->weights_change && suits_a_cluster(a)) {
        launch.cluster_use = launch.link ? NT_CLUSTER_WELCOME : NT_CLUSTER_NEEDED;
        launch.link = NT_LINK_product;
    }
    launch.warm[0] = nt_floats(a.right, size_t(a.columns) * a.depth);
    launch.warm[1] = nt_floats(a.bias, a.columns);
    return launch;
}

nt_launch nt_products_cuda(const void *arguments, const nt_target *target) {
    return launch_tiled(*static_cast<const nt_products_arguments *>(arguments), target);
}
