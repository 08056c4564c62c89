/* All rollouts in one kernel. A warp carries 16 of them through every step, and waits for no other.
 * Its slots and the program lie in shared memory if they fit there, and otherwise in global. */
#include "kernels/mppi/instructions.cuh"
#include "kernels/mppi/network.cuh"
#include "kernels/support/gate.cuh"

namespace {

constexpr unsigned MOST_WARPS = 8;

/* What a warp works with. */
struct job {
    const nt_mppi_arguments &a;
    const uint4 *instructions;
    const nt_mppi_draw *draws; /* or NULL, if it has to work those out itself */
    nt_lane_view v;
    uint32_t first; /* rollout */
};

/* A lane's share of four channels of an action, from `first` on. */
struct actions {
    uint32_t first;
    float values[2];
};

template <bool ON_CHIP>
__device__ actions draw(const job &j, uint32_t step, uint32_t first) {
    actions drawn = {first};
#pragma unroll
    for (unsigned k = 0; k < 2; ++k) {
        const uint32_t i = min(first + 2 * k + j.v.lane / ROLLOUTS, j.a.actions - 1);
        drawn.values[k] = nt_mppi_action(ON_CHIP ? j.draws[step * j.a.actions + i]
                                                 : nt_mppi_limited_draw_at(&j.a, step, i),
                                         j.first + j.v.lane % ROLLOUTS);
    }
    return drawn;
}

/* The first channels have been drawn already. */
template <bool ON_CHIP>
__device__ void take_actions(const job &j, uint32_t step, actions drawn) {
#pragma unroll 1
    for (;; drawn = draw<ON_CHIP>(j, step, drawn.first + 4)) {
#pragma unroll
        for (unsigned k = 0; k < 2; ++k) {
            const uint32_t i = drawn.first + 2 * k + j.v.lane / ROLLOUTS;
            if (i < j.a.actions)
                one(j.v, j.a.action_slot + i) = drawn.values[k];
        }
        if (drawn.first + 4 >= j.a.actions)
            break;
    }
    __syncwarp();
}

/* The warp that does this would be the last to finish, so for most models it takes no branch. */
__device__ void keep_path(const job &j, uint32_t step) {
    const uint32_t count = j.first ? 0 : j.a.states;
    float *to = j.a.path + size_t(step) * j.a.states;
    const float *from = j.v.slots + size_t(j.a.next_slot) * STRIDE;
    if (j.v.lane < count)
        to[j.v.lane] = from[size_t(j.v.lane) * STRIDE];
#pragma unroll 1
    for (uint32_t i = NT_WARP + j.v.lane; i < count; i += NT_WARP)
        to[i] = from[size_t(i) * STRIDE];
    __syncwarp();
}

/* TILES is that of the program's network. A step's first actions are drawn during the one before,
 * while the warp would wait for that. */
template <bool ON_CHIP, unsigned TILES>
__device__ void take_steps(const job &j, nt_function activation, float4 &cost) {
    const nt_rollout_program &p = j.a.program;
    const nt_rollout_network &network = p.network;
    const auto *layers = reinterpret_cast<const nt_instruction *>(j.instructions) + network.first;
    actions drawn = draw<ON_CHIP>(j, 0, 0);
#pragma unroll 1
    for (uint32_t step = 0; step < j.a.steps; ++step) {
        const bool is_last = step + 1 == j.a.steps;
        nt_stretch rest = nt_stretch_at(&p, 1 + step, j.a.steps);
        [[maybe_unused]] float y[TILES ? 2 * TILES : 1][4];
        take_actions<ON_CHIP>(j, step, drawn);
        if constexpr (TILES > 0)
            run<ON_CHIP>(j.instructions, {rest.begin, network.first}, j.v, cost);
        drawn = draw<ON_CHIP>(j, step + !is_last, 0);
        if constexpr (TILES > 0) {
            nt_run_network<TILES>(network, layers, activation, j.v, y);
#pragma unroll
            for (const nt_instruction &term : network.followers)
                run_tile(term, 0, j.v, cost);
            rest.begin = network.end;
        }
        run<ON_CHIP>(j.instructions, rest, j.v, cost);
        keep_path(j, step);
        if constexpr (TILES > 0)
            nt_store_sums<TILES>(
                y, nt_own_place(j.v, network.carried_to),
                network.carried_to && !is_last ? int(network.term.size) - nt_own_column(j.v) : 0);
    }
}

/* With tanh, the commonest, a layer has no branch on its activation. */
template <bool ON_CHIP, unsigned TILES>
__device__ void take_steps(const job &j, float4 &cost) {
    const auto activation =
        nt_function(j.instructions[2 * size_t(j.a.program.network.first)].x >> 8 & 0xff);
    if (ON_CHIP && activation == NT_TANH)
        take_steps<ON_CHIP, TILES>(j, NT_TANH, cost);
    else
        take_steps<ON_CHIP, TILES>(j, activation, cost);
}

template <bool ON_CHIP>
__device__ void roll_out(const job &j) {
    const nt_rollout_program &p = j.a.program;
    float4 cost = {};
    run<ON_CHIP>(j.instructions, nt_stretch_at(&p, 0, j.a.steps), j.v, cost);
    if (!p.network.tiles)
        take_steps<ON_CHIP, 0>(j, NT_LINEAR, cost);
    else if (p.network.tiles == 1)
        take_steps<ON_CHIP, 1>(j, cost);
    else if (p.network.tiles == 2)
        take_steps<ON_CHIP, 2>(j, cost);
    else
        take_steps<ON_CHIP, NT_WIDEST_TILES>(j, cost);
    run<ON_CHIP>(j.instructions, nt_stretch_at(&p, j.a.steps + 1, j.a.steps), j.v, cost);
    cost = sum_over_quads(cost);
    if (j.v.lane < 4)
        reinterpret_cast<float4 *>(j.a.costs + j.first)[j.v.lane] = cost;
}

/* The block's threads fill the slots of so many warps. */
__device__ void load_slots(const nt_mppi_arguments &a, float *slots, uint32_t warps) {
    for (uint32_t i = threadIdx.x; i < a.program.load_count; i += blockDim.x) {
        const nt_slot_load load = a.program.loads[i];
        const float value = nt_slot_load_value(load, a.clock);
        for (uint32_t warp = 0; warp < warps; ++warp) {
            float *to = slots + warp * (nt_mppi_warp_bytes(&a) / sizeof(float)) +
                        size_t(load.slot) * STRIDE;
            for (unsigned k = 0; k < ROLLOUTS / 4; ++k)
                reinterpret_cast<float4 *>(to)[k] = {value, value, value, value};
        }
    }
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
        draws[i] = nt_mppi_limited_draw_at(&a, i / a.actions, i % a.actions);
    float *slots = reinterpret_cast<float *>(draws + size_t(a.steps) * a.actions);
    load_slots(a, slots, (a.rollouts + gridDim.x * ROLLOUTS - 1) / (gridDim.x * ROLLOUTS));
    __syncthreads();
    const uint32_t warp = threadIdx.x / NT_WARP;
    const uint32_t first = (warp * gridDim.x + blockIdx.x) * ROLLOUTS;
    slots += warp * (nt_mppi_warp_bytes(&a) / sizeof(float));
    if (first < a.rollouts)
        roll_out<true>(
            {a, shared, draws, nt_view_of(reinterpret_cast<float *>(packed), slots), first});
}

__global__ void __launch_bounds__(NT_WARP)
    off_chip(const __grid_constant__ nt_mppi_arguments a, nt_gate) {
    nt_await_earlier();
    float *slots = a.workspace + blockIdx.x * (nt_mppi_warp_bytes(&a) / sizeof(float));
    load_slots(a, slots, 1);
    __syncwarp();
    roll_out<false>({a, reinterpret_cast<const uint4 *>(a.program.instructions), nullptr,
                     nt_view_of(a.program.packed, slots), blockIdx.x * ROLLOUTS});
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
