/* A circuit's tick on a CPU, but for the vector code. cpu.h has the idea. */
#include "kernels/circuit/cpu.h"

#include "kernels/support/spike_steps.h"

#define SYNAPSES_AHEAD 96

typedef struct epoch {
    const nt_circuit_arguments *a;
    nt_circuit_stepper *stepper;
    uint32_t first;
    uint32_t parity;
} epoch;

static void fetch_row(const nt_circuit_arguments *a, uint32_t part, uint32_t row) {
    const nt_synapse *first =
        a->tables->synapses + *nt_circuit_bound(&a->shape, a->tables, part, row);
    for (size_t at = 0; at < SYNAPSES_AHEAD; at += NT_CACHE_LINE / sizeof *first)
        __builtin_prefetch(first + at);
}

/* Sums wrap, so that a ring from a file cannot make them undefined. */
static void send(const nt_circuit_arguments *a, uint32_t part, nt_sender sender, int64_t step) {
    const nt_circuit_shape *s = &a->shape;
    const uint32_t words = nt_circuit_ring_words(s);
    const uint32_t slot_start = nt_circuit_slot_of(s, step) * nt_circuit_slot_words(s);
    uint32_t *ring = (uint32_t *)a->ring + (size_t)sender.trial * words;
    for (const nt_synapse_table *table = a->tables; table < a->tables + a->table_count; ++table) {
        const nt_synapse *own = table->synapses + (size_t)sender.trial * table->trial_stride;
        const nt_synapse *end = own + *nt_circuit_bound(s, table, part + 1, sender.row);
        for (const nt_synapse *synapse = own + *nt_circuit_bound(s, table, part, sender.row);
             synapse < end; ++synapse)
            ring[nt_circuit_wrap(slot_start, synapse->place, words)] += (uint32_t)synapse->weight;
    }
}

static void send_steps(const nt_circuit_arguments *a, uint32_t part, nt_sender sender,
                       uint32_t first, uint32_t steps) {
    for (; steps; steps &= steps - 1)
        send(a, part, sender, *a->state.step + first + nt_lowest_bit(steps));
}

static void deliver_last_epoch(const nt_circuit_arguments *a, uint32_t part) {
    const nt_circuit_cpu *cpu = a->cpu;
    for (const nt_circuit_part *from = cpu->parts;
         a->table_count && from < cpu->parts + a->shape.parts; ++from) {
        const nt_circuit_sent *sent = cpu->sent[cpu->last_parity] + from->first_item;
        for (uint32_t k = 0, count = from->sent[cpu->last_parity]; k < count; ++k) {
            if (k + 1 < count)
                fetch_row(a, part, sent[k + 1].sender.row);
            send_steps(a, part, sent[k].sender, cpu->last_epoch, sent[k].steps);
        }
    }
}

bool nt_circuit_step_singly(const nt_circuit_stint *stint, uint32_t first) {
    const nt_circuit_arguments *a = stint->a;
    const nt_circuit_shape *s = &a->shape;
    int32_t *ring = a->ring + (size_t)stint->trial * nt_circuit_ring_words(s);
    uint32_t any = 0;
    for (uint32_t k = first; k < stint->run.count; ++k) {
        const nt_circuit_site site = nt_circuit_site_of(a, stint->trial, stint->run.first + k);
        const nt_circuit_stimulus stimulus = nt_circuit_stimulus_of(a, &site);
        const size_t index = (size_t)site.trial * s->neurons + site.neuron;
        const double unit = site.cell->weight_unit * s->quantum;
        nt_circuit_neuron n = nt_circuit_load(s, &a->state, index);
        for (uint32_t at = stint->first, slot = stint->slot; at < stint->end; ++at) {
            nt_circuit_input input = {0};
            for (uint32_t channel = 0; channel < s->channels; ++channel) {
                int32_t *word = ring + ((size_t)slot * s->channels + channel) * s->neurons;
                input.weights[channel] = word[site.neuron] * unit;
                word[site.neuron] = 0;
            }
            const int64_t step = stint->tick_step + at;
            if (stimulus.has_events)
                nt_circuit_add_events(a, &site, step, at, &input);
            stint->fired[k] |= (uint32_t)nt_circuit_advance(a->nest, s->channels, site.cell,
                                                            &stimulus, &input, step, &n)
                               << (at - stint->first);
            slot = slot + 1 == s->slots ? 0 : slot + 1;
        }
        nt_circuit_store(s, &a->state, index, &n);
        any |= stint->fired[k];
    }
    return any;
}

