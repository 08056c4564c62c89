/* Each link as a type, whose one `run` serves both a chain and a grid of its own. */
#ifndef NT_KERNELS_CHAIN_LINK_CUH
#define NT_KERNELS_CHAIN_LINK_CUH

#include "kernels/chain/chain.h"
#include "kernels/copy/copy.cuh"
#include "kernels/dense/product.cuh"
#include "kernels/doorbell/doorbell.cuh"
#include "kernels/lif/driven.cuh"
#include "kernels/norm/norm.cuh"
#include "kernels/support/gate.cuh"

#define NT_LINK_TYPE(name, body)                                                                   \
    struct nt_##name##_link {                                                                      \
        using arguments = nt_##name##_arguments;                                                   \
        static constexpr nt_link_kind KIND = NT_LINK_##name;                                       \
        static __device__ void run(const arguments &a, nt_team team, nt_turn &turn) {              \
            body;                                                                                  \
        }                                                                                          \
    };

#define NT_TASK_LINK_TYPE(name)                                                                    \
    NT_LINK_TYPE(name, const size_t tasks = nt_##name##_tasks(&a); turn.wait();                    \
                 for (size_t i = team.warp(); i < tasks; i += team.warps())                        \
                     nt_##name##_task(&a, i))
#define NT_RUN_LINK_TYPE(name) NT_LINK_TYPE(name, nt_##name##_run(a, team, turn))
NT_TASK_LINKS(NT_TASK_LINK_TYPE)
NT_TUNED_LINKS(NT_TASK_LINK_TYPE)
NT_RUN_LINKS(NT_RUN_LINK_TYPE)

/* Whether act's own chain kernel has that kind of link. */
static __host__ __device__ constexpr bool nt_link_acts(int kind) {
#define NT_IS_KIND(name) kind == NT_LINK_##name ||
    return NT_ACT_LINKS(NT_IS_KIND) false;
#undef NT_IS_KIND
}

template <class Link>
__global__ void nt_link_alone(const __grid_constant__ typename Link::arguments arguments,
                              nt_gate gate) {
    nt_touch_arguments(arguments);
    nt_await_earlier();
    nt_turn alone = {};
    Link::run(arguments, nt_whole_grid(), alone);
    nt_gate_leave(gate);
}

/* For work that has a use for so many `threads`. A chain takes it if that is a few rounds of its
 * block, since any more would be slower than another launch. */
template <class Link>
static inline nt_launch nt_link_launch(size_t threads, const nt_target *target) {
    nt_launch launch = nt_launch_over(nt_link_alone<Link>, threads, target);
    launch.gated = launch.early = true;
    launch.link = threads <= size_t(3) * NT_CHAIN_THREADS ? Link::KIND : NT_LINK_NONE;
    launch.link_threads =
        unsigned(nt_round_up(nt_min_size(nt_max_size(threads, 1), NT_CHAIN_THREADS), NT_WARP));
    return launch;
}

/* For a link whose threads meet at barriers. It gets at most a chain's. */
template <class Link>
static inline nt_launch nt_link_launch_in_one_block(size_t threads, const nt_target *target) {
    nt_launch launch = nt_link_launch<Link>(nt_min_size(threads, NT_CHAIN_THREADS), target);
    launch.blocks = 1;
    launch.threads = launch.link_threads;
    return launch;
}

#endif
