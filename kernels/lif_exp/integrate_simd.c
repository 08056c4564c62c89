/* The vector build of lif_exp's act. cpu.h has the idea. */
#include "kernels/lif_exp/cpu.h"
#include "kernels/support/vector_wide.h"

#define LANES NT_WIDE_LANES
#define BATCH NT_LIF_EXP_BATCH
#define TOGETHER 4 /* vectors that step at once, which hides the latency of a step */

static nt_wide flush(nt_wide value) {
    return nt_wide_where(~(nt_wide_abs(value) < NT_LIF_EXP_FLUSH_BELOW), value);
}

/* `clear_inboxes` has given these neurons the first slots, in their order. */
static void apply_feeds(const nt_lif_exp_arguments *a, uint32_t trial) {
    const nt_lif_exp_cpu cpu = *a->cpu;
    const nt_lif_exp_feed *end = a->feeds + a->feed_start[a->trial_neurons];
    const uint64_t salt = nt_lif_trial_salt(a->numbering, trial);
    uint32_t slot = trial * cpu.trial_slots;
    for (const nt_lif_exp_feed *feed = a->feeds; feed < end; ++slot) {
        const uint32_t neuron = feed->neuron;
        uint32_t influences = 0;
        for (; feed < end && feed->neuron == neuron; ++feed)
            influences |= nt_lif_exp_salted_influence(a, *feed, *a->state.step, trial, salt);
        cpu.influences[slot] = influences;
        cpu.batches[slot / BATCH].special |= (uint32_t)((influences & NT_LIF_EXP_STEP_BITS) != 0)
                                             << slot % BATCH;
    }
}

/* Steps TOGETHER vectors of slots, but leaves alone those in `special`, and those that
 * reach the threshold. Returns both kinds. */
static inline uint32_t step_vectors(const nt_lif_exp_arguments *a, const nt_lif_exp_constants *c,
                                    uint32_t first, uint32_t special, nt_wide_bits *moving) {
    const size_t steps = a->steps;
    const size_t stride = a->cpu->stride;
    const int32_t *inbox = a->cpu->inboxes + first;
    nt_wide *v = (nt_wide *)(a->cpu->v + first);
    nt_wide *g = (nt_wide *)(a->cpu->g + first);
    static const int64_t lane_bits[] = {1, 2, 4, 8, 16, 32, 64, 128};
    nt_wide new_v[TOGETHER];
    nt_wide new_g[TOGETHER];
    nt_wide peak[TOGETHER];
#pragma GCC unroll 4
    for (unsigned j = 0; j < TOGETHER; ++j) {
        new_v[j] = v[j];
        new_g[j] = g[j];
        peak[j] = (nt_wide){0};
    }
    const size_t ahead = (size_t)NT_LIF_EXP_BATCHES_AHEAD * BATCH;
    for (size_t k = 0; k < steps; ++k) {
        const int32_t *mail = inbox + k * stride;
#pragma GCC unroll 4
        for (size_t j = 0; j < TOGETHER; ++j) {
            if (j * LANES * sizeof *inbox % NT_CACHE_LINE == 0)
                __builtin_prefetch(mail + j * LANES + ahead, 1);
            new_v[j] = c->v_decay * new_v[j] + c->coupling * new_g[j];
            new_g[j] =
                c->g_decay * new_g[j] + nt_wide_load_integers(mail + j * LANES) * c->weight_unit;
            peak[j] = nt_wide_max(new_v[j], peak[j]);
        }
    }
    uint32_t left = 0;
#pragma GCC unroll 4
    for (unsigned j = 0; j < TOGETHER; ++j) {
        const nt_wide_bits alone = (peak[j] > c->threshold) |
                                   ((*(const nt_wide_bits *)lane_bits & special >> j * LANES) != 0);
        v[j] = nt_wide_select(alone, v[j], flush(new_v[j]));
        g[j] = nt_wide_select(alone, g[j], flush(new_g[j]));
        *moving |= (nt_wide_bits)v[j] | (nt_wide_bits)g[j];
        left |= nt_wide_mask_bits(alone) << j * LANES;
    }
    return left;
}

