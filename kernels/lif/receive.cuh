/* Adds each neuron's run of inputs to its voltage, in order. Every step rounds, so a hub's run is
 * the longest chain of the whole tick. A warp shares such a run, and still gets the same bits. */
#ifndef NT_KERNELS_LIF_RECEIVE_CUH
#define NT_KERNELS_LIF_RECEIVE_CUH

#include "kernels/lif/rules.h"
#include "kernels/support/block.cuh"

/* Sharing a run takes about as long as adding this many inputs alone. */
constexpr uint32_t NT_LIF_HUB_RUN = 64;

struct nt_lif_run {
    uint32_t first;
    uint32_t count;
};

/* Each step waits for nothing but the one before. */
static inline __device__ float nt_lif_receive_alone(float v, const double *addends, nt_lif_run run,
                                                    float floor) {
    constexpr uint32_t AHEAD = 4;
    addends += run.first;
    uint32_t k = 0;
    for (; k + AHEAD <= run.count; k += AHEAD) {
        double loaded[AHEAD];
#pragma unroll
        for (uint32_t j = 0; j < AHEAD; ++j)
            loaded[j] = addends[k + j];
#pragma unroll
        for (double addend : loaded)
            v = nt_lif_receive(v, addend, floor);
    }
#pragma unroll 1
    for (; k < run.count; ++k)
        v = nt_lif_receive(v, addends[k], floor);
    return v;
}

/* Roughly the voltage at which a lane's part starts. But for rounding, a part takes x to
 * max(x + shift, lowest), and so does a row of parts. */
static inline __device__ float nt_lif_guess_start(float v, const double *addends, nt_lif_run part,
                                                  float floor) {
    float shift = 0;
    float lowest = -INFINITY;
#pragma unroll 1
    for (uint32_t k = 0; k < part.count; ++k) {
        const auto addend = float(addends[part.first + k]);
        shift += addend;
        lowest = fmaxf(lowest + addend, floor);
    }
#pragma unroll
    for (unsigned distance = 1; distance < NT_WARP; distance *= 2) {
        const float earlier_shift = __shfl_up_sync(NT_ALL_LANES, shift, distance);
        const float earlier_lowest = __shfl_up_sync(NT_ALL_LANES, lowest, distance);
        if (nt_lane() >= distance) {
            lowest = fmaxf(earlier_lowest + shift, lowest);
            shift += earlier_shift;
        }
    }
    const float start = __shfl_up_sync(NT_ALL_LANES, fmaxf(v + shift, lowest), 1);
    return nt_lane() ? start : v;
}

/* How far a lane's start should move because those before it will. `gap` is what its own start
 * misses the previous end by. A part that met the floor ends the same wherever it starts. */
static inline __device__ float nt_lif_inherited_gap(float gap, bool floored) {
    const uint32_t floored_before = __ballot_sync(NT_ALL_LANES, floored) & nt_lanes_before();
    const unsigned sources = nt_lane() + __clz(int(floored_before)) - NT_WARP;
    float sum = __shfl_up_sync(NT_ALL_LANES, gap, 1);
#pragma unroll
    for (unsigned distance = 1; distance < NT_WARP; distance *= 2) {
        const float earlier = __shfl_up_sync(NT_ALL_LANES, sum, distance);
        if (distance < sources)
            sum += earlier;
    }
    return sources ? sum : 0;
}

/* The whole warp calls this with the same arguments. Each lane adds a part exactly, from a guessed
 * start. Once every start has the bits of the end before it, the parts are the one true chain.
 * A round mends at least the first wrong start, and a few rounds usually mend all. */
static inline __device__ float nt_lif_receive_together(float v, const double *addends,
                                                       nt_lif_run run, float floor) {
    const uint32_t each = (run.count + NT_WARP - 1) / NT_WARP;
    const uint32_t skipped = min(nt_lane() * each, run.count);
    const nt_lif_run part = {run.first + skipped, min(each, run.count - skipped)};
    float start = nt_lif_guess_start(v, addends, part, floor);
    for (;;) {
        float end = start;
        bool floored = false;
#pragma unroll 1
        for (uint32_t k = 0; k < part.count; ++k) {
            end = nt_lif_receive(end, addends[part.first + k], floor);
            floored |= end == floor;
        }
        const float previous_end = __shfl_up_sync(NT_ALL_LANES, end, 1);
        const float wanted = nt_lane() ? previous_end : start;
        const bool wrong = __float_as_uint(wanted) != __float_as_uint(start);
        if (!__any_sync(NT_ALL_LANES, wrong))
            return __shfl_sync(NT_ALL_LANES, end, NT_WARP - 1);
        const float inherited = nt_lif_inherited_gap(wrong ? wanted - start : 0, floored);
        start = inherited == 0 ? wanted : wanted + inherited;
    }
}

/* The whole warp calls this, each lane with its own neuron's voltage and run. Hubs are shared one
 * after another, which pays only where they are few. */
static inline __device__ float nt_lif_receive_runs(float v, const double *addends, nt_lif_run run,
                                                   float floor) {
    uint32_t hubs = __ballot_sync(NT_ALL_LANES, run.count >= NT_LIF_HUB_RUN);
    if (hubs && __any_sync(NT_ALL_LANES, run.count >= NT_LIF_HUB_RUN * __popc(hubs))) {
        for (; hubs; hubs &= hubs - 1) {
            const int hub = __ffs(int(hubs)) - 1;
            const float sum = nt_lif_receive_together(__shfl_sync(NT_ALL_LANES, v, hub), addends,
                                                      {__shfl_sync(NT_ALL_LANES, run.first, hub),
                                                       __shfl_sync(NT_ALL_LANES, run.count, hub)},
                                                      floor);
            if (int(nt_lane()) == hub) {
                v = sum;
                run.count = 0;
            }
        }
    }
    return nt_lif_receive_alone(v, addends, run, floor);
}

#endif
