/* How a link of a chain waits for those before it.
 *
 * Barrier s opens stage s, and every warp of the block passes each barrier once. A warp waits only
 * at the barriers of stages in which it has work, and arrives at the others without waiting. So it
 * finds its code, works out its addresses and loads its weights while earlier links run.
 *
 * Warps reach a stage's barrier from different instructions, which `barrier` allows and `bar` does
 * not. */
#ifndef NT_KERNELS_SUPPORT_TURN_CUH
#define NT_KERNELS_SUPPORT_TURN_CUH

#include "kernels/support/block.cuh"

/* The threads that pass each stage's barrier. */
constexpr unsigned NT_TURN_THREADS = 1024;

/* A block has 16 barriers. The first is that of __syncthreads, and the last is for a link's own
 * threads, so only a link that has a stage to itself may use it. */
constexpr unsigned NT_TEAM_BARRIER = 15;

/* With all zeros it waits for nothing, which suits a link that is a kernel of its own. */
struct nt_turn {
    unsigned passed;   /* the latest barrier that this warp has passed */
    unsigned stage;    /* of the link */
    bool weights_stay; /* no link of the chain writes a parameter, so they may be loaded early */

    __device__ void arrive_before(unsigned end) {
#pragma unroll 1
        while (passed + 1 < end)
            asm volatile("barrier.arrive %0, %1;" ::"r"(++passed), "n"(NT_TURN_THREADS) : "memory");
    }

    /* A whole warp calls this before it touches what another link may. A second call is free. */
    __device__ void wait() {
        if (passed >= stage)
            return;
        asm volatile("barrier.sync %0, %1;" ::"r"(passed = stage), "n"(NT_TURN_THREADS) : "memory");
    }
};

/* A barrier for a team within one block, which returns whether `holds` for any of its threads. */
static inline __device__ bool nt_team_any(nt_team team, bool holds) {
    if (team.threads == NT_WARP)
        return __any_sync(NT_ALL_LANES, holds);
    uint32_t any = 0;
    __syncwarp();
    asm volatile("{ .reg .pred holds, any;"
                 "setp.ne.u32 holds, %1, 0;"
                 "bar.red.or.pred any, %2, %3, holds;"
                 "selp.u32 %0, 1, 0, any; }"
                 : "=r"(any)
                 : "r"(uint32_t(holds)), "n"(NT_TEAM_BARRIER), "r"(team.threads)
                 : "memory");
    return any;
}

static inline __device__ void nt_team_sync(nt_team team) {
    __syncwarp();
    asm volatile("bar.sync %0, %1;" ::"n"(NT_TEAM_BARRIER), "r"(team.threads) : "memory");
}

#endif
