/* The vector build of lif_exp's act. cpu.h has the idea. */
#include "kernels/lif_exp/cpu.h"
#include "kernels/support/vector_wide.h"

#define LANES NT_WIDE_LANES
#define BATCH NT_LIF_EXP_BATCH
#define STRETCH NT_LIF_EXP_STRETCH
#define VECTORS (BATCH / LANES)

/* So many batches step at once, which hides the latency of a step; and so many vectors of the slots
 * that are set apart. */
#define TOGETHER (VECTORS < 4 ? 2 : 1)
#define TOGETHER_APART 2

#define MAIL_AHEAD 4 /* batches */
#define MAX_APART 64

/* Copies of the slots that need the whole rule. Steps are doubles, to be compared with others. */
typedef struct apart {
    size_t count;
    uint32_t slots[MAX_APART];
    double v[MAX_APART];
    double g[MAX_APART];
    double free_at[MAX_APART];
    double refractory[MAX_APART];
    int64_t influences[MAX_APART];
    int64_t fired[MAX_APART];
    int32_t inboxes[NT_LIF_EXP_MAX_STEPS][MAX_APART];
} apart;

/* One part's act in one trial. It has copies of what the loops read, since any store of a vector
 * could change the originals as far as the compiler knows. */
typedef struct stint {
    nt_lif_exp_constants c;
    nt_lif_exp_cpu cpu;
    nt_lif_exp_part *part;
    uint64_t step;
    size_t steps;
    uint32_t first_neuron; /* these two are the trial's */
    uint32_t first_slot;
} stint;

static inline nt_wide flush(nt_wide value) {
    return nt_wide_where(~(nt_wide_abs(value) < NT_LIF_EXP_FLUSH_BELOW), value);
}

/* What a stretch's batches were before they stepped, and the slots that need the whole rule. */
typedef struct stretch {
    _Alignas(NT_CACHE_LINE) double v[STRETCH * BATCH];
    double g[STRETCH * BATCH];
    uint16_t unusual[STRETCH];
    size_t first_batch;
} stretch;

/* The vectors of a batch as it steps. */
typedef struct vectors {
    nt_wide v[VECTORS];
    nt_wide g[VECTORS];
    nt_wide peak[VECTORS];
    const int32_t *inbox;
    size_t index; /* in its stretch */
} vectors;

NT_ALWAYS_INLINE void load_batch(const stint *restrict s, stretch *restrict t, size_t index,
                                 vectors *b) {
    const size_t slot = (t->first_batch + index) * BATCH;
    b->index = index;
    b->inbox = s->cpu.inboxes + slot * s->steps;
    for (size_t lane = 0; lane < BATCH; lane += NT_CACHE_LINE / sizeof(double)) {
        __builtin_prefetch(s->cpu.v + slot + (size_t)STRETCH * BATCH + lane, 1);
        __builtin_prefetch(s->cpu.g + slot + (size_t)STRETCH * BATCH + lane, 1);
    }
#pragma GCC unroll 8
    for (size_t j = 0; j < VECTORS; ++j) {
        ((nt_wide *)(t->v + index * BATCH))[j] = b->v[j] = ((const nt_wide *)(s->cpu.v + slot))[j];
        ((nt_wide *)(t->g + index * BATCH))[j] = b->g[j] = ((const nt_wide *)(s->cpu.g + slot))[j];
        b->peak[j] = (nt_wide){0};
    }
}

/* Takes step k as if every slot were free, and stayed below the threshold. */
NT_ALWAYS_INLINE void step_batch(const stint *restrict s, vectors *b, size_t k, bool has_mail) {
    const nt_lif_exp_constants *c = &s->c;
    const int32_t *inbox = b->inbox + k * BATCH;
    if (has_mail)
        __builtin_prefetch(inbox + s->steps * MAIL_AHEAD * BATCH, 1);
#pragma GCC unroll 8
    for (size_t j = 0; j < VECTORS; ++j) {
        b->v[j] = c->v_decay * b->v[j] + c->coupling * b->g[j];
        b->g[j] = c->g_decay * b->g[j];
        if (has_mail)
            b->g[j] += nt_wide_load_integers(inbox + j * LANES) * c->weight_unit;
        b->peak[j] = nt_wide_max(b->v[j], b->peak[j]);
    }
}

