/* The kicks and other influences of lif_exp's vector builds, with a feed's draws in each lane. */
#include "kernels/lif_exp/cpu.h"
#include "kernels/support/vector_wide.h"

#define LANES NT_WIDE_LANES
#define TOGETHER 2 /* vectors that draw at once, which hides the latency of a draw */
#define MAX_DRAWERS 128

typedef uint64_t words __attribute__((vector_size(sizeof(nt_vec)), aligned(8), may_alias));

/* Poisson feeds that wait for their draws. */
typedef struct drawers {
    size_t count;
    uint64_t states[MAX_DRAWERS];
    uint64_t bounds[MAX_DRAWERS];
    uint32_t slots[MAX_DRAWERS];
} drawers;

static void influence(const nt_lif_exp_cpu *cpu, uint32_t slot, uint32_t influences) {
    cpu->influences[slot] |= influences;
    nt_lif_exp_single_out(cpu, slot, influences & NT_LIF_EXP_STEP_BITS);
}

/* The draws are those of nt_lif_exp_poisson. */
static void draw(const nt_lif_exp_cpu *cpu, drawers *d, uint32_t steps) {
    for (size_t i = d->count; i % (TOGETHER * LANES); ++i)
        d->states[i] = d->bounds[i] = 0;
    uint64_t kicks[MAX_DRAWERS];
    for (size_t first = 0; first < d->count; first += TOGETHER * LANES) {
        const words *bounds = (const words *)(d->bounds + first);
        words states[TOGETHER];
        words missed[TOGETHER] = {0};
        for (size_t j = 0; j < TOGETHER; ++j)
            states[j] = ((const words *)(d->states + first))[j] + nt_random_skip(0, steps);
        for (uint32_t k = 0; k < steps; ++k) {
#pragma GCC unroll 4
            for (size_t j = 0; j < TOGETHER; ++j) {
                words mixed = states[j];
                missed[j] += missed[j] - (words)(NT_MIX(mixed) > bounds[j]);
                states[j] -= nt_random_skip(0, 1);
            }
        }
        for (size_t j = 0; j < TOGETHER; ++j)
            ((words *)(kicks + first))[j] = missed[j] ^ ((UINT64_C(1) << steps) - 1);
    }
    for (size_t i = 0; i < d->count; ++i) {
        if (kicks[i])
            influence(cpu, d->slots[i], (uint32_t)kicks[i]);
    }
    d->count = 0;
}

/* `clear_inboxes` has given these neurons the part's first slots, in their order. */
void NT_SIMD_NAME(nt_lif_exp_apply_feeds)(const nt_lif_exp_arguments *a,
                                          const nt_lif_exp_part *part, uint32_t trial) {
    const nt_lif_exp_cpu cpu = *a->cpu;
    const uint64_t salt = nt_lif_trial_salt(a->numbering, trial);
    const uint64_t step = *a->state.step;
    const double step_seconds = a->constants->step_seconds;
    uint32_t slot = trial * cpu.trial_slots + part->first_slot - 1;
    uint32_t neuron = UINT32_MAX;
    drawers d;
    d.count = 0;
    for (const nt_lif_exp_feed *feed = part->feeds, *end = feed + part->feed_count; feed < end;
         ++feed) {
        if (feed->neuron != neuron)
            cpu.influences[++slot] = 0;
        neuron = feed->neuron;
        const nt_lif_exp_entry *entry = &a->entries[feed->entry];
        if (entry->kind != NT_LIF_EXP_POISSON) {
            influence(&cpu, slot, nt_lif_exp_influence(a, *feed, step, trial));
            continue;
        }
        const double chance = nt_lif_exp_feed_value(a, *feed, trial) * step_seconds;
        cpu.influences[slot] |= entry->always;
        if (!(chance > 0))
            continue;
        d.states[d.count] = nt_random_skip(feed->key ^ salt, step);
        d.bounds[d.count] = nt_lif_exp_bound(chance);
        d.slots[d.count++] = slot;
        if (d.count == MAX_DRAWERS)
            draw(&cpu, &d, a->steps);
    }
    draw(&cpu, &d, a->steps);
}
