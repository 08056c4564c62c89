/* The chain kernel. */
#include "kernels/chain/cluster.cuh"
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

static_assert(NT_CHAIN_THREADS == NT_TURN_THREADS && NT_CHAIN_LINKS <= NT_TEAM_BARRIER);

/* One warp's way through a chain. */
struct relay {
    uint32_t links; /* a bit for each of its own that is yet to begin */
    nt_turn turn;
    nt_team team = {};
    unsigned next_stage = 0; /* the next barrier at which it will wait, or one past the last */

    __device__ relay(const nt_chain_arguments &a, uint32_t own)
        : links(own), turn{0, 0, a.weights_stay} {
        look_ahead(a);
    }

    __device__ void look_ahead(const nt_chain_arguments &a) {
        next_stage = links ? a.links[nt_lowest_bit(links)].stage : a.stages;
    }

    __device__ void hand_on() {
        turn.arrive_before(next_stage);
    }

    /* A link in the background lets the stages before it is due go on without it. */
    __device__ const nt_link &begin(const nt_chain_arguments &a) {
        const nt_link &link = a.links[nt_lowest_bit(links)];
        links &= links - 1;
        look_ahead(a);
        team = {(threadIdx.x - link.first_thread) % NT_CHAIN_THREADS, link.threads};
        turn.stage = link.stage;
        if (link.due > link.stage + 1) {
            turn.wait();
            turn.arrive_before(min(unsigned(link.due), next_stage));
        }
        return link;
    }

    /* It hands on at once, since the way out of a large switch is several jumps to code that is in
     * no near cache. */
    template <class Link, class Arguments>
    __device__ __forceinline__ void run(const Arguments &arguments) {
        Link::run(arguments, team, turn);
        turn.wait();
        hand_on();
    }
};

template <bool ONLY_ACTS>
__device__ __forceinline__ void run_link(const nt_link &link, relay &own) {
    switch (nt_link_kind(link.kind)) {
#define RUN_LINK(name)                                                                             \
    case NT_LINK_##name:                                                                           \
        if constexpr (!ONLY_ACTS || nt_link_acts(NT_LINK_##name))                                  \
            own.run<nt_##name##_link>(link.arguments.name);                                        \
        break;
        NT_LINKS(RUN_LINK)
    case NT_LINK_NONE:
        break;
    }
}

template <bool ONLY_ACTS>
__global__ void __launch_bounds__(NT_CHAIN_THREADS)
    chain(const __grid_constant__ nt_chain_arguments a, nt_gate gate) {
    nt_touch_arguments(a);
    relay own(a, a.links_of_warp[threadIdx.x / NT_WARP]);
    nt_await_earlier();
    own.hand_on();
    warm_cache(a);
    while (own.links)
        run_link<ONLY_ACTS>(own.begin(a), own);
    nt_gate_leave_last(gate);
}

#if __CUDA_ARCH__ >= 900
/* Runs the layers from link `first` on that each read the one before. */
__device__ __forceinline__ void run_layers(const nt_chain_arguments &a, uint32_t first,
                                           float *shared) {
    nt_arrivals *arrivals = reinterpret_cast<nt_cluster_head *>(shared)->arrivals;
    uint32_t end = first;
    uint32_t taken = 0;
    do {
        nt_cluster_run_layer(a.links[end].arguments.product, a.shared[end], shared, arrivals + end,
                             taken);
        ++end;
    } while (end < a.count && a.shared[end].share && !a.shared[end].takes_inputs);
    for (uint32_t i = first; i < end; ++i)
        nt_cluster_finish_layer(a.links[i].arguments.product, a.shared[i], shared, arrivals + i);
    __syncthreads();
}

/* A cluster's blocks are resident together, so they may wait for each other. */
__global__ void __cluster_dims__(NT_CHAIN_CLUSTER, 1, 1) __launch_bounds__(NT_CHAIN_THREADS)
    wide_chain(const __grid_constant__ nt_chain_arguments a, nt_gate gate) {
    extern __shared__ __align__(16) float shared[];
    auto *head = reinterpret_cast<nt_cluster_head *>(shared);
    nt_touch_arguments(a);
    if (const unsigned i = threadIdx.x / NT_WARP; !nt_lane() && i < a.count && a.shared[i].share)
        nt_cluster_prepare(a.links[i].arguments.product, a.shared[i], shared, &head->arrivals[i]);
    __syncthreads();
    __cluster_barrier_arrive_relaxed();
    __cluster_barrier_wait(); /* every block runs, and has set its counters */
    nt_await_earlier();
    relay own(a, blockIdx.x == 0 ? a.links_of_warp[threadIdx.x / NT_WARP] : 0);
    if (blockIdx.x == 0) {
        own.hand_on();
        warm_cache(a);
    }
    for (uint32_t left = own.links | a.layer_runs; left; left &= left - 1) {
        const uint32_t i = nt_lowest_bit(left);
        if (own.links >> i & 1) {
            const nt_link &link = own.begin(a);
            if (a.shared[i].share)
                own.run<nt_cluster_inputs_link>(nt_cluster_inputs{
                    link.arguments.product, a.shared[i], shared, &head->arrivals[i]});
            else
                run_link<true>(link, own);
        }
        if (a.layer_runs >> i & 1)
            run_layers(a, i, shared);
    }
    if (blockIdx.x == 0)
        nt_gate_leave_last(gate);
}
#else
/* An older GPU has no clusters. */
__global__ void wide_chain(const __grid_constant__ nt_chain_arguments, nt_gate) {
    __trap();
}
#endif

} // namespace

nt_launch nt_chain_launch(const nt_chain_arguments *arguments) {
    nt_launch launch =
        arguments->wide
            ? nt_launch_early(wide_chain, NT_CHAIN_CLUSTER, NT_CHAIN_THREADS)
            : nt_launch_early(nt_chain_only_acts(arguments) ? chain<true> : chain<false>, 1,
                              NT_CHAIN_THREADS);
    launch.shared_bytes = unsigned(nt_chain_shared_bytes(arguments));
    launch.gated = true;
    return launch;
}
