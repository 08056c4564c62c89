/* The chain kernel. */
#include "kernels/chain/link.cuh"

namespace {

/* The last warps do this, while the first link waits for its own loads. */
__device__ void warm_cache(const nt_chain_arguments &a) {
    constexpr unsigned SECTOR = 32;
    const unsigned which = (NT_CHAIN_THREADS - 1 - threadIdx.x) / NT_WARP;
    if (which >= a.warm_count)
        return;
    const auto *start = static_cast<const char *>(a.warm[which].start);
    uint32_t all = 0;
#pragma unroll
    for (unsigned round = 0; round < NT_CHAIN_WARM_BYTES / SECTOR / NT_WARP; ++round) {
        const unsigned at = (round * NT_WARP + nt_lane()) * SECTOR;
        all ^= at < uint32_t(a.warm[which].bytes) ? *reinterpret_cast<const uint32_t *>(start + at)
                                                  : 0;
    }
    nt_keep(all);
}

__host__ __device__ constexpr bool acts(int kind) {
#define IS_KIND(name) kind == NT_LINK_##name ||
    return NT_ACT_LINKS(IS_KIND) false;
}

template <bool ONLY_ACTS>
__global__ void __launch_bounds__(NT_CHAIN_THREADS)
    chain(const __grid_constant__ nt_chain_arguments a, nt_gate gate) {
    nt_touch_arguments(a);
    nt_await_earlier();
    warm_cache(a);
    for (uint32_t i = 0; i < a.count; ++i) {
        const nt_link &link = a.links[i];
        const nt_team team = {(threadIdx.x - link.first_thread) % NT_CHAIN_THREADS, link.threads};
        switch (team.thread < team.threads ? nt_link_kind(link.kind) : NT_LINK_NONE) {
#define RUN_LINK(name)                                                                             \
    case NT_LINK_##name:                                                                           \
        if constexpr (!ONLY_ACTS || acts(NT_LINK_##name))                                          \
            nt_##name##_link::run(link.arguments.name, team);                                      \
        break;
            NT_LINKS(RUN_LINK)
        case NT_LINK_NONE:
            break;
        }
        if (link.ends_stage)
            __syncthreads();
    }
    nt_gate_leave(gate);
}

} // namespace

nt_launch nt_chain_launch(const nt_chain_arguments *arguments) {
    bool only_acts = true;
    for (uint32_t i = 0; i < arguments->count; ++i)
        only_acts &= acts(arguments->links[i].kind);
    nt_launch launch = nt_launch_early(only_acts ? chain<true> : chain<false>, 1, NT_CHAIN_THREADS);
    launch.gated = true;
    return launch;
}
