/* The vector build of lif_exp's settle and refresh, which fill the next tick's inboxes. */
#include "kernels/lif_exp/cpu.h"
#include "kernels/support/vector.h"

#define BATCH NT_LIF_EXP_BATCH

/* How many arrivals ahead the first lines of a row are fetched. */
#define ROWS_AHEAD 6
#define ROW_LINES 4

#define TILES_TOGETHER 128

/* The spikes that were sent at one step. */
typedef struct row {
    uint32_t *bits;
    uint32_t *sent_words;
} row;

static row row_at(const nt_lif_exp_arguments *a, uint64_t step) {
    return (row){nt_lif_exp_row(a, step), a->cpu->sent_words + step % a->delay * a->tiles};
}

static void translate(const nt_lif_exp_arguments *a, const nt_lif_exp_part *part, uint32_t neuron) {
    for (uint32_t e = part->row_start[neuron]; e < part->row_start[neuron + 1]; ++e)
        part->edges[e].target = nt_lif_exp_enlist(a, part->edges[e].target);
    part->translated[neuron / 32] |= 1U << neuron % 32;
}

static void deliver_part(const void *arguments, unsigned index) {
    const nt_lif_exp_arguments *a = arguments;
    const nt_lif_exp_cpu cpu = *a->cpu;
    if (index >= cpu.part_count)
        return;
    const nt_lif_exp_part part = cpu.parts[index];
    const size_t steps = a->steps;
    /* Parts share a row, and a share may lie across the end of a line. */
    const size_t lines = nt_divide_up(ROW_LINES, cpu.part_count) + 1;
    for (const nt_lif_exp_arrival *at = cpu.arrivals; at < cpu.arrivals + cpu.listing.count; ++at) {
        __builtin_prefetch(part.row_start + at[NT_LIF_EXP_ARRIVALS_AHEAD].neuron);
        const char *coming = (const char *)(part.edges + part.row_start[at[ROWS_AHEAD].neuron]);
        for (size_t line = 0; line < lines; ++line)
            __builtin_prefetch(coming + line * NT_CACHE_LINE);
        if (!nt_lif_fired(part.translated, at->neuron))
            translate(a, &cpu.parts[index], at->neuron);
        const size_t first_slot = (size_t)at->trial * cpu.trial_slots;
        int32_t *inboxes = cpu.inboxes + first_slot * steps + (size_t)at->step * BATCH;
        nt_lif_exp_batch *batches = cpu.batches + first_slot / BATCH;
        const nt_lif_exp_edge *end = part.edges + part.row_start[at->neuron + 1];
        for (const nt_lif_exp_edge *edge = part.edges + part.row_start[at->neuron]; edge < end;
             ++edge) {
            const nt_lif_exp_edge own = *edge;
            inboxes[nt_lif_exp_inbox(own.target, steps)] += own.weight;
            batches[own.target / BATCH].mail = 1;
        }
    }
}

/* Appends the spikes of one tile. */
static void list_tile(const nt_lif_exp_arguments *a, nt_lif_exp_listing *l, row r, uint32_t tile) {
    for (uint32_t words = r.sent_words[tile]; words; words &= words - 1) {
        const uint32_t word = tile * NT_LIF_TILE_WORDS + nt_lowest_bit(words);
        for (uint32_t left = r.bits[word]; left; left &= left - 1) {
            const uint32_t i = 32 * word + nt_lowest_bit(left);
            if (i >= a->neurons) {
                l->whole = false;
                return;
            }
            a->cpu->arrivals[l->count++] =
                (nt_lif_exp_arrival){i % a->trial_neurons, i / a->trial_neurons, l->step};
        }
    }
}

/* Appends the rest of a step's spikes. Returns false if the list is full before that. */
static bool list_step(const nt_lif_exp_arguments *a, nt_lif_exp_listing *l) {
    const row r = row_at(a, l->first_step + l->step);
    uint32_t found[TILES_TOGETHER] = {0};
    for (uint32_t tile = l->tile; tile < a->tiles;) {
        /* Finding some tiles with spikes first needs no branch. */
        size_t count = 0;
        for (const size_t end = nt_min_size(tile + TILES_TOGETHER, a->tiles); tile < end; ++tile) {
            found[count] = tile;
            count += r.sent_words[tile] != 0;
        }
        for (size_t i = 0; i < count; ++i) {
            if (l->count > a->cpu->arrival_room) {
                l->tile = found[i];
                l->whole = false;
                return false;
            }
            list_tile(a, l, r, found[i]);
        }
    }
    l->tile = 0;
    return true;
}

/* Fills the list anew, from where `l` has come to. */
static void list_arrivals(const nt_lif_exp_arguments *a, nt_lif_exp_listing l) {
    l.count = 0;
    while (l.step < a->steps && list_step(a, &l))
        ++l.step;
    a->cpu->listing = l;
}

/* Delivers what is listed, and all that is yet to be. */
static void deliver(const nt_lif_exp_arguments *a, const nt_target *target) {
    const nt_lif_exp_listing *l = &a->cpu->listing;
    while (l->count) {
        nt_lif_exp_share(a, target, deliver_part);
        if (l->step == a->steps)
            break;
        list_arrivals(a, *l);
    }
}

