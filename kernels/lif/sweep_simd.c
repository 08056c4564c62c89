/* The LIF sweep on vectors. A first pass leaks every neuron and lists the few that may have
 * reached the threshold; the scalar rule then decides those. */
#include "kernels/lif/cpu.h"
#include "kernels/lif/host.h"
#include "kernels/support/vector.h"

#define RUN 64
/* In neurons. A network that outgrows the cache is faster with this than with the hardware alone.
 */
#define FETCH_AHEAD 512

/* Neurons whose values stay in cache from one pass to the next. */
#define STRETCH 8192

/* The largest f32 at or below the threshold. Rounding keeps order, so a potential that rounds to
 * less than this is below the threshold. */
static float certain_below(double threshold) {
    float rounded = (float)threshold;
    return rounded > threshold ? nextafterf(rounded, -INFINITY) : rounded;
}

/* The rule rounds `v decay + bias` to f64 and then to f32. Where the sum fits in f64's 53 bits,
 * that is one rounding, as in an f32 FMA, which is quicker. The product has 48 bits and the
 * bias 24. So the sum fits if either is 0, or if neither of these ratios is exceeded. */
#define BIAS_PER_PRODUCT 16
#define SUM_PER_BIAS 0x1p28F

typedef struct leak {
    float decay;
    float limit;      /* a potential below it is below the threshold */
    float widest_sum; /* that fits with every bias */
} leak;

/* The lanes whose sum `u` is known to fit, if it is below the limit. */
static inline nt_mask fits_f64(leak l, nt_vec v, nt_vec bias, nt_vec u) {
    /* Just under each size, and NaN for 0. */
    const nt_vec size = (nt_vec)(((nt_vec_bits)v & INT32_MAX) - 1);
    return nt_mask_except(nt_vec_less(nt_vec_splat(-l.widest_sum), u),
                          nt_vec_less(size * (BIAS_PER_PRODUCT * l.decay), bias));
}

/* Leaks RUN neurons, but for the candidates, which it leaves alone and returns as bits. The
 * product of two f32 values is exact in f64, so fusing it with the sum changes nothing. */
NT_ALWAYS_INLINE uint64_t leak_run(float *v, const float *bias, leak l, bool in_f32) {
    uint64_t quiet = 0;
#pragma GCC unroll 16
    for (unsigned i = 0; i < RUN; i += NT_LANES) {
        if (i % 16 == 0) {
            __builtin_prefetch(v + i + FETCH_AHEAD, 1);
            __builtin_prefetch(bias + i + FETCH_AHEAD);
        }
        nt_vec old = nt_vec_load(v + i);
        nt_vec added = nt_vec_load(bias + i);
        nt_vec u = in_f32 ? nt_vec_fma(old, nt_vec_splat(l.decay), added)
                          : nt_vec_fma_f64(old, l.decay, added);
        nt_mask below = nt_vec_less(u, nt_vec_splat(l.limit));
        if (in_f32)
            below = nt_mask_and(below, fits_f64(l, old, added, u));
        nt_vec_store(v + i, nt_vec_select(below, u, old));
        quiet |= (uint64_t)nt_mask_bits(below) << i;
    }
    return ~quiet;
}

/* Writes three entries whether or not there are as many, so that the usual run has no branch. */
static inline uint32_t *list_bits(uint32_t *list, uint32_t first, uint64_t bits) {
    uint32_t *end = list + __builtin_popcountll(bits);
    for (int i = 0; i < 3; ++i, bits &= bits - 1)
        *list++ = first + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
    for (; bits; bits &= bits - 1)
        *list++ = first + (uint32_t)__builtin_ctzll(bits);
    return end;
}

/* Returns the end of the list. A baseline of 0 must also rule f32 out, since voltages then decay to
 * subnormals, on which some processors' f32 arithmetic is very slow. */
static uint32_t *list_candidates(const nt_lif_arguments *a, uint32_t first, uint32_t end,
                                 uint32_t *list) {
    float *v = a->state.v;
    const float *bias = a->cpu->bias;
    const leak l = {(float)a->constants->decay, certain_below(a->constants->threshold),
                    SUM_PER_BIAS * a->cpu->least_baseline};
    uint32_t i = first;
    for (; l.widest_sum > fabsf(l.limit) && i + RUN <= end; i += RUN)
        list = list_bits(list, i, leak_run(v + i, bias + i, l, true));
    for (; i + RUN <= end; i += RUN)
        list = list_bits(list, i, leak_run(v + i, bias + i, l, false));
    for (; i < end; ++i)
        *list++ = i;
    return list;
}

/* Appends the spikes of some neurons to `list`, and returns its end. */
static uint32_t *sweep_stretch(const nt_lif_arguments *a, uint32_t first, uint32_t end,
                               uint32_t *list) {
    const nt_lif_constants constants = *a->constants;
    const uint32_t *candidates_end = list_candidates(a, first, end, list);
    memset(a->spikes + first / 32, 0, nt_divide_up(end - first, 32) * sizeof *a->spikes);
    for (const uint32_t *candidate = list; candidate < candidates_end; ++candidate) {
        uint32_t i = *candidate;
        float bias = a->cpu->bias[i];
        if (nt_lif_update(&constants, &a->state.v[i], bias, signbit(bias))) {
            a->spikes[i / 32] |= 1U << i % 32;
            *list++ = i;
        }
    }
    return list;
}

static void sweep_part(const void *arguments, unsigned index) {
    const nt_lif_arguments *a = arguments;
    nt_lif_part *part = &a->cpu->parts[index];
    float *v = a->state.v;
    for (uint32_t kick = 0; kick < a->kicks; ++kick) {
        uint32_t i = a->cpu->kicked[kick];
        if (i - part->first < part->end - part->first)
            v[i] = nt_lif_add(v[i], a->constants->noise_amount);
    }
    uint32_t *list = part->spikes;
    for (uint32_t first = part->first; first < part->end; first += STRETCH) {
        uint32_t end = (uint32_t)nt_min_size(first + STRETCH, part->end);
        nt_lif_inject(a, first, end);
        list = sweep_stretch(a, first, end, list);
    }
    part->spike_count = (uint32_t)(list - part->spikes);
}

void NT_SIMD_NAME(nt_lif_sweep)(const void *arguments, const nt_target *target) {
    nt_parallel_for(target, sweep_part, arguments);
    nt_lif_publish(arguments);
}
