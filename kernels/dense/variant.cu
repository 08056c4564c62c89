/* The layer with variants on a GPU, where each variant has many rows.
 *
 * A warp has one variant and a run of the rows, and picks out those of its variant a few at a time.
 * So it loads each weight once for several rows. The warps of a block share their weights. */
#include "kernels/chain/link.cuh"
#include "kernels/support/pack.cuh"

namespace {

constexpr unsigned THREADS = 128;
constexpr unsigned ROWS = 4; /* at a time */
constexpr unsigned DOTS = NT_WARP / ROWS;
constexpr unsigned PATCH = NT_VARIANT_PATCH;
constexpr unsigned COLUMNS = 4; /* of each lane */
constexpr unsigned STRIP = COLUMNS * NT_WARP;
constexpr uint32_t NO_ROW = UINT32_MAX;

using columns = nt_pack<float, COLUMNS>;

__host__ __device__ uint32_t pieces(uint32_t size, uint32_t piece) {
    return (size + piece - 1) / piece;
}

/* Going forward or back. A large batch has longer ones, which fill more of their turns. */
__host__ __device__ uint32_t run_count(const nt_variant_arguments &a) {
    return pieces(a.rows, a.variants * ROWS * (a.rows > 4096 ? 2 : 1));
}

class share {
  public:
    uint32_t run;
    uint32_t variant; /* `variants` for the rows that have none */
    uint32_t piece;

    __device__ share(const nt_variant_arguments &a, uint32_t runs, uint32_t variants) {
        const uint32_t warp = nt_whole_grid().warp();
        const uint32_t length = pieces(a.rows, runs);
        run = warp % runs;
        variant = warp / runs % variants;
        piece = warp / runs / variants;
        next = run * length;
        end = min(next + length, a.rows);
    }

    /* The next rows, in order, and NO_ROW past the last. False if there is none. */
    __device__ bool take(const nt_variant_arguments &a, uint32_t (&rows)[ROWS]) {
#pragma unroll
        for (uint32_t &row : rows) {
            for (; !found && next < end; next += NT_WARP)
                found =
                    __ballot_sync(NT_ALL_LANES, next + nt_lane() < end &&
                                                    nt_variant_of(&a, next + nt_lane()) == variant);
            row = found ? next - NT_WARP + nt_lowest_bit(found) : NO_ROW;
            found &= found - 1;
        }
        return rows[0] != NO_ROW;
    }