void NT_SIMD_NAME(nt_lif_exp_fill_inboxes)(const void *arguments, const nt_target *target) {
    const nt_lif_exp_arguments *a = arguments;
    list_arrivals(a, (nt_lif_exp_listing){.first_step = *a->state.step, .whole = true});
    deliver(a, target);
}

/* The spikes that were sent a delay before the tick have landed in it. */
static void clear_rows(const nt_lif_exp_arguments *a, const row *rows) {
    const nt_lif_exp_cpu *cpu = a->cpu;
    const bool listed = cpu->listing.whole;
    for (size_t i = 0; listed && i < cpu->listing.count; ++i) {
        const nt_lif_exp_arrival at = cpu->arrivals[i];
        rows[at.step].bits[(at.trial * a->trial_neurons + at.neuron) / 32] = 0;
    }
    for (uint32_t k = 0; k < a->steps; ++k) {
        memset(rows[k].sent_words, 0, a->tiles * sizeof(uint32_t));
        if (!listed)
            memset(rows[k].bits, 0, (size_t)a->tiles * NT_LIF_TILE_WORDS * sizeof(uint32_t));
    }
}

static void send_spike(const row *rows, nt_lif_exp_spike spike) {
    const uint32_t word = spike.neuron / 32;
    for (uint32_t steps = nt_lif_exp_sent(spike.steps); steps; steps &= steps - 1) {
        const row r = rows[nt_lowest_bit(steps)];
        r.bits[word] |= 1U << spike.neuron % 32;
        r.sent_words[word / NT_LIF_TILE_WORDS] |= 1U << word % NT_LIF_TILE_WORDS;
    }
}

void NT_SIMD_NAME(nt_lif_exp_send)(const nt_lif_exp_arguments *a) {
    const uint64_t step = *a->state.step;
    row rows[NT_LIF_EXP_MAX_STEPS];
    for (uint32_t k = 0; k < a->steps; ++k)
        rows[k] = row_at(a, step + k);
    clear_rows(a, rows);
    for (const nt_lif_exp_part *part = a->cpu->parts; part < a->cpu->parts + a->cpu->part_count;
         ++part) {
        for (uint32_t i = 0; i < part->spike_count; ++i) {
            const nt_lif_exp_spike spike = part->spikes[i];
            a->state.last_spike[spike.neuron] = nt_lif_exp_last(step, spike.steps);
            send_spike(rows, spike);
        }
    }
    list_arrivals(a, (nt_lif_exp_listing){.first_step = step + a->steps, .whole = true});
}

void NT_SIMD_NAME(nt_lif_exp_exchange)(const void *arguments, const nt_target *target) {
    const nt_lif_exp_arguments *a = arguments;
    if (!nt_lif_exp_sends_in_act(a))
        NT_SIMD_NAME(nt_lif_exp_send)(a);
    nt_lif_commit_rates(&a->rates, 0, 1);
    *a->state.step += a->steps;
    deliver(a, target);
}

/* Fills a trial's slots from its state. */
static void pack(const nt_lif_exp_arguments *a, uint32_t trial) {
    const nt_lif_exp_cpu *cpu = a->cpu;
    for (uint32_t neuron = 0; neuron < a->trial_neurons; ++neuron) {
        const uint32_t i = trial * a->trial_neurons + neuron;
        const bool frozen = nt_lif_exp_frozen(a->constants->refractory_steps,
                                              a->state.last_spike[i], *a->state.step);
        if (!cpu->slot_of[neuron] && !frozen && a->state.v[i] == 0 && a->state.g[i] == 0)
            continue;
        const uint32_t slot = trial * cpu->trial_slots + nt_lif_exp_enlist(a, neuron);
        cpu->v[slot] = a->state.v[i];
        cpu->g[slot] = a->state.g[i];
        cpu->last_spike[slot] = a->state.last_spike[i];
        cpu->batches[slot / BATCH].moving = 1;
        nt_lif_exp_single_out(cpu, slot, frozen);
    }
}

static void find_sent_words(const nt_lif_exp_arguments *a) {
    for (size_t tile = 0; tile < (size_t)a->delay * a->tiles; ++tile) {
        uint32_t words = 0;
        for (unsigned word = 0; word < NT_LIF_TILE_WORDS; ++word)
            words |= (uint32_t)(a->state.in_flight[tile * NT_LIF_TILE_WORDS + word] != 0) << word;
        a->cpu->sent_words[tile] = words;
    }
}

/* Neurons keep their slots, so that no edge has to be translated back. */
void NT_SIMD_NAME(nt_lif_exp_clear_inboxes)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lif_exp_arguments *a = arguments;
    for (uint32_t feed = 0; feed < a->feed_start[a->trial_neurons]; ++feed)
        nt_lif_exp_enlist(a, a->feeds[feed].neuron);
    for (size_t batch = 0; batch < (size_t)a->trials * a->cpu->trial_slots / BATCH; ++batch) {
        if (a->cpu->batches[batch].mail)
            nt_lif_exp_empty_batch(a->cpu, batch, a->steps);
    }
    for (uint32_t trial = 0; trial < a->trials; ++trial)
        pack(a, trial);
    find_sent_words(a);
}