static void note_spikes(const epoch *e, uint32_t part, nt_sender sender, uint32_t steps) {
    const nt_circuit_arguments *a = e->a;
    nt_circuit_part *own = &a->cpu->parts[part];
    const uint32_t index = nt_circuit_sender_index(&a->shape, sender);
    if (!a->spikes.counts[index])
        a->cpu->spikers[own->first_item + own->spikers++] = index;
    a->spikes.counts[index] += nt_count_bits(steps);
    a->spikes.steps[(size_t)(e->first / 32) * nt_circuit_all_senders(&a->shape) + index] |=
        steps << e->first % 32;
    const nt_circuit_site site = nt_circuit_site_of(a, sender.trial, sender.row);
    if (!a->table_count || nt_circuit_stimulus_of(a, &site).silenced)
        return;
    a->cpu->sent[e->parity][own->first_item + own->sent[e->parity]++] =
        (nt_circuit_sent){sender, steps};
    __builtin_prefetch(nt_circuit_bound(&a->shape, a->tables, part, sender.row));
    __builtin_prefetch(nt_circuit_bound(&a->shape, a->tables, part + 1, sender.row));
}

static void forget_spikes(const nt_circuit_arguments *a, nt_circuit_part *own) {
    for (; own->spikers; --own->spikers) {
        const uint32_t index = a->cpu->spikers[own->first_item + own->spikers - 1];
        a->spikes.counts[index] = 0;
        for (size_t plane = 0; plane < nt_steps_planes(a->shape.steps); ++plane)
            a->spikes.steps[plane * nt_circuit_all_senders(&a->shape) + index] = 0;
    }
}

/* Most groups of eight have no spike. */
static void note_run(const epoch *e, uint32_t part, const nt_circuit_stint *stint) {
    for (uint32_t first = 0; first < stint->run.count; first += 8) {
        uint32_t any = 0;
        for (size_t k = 0; k < 8; ++k)
            any |= stint->fired[first + k];
        for (uint32_t k = first; any && k < first + 8; ++k) {
            if (stint->fired[k])
                note_spikes(e, part, (nt_sender){stint->trial, stint->run.first + k},
                            stint->fired[k]);
            stint->fired[k] = 0;
        }
    }
}

static void run_epoch(const void *context, unsigned part) {
    const epoch *e = context;
    const nt_circuit_arguments *a = e->a;
    if (part >= a->shape.parts)
        return;
    nt_circuit_part *own = &a->cpu->parts[part];
    if (e->first)
        deliver_last_epoch(a, part);
    else
        forget_spikes(a, own);
    own->sent[e->parity] = 0;
    uint32_t fired[NT_CIRCUIT_RUN] = {0};
    nt_circuit_stint stint = {.a = a,
                              .tick_step = *a->state.step,
                              .first = e->first,
                              .end = nt_circuit_epoch_end(&a->shape, e->first),
                              .slot = nt_circuit_slot_of(&a->shape, *a->state.step + e->first),
                              .fired = fired};
    for (; stint.trial < a->shape.trials; ++stint.trial) {
        for (uint32_t run = own->first_run; run < own->run_end; ++run) {
            stint.run = a->cpu->runs[run];
            if (e->stepper(&stint))
                note_run(e, part, &stint);
        }
    }
}

