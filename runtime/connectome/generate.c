/* A seeded random network with heavy-tailed degrees. Each neuron has a log-normal size, and the
 * edges that it sends and receives are in proportion to that. It is the same on every platform. */
#include <stdio.h>
#include <stdlib.h>

#include "kernels/support/exact_math.h"
#include "kernels/support/random.h"
#include "runtime/connectome/draft.h"
#include "runtime/system/machine_memory.h"

#define WEIGHT_SPREAD 0.6
#define STAGE "the network (generating)"
#define AT_ONCE 256
#define REPORTED_EVERY 262144

/* About the most that it takes at one time. */
#define BYTES_PER_NEURON 64.0
#define BYTES_PER_EDGE 24.0

/* With a mean of about 1. Its normal variate is a sum of twelve uniform ones. */
static double log_normal(uint64_t *random, double sigma) {
    double normal = -6;
    for (int draw = 0; draw < 3; ++draw) {
        uint64_t bits = nt_random_next(random);
        for (int part = 0; part < 4; ++part, bits >>= 16)
            normal += ((double)(bits & 0xffff) + 0.5) / 65536;
    }
    return nt_exact_exp(sigma * normal - sigma * sigma / 2);
}

/* Targets are picked in proportion to their sizes, many at a time so that cache misses overlap. */
typedef struct picker {
    uint32_t neurons;
    double *sums;    /* [neurons + 1]: the size of those before each */
    uint32_t *guide; /* [neurons]: who is at each equal step through the total size */
    size_t waiting;  /* edges past the draft's last, which lack their targets */
    double draws[AT_ONCE];
} picker;

/* The last neuron that starts at or before `place`, searching from one nearby. */
static uint32_t neuron_at(const picker *p, uint32_t near, double place) {
    while (near && p->sums[near] > place)
        --near;
    while (near + 1 < p->neurons && p->sums[near + 1] <= place)
        ++near;
    return near;
}

static void pick_targets(nt_draft *draft, picker *p) {
    uint32_t near[AT_ONCE];
    for (size_t i = 0; i < p->waiting; ++i) {
        near[i] = p->guide[nt_min_size((size_t)(p->draws[i] * p->neurons), p->neurons - 1)];
        __builtin_prefetch(&p->sums[near[i] + 1]);
    }
    const size_t first = draft->edge_count;
    for (size_t i = 0; i < p->waiting; ++i) {
        nt_draft_edge edge = draft->edges[first + i];
        edge.key |= neuron_at(p, near[i], p->draws[i] * p->sums[p->neurons]);
        if (nt_edge_target(edge) != nt_edge_source(edge))
            draft->edges[draft->edge_count++] = edge;
    }
    p->waiting = 0;
}

static bool add_ids(nt_draft *draft, uint32_t count) {
    bool room = nt_names_reserve(&draft->ids, count);
    for (uint32_t first = 0; room && first < count; first += AT_ONCE) {
        char texts[AT_ONCE][16];
        nt_name names[AT_ONCE];
        uint32_t numbers[AT_ONCE];
        const size_t some = nt_min_size(count - first, AT_ONCE);
        for (uint32_t i = 0; i < some; ++i)
            names[i] = (nt_name){texts[i], (size_t)snprintf(texts[i], 16, "%u", first + i)};
        room = nt_names_add_many(&draft->ids, names, some, numbers);
    }
    return room;
}

static bool add_edges(nt_draft *draft, const nt_generate_config *config, picker *p) {
    const uint32_t count = p->neurons;
    double *sums = p->sums;
    uint64_t random =
        nt_mix(config->seed.given ? (uint64_t)config->seed.integer : draft->loader->seed);
    for (uint32_t i = 0; i < count; ++i)
        sums[i + 1] = sums[i] + log_normal(&random, config->spread.number);
    for (uint32_t i = 1; i < count; ++i)
        p->guide[i] = neuron_at(p, p->guide[i - 1], sums[count] * i / count);
    const double edges_per_size = config->degree.number * count / sums[count];
    const size_t edges = (size_t)(sums[count] * edges_per_size);
    if (!nt_reserve(&draft->edges, &draft->edge_capacity, edges, sizeof *draft->edges))
        return false;
    size_t drawn = 0;
    for (uint32_t source = 0; source < count; ++source) {
        const double sign = nt_random_unit(&random) < config->inhibitory.number ? -1 : 1;
        for (; drawn < (size_t)(sums[source + 1] * edges_per_size); ++drawn) {
            p->draws[p->waiting] = nt_random_unit(&random);
            const double weight =
                fmax(1, round(config->weight.number * log_normal(&random, WEIGHT_SPREAD)));
            draft->edges[draft->edge_count + p->waiting++] =
                (nt_draft_edge){.key = nt_edge_key(source, 0), .weight = sign * weight};
            if (p->waiting == AT_ONCE)
                pick_targets(draft, p);
            if (drawn % REPORTED_EVERY == 0)
                nt_draft_progress(draft, STAGE, drawn, edges);
        }
    }
    pick_targets(draft, p);
    nt_draft_progress(draft, STAGE, edges, edges);
    return true;
}

bool nt_draft_generate(nt_draft *draft) {
    const nt_generate_config *config = draft->config->generate.data;
    nt_failure *failure = draft->loader->failure;
    uint32_t count = (uint32_t)config->neurons.integer;
    if (config->degree.number * count > NT_MAX_EDGES)
        return nt_fail_model(failure, &config->degree.place,
                             "%u neurons of this degree make more than the 4,000,000,000 edges "
                             "that a network can have",
                             count);
    if (!nt_check_memory((BYTES_PER_NEURON + BYTES_PER_EDGE * config->degree.number) * count,
                         NT_FAILED_MODEL, &config->neurons.place, "this network", failure))
        return false;
    draft->edges_path = "the generated network";
    picker p = {.neurons = count,
                .sums = nt_allocate((size_t)count + 1, sizeof *p.sums),
                .guide = nt_allocate(count, sizeof *p.guide)};
    const bool room = p.sums && p.guide && add_ids(draft, count) && add_edges(draft, config, &p);
    free(p.sums);
    free(p.guide);
    return room || nt_fail_at(failure, NT_FAILED_MEMORY, &config->neurons.place,
                              "out of memory for a network of this size");
}

bool nt_draft_populate(nt_draft *draft) {
    const nt_value *sizes = &draft->loader->populations;
    nt_failure *failure = draft->loader->failure;
    double count = 0;
    for (size_t i = 0; i < sizes->count; ++i)
        count += (double)sizes->items[i].integer;
    if (count > NT_MAX_NEURONS)
        return nt_fail_model(failure, &sizes->place,
                             "the populations have %.0f neurons, and a network can have 2^28",
                             count);
    return nt_check_memory(BYTES_PER_NEURON * count, NT_FAILED_MODEL, &sizes->place, "this network",
                           failure) &&
           (add_ids(draft, (uint32_t)count) || nt_fail_memory(failure));
}
