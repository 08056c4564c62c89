/* The synapses of a projection. Each follows from the projection's seed and its own number alone,
 * so a GPU can make them where they are used, in any order, and get the network that a CPU gets.
 *
 *   count    adds each synapse to the size of its part of its row
 *   arrange  turns those sizes into starts
 *   fill     puts each synapse in its place, which leaves the table's bounds right */
#ifndef NT_KERNELS_CIRCUIT_PROJECTION_H
#define NT_KERNELS_CIRCUIT_PROJECTION_H

#include "kernels/circuit/circuit.h"

NT_BEGIN_C

typedef enum nt_connection_rule {
    NT_ALL_TO_ALL,
    NT_ONE_TO_ONE,
    NT_PAIRWISE, /* each pair with some chance */
    NT_FIXED_INDEGREE,
    NT_FIXED_OUTDEGREE,
    NT_FIXED_TOTAL,
} nt_connection_rule;

typedef struct nt_projection {
    nt_connection_rule rule;
    nt_lif_members sources;
    nt_lif_members targets;
    uint32_t first_sender; /* of the sources' network */
    bool autapses;
    uint64_t seed;
    uint64_t candidates; /* its synapses, or the pairs that may have one */
    uint64_t stretch;    /* the candidates in one walk */
    double log_miss;     /* of the chance that a pair has no synapse */
    nt_distribution weight;
    nt_distribution delay; /* in steps */
} nt_projection;

/* The synapses in a walk, on average. */
#define NT_PROJECTION_STRETCH 64

/* A synapse, before it has its place and its integer weight. */
typedef struct nt_connection {
    uint32_t sender;
    uint32_t target;
    uint32_t delay;
    double weight;
} nt_connection;

typedef struct nt_projection_walk {
    uint64_t next;
    uint64_t end;
} nt_projection_walk;

NT_SHARED uint64_t nt_projection_walks(const nt_projection *p) {
    return (p->candidates + p->stretch - 1) / p->stretch;
}

NT_SHARED nt_projection_walk nt_projection_start(const nt_projection *p, uint64_t number) {
    nt_projection_walk walk = {number * p->stretch,
                               nt_min_size((number + 1) * p->stretch, p->candidates)};
    return walk;
}

NT_SHARED uint32_t nt_pick(nt_lif_members members, uint64_t bits) {
    return members.neurons[(bits & UINT32_MAX) * members.count >> 32];
}

NT_SHARED void nt_projection_ends(const nt_projection *p, uint64_t candidate, uint64_t bits,
                                  nt_connection *c) {
    const nt_lif_members sources = p->sources;
    const nt_lif_members targets = p->targets;
    uint32_t source = 0;
    if (p->rule == NT_FIXED_TOTAL) {
        source = nt_pick(sources, bits);
        c->target = nt_pick(targets, bits >> 32);
    } else if (p->rule == NT_FIXED_INDEGREE) {
        source = nt_pick(sources, bits);
        c->target = targets.neurons[candidate % targets.count];
    } else if (p->rule == NT_FIXED_OUTDEGREE) {
        source = sources.neurons[candidate % sources.count];
        c->target = nt_pick(targets, bits);
    } else {
        source = sources.neurons[p->rule == NT_ONE_TO_ONE ? candidate : candidate / targets.count];
        c->target = targets.neurons[candidate % targets.count];
    }
    c->sender = p->first_sender + source;
}

NT_SHARED uint32_t nt_whole_delay(double steps) {
    return (uint32_t)nt_greater(steps + 0.5, 1);
}

/* What the caller needs of a connection besides its ends. */
enum {
    NT_WITH_DELAY = 1 << 0,
    NT_WITH_WEIGHT = 1 << 1,
};

