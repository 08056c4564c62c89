/* All rollouts in one kernel. A warp carries 16 of them through every step, and waits for no other.
 * Its slots and the program lie in shared memory if they fit there, and otherwise in global. */
#include "kernels/mppi/half_product.cuh"
#include "kernels/support/gate.cuh"

namespace {

constexpr unsigned ROLLOUTS = NT_MPPI_WARP_ROLLOUTS;
constexpr unsigned STRIDE = NT_MPPI_WARP_STRIDE;
constexpr unsigned QUADS = NT_WARP / 4;
constexpr unsigned MOST_WARPS = 8;

/* For a lane that has four rollouts of a slot. Each quad of lanes then has a whole one. */
__device__ float4 &four(nt_lane_view v, uint32_t slot) {
    return *reinterpret_cast<float4 *>(v.slots + (slot * STRIDE + v.lane % 4 * 4));
}

/* For a lane that has one. Each half of the warp then has a whole slot. */
__device__ float &one(nt_lane_view v, uint32_t slot) {
    return v.slots[slot * STRIDE + v.lane % ROLLOUTS];
}

__device__ float4 term_of(float4 a, float4 b, float4 c, float4 d) {
    return {fmaf(a.x * b.x, c.x, d.x), fmaf(a.y * b.y, c.y, d.y), fmaf(a.z * b.z, c.z, d.z),
            fmaf(a.w * b.w, c.w, d.w)};
}

__device__ float4 operator+(float4 a, float4 b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

__device__ float4 add_scaled(float4 sum, float scale, float4 x) {
    return {fmaf(scale, x.x, sum.x), fmaf(scale, x.y, sum.y), fmaf(scale, x.z, sum.z),
            fmaf(scale, x.w, sum.w)};
}

__device__ float4 sum_over_quads(float4 v) {
#pragma unroll
    for (int apart = 4; apart < int(NT_WARP); apart *= 2)
        v = v + float4{__shfl_xor_sync(NT_ALL_LANES, v.x, apart),
                       __shfl_xor_sync(NT_ALL_LANES, v.y, apart),
                       __shfl_xor_sync(NT_ALL_LANES, v.z, apart),
                       __shfl_xor_sync(NT_ALL_LANES, v.w, apart)};
    return v;
}

/* A lane loads for two slots before it stores, so that their waits overlap. It may read past an
 * operand's end, into the spare slots. */
__device__ void run_term(const nt_instruction &in, nt_lane_view v, float4 &cost) {
    uint32_t first = 0;
#pragma unroll 1
    do {
        float4 terms[2];
#pragma unroll
        for (unsigned k = 0; k < 2; ++k) {
            const uint32_t i = first + k * QUADS + v.lane / 4;
            terms[k] =
                term_of(four(v, nt_operand_slot(&in, 0, i)), four(v, nt_operand_slot(&in, 1, i)),
                        four(v, nt_operand_slot(&in, 2, i)), four(v, nt_operand_slot(&in, 3, i)));
        }
#pragma unroll
        for (unsigned k = 0; k < 2; ++k) {
            const uint32_t i = first + k * QUADS + v.lane / 4;
            if (i < in.size && in.kind == NT_DO_COST)
                cost = cost + terms[k];
            if (i < in.size && in.kind != NT_DO_COST)
                four(v, in.to + i) = terms[k];
        }
        first += 2 * QUADS;
    } while (first < in.size);
}

/* Layers are wide, and mostly tanh, so that goes four at a time. */
__device__ void apply(nt_function function, nt_lane_view v, uint32_t from, uint32_t to,
                      uint32_t size) {
    if (function == NT_TANH) {
        for (uint32_t i = v.lane / 4; i < size; i += QUADS) {
            const float4 x = four(v, from + i);
            four(v, to + i) = {tanhf(x.x), tanhf(x.y), tanhf(x.z), tanhf(x.w)};
        }
        return;
    }
#pragma unroll 1
    for (uint32_t i = v.lane / ROLLOUTS; i < size; i += 2)
        one(v, to + i) = nt_formula_unary(function, one(v, from + i), true);
}

/* A binary function is a fold over two operands. */
__device__ void run_fold(const nt_instruction &in, nt_lane_view v) {
    const bool folds = in.kind == NT_DO_FOLD;
#pragma unroll 1
    for (uint32_t i = v.lane / ROLLOUTS; i < in.size; i += 2) {
        const uint32_t first =
            folds ? in.operands[0] + i * in.operands[1] : nt_operand_slot(&in, 0, i);
        const uint32_t second = folds ? first + 1 : nt_operand_slot(&in, 1, i);
        float result = one(v, first);
#pragma unroll 1
        for (uint32_t k = 0; k < (folds ? in.operands[1] - 1 : 1); ++k)
            result = nt_binary(nt_binary_function(in.function), result, one(v, second + k));
        one(v, in.to + i) = result;
    }
}

/* The quads share out the groups of outputs, or where those are few, each sum's terms. */
__device__ void run_product(const nt_instruction &in, nt_lane_view v) {
    const uint32_t depth = in.operands[1];
    const uint32_t quad = v.lane / 4;
    const bool splits = in.size <= 2 * NT_PACKED_GROUP;
#pragma unroll 1
    for (uint32_t group = splits ? 0 : quad; group * NT_PACKED_GROUP < in.size;
         group += splits ? 1 : QUADS) {
        const float4 *weights =
            reinterpret_cast<const float4 *>(v.packed + in.weights) + group * (1 + depth);
        float4 sums[NT_PACKED_GROUP] = {};
#pragma unroll 4
        for (uint32_t k = splits ? quad : 0; k < depth; k += splits ? QUADS : 1) {
            const float4 w = weights[1 + k];
            const float4 x = four(v, in.operands[0] + k);
            sums[0] = add_scaled(sums[0], w.x, x);
            sums[1] = add_scaled(sums[1], w.y, x);
            sums[2] = add_scaled(sums[2], w.z, x);
            sums[3] = add_scaled(sums[3], w.w, x);
        }
        const float biases[] = {weights->x, weights->y, weights->z, weights->w};
#pragma unroll
        for (unsigned i = 0; i < NT_PACKED_GROUP; ++i) {
            if (group * NT_PACKED_GROUP + i >= in.size)
                break;
            const float4 sum = splits ? sum_over_quads(sums[i]) : sums[i];
            if (!splits || !quad)
                four(v, in.to + group * NT_PACKED_GROUP + i) =
                    add_scaled(sum, biases[i], {1, 1, 1, 1});
        }
    }
}

/* It is out of line, so that the rest of a step lies close together in the instruction cache. */
__device__ __noinline__ void run_other(nt_instruction in, nt_lane_view v) {
    const auto function = nt_function(in.function);
    bool applies = false;
    if (in.kind == NT_DO_HALF_PRODUCT) {
        nt_run_wide_half_product(in, v);
        applies = !nt_half_fuses(function);
    } else if (in.kind == NT_DO_PRODUCT) {
        run_product(in, v);
        applies = function != NT_LINEAR;
    } else if (in.kind != NT_DO_UNARY) {
        run_fold(in, v);
    }
    __syncwarp();
    if (applies || in.kind == NT_DO_UNARY)
        apply(function, v, applies ? in.to : in.operands[0], in.to, in.size);
}

/* Where a warp finds its program. `draws` is NULL if it has to work those out itself. */
struct places {
    const uint4 *instructions;
    const nt_mppi_draw *draws;
};

/* A lane draws two at once, so that their waits overlap. */
template <bool ON_CHIP>
__device__ void take_actions(const nt_mppi_arguments &a, places at, nt_lane_view v, uint32_t step,
                             uint32_t rollout) {
    uint32_t first = 0;
#pragma unroll 1
    do {
        uint32_t channels[2];
        float actions[2];
#pragma unroll
        for (unsigned k = 0; k < 2; ++k) {
            const uint32_t i = channels[k] = min(first + 2 * k + v.lane / ROLLOUTS, a.actions - 1);
            actions[k] = nt_mppi_action(
                ON_CHIP ? at.draws[step * a.actions + i] : nt_mppi_draw_at(&a, step, i), rollout);
        }
#pragma unroll
        for (unsigned k = 0; k < 2; ++k) {
            if (channels[k] == first + 2 * k + v.lane / ROLLOUTS)
                one(v, a.action_slot + channels[k]) = actions[k];
        }
        first += 4;
    } while (first < a.actions);
    __syncwarp();
}

__device__ void keep_path(const nt_mppi_arguments &a, nt_lane_view v, uint32_t step) {
#pragma unroll 1
    for (uint32_t first = 0; first < a.states; first += NT_WARP) {
        const uint32_t i = first + v.lane;
        if (i < a.states)
            a.path[step * a.states + i] = v.slots[(a.next_slot + i) * STRIDE];
    }
    __syncwarp();
}

template <bool ON_CHIP>
__device__ void roll_out(const nt_mppi_arguments &a, places at, nt_lane_view v, uint32_t first) {
    const nt_rollout_program &p = a.program;
    for (uint32_t i = v.lane; i < p.load_count; i += NT_WARP) {
        const nt_slot_load load = p.loads[i];
        const float value = nt_slot_load_value(load, a.clock);
        for (unsigned k = 0; k < ROLLOUTS / 4; ++k)
            reinterpret_cast<float4 *>(v.slots + load.slot * STRIDE)[k] = {value, value, value,
                                                                           value};
    }
    __syncwarp();
    float4 cost = {};
#pragma unroll 1
    for (uint32_t part = 0; part <= a.steps + 1; ++part) {
        const nt_stretch stretch = nt_stretch_at(&p, part, a.steps);
        const bool is_step = part - 1 < a.steps;
        nt_reader reader = {at.instructions + 2 * stretch.begin};
        reader.advance();
        if (is_step)
            take_actions<ON_CHIP>(a, at, v, part - 1, first + v.lane % ROLLOUTS);
#pragma unroll 1
        while (reader.place <= at.instructions + 2 * stretch.end) {
            const nt_instruction in = reader.advance();
            if (in.kind <= NT_DO_COST)
                run_term(in, v, cost);
            else if (in.flags & NT_PRODUCT_IS_NARROW)
                nt_run_half_layers(in, reader, v);
            else
                run_other(in, v);
            __syncwarp();
        }
        if (is_step && !first)
            keep_path(a, v, part - 1);
    }
    cost = sum_over_quads(cost);
    if (v.lane < 4)
        reinterpret_cast<float4 *>(a.costs + first)[v.lane] = cost;
}

/* Returns the end of the copy. */
__device__ uint4 *stage(uint4 *to, const void *from, uint32_t count) {
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x)
        to[i] = static_cast<const uint4 *>(from)[i];
    return to + count;
}

/* All of a block's warps stage the program, and as many as have rollouts go on. */
__global__ void __launch_bounds__(MOST_WARPS *NT_WARP)
    on_chip(const __grid_constant__ nt_mppi_arguments a, nt_gate) {
    extern __shared__ uint4 shared[];
    const nt_rollout_program &p = a.program;
    uint4 *packed = stage(shared, p.instructions, 2 * (p.starts[NT_SECTIONS] + 1));
    nt_await_earlier();
    auto *draws = reinterpret_cast<nt_mppi_draw *>(stage(packed, p.packed, p.packed_floats / 4));
    for (uint32_t i = threadIdx.x; i < a.steps * a.actions; i += blockDim.x)
        draws[i] = nt_mppi_draw_at(&a, i / a.actions, i % a.actions);
    __syncthreads();
    /* The shuffle tells the compiler that a warp takes all branches together. */
    const uint32_t warp = __shfl_sync(NT_ALL_LANES, threadIdx.x / NT_WARP, 0);
    const uint32_t first = (warp * gridDim.x + blockIdx.x) * ROLLOUTS;
    char *slots = reinterpret_cast<char *>(shared) + uint32_t(nt_mppi_program_bytes(&a)) +
                  warp * uint32_t(nt_mppi_warp_bytes(&a));
    if (first < a.rollouts)
        roll_out<true>(
            a, {shared, draws},
            nt_view_of(reinterpret_cast<float *>(packed), reinterpret_cast<float *>(slots)), first);
}

__global__ void __launch_bounds__(NT_WARP)
    off_chip(const __grid_constant__ nt_mppi_arguments a, nt_gate) {
    nt_await_earlier();
    float *slots = a.workspace + blockIdx.x * (nt_mppi_warp_bytes(&a) / sizeof(float));
    roll_out<false>(a, {reinterpret_cast<const uint4 *>(a.program.instructions), nullptr},
                    nt_view_of(a.program.packed, slots), blockIdx.x * ROLLOUTS);
}

} // namespace

nt_launch nt_mppi_rollouts_cuda(const void *arguments, const nt_target *target) {
    const auto *a = static_cast<const nt_mppi_arguments *>(arguments);
    const size_t warps = nt_divide_up(a->rollouts, ROLLOUTS);
    if (!nt_mppi_fits_on_chip(a, target))
        return nt_launch_early(off_chip, warps, NT_WARP);
    const size_t room = (target->shared_bytes - nt_mppi_program_bytes(a)) / nt_mppi_warp_bytes(a);
    const size_t each =
        nt_min_size(nt_divide_up(warps, target->multiprocessors), nt_min_size(room, MOST_WARPS));
    nt_launch launch = nt_launch_early(on_chip, nt_divide_up(warps, each), MOST_WARPS * NT_WARP);
    launch.shared_bytes = unsigned(nt_mppi_program_bytes(a) + each * nt_mppi_warp_bytes(a));
    return launch;
}