static void step_alone(const nt_lif_exp_arguments *a, const nt_lif_exp_constants *c, uint32_t slot,
                       const int32_t *inbox) {
    nt_lif_exp_cpu *cpu = a->cpu;
    const uint64_t step = *a->state.step;
    nt_lif_exp_neuron n = {cpu->v[slot], cpu->g[slot], cpu->last_spike[slot], cpu->influences[slot],
                           inbox};
    const uint32_t fired = nt_lif_exp_advance(c, step, a->steps, &n, cpu->stride);
    cpu->v[slot] = n.v;
    cpu->g[slot] = n.g;
    if (fired) {
        cpu->spikes[cpu->spike_count++] =
            (nt_lif_exp_spike){slot, fired | (n.influences & NT_LIF_EXP_SILENCED)};
        cpu->last_spike[slot] = nt_lif_exp_last(step, fired);
    }
    if (!(n.influences & NT_LIF_EXP_RESTLESS) &&
        nt_lif_exp_frozen(c->refractory_steps, cpu->last_spike[slot], step + a->steps))
        nt_lif_exp_single_out(cpu, slot);
}

static void step_batch(const nt_lif_exp_arguments *a, const nt_lif_exp_constants *c,
                       uint32_t first) {
    const nt_lif_exp_cpu *cpu = a->cpu;
    nt_lif_exp_batch *batch = &cpu->batches[first / BATCH];
    int32_t *inbox = cpu->inboxes + first;
    const size_t coming = first + (size_t)NT_LIF_EXP_BATCHES_AHEAD * BATCH;
    for (unsigned lane = 0; lane < BATCH; lane += NT_CACHE_LINE / sizeof(double)) {
        __builtin_prefetch(cpu->v + coming + lane, 1);
        __builtin_prefetch(cpu->g + coming + lane, 1);
    }
    /* Where one slot went alone in the last tick, others are likely to. */
    for (unsigned lane = 0; batch->special && lane < BATCH;
         lane += NT_CACHE_LINE / sizeof(int64_t)) {
        __builtin_prefetch(cpu->last_spike + first + lane);
        __builtin_prefetch(cpu->influences + first + lane);
    }
    nt_wide_bits moving = {0};
    uint32_t left = 0;
    for (unsigned lane = 0; lane < BATCH; lane += TOGETHER * LANES)
        left |= step_vectors(a, c, first + lane, batch->special >> lane, &moving) << lane;
    *batch = (nt_lif_exp_batch){left | nt_wide_mask_bits(moving != 0), 0};
    for (; left; left &= left - 1)
        step_alone(a, c, first + nt_lowest_bit(left), inbox + nt_lowest_bit(left));
    for (size_t k = 0, steps = a->steps, stride = cpu->stride; k < steps; ++k) {
        for (unsigned lane = 0; lane < BATCH; lane += NT_LANES)
            *(nt_wide_bits *)(inbox + k * stride + lane) = (nt_wide_bits){0};
    }
}

/* A spike is noted with its slot, and gets its neuron as the trial ends. */
static void step_trial(const nt_lif_exp_arguments *a, const nt_lif_exp_constants *c,
                       uint32_t trial) {
    const nt_lif_exp_cpu *cpu = a->cpu;
    const uint32_t start = trial * cpu->trial_slots;
    nt_lif_exp_spike *spike = cpu->spikes + cpu->spike_count;
    apply_feeds(a, trial);
    for (uint32_t first = start, end = start + cpu->slots; first < end; first += BATCH) {
        if (cpu->batches[first / BATCH].awake | cpu->batches[first / BATCH].special)
            step_batch(a, c, first);
    }
    for (; spike < cpu->spikes + cpu->spike_count; ++spike)
        spike->neuron = trial * a->trial_neurons + cpu->neuron_of[spike->neuron - start];
}

static void publish(const nt_lif_exp_arguments *a) {
    memset(a->spikes_out, 0, (size_t)a->tiles * NT_LIF_TILE_WORDS * sizeof *a->spikes_out);
    for (const nt_lif_exp_spike *spike = a->cpu->spikes;
         spike < a->cpu->spikes + a->cpu->spike_count; ++spike) {
        a->spikes_out[spike->neuron / 32] |= 1U << spike->neuron % 32;
        a->steps_of[spike->neuron] = spike->steps & NT_LIF_EXP_STEP_BITS;
    }
    nt_lif_exp_publish(a);
}

void NT_SIMD_NAME(nt_lif_exp_integrate)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lif_exp_arguments *a = arguments;
    const nt_lif_exp_constants constants = *a->constants;
    a->cpu->spike_count = 0;
    for (uint32_t trial = 0; trial < a->trials; ++trial)
        step_trial(a, &constants, trial);
    publish(a);
}