NT_ALWAYS_INLINE void store_batch(const stint *restrict s, stretch *restrict t, const vectors *b) {
    const size_t slot = (t->first_batch + b->index) * BATCH;
    nt_lif_exp_batch *batch = &s->cpu.batches[slot / BATCH];
    nt_wide_bits moving = {0};
    uint32_t unusual = batch->special;
#pragma GCC unroll 8
    for (size_t j = 0; j < VECTORS; ++j) {
        const nt_wide v = flush(b->v[j]);
        const nt_wide g = flush(b->g[j]);
        ((nt_wide *)(s->cpu.v + slot))[j] = v;
        ((nt_wide *)(s->cpu.g + slot))[j] = g;
        moving |= (nt_wide_bits)v | (nt_wide_bits)g;
        unusual |= nt_wide_mask_bits(b->peak[j] > s->c.threshold) << j * LANES;
    }
    t->unusual[b->index] = (uint16_t)unusual;
    batch->special = 0;
    batch->moving = (unusual | nt_wide_mask_bits(moving != 0)) != 0;
}

/* Steps those of the stretch's batches whose bits are `chosen`, `together` at a time. Returns
 * those that are left over. */
NT_ALWAYS_INLINE uint32_t step_groups(const stint *restrict s, stretch *restrict t, uint32_t chosen,
                                      unsigned together, bool has_mail) {
    while (nt_count_bits(chosen) >= together) {
        vectors batches[TOGETHER];
#pragma GCC unroll 2
        for (unsigned i = 0; i < together; ++i, chosen &= chosen - 1)
            load_batch(s, t, nt_lowest_bit(chosen), &batches[i]);
        for (size_t k = 0; k < s->steps; ++k) {
#pragma GCC unroll 2
            for (unsigned i = 0; i < together; ++i)
                step_batch(s, &batches[i], k, has_mail);
        }
#pragma GCC unroll 2
        for (unsigned i = 0; i < together; ++i)
            store_batch(s, t, &batches[i]);
    }
    return chosen;
}

NT_ALWAYS_INLINE void step_batches(const stint *restrict s, stretch *restrict t, uint32_t chosen,
                                   bool has_mail) {
    const uint32_t odd = step_groups(s, t, chosen, TOGETHER, has_mail);
    step_groups(s, t, odd, 1, has_mail);
}

/* nt_lif_exp_advance on TOGETHER_APART vectors. It may differ in the sign of a zero, which the
 * flush takes away. */
static inline void advance(const stint *restrict s, apart *restrict p, size_t first) {
    const nt_lif_exp_constants *c = &s->c;
    nt_wide v[TOGETHER_APART];
    nt_wide g[TOGETHER_APART];
    nt_wide free_at[TOGETHER_APART];
    nt_wide_bits fired[TOGETHER_APART] = {0};
    memcpy(v, p->v + first, sizeof v);
    memcpy(g, p->g + first, sizeof g);
    memcpy(free_at, p->free_at + first, sizeof free_at);
    for (int k = 0; k < (int)s->steps; ++k) {
        const int64_t bit = INT64_C(1) << k;
#pragma GCC unroll 4
        for (size_t j = 0; j < TOGETHER_APART; ++j) {
            const size_t i = first + j * LANES;
            const nt_wide_bits is_free = free_at[j] <= (double)k;
            const nt_wide_bits kicked = (*(const nt_wide_bits *)(p->influences + i) & bit) == bit;
            const nt_wide leaked = c->v_decay * v[j] + c->coupling * g[j];
            const nt_wide fed =
                c->g_decay * g[j] + nt_wide_load_integers(p->inboxes[k] + i) * c->weight_unit;
            const nt_wide_bits spikes = is_free & (leaked > c->threshold);
            v[j] = nt_wide_select(is_free, leaked + nt_wide_where(kicked, (nt_wide){0} + c->kick),
                                  v[j]);
            v[j] = nt_wide_select(spikes, (nt_wide){0} + c->reset, v[j]);
            g[j] = nt_wide_where(~spikes, nt_wide_select(is_free, fed, g[j]));
            free_at[j] = nt_wide_max(
                free_at[j],
                nt_wide_where(spikes, *(const nt_wide *)(p->refractory + i) + (double)k));
            fired[j] |= spikes & bit;
        }
    }
    for (size_t j = 0; j < TOGETHER_APART; ++j) {
        const size_t i = first + j * LANES;
        *(nt_wide *)(p->v + i) = flush(v[j]);
        *(nt_wide *)(p->g + i) = flush(g[j]);
        *(nt_wide *)(p->free_at + i) = free_at[j];
        *(nt_wide_bits *)(p->fired + i) = fired[j];
    }
}

/* Steps the copies, and puts them back. A spike is noted with its slot for now. */
static void step_apart(const stint *restrict s, apart *restrict p) {
    for (size_t first = 0; first < p->count; first += TOGETHER_APART * LANES)
        advance(s, p, first);
    nt_lif_exp_spike *spike = s->part->spikes + s->part->spike_count;
    for (size_t i = 0; i < p->count; ++i) {
        const uint32_t slot = p->slots[i];
        s->cpu.v[slot] = p->v[i];
        s->cpu.g[slot] = p->g[i];
        nt_lif_exp_single_out(&s->cpu, slot, p->free_at[i] > (double)s->steps);
        *spike = (nt_lif_exp_spike){
            slot, (uint32_t)(p->fired[i] | (p->influences[i] & NT_LIF_EXP_SILENCED))};
        spike += p->fired[i] != 0;
    }
    s->part->spike_count = (uint32_t)(spike - s->part->spikes);
    p->count = 0;
}

