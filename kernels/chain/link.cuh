/* The launch of a kernel whose one nt_run overload serves both a grid and a chain. */
#ifndef NT_KERNELS_CHAIN_LINK_CUH
#define NT_KERNELS_CHAIN_LINK_CUH

#include "kernels/chain/chain.h"
#include "kernels/support/block.cuh"
#include "kernels/support/gate.cuh"

/* Above this many values read, one block is slower than another launch. */
constexpr size_t NT_LINK_MOST_WORK = 32768;

template <class Arguments>
__global__ void nt_link_alone(const __grid_constant__ Arguments arguments, nt_gate gate) {
    nt_await_earlier();
    nt_run(arguments, nt_whole_grid());
    nt_gate_leave(gate);
}

template <class Arguments>
static inline nt_launch nt_link_launch(nt_link_kind kind, size_t threads, size_t work,
                                       const nt_target *target) {
    nt_launch launch = nt_launch_over(nt_link_alone<Arguments>, threads, target);
    launch.gated = launch.early = true;
    launch.link = work <= NT_LINK_MOST_WORK ? kind : NT_LINK_NONE;
    return launch;
}

#endif