  private:
    uint32_t next;
    uint32_t end;
    uint32_t found = 0; /* among the warp of rows before `next` */
};

__device__ columns load_row(const nt_variant_arguments &a, uint32_t row, uint32_t column) {
    return row != NO_ROW && column < a.inputs ? nt_pack_load<COLUMNS>(a.x, row, a.inputs, column)
                                              : columns{};
}

/* Lane i gets the sum over all lanes of their value i. */
__device__ float sum_each(float (&values)[NT_WARP]) {
#pragma unroll
    for (unsigned half = NT_WARP / 2; half; half /= 2) {
        const bool upper = nt_lane() & half;
#pragma unroll
        for (unsigned i = 0; i < NT_WARP / 2; ++i) {
            if (i < half)
                values[i] =
                    (upper ? values[i + half] : values[i]) +
                    __shfl_xor_sync(NT_ALL_LANES, upper ? values[i] : values[i + half], int(half));
        }
    }
    return values[0];
}

/* A piece is DOTS outputs. */
__global__ void __launch_bounds__(THREADS, 4)
    forward(const __grid_constant__ nt_variant_arguments a, nt_gate) {
    nt_await_earlier();
    share own(a, run_count(a), a.variants + 1);
    const uint32_t first = own.piece * DOTS;
    const uint32_t inputs = own.variant < a.variants ? a.inputs : 0;
    for (uint32_t rows[ROWS]; first < a.outputs && own.take(a, rows);) {
        float sums[NT_WARP] = {};
        for (uint32_t column = nt_lane() * COLUMNS; column < inputs; column += STRIP) {
            columns x[ROWS];
#pragma unroll
            for (unsigned r = 0; r < ROWS; ++r)
                x[r] = load_row(a, rows[r], column);
#pragma unroll
            for (unsigned k = 0; k < DOTS; ++k) {
                const columns w =
                    nt_pack_load<COLUMNS>(nt_variant_row(&a, own.variant, 0),
                                          min(first + k, a.outputs - 1), inputs, column);
#pragma unroll
                for (unsigned i = 0; i < ROWS * COLUMNS; ++i)
                    sums[i % ROWS * DOTS + k] = fmaf(x[i % ROWS].values[i / ROWS],
                                                     w.values[i / ROWS], sums[i % ROWS * DOTS + k]);
            }
        }
        const float sum = sum_each(sums);
        uint32_t row = rows[0];
#pragma unroll
        for (unsigned r = 1; r < ROWS; ++r)
            row = nt_lane() / DOTS == r ? rows[r] : row;
        if (row != NO_ROW && first + nt_lane() % DOTS < a.outputs)
            nt_variant_finish(&a, row, own.variant, first + nt_lane() % DOTS, sum);
    }
}

__device__ float gradient_at(const nt_variant_arguments &a, uint32_t row, uint32_t output) {
    return row != NO_ROW && output < a.outputs ? a.gradient[size_t(row) * a.outputs + output] : 0;
}

__device__ void add_scaled(columns &sum, float factor, const columns &term) {
#pragma unroll
    for (unsigned n = 0; n < COLUMNS; ++n)
        sum.values[n] = fmaf(factor, term.values[n], sum.values[n]);
}

/* A piece is a strip of inputs. */
__global__ void __launch_bounds__(THREADS, 6)
    back(const __grid_constant__ nt_variant_arguments a, nt_gate) {
    nt_await_earlier();
    share own(a, run_count(a), a.variants + 1);
    const uint32_t column = own.piece * STRIP + nt_lane() * COLUMNS;
    const uint32_t outputs = own.variant < a.variants && column < a.inputs ? a.outputs : 0;
    for (uint32_t rows[ROWS]; own.piece * STRIP < a.inputs && own.take(a, rows);) {
        columns sums[ROWS] = {};
#pragma unroll 4
        for (uint32_t output = 0; output < outputs; ++output) {
            const columns w =
                nt_pack_load<COLUMNS>(nt_variant_row(&a, own.variant, 0), output, a.inputs, column);
#pragma unroll
            for (unsigned r = 0; r < ROWS; ++r)
                add_scaled(sums[r], gradient_at(a, rows[r], output), w);
        }
#pragma unroll
        for (unsigned r = 0; r < ROWS; ++r) {
            if (rows[r] == NO_ROW || column >= a.inputs)
                continue;
            if (a.x_gradient.adds)
                add_scaled(sums[r], 1,
                           nt_pack_load<COLUMNS>(a.x_gradient.values, rows[r], a.inputs, column));
            nt_pack_store(a.x_gradient.values, rows[r], a.inputs, column, sums[r]);
        }
    }
}

/* A run is a part, and a piece is a strip of inputs for PATCH outputs. */
__global__ void __launch_bounds__(THREADS, 4)
    weights(const __grid_constant__ nt_variant_arguments a, nt_gate) {
    nt_await_earlier();
    share own(a, a.parts, a.variants);
    const uint32_t strips = pieces(a.inputs, STRIP);
    const uint32_t first = own.piece / strips * PATCH;
    const uint32_t column = own.piece % strips * STRIP + nt_lane() * COLUMNS;
    columns sums[PATCH] = {};
    float bias = 0;
    for (uint32_t rows[ROWS]; first < a.outputs && own.take(a, rows);) {
        columns x[ROWS];
        float gradients[ROWS];
#pragma unroll
        for (unsigned r = 0; r < ROWS; ++r) {
            x[r] = load_row(a, rows[r], column);
            gradients[r] = gradient_at(a, rows[r], first + nt_lane() % PATCH);
        }
#pragma unroll
        for (unsigned r = 0; r < ROWS; ++r) {
            bias += gradients[r];
#pragma unroll
            for (unsigned k = 0; k < PATCH; ++k)
                add_scaled(sums[k], __shfl_sync(NT_ALL_LANES, gradients[r], int(k)), x[r]);
        }
    }
    const size_t output = (size_t(own.run) * a.variants + own.variant) * a.outputs + first;
#pragma unroll
    for (unsigned k = 0; k < PATCH; ++k) {
        if (first + k < a.outputs && column < a.inputs)
            nt_pack_store(a.weight_gradients, output + k, a.inputs, column, sums[k]);
    }
    if (a.bias_gradients && own.piece % strips == 0 && nt_lane() < PATCH &&
        first + nt_lane() < a.outputs)
        a.bias_gradients[output + nt_lane()] = bias;
}

template <class Link>
nt_launch launch(const nt_variant_arguments &a, const nt_target *target, size_t tasks,
                 void (*function)(nt_variant_arguments, nt_gate), size_t warps) {
    const uintptr_t addresses = uintptr_t(a.x) | uintptr_t(a.weight) |
                                uintptr_t(a.x_gradient.values) | uintptr_t(a.weight_gradients);
    if (!nt_variant_has_many_rows(&a) || a.scale != 0 || addresses % sizeof(columns))
        return nt_link_launch<Link>(tasks * NT_WARP, target);
    return nt_launch_early(function, nt_divide_up(warps * NT_WARP, THREADS), THREADS);
}

} // namespace

nt_launch nt_variant_cuda(const void *arguments, const nt_target *target) {
    const auto &a = *static_cast<const nt_variant_arguments *>(arguments);
    return launch<nt_variant_link>(a, target, nt_variant_tasks(&a), forward,
                                   size_t(run_count(a)) * (a.variants + 1) *
                                       pieces(a.outputs, DOTS));
}

nt_launch nt_variant_back_cuda(const void *arguments, const nt_target *target) {
    const auto &a = *static_cast<const nt_variant_arguments *>(arguments);
    return launch<nt_variant_back_link>(a, target, nt_variant_back_tasks(&a), back,
                                        size_t(run_count(a)) * (a.variants + 1) *
                                            pieces(a.inputs, STRIP));
}

nt_launch nt_variant_weights_cuda(const void *arguments, const nt_target *target) {
    const auto &a = *static_cast<const nt_variant_arguments *>(arguments);
    return launch<nt_variant_weights_link>(a, target, nt_variant_weights_tasks(&a), weights,
                                           size_t(a.parts) * a.variants * pieces(a.outputs, PATCH) *
                                               pieces(a.inputs, STRIP));
}
