/* The wait for the inputs. Its team lies in one block, and decides as one; later kernels wait
 * for it in the ordinary way, so no block spins on another. */
#ifndef NT_KERNELS_DOORBELL_DOORBELL_CUH
#define NT_KERNELS_DOORBELL_DOORBELL_CUH

#include "kernels/doorbell/doorbell.h"
#include "kernels/support/turn.cuh"

static inline __device__ uint64_t nt_device_now_ns() {
    uint64_t now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/* Goes to the host's memory every time. Each of the four words is read whole. */
static inline __device__ uint4 nt_load_afresh(const uint4 *from) {
    uint4 quad = {};
    asm volatile("ld.volatile.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(quad.x), "=r"(quad.y), "=r"(quad.z), "=r"(quad.w)
                 : "l"(from)
                 : "memory");
    return quad;
}

/* Thread 0 watches the bell, and each of the others four words. */
static inline __device__ void nt_doorbell_run(const nt_doorbell_arguments &a, nt_team team,
                                              nt_turn &turn) {
    const auto *mail = reinterpret_cast<const uint4 *>(a.mailbox);
    auto *to = static_cast<uint4 *>(a.to);
    const size_t quads = a.bytes / sizeof(uint4);
    const bool watched = a.bytes <= NT_WATCHED_BYTES;
    const bool listens = team.thread == 0;
    bool waits = !listens && watched && team.thread <= quads;
    turn.wait();
    const uint64_t deadline = nt_device_now_ns() + a.patience_ns;
    for (;;) {
        const uint4 quad = listens || waits ? nt_load_afresh(mail + team.thread) : uint4{};
        const bool late = listens && nt_device_now_ns() > deadline;
        if (waits && quad.x != NT_NOT_ARRIVED && quad.y != NT_NOT_ARRIVED &&
            quad.z != NT_NOT_ARRIVED && quad.w != NT_NOT_ARRIVED) {
            to[team.thread - 1] = quad;
            waits = false;
        }
        if (!nt_team_any(team, waits) && watched)
            return;
        if (!nt_team_any(team, late || (listens && quad.x != NT_BELL_QUIET)))
            continue;
        if (nt_team_any(team, listens && quad.x == NT_BELL_RUNG))
            break;
        if (listens) {
            *static_cast<volatile uint32_t *>(a.gave_up) = 1;
            __threadfence_system();
        }
        return;
    }
    for (size_t i = team.thread; i < quads; i += team.threads)
        to[i] = nt_load_afresh(mail + 1 + i);
}

#endif
