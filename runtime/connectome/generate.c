/* A seeded random network with heavy-tailed degrees. Each neuron has a log-normal size, and the
 * edges that it sends and receives are in proportion to that. It is the same on every platform. */
#include <stdio.h>
#include <stdlib.h>

#include "kernels/support/exact_math.h"
#include "kernels/support/random.h"
#include "runtime/connectome/draft.h"
#include "runtime/system/machine_memory.h"

#define WEIGHT_SPREAD 0.6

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

/* Picks a neuron in proportion to its size; `sums[i]` is the size of those before i. */
static uint32_t pick(const double *sums, uint32_t count, uint64_t *random) {
    double place = nt_random_unit(random) * sums[count];
    uint32_t low = 0;
    for (uint32_t span = count; span > 1; span -= span / 2)
        low += sums[low + span / 2] <= place ? span / 2 : 0;
    return low;
}

static bool add_ids(nt_draft *draft, uint32_t count) {
    for (uint32_t i = 0; i < count; ++i) {
        char id[16];
        if (nt_names_add(&draft->ids, id, (size_t)snprintf(id, sizeof id, "%u", i)) == NT_NO_NAME)
            return nt_fail_memory(draft->loader->failure);
    }
    return true;
}

static bool add_edges(nt_draft *draft, const nt_generate_config *config, double *sums) {
    uint32_t count = draft->ids.count;
    uint64_t random =
        nt_mix(config->seed.given ? (uint64_t)config->seed.integer : draft->loader->seed);
    for (uint32_t i = 0; i < count; ++i)
        sums[i + 1] = sums[i] + log_normal(&random, config->spread.number);
    double edges_per_size = config->degree.number * count / sums[count];
    for (uint32_t source = 0; source < count; ++source) {
        double sign = nt_random_unit(&random) < config->inhibitory.number ? -1 : 1;
        size_t degree =
            (size_t)(sums[source + 1] * edges_per_size) - (size_t)(sums[source] * edges_per_size);
        for (size_t k = 0; k < degree; ++k) {
            uint32_t target = pick(sums, count, &random);
            double weight =
                fmax(1, round(config->weight.number * log_normal(&random, WEIGHT_SPREAD)));
            if (target != source &&
                !nt_draft_add_edge(draft, (nt_draft_edge){source, target, sign * weight}))
                return false;
        }
    }
    return true;
}

bool nt_draft_generate(nt_draft *draft) {
    const nt_generate_config *config = draft->config->generate.data;
    nt_failure *failure = draft->loader->failure;
    uint32_t count = (uint32_t)config->neurons.integer;
    if (config->degree.number * count > NT_MOST_EDGES)
        return nt_fail_model(failure, &config->degree.place,
                             "%u neurons of this degree make more than the 4,000,000,000 edges "
                             "that a network can have",
                             count);
    if (!nt_check_memory(nt_draft_bytes(count, config->degree.number * count), NT_FAILED_MODEL,
                         &config->neurons.place, "this network", failure))
        return false;
    draft->edges_path = "the generated network";
    double *sums = nt_allocate((size_t)count + 1, sizeof *sums);
    bool room = sums && nt_reserve(&draft->edges, &draft->edge_capacity,
                                   (size_t)(config->degree.number * count), sizeof *draft->edges);
    bool done = room ? add_ids(draft, count) && add_edges(draft, config, sums)
                     : nt_fail_at(failure, NT_FAILED_MEMORY, &config->neurons.place,
                                  "out of memory for a network of this size");
    free(sums);
    return done;
}