/* False after the last. */
NT_SHARED bool nt_projection_next(const nt_projection *p, nt_projection_walk *walk, unsigned wanted,
                                  nt_connection *c) {
    while (walk->next < walk->end) {
        uint64_t bits = nt_random_at(p->seed, walk->next);
        if (p->rule == NT_PAIRWISE) {
            const double misses = nt_exact_log(nt_unit_of((uint32_t)bits)) / p->log_miss;
            if (!(misses < (double)(walk->end - walk->next)))
                return false;
            walk->next += (uint64_t)misses;
        }
        const uint64_t candidate = walk->next++;
        nt_projection_ends(p, candidate, bits, c);
        while (!p->autapses && c->sender == c->target && p->rule > NT_PAIRWISE)
            nt_projection_ends(p, candidate, nt_random_next(&bits), c);
        if (!p->autapses && c->sender == c->target)
            continue;
        bits = wanted ? nt_random_at(~p->seed, candidate) : 0;
        if (wanted & NT_WITH_DELAY)
            c->delay = nt_whole_delay(nt_distribution_draw(&p->delay, (uint32_t)bits));
        if (wanted & NT_WITH_WEIGHT)
            c->weight = nt_distribution_draw(&p->weight, (uint32_t)(bits >> 32));
        return true;
    }
    return false;
}

/* ---- Into a table ---- */

NT_SHARED int32_t nt_circuit_whole_weight(const nt_circuit_shape *s, double weight) {
    return (int32_t)round(weight / s->quantum);
}

NT_SHARED nt_synapse nt_circuit_synapse(const nt_circuit_shape *s, const nt_connection *c) {
    const uint32_t channel = s->channels > 1 && c->weight < 0;
    nt_synapse synapse = {(c->delay + s->extra_lag) * nt_circuit_slot_words(s) +
                              channel * s->neurons + c->target,
                          nt_circuit_whole_weight(s, c->weight)};
    return synapse;
}

/* Counts a connection into the end of its part, and returns what that was. If it `fills`, that is
 * where the synapse goes. */
NT_SHARED uint32_t nt_circuit_enter(const nt_circuit_shape *s, const nt_synapse_table *table,
                                    const nt_connection *c, bool fills) {
    const uint32_t key = s->parts_by_lag ? c->delay + s->extra_lag : c->target;
    const uint32_t part = s->parts == 1 ? 0 : (uint32_t)nt_min_size(key / s->grain, s->parts - 1);
    uint32_t *end = nt_circuit_bound(s, table, part + 1, c->sender);
#ifdef __CUDA_ARCH__
    const uint32_t position = atomicAdd(end, 1U);
#else
    const uint32_t position = (*end)++;
#endif
    if (fills)
        table->synapses[position] = nt_circuit_synapse(s, c);
    return position;
}

/* Arranges the rows from `first` to `end`, whose synapses begin at `start`. */
NT_SHARED void nt_circuit_arrange_rows(const nt_circuit_shape *s, const nt_synapse_table *table,
                                       uint32_t first, uint32_t end, uint32_t start) {
    for (uint32_t row = first; row < end; ++row) {
        for (uint32_t part = 0; part <= s->parts; ++part) {
            uint32_t *bound = nt_circuit_bound(s, table, part, row);
            const uint32_t size = *bound;
            *bound = start;
            start += size;
        }
    }
}

typedef struct nt_circuit_wire_arguments {
    nt_circuit_shape shape;
    nt_synapse_table table;
    nt_projection projection;
    bool fills; /* or else counts */
} nt_circuit_wire_arguments;

NT_SHARED void nt_circuit_wire_walk(const nt_circuit_wire_arguments *a, uint64_t number) {
    const unsigned wanted = a->fills                ? NT_WITH_DELAY | NT_WITH_WEIGHT
                            : a->shape.parts_by_lag ? NT_WITH_DELAY
                                                    : 0;
    nt_projection_walk walk = nt_projection_start(&a->projection, number);
    nt_connection c = {0, 0, 0, 0};
    while (nt_projection_next(&a->projection, &walk, wanted, &c))
        nt_circuit_enter(&a->shape, &a->table, &c, a->fills);
}

/* Both take nt_circuit_wire_arguments. */
extern const nt_kernel nt_circuit_wire_kernel, nt_circuit_arrange_kernel;
nt_cuda_function nt_circuit_wire_cuda, nt_circuit_arrange_cuda;

NT_END_C

#endif
