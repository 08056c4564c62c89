/* What the CPU builds of lif_exp share, and the scratch of the vector ones.
 *
 * Most neurons are never reached. So each gets a slot only when something first happens to it, and
 * the slots lie side by side in that order, which also keeps the targets of one source together.
 * Vectors step a slot as if it were free and stayed below the threshold. The few for which that is
 * not so are gathered, and stepped again by the whole rule.
 *
 * Each of n threads owns a part: every nth neuron, their slots, and the edges that end there. So
 * no two threads write one slot or inbox, and they share the work wherever the activity is.
 *
 * A neuron has the same slot in each trial, so that trials share their edges. What is kept for each
 * slot is kept for one trial after another. */
#ifndef NT_KERNELS_LIF_EXP_CPU_H
#define NT_KERNELS_LIF_EXP_CPU_H

#include "kernels/lif_exp/rules.h"

/* Slots wake and rest in batches. A batch has mail if a weight has landed in its inboxes. */
#define NT_LIF_EXP_BATCH 16

/* The batches of a stretch, which stay in the first cache while they step. Those a stretch ahead
 * are prefetched, also past the last. */
#define NT_LIF_EXP_STRETCH 32

/* Entries past the end of `arrivals` that may be prefetched from. */
#define NT_LIF_EXP_ARRIVALS_AHEAD 24

/* All 0 if it has no mail and its slots are at rest. */
typedef struct nt_lif_exp_batch {
    uint16_t special; /* a bit for each slot that is kicked, or may be frozen */
    uint8_t moving;   /* 0 if every v and g is, or else 1 */
    uint8_t mail;     /* the same for the inboxes */
} nt_lif_exp_batch;

typedef struct nt_lif_exp_spike {
    uint32_t neuron;
    uint32_t steps; /* and whether it is silenced */
} nt_lif_exp_spike;

/* A spike that lands in the next tick. */
typedef struct nt_lif_exp_arrival {
    uint32_t neuron; /* within its trial */
    uint32_t trial;
    uint32_t step;
} nt_lif_exp_arrival;

/* The listing of a tick's arrivals, which pauses whenever the list is full. */
typedef struct nt_lif_exp_listing {
    uint64_t first_step; /* of that tick */
    size_t count;
    uint32_t step; /* these two say where it goes on */
    uint32_t tile;
    bool whole; /* the list has all the bits of the tick's rows */
} nt_lif_exp_listing;

typedef struct nt_lif_exp_part {
    _Alignas(NT_CACHE_LINE) uint32_t first_slot;
    uint32_t slots;
    uint32_t feed_count;
    uint32_t spike_count;
    size_t stepped;               /* batches, in the latest act */
    const nt_lif_exp_feed *feeds; /* by neuron */
    const uint32_t *row_start;
    nt_lif_exp_edge *edges;
    uint32_t *translated; /* a bit for each neuron whose edges now have slots as their targets */
    nt_lif_exp_spike *spikes; /* this tick's */
} nt_lif_exp_part;

struct nt_lif_exp_cpu {
    uint32_t part_count;
    uint32_t trial_slots; /* from one trial's first slot to the next's */
    nt_lif_exp_part *parts;
    uint32_t *slot_of;   /* for each neuron: one more than its slot, or 0 */
    uint32_t *neuron_of; /* for each slot */
    double *v;           /* these four for each slot of each trial */
    double *g;
    int64_t *last_spike;
    uint32_t *influences;
    nt_lif_exp_batch *batches;
    int32_t *inboxes;             /* [batches, steps, NT_LIF_EXP_BATCH] */
    uint32_t *sent_words;         /* [delay, tiles]: a bit for each word of `in_flight` but zeros */
    nt_lif_exp_arrival *arrivals; /* it is delivered once it has more than `arrival_room` */
    size_t arrival_room;
    nt_lif_exp_listing listing;
};

/* Where a slot's inbox for the first step is. */
static inline size_t nt_lif_exp_inbox(size_t slot, size_t steps) {
    return slot + (slot - slot % NT_LIF_EXP_BATCH) * (steps - 1);
}

static inline void nt_lif_exp_empty_batch(const nt_lif_exp_cpu *cpu, size_t batch, size_t steps) {
    const size_t words = steps * NT_LIF_EXP_BATCH;
    memset(cpu->inboxes + batch * words, 0, words * sizeof *cpu->inboxes);
    cpu->batches[batch].mail = 0;
}

/* Returns the neuron's slot, old or new. */
static inline uint32_t nt_lif_exp_enlist(const nt_lif_exp_arguments *a, uint32_t neuron) {
    const nt_lif_exp_cpu *cpu = a->cpu;
    if (!cpu->slot_of[neuron]) {
        nt_lif_exp_part *part = &cpu->parts[neuron % cpu->part_count];
        const uint32_t slot = part->first_slot + part->slots++;
        cpu->neuron_of[slot] = neuron;
        for (size_t trial = 0; trial < a->trials; ++trial)
            cpu->last_spike[trial * cpu->trial_slots + slot] = NT_LIF_NEVER;
        cpu->slot_of[neuron] = slot + 1;
    }
    return cpu->slot_of[neuron] - 1;
}

static inline void nt_lif_exp_single_out(const nt_lif_exp_cpu *cpu, size_t slot, bool special) {
    cpu->batches[slot / NT_LIF_EXP_BATCH].special |=
        (uint16_t)((unsigned)special << slot % NT_LIF_EXP_BATCH);
}

/* Runs `task` on `a` for each part, and perhaps for higher numbers too. A quiet network stays on
 * the calling thread. */
void nt_lif_exp_share(const nt_lif_exp_arguments *a, const nt_target *target, nt_task *task);

/* Works out the influences on one part's slots in one trial. */
typedef void nt_lif_exp_feeder(const nt_lif_exp_arguments *a, const nt_lif_exp_part *part,
                               uint32_t trial);
NT_SIMD_DECLARE(nt_lif_exp_feeder, nt_lif_exp_apply_feeds);

/* Writes the parts' spikes, their steps and the rates to their ports. */
typedef void nt_lif_exp_spike_job(const nt_lif_exp_arguments *a);
NT_SIMD_DECLARE(nt_lif_exp_spike_job, nt_lif_exp_publish);

/* Commits them, and begins to list the next tick's arrivals. */
NT_SIMD_DECLARE(nt_lif_exp_spike_job, nt_lif_exp_send);

/* That is settle's work. But where threads share the network, a second one does it while the first
 * publishes. This says which, once the parts have stepped. */
bool nt_lif_exp_sends_in_act(const nt_lif_exp_arguments *a);

#endif
