/* What kernels know of time. The host writes it at the head of each frame's inputs. */
#ifndef NT_KERNELS_SUPPORT_CLOCK_H
#define NT_KERNELS_SUPPORT_CLOCK_H

#include "kernels/support/portable.h"

/* A stream's counts stop here. */
#define NT_OLDEST (UINT32_C(1) << 30)

/* An nt_stream_clock for each stream follows it. */
typedef struct nt_clock {
    uint64_t tick;
    uint32_t learning; /* 0 or 1 */
    uint32_t flags;    /* the host's own */
} nt_clock;

typedef struct nt_stream_clock {
    uint32_t age;   /* ticks since it was last reset */
    uint32_t clean; /* ticks since a guard last replaced one of its inputs; 0 if at this one */
} nt_stream_clock;

NT_SHARED size_t nt_clock_bytes(uint32_t streams) {
    return nt_round_up(sizeof(nt_clock) + streams * sizeof(nt_stream_clock), 16);
}

NT_SHARED nt_stream_clock *nt_clock_streams(const nt_clock *clock) {
    return (nt_stream_clock *)(clock + 1);
}

/* Whether a label that arrives now may be learned: it is for an output since the stream's reset,
 * and no input since that output was replaced. */
NT_SHARED bool nt_clock_teaches(const nt_clock *clock, uint32_t stream, uint32_t horizon) {
    const nt_stream_clock own = nt_clock_streams(clock)[stream];
    return clock->learning && own.age >= horizon && own.clean > horizon;
}

/* The last `depth` ticks of a signal, each `width` values for all its streams. */
typedef struct nt_ring {
    float *values;
    uint32_t depth;
    uint32_t width;
} nt_ring;

NT_SHARED uint32_t nt_ring_slot(nt_ring ring, uint64_t tick) {
    return ring.depth == 1 ? 0
           : tick >> 32    ? (uint32_t)(tick % ring.depth)
                           : (uint32_t)tick % ring.depth;
}

/* The values of `back` ticks before `tick`, for `back` up to the depth. */
NT_SHARED float *nt_ring_row(nt_ring ring, uint64_t tick, uint32_t back) {
    uint32_t slot = nt_ring_slot(ring, tick);
    return ring.values +
           (size_t)(slot >= back ? slot - back : slot + ring.depth - back) * ring.width;
}

#endif
