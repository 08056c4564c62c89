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
__device__ float4 &four(float *slots, uint32_t slot) {
    return *reinterpret_cast<float4 *>(slots + (slot * STRIDE + nt_lane() % 4 * 4));
}

/* For a lane that has one. Each half of the warp then has a whole slot. */
__device__ float &one(float *slots, uint32_t slot) {
    return slots[slot * STRIDE + nt_lane() % ROLLOUTS];
}

__device__ float4 operator*(float4 a, float4 b) {
    return {a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w};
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

/* A lane loads for two slots before it stores, so that their waits overlap. */
__device__ void run_term(const nt_instruction &in, float *slots, float4 &cost) {
#pragma unroll 1
    for (uint32_t first = nt_lane() / 4; first < in.size; first += 2 * QUADS) {
        float4 terms[2];
#pragma unroll
        for (unsigned k = 0; k < 2; ++k) {
            const uint32_t i = min(first + k * QUADS, in.size - 1);
            terms[k] = four(slots, nt_operand_slot(&in, 0, i)) *
                           four(slots, nt_operand_slot(&in, 1, i)) *
                           four(slots, nt_operand_slot(&in, 2, i)) +
                       four(slots, nt_operand_slot(&in, 3, i));
        }
#pragma unroll
        for (unsigned k = 0; k < 2; ++k) {
            if (first + k * QUADS >= in.size)
                break;
            if (in.kind == NT_DO_COST)
                cost = cost + terms[k];
            else
                four(slots, in.to + first + k * QUADS) = terms[k];
        }
    }
}

/* Layers are wide, and mostly tanh, so that goes four at a time. */
__device__ void apply(nt_function function, float *slots, uint32_t from, uint32_t to,
                      uint32_t size) {
    if (function == NT_TANH) {
        for (uint32_t i = nt_lane() / 4; i < size; i += QUADS) {
            const float4 x = four(slots, from + i);
            four(slots, to + i) = {tanhf(x.x), tanhf(x.y), tanhf(x.z), tanhf(x.w)};
        }
        return;
    }
#pragma unroll 1
    for (uint32_t i = nt_lane() / ROLLOUTS; i < size; i += 2)
        one(slots, to + i) = nt_formula_unary(function, one(slots, from + i), true);
}

/* A binary function is a fold over two operands. */
__device__ void run_fold(const nt_instruction &in, float *slots) {
    const bool folds = in.kind == NT_DO_FOLD;
#pragma unroll 1
    for (uint32_t i = nt_lane() / ROLLOUTS; i < in.size; i += 2) {
        const uint32_t first =
            folds ? in.operands[0] + i * in.operands[1] : nt_operand_slot(&in, 0, i);
        const uint32_t second = folds ? first + 1 : nt_operand_slot(&in, 1, i);
        float result = one(slots, first);
#pragma unroll 1
        for (uint32_t k = 0; k < (folds ? in.operands[1] - 1 : 1); ++k)
            result = nt_binary(nt_binary_function(in.function), result, one(slots, second + k));
        one(slots, in.to + i) = result;
    }
}

/* The quads share out the groups of outputs, or where those are few, each sum's terms. */
__device__ void run_product(const nt_instruction &in, const float *packed, float *slots) {
    const uint32_t depth = in.operands[1];
    const uint32_t quad = nt_lane() / 4;
    const bool splits = in.size <= 2 * NT_PACKED_GROUP;
#pragma unroll 1
    for (uint32_t group = splits ? 0 : quad; group * NT_PACKED_GROUP < in.size;
         group += splits ? 1 : QUADS) {
        const float4 *weights =
            reinterpret_cast<const float4 *>(packed + in.weights) + group * (1 + depth);
        float4 sums[NT_PACKED_GROUP] = {};
#pragma unroll 4
        for (uint32_t k = splits ? quad : 0; k < depth; k += splits ? QUADS : 1) {
            const float4 w = weights[1 + k];
            const float4 x = four(slots, in.operands[0] + k);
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
                four(slots, in.to + group * NT_PACKED_GROUP + i) =
                    add_scaled(sum, biases[i], {1, 1, 1, 1});
        }
    }
}

__device__ void run(const nt_instruction &in, const float *packed, float *slots, float4 &cost,
                    nt_fragments &kept) {
    const auto function = nt_function(in.function);
    bool applies = false;
    if (in.kind <= NT_DO_COST) {
        run_term(in, slots, cost);
    } else if (in.kind == NT_DO_HALF_PRODUCT) {
        nt_run_half_product(in, packed, slots, kept);
        applies = !nt_half_fuses(function);
    } else if (in.kind == NT_DO_PRODUCT) {
        run_product(in, packed, slots);
        applies = function != NT_LINEAR;
    } else if (in.kind != NT_DO_UNARY) {
        run_fold(in, slots);
    }
    __syncwarp();
    if (applies || in.kind == NT_DO_UNARY) {
        apply(function, slots, applies ? in.to : in.operands[0], in.to, in.size);
        __syncwarp();
    }
}

/* Where a warp finds things. `draws` is NULL if it has to work those out itself. */
struct places {
    const uint4 *instructions;
    const float *packed;
    const nt_mppi_draw *draws;
    float *slots;
};

__device__ nt_instruction fetch(const uint4 *instructions, uint32_t index) {
    const uint4 head = instructions[2 * index];
    const uint4 tail = instructions[2 * index + 1];
    return {uint8_t(head.x),
            uint8_t(head.x >> 8),
            uint8_t(head.x >> 16),
            uint8_t(head.x >> 24),
            head.y,
            head.z,
            head.w,
            {tail.x, tail.y, tail.z, tail.w}};
}

template <bool ON_CHIP>
__device__ void take_actions(const nt_mppi_arguments &a, places at, uint32_t step,
                             uint32_t rollout) {
#pragma unroll 2
    for (uint32_t i = nt_lane() / ROLLOUTS; i < a.actions; i += 2)
        one(at.slots, a.action_slot + i) = nt_mppi_action(
            ON_CHIP ? at.draws[step * a.actions + i] : nt_mppi_draw_at(&a, step, i), rollout);
    __syncwarp();
}

template <bool ON_CHIP>
__device__ void roll_out(const nt_mppi_arguments &a, places at, uint32_t first) {
    const nt_rollout_program &p = a.program;
    for (uint32_t i = nt_lane(); i < p.load_count; i += NT_WARP) {
        const nt_slot_load load = p.loads[i];
        const float value = nt_slot_load_value(load, a.clock);
        for (unsigned k = 0; k < ROLLOUTS / 4; ++k)
            reinterpret_cast<float4 *>(at.slots + load.slot * STRIDE)[k] = {value, value, value,
                                                                            value};
    }
    __syncwarp();
    float4 cost = {};
    nt_fragments kept = {};
#pragma unroll 1
    for (uint32_t part = 0; part <= 2 * a.steps; ++part) {
        const nt_section section = nt_section_at(part, a.steps);
        const uint32_t end = p.starts[section + 1];
        nt_instruction next = fetch(at.instructions, p.starts[section]);
        if (part % 2)
            take_actions<ON_CHIP>(a, at, part / 2, first + nt_lane() % ROLLOUTS);
#pragma unroll 1
        for (uint32_t i = p.starts[section]; i < end;) {
            const nt_instruction in = next;
            next = fetch(at.instructions, ++i);
            run(in, at.packed, at.slots, cost, kept);
        }
        if (first || part % 2 == 0)
            continue;
        for (uint32_t i = nt_lane(); i < a.states; i += NT_WARP)
            a.path[part / 2 * a.states + i] = at.slots[(a.next_slot + i) * STRIDE];
        __syncwarp();
    }
    cost = sum_over_quads(cost);
    if (nt_lane() < 4)
        reinterpret_cast<float4 *>(a.costs + first)[nt_lane()] = cost;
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
    const uint32_t first = (threadIdx.x / NT_WARP * gridDim.x + blockIdx.x) * ROLLOUTS;
    char *slots = reinterpret_cast<char *>(shared) + uint32_t(nt_mppi_program_bytes(&a)) +
                  threadIdx.x / NT_WARP * uint32_t(nt_mppi_warp_bytes(&a));
    if (first < a.rollouts)
        roll_out<true>(
            a, {shared, reinterpret_cast<float *>(packed), draws, reinterpret_cast<float *>(slots)},
            first);
}

__global__ void __launch_bounds__(NT_WARP)
    off_chip(const __grid_constant__ nt_mppi_arguments a, nt_gate) {
    nt_await_earlier();
    roll_out<false>(a,
                    {reinterpret_cast<const uint4 *>(a.program.instructions), a.program.packed,
                     nullptr, a.workspace + size_t(blockIdx.x) * a.program.slots * STRIDE},
                    blockIdx.x * ROLLOUTS);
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