static inline void set_apart(const stint *restrict s, apart *restrict p, const stretch *t,
                             size_t at) {
    const size_t slot = t->first_batch * BATCH + at;
    const size_t i = p->count++;
    const uint32_t influences = s->cpu.influences[slot];
    const uint32_t refractory = influences & NT_LIF_EXP_RESTLESS ? 1 : s->c.refractory_steps;
    const int32_t *inbox = s->cpu.inboxes + nt_lif_exp_inbox(slot, s->steps);
    p->slots[i] = (uint32_t)slot;
    p->v[i] = t->v[at];
    p->g[i] = t->g[at];
    p->free_at[i] = nt_lif_exp_frozen(refractory, s->cpu.last_spike[slot], s->step);
    p->refractory[i] = refractory;
    p->influences[i] = influences;
    for (size_t k = 0; k < s->steps; ++k)
        p->inboxes[k][i] = inbox[k * BATCH];
    if (p->count == MAX_APART)
        step_apart(s, p);
}

/* Batches with and without mail go separately, so that no branch has to guess. */
static inline void step_stretch(const stint *restrict s, apart *restrict p, size_t first,
                                size_t count) {
    nt_lif_exp_batch *batches = s->cpu.batches + first;
    uint32_t awake = 0;
    uint32_t mailed = 0;
    for (unsigned i = 0; i < count; ++i) {
        awake |= (uint32_t)((batches[i].moving | batches[i].special) != 0) << i;
        mailed |= (uint32_t)batches[i].mail << i;
    }
    if (!(awake | mailed))
        return;
    s->part->stepped += nt_count_bits(awake | mailed);
    stretch t;
    t.first_batch = first;
    memset(t.unusual, 0, sizeof t.unusual);
    step_batches(s, &t, awake & ~mailed, false);
    step_batches(s, &t, mailed, true);
    for (size_t i = 0; i < count; i += 4) {
        uint64_t left = 0;
        memcpy(&left, t.unusual + i, sizeof left);
        for (; left; left &= left - 1)
            set_apart(s, p, &t, i * BATCH + (size_t)__builtin_ctzll(left));
    }
    for (; mailed; mailed &= mailed - 1)
        nt_lif_exp_empty_batch(&s->cpu, first + nt_lowest_bit(mailed), s->steps);
}

static void step_trial(const stint *restrict s, apart *restrict p) {
    nt_lif_exp_part *part = s->part;
    nt_lif_exp_spike *spike = part->spikes + part->spike_count;
    const size_t first = (s->first_slot + part->first_slot) / BATCH;
    const size_t count = nt_divide_up(part->slots, BATCH);
    for (size_t done = 0; done < count; done += STRETCH)
        step_stretch(s, p, first + done, nt_min_size(count - done, STRETCH));
    step_apart(s, p);
    for (; spike < part->spikes + part->spike_count; ++spike) {
        s->cpu.last_spike[spike->neuron] = nt_lif_exp_last(s->step, spike->steps);
        spike->neuron = s->first_neuron + s->cpu.neuron_of[spike->neuron - s->first_slot];
    }
}

static void step_part(const void *arguments, unsigned index) {
    const nt_lif_exp_arguments *a = arguments;
    if (index >= a->cpu->part_count)
        return;
    stint s = {*a->constants, *a->cpu, &a->cpu->parts[index], *a->state.step, a->steps, 0, 0};
    apart p = {0};
    s.part->spike_count = 0;
    s.part->stepped = 0;
    for (uint32_t trial = 0; trial < a->trials; ++trial) {
        s.first_neuron = trial * a->trial_neurons;
        s.first_slot = trial * s.cpu.trial_slots;
        NT_SIMD_NAME(nt_lif_exp_apply_feeds)(a, s.part, trial);
        step_trial(&s, &p);
    }
}

static void publish_or_send(const void *arguments, unsigned index) {
    if (index < 2)
        (index ? NT_SIMD_NAME(nt_lif_exp_send) : NT_SIMD_NAME(nt_lif_exp_publish))(arguments);
}

void NT_SIMD_NAME(nt_lif_exp_integrate)(const void *arguments, const nt_target *target) {
    const nt_lif_exp_arguments *a = arguments;
    nt_lif_exp_share(a, target, step_part);
    if (nt_lif_exp_sends_in_act(a))
        nt_parallel_for(target, publish_or_send, a);
    else
        NT_SIMD_NAME(nt_lif_exp_publish)(a);
}
