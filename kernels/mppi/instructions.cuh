/* How a warp runs each kind of instruction, for its 16 rollouts. */
#ifndef NT_KERNELS_MPPI_INSTRUCTIONS_CUH
#define NT_KERNELS_MPPI_INSTRUCTIONS_CUH

#include "kernels/mppi/half_product.cuh"

namespace {

constexpr unsigned ROLLOUTS = NT_MPPI_WARP_ROLLOUTS;
constexpr unsigned STRIDE = NT_MPPI_WARP_STRIDE;
constexpr unsigned QUADS = NT_WARP / 4;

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

/* NT_TILE slots of a term, from `first` on. A lane loads for two before it stores, so that their
 * waits overlap. It may read past an operand's end, into the spare slots or another lane's results,
 * and drops what it reads there. */
__device__ void run_tile(const nt_instruction &in, uint32_t first, nt_lane_view v, float4 &cost) {
    float4 terms[2];
#pragma unroll
    for (unsigned k = 0; k < 2; ++k) {
        const uint32_t i = first + k * QUADS + v.lane / 4;
        terms[k] =
            term_of(four(v, nt_operand_slot(&in, 0, i)), four(v, nt_operand_slot(&in, 1, i)),
                    four(v, nt_operand_slot(&in, 2, i)), four(v, nt_operand_slot(&in, 3, i)));
    }
    __syncwarp();
#pragma unroll
    for (unsigned k = 0; k < 2; ++k) {
        const uint32_t i = first + k * QUADS + v.lane / 4;
        if (i < in.size && in.kind == NT_DO_COST)
            cost = cost + terms[k];
        if (i < in.size && in.kind != NT_DO_COST)
            four(v, in.to + i) = terms[k];
    }
    __syncwarp();
}

__device__ void run_term(const nt_instruction &in, nt_lane_view v, float4 &cost) {
    uint32_t first = 0;
#pragma unroll 1
    do {
        run_tile(in, first, v, cost);
        first += NT_TILE;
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
            reinterpret_cast<const float4 *>(v.packed + in.weights) + size_t(group) * (1 + depth);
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
template <bool ON_CHIP>
__device__ __noinline__ void run_other(nt_instruction in, nt_lane_view v) {
    if constexpr (ON_CHIP) {
        __builtin_assume(__isShared(v.packed));
        __builtin_assume(__isShared(v.slots));
    }
    const auto function = nt_function(in.function);
    bool applies = false;
    if (in.kind == NT_DO_HALF_PRODUCT) {
        nt_run_half_product(in, v);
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
    __syncwarp();
}

template <bool ON_CHIP>
__device__ void run(const uint4 *instructions, nt_stretch stretch, nt_lane_view v, float4 &cost) {
    if (stretch.begin == stretch.end)
        return;
    nt_reader reader = {instructions + 2 * size_t(stretch.begin)};
    reader.advance();
#pragma unroll 1
    do {
        const nt_instruction in = reader.advance();
        if (in.kind <= NT_DO_COST)
            run_term(in, v, cost);
        else
            run_other<ON_CHIP>(in, v);
    } while (reader.place <= instructions + 2 * size_t(stretch.end));
}

} // namespace

#endif