static void share(const nt_circuit_arguments *a, const nt_target *target, nt_task *task,
                  const void *context) {
    if (a->shape.parts > 1)
        nt_parallel_for(target, task, context);
    else
        task(context, 0);
}

void nt_circuit_run_tick(const nt_circuit_arguments *a, const nt_target *target,
                         nt_circuit_stepper *stepper) {
    for (epoch e = {a, stepper, 0, 0}; e.first < a->shape.steps; e.parity ^= 1) {
        share(a, target, run_epoch, &e);
        a->cpu->last_epoch = e.first;
        a->cpu->last_parity = e.parity;
        e.first = nt_circuit_epoch_end(&a->shape, e.first);
    }
}

static bool step_all_singly(const nt_circuit_stint *stint) {
    return nt_circuit_step_singly(stint, 0);
}

void nt_circuit_step_scalar(const void *arguments, const nt_target *target) {
    nt_circuit_run_tick(arguments, target, step_all_singly);
}

static void publish_steps(const nt_circuit_publish_arguments *p, size_t tile) {
    const nt_circuit_shape *s = &p->circuit.shape;
    const size_t all = nt_circuit_all_neurons(s);
    size_t rank = 0;
    for (size_t word = tile * NT_LIF_TILE_WORDS; word < (tile + 1) * NT_LIF_TILE_WORDS; ++word) {
        for (uint32_t left = p->spikes_out[word]; left; left &= left - 1) {
            uint32_t *to = p->steps_out + nt_steps_index(nt_steps_tiles(all), tile, rank++);
            const uint32_t *from = p->circuit.spikes.steps + 32 * word + nt_lowest_bit(left);
            for (size_t plane = 0; plane < nt_steps_planes(s->steps); ++plane)
                to[plane * nt_steps_plane_words(all)] = from[plane * nt_circuit_all_senders(s)];
        }
    }
}

void nt_circuit_publish_cpu(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_circuit_publish_arguments *p = arguments;
    const nt_circuit_arguments *a = &p->circuit;
    const size_t tiles = nt_steps_tiles(nt_circuit_all_neurons(&a->shape));
    memset(p->spikes_out, 0, tiles * NT_LIF_TILE_WORDS * sizeof *p->spikes_out);
    for (const nt_circuit_part *part = a->cpu->parts; part < a->cpu->parts + a->shape.parts;
         ++part) {
        const uint32_t *spikers = a->cpu->spikers + part->first_item;
        for (uint32_t k = 0; k < part->spikers; ++k)
            p->spikes_out[spikers[k] / 32] |= 1U << spikers[k] % 32;
    }
    for (size_t tile = 0; tile < tiles; ++tile)
        publish_steps(p, tile);
    nt_lif_rate_all(&p->rates, p->smoothing, (nt_lif_spikes){p->spikes_out, a->spikes.counts},
                    (uint32_t)tiles);
    for (uint32_t index = 0; index < p->probes * a->shape.trials; ++index)
        nt_circuit_probe(p, a->state.v, index);
}

static void deliver_rest(const void *context, unsigned part) {
    const nt_circuit_arguments *a = context;
    const nt_circuit_shape *s = &a->shape;
    if (part >= s->parts)
        return;
    deliver_last_epoch(a, part);
    for (uint32_t index = nt_circuit_all_neurons(s); index < nt_circuit_all_senders(s); ++index) {
        for (uint32_t first = 0; a->spikes.counts[index] && first < s->steps; first += 32)
            send_steps(a, part, nt_circuit_sender_at(s, index), first,
                       a->spikes.steps[(size_t)(first / 32) * nt_circuit_all_senders(s) + index]);
    }
}

void nt_circuit_deliver_cpu(const void *arguments, const nt_target *target) {
    const nt_circuit_publish_arguments *p = arguments;
    const nt_circuit_arguments *a = &p->circuit;
    share(a, target, deliver_rest, a);
    nt_lif_commit_rates(&p->rates, 0, 1);
    *a->state.step += a->shape.steps;
}
