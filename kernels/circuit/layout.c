/* The parts, runs and scratch of a circuit. */
#include "kernels/circuit/layout.h"

#include "kernels/circuit/cpu.h"

/* The parts of a GPU's row that can land within a tick. One more has the rest. */
#define MAX_URGENT_PARTS 16

/* The synapses of a row that repay a warp. */
#define WORTH_A_WARP 128

/* The neurons that repay a thread, over all trials. */
#define WORTH_A_THREAD 1024

static bool can_share_vectors(const nt_circuit_network *network, uint32_t neuron,
                              bool *driven_apart) {
    for (uint32_t k = network->feed_start[neuron]; k < network->feed_start[neuron + 1]; ++k) {
        const nt_circuit_entry *entry = &network->entries[network->feeds[k].entry];
        if (entry->kind == NT_CIRCUIT_KICKS || entry->kind == NT_CIRCUIT_TRAIN ||
            (entry->kind == NT_CIRCUIT_POISSON && entry->width > 1))
            return false;
        *driven_apart |= entry->kind == NT_CIRCUIT_DRIVE && entry->width > 1;
    }
    return true;
}

static bool follows_on(const nt_circuit_network *network, uint32_t neuron) {
    const uint32_t *start = network->feed_start + neuron - 1;
    const uint32_t count = start[1] - start[0];
    bool same =
        network->cell_of[neuron] == network->cell_of[neuron - 1] && start[2] - start[1] == count;
    for (uint32_t k = 0; same && k < count; ++k) {
        const nt_circuit_feed before = network->feeds[start[0] + k];
        const nt_circuit_feed own = network->feeds[start[1] + k];
        same = own.entry == before.entry && own.member == before.member + 1;
    }
    return same;
}

static nt_circuit_run run_from(const nt_circuit_network *network, uint32_t first, uint32_t end) {
    nt_circuit_run run = {first, 1, false, false};
    run.alike = can_share_vectors(network, first, &run.driven_apart);
    while (run.count < NT_CIRCUIT_RUN && first + run.count < end &&
           follows_on(network, first + run.count))
        ++run.count;
    return run;
}

/* Returns their number. With no `runs`, it only counts. */
static uint32_t list_runs(const nt_circuit_shape *s, const nt_circuit_network *network,
                          nt_circuit_part *parts, nt_circuit_run *runs) {
    uint32_t count = 0;
    for (uint32_t part = 0, first = 0; part < s->parts; parts[part++].run_end = count) {
        const uint32_t end = (uint32_t)nt_min_size((size_t)first + s->grain, s->neurons);
        parts[part].first_run = count;
        parts[part].first_item = first * s->trials;
        for (; first < end; ++count) {
            const nt_circuit_run run = run_from(network, first, end);
            if (runs)
                runs[count] = run;
            first += run.count;
        }
    }
    return count;
}

static void lay_out_cpu(nt_circuit_arguments *a, const nt_circuit_network *network,
                        unsigned threads, nt_arena *arena) {
    nt_circuit_shape *s = &a->shape;
    const size_t all = nt_circuit_all_neurons(s);
    s->grain = (uint32_t)nt_round_up(
        nt_divide_up(s->neurons, nt_min_size(threads, nt_divide_up(all, WORTH_A_THREAD))), 32);
    s->parts = (uint32_t)nt_divide_up(s->neurons, s->grain);
    nt_circuit_cpu *cpu = nt_arena_add(arena, &a->cpu, 1, sizeof *cpu);
    nt_circuit_part *parts = cpu ? NT_ARENA_ADD(arena, cpu->parts, s->parts) : NULL;
    if (!parts)
        return;
    list_runs(s, network, parts,
              NT_ARENA_ADD(arena, cpu->runs, list_runs(s, network, parts, NULL)));
    NT_ARENA_SCRATCH(arena, cpu->spikers, all);
    NT_ARENA_SCRATCH(arena, cpu->sent[0], all);
    NT_ARENA_SCRATCH(arena, cpu->sent[1], all);
}

static void lay_out_gpu(nt_circuit_arguments *a, uint64_t synapses, nt_arena *arena) {
    nt_circuit_shape *s = &a->shape;
    const size_t all = nt_circuit_all_neurons(s);
    const bool exchanges = nt_circuit_epoch_end(s, 0) < s->steps;
    const size_t urgent = nt_min_size(s->steps, (size_t)s->longest_lag + 1);
    s->parts_by_lag = true;
    for (s->grain = 1; nt_divide_up(urgent, s->grain) > MAX_URGENT_PARTS;)
        s->grain *= 2;
    s->parts = exchanges ? (uint32_t)nt_divide_up(urgent, s->grain) + 1 : 1;
    NT_ARENA_SCRATCH(arena, a->gpu.pending.v, all);
    NT_ARENA_SCRATCH(arena, a->gpu.pending.g, s->channels * all);
    NT_ARENA_SCRATCH(arena, a->gpu.pending.last_spike, all);
    NT_ARENA_SCRATCH(arena, a->gpu.pending.step, 1);
    a->gpu.early_slots = exchanges ? (uint32_t)nt_min_size(s->steps, s->slots) : 0;
    a->gpu.share_bits = nt_highest_bit(
        (uint32_t)nt_min_size(synapses / nt_circuit_senders(s) / WORTH_A_WARP, 32) | 1);
    NT_ARENA_SCRATCH(arena, a->gpu.early, all * s->channels * a->gpu.early_slots);
    NT_ARENA_SCRATCH(arena, a->gpu.waiting, exchanges ? 2 * all : 0);
    NT_ARENA_SCRATCH(arena, a->gpu.waiting_counts, 2);
    NT_ARENA_SCRATCH(arena, a->gpu.sending, nt_circuit_all_senders(s));
    NT_ARENA_SCRATCH(arena, a->gpu.sending_count, 1);
}

bool nt_circuit_lay_out_neurons(nt_circuit_arguments *a, const nt_circuit_network *network,
                                const nt_target *target, nt_arena *arena) {
    const size_t senders = nt_circuit_all_senders(&a->shape);
    NT_ARENA_SCRATCH(arena, a->spikes.counts, senders);
    NT_ARENA_SCRATCH(arena, a->spikes.steps, nt_steps_planes(a->shape.steps) * senders);
    if (target->cuda)
        lay_out_gpu(a, network->synapses, arena);
    else
        lay_out_cpu(a, network, nt_target_threads(target), arena);
    return !arena->exhausted;
}

nt_synapse_table nt_circuit_add_table(const nt_circuit_shape *shape, nt_synapse_table *table,
                                      size_t synapses, nt_arena *arena) {
    nt_synapse_table first = {0};
    first.bounds = NT_ARENA_ADD(arena, table->bounds, nt_circuit_bound_count(shape));
    first.synapses = NT_ARENA_ADD(arena, table->synapses, synapses);
    return first;
}
