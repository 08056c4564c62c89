/* op: lif_exp. Tells of the kicks and weights that its arithmetic cannot give. */
#include <stdlib.h>

#include "graphs/ops/lif_exp/sparse/node.h"
#include "graphs/plan/scoring.h"
#include "kernels/support/processor.h"

/* One kick a step. */
static double max_hz(const nt_lif_exp_config *c) {
    return (double)NT_SECOND_NS / (double)c->step.integer;
}

static const nt_lif_exp_entry_config *activation_at(const nt_lif_exp_config *c, size_t index) {
    return c->activate.items[index].data;
}

/* What the Poisson entries ask of one neuron. */
typedef struct demand {
    double hz;
    uint32_t last_entry; /* from 1 */
    bool repeated;       /* within one entry, whose draws for it are then the same */
} demand;

static void add_demands(const nt_node *node, demand *demands) {
    const nt_lif_exp_config *c = node->config;
    const nt_lif_exp_network *network = &((const nt_lif_exp_node *)node->data)->network;
    for (uint32_t i = 0; i < network->feed_count; ++i) {
        const nt_lif_exp_feed feed = network->feeds[i];
        if (feed.entry >= c->activate.count || activation_at(c, feed.entry)->train.given)
            continue;
        demand *d = &demands[feed.neuron];
        if (d->last_entry == feed.entry + 1)
            d->repeated = true;
        else
            d->hz += activation_at(c, feed.entry)->rate.number;
        d->last_entry = feed.entry + 1;
    }
}

static bool warn_of_demands(nt_node *node, const demand *demands, nt_failure *failure) {
    const nt_names *ids = &node->traits.connectome->ids;
    const double limit_hz = max_hz(node->config);
    uint32_t clipped = 0;
    uint32_t highest = 0;
    uint32_t repeated = 0;
    uint32_t last_repeated = 0;
    for (uint32_t i = 0; i < ids->count; ++i) {
        clipped += demands[i].hz > limit_hz;
        highest = demands[i].hz > demands[highest].hz ? i : highest;
        repeated += demands[i].repeated;
        last_repeated = demands[i].repeated ? i : last_repeated;
    }
    if (clipped && !nt_spiking_warn(
                       node, failure,
                       "the rate of %u neurons is cut to at most %g Hz, which is one kick a step; "
                       "'%.80s' is given %g Hz. For more, give a shorter 'step'",
                       clipped, limit_hz, nt_names_text(ids, highest), demands[highest].hz))
        return false;
    return !repeated ||
           nt_spiking_warn(node, failure,
                           "%u neurons, such as '%.80s', are listed twice in one entry of "
                           "'activate', and get only the greater of their rates",
                           repeated, nt_names_text(ids, last_repeated));
}

static bool warn_of_weights(nt_node *node, nt_failure *failure) {
    const nt_connectome *connectome = node->traits.connectome;
    const double min = ((const nt_lif_exp_node *)node->data)->network.quantum / 2;
    uint32_t lost = 0;
    for (uint32_t edge = 0; edge < connectome->edges; ++edge)
        lost += connectome->weights[edge] != 0 && fabsf(connectome->weights[edge]) < min;
    return !lost || nt_spiking_warn(node, failure,
                                    "%u weights below %.3g are rounded to 0, since the weights "
                                    "into some neuron add up to over 2^30 times that",
                                    lost, min);
}

bool nt_lif_exp_warn_of_limits(nt_node *node, nt_failure *failure) {
    demand *demands = nt_allocate(node->traits.connectome->neurons, sizeof *demands);
    if (!demands)
        return nt_fail_memory(failure);
    add_demands(node, demands);
    const bool warned = warn_of_demands(node, demands, failure);
    free(demands);
    return warned && warn_of_weights(node, failure);
}

/* A live edit has no warnings, so it is refused. */
bool nt_lif_exp_check_edited_rates(const nt_node *node, const nt_lif_exp_config *c,
                                   nt_failure *failure) {
    for (size_t i = 0; i < c->activate.count; ++i) {
        const nt_value *rate = &activation_at(c, i)->rate;
        if (rate->number > max_hz(c) && rate->number != activation_at(node->config, i)->rate.number)
            return nt_fail_model(failure, &rate->place,
                                 "a 'rate' of %g Hz would be cut to %g Hz, which is one kick a "
                                 "step; for more, give a shorter 'step'",
                                 rate->number, max_hz(c));
    }
    return true;
}

void nt_lif_exp_derive_ranges(const nt_node *node, const nt_lif_exp_config *c, nt_arena *arena) {
    nt_lif_exp_node *own = node->data;
    nt_count_range *ranges = NT_ARENA_ADD(arena, own->ranges, c->activate.count);
    for (size_t i = 0; ranges && i < c->activate.count; ++i) {
        const double rate = activation_at(c, i)->rate.number;
        ranges[i] = activation_at(c, i)->train.given
                        ? (nt_count_range){0, (1U << own->arguments.steps) - 1, true}
                        : (nt_count_range){-rate, max_hz(c) - rate, false};
    }
}

bool nt_lif_exp_declare_tallies(nt_node *node) {
    const nt_lif_exp_config *c = node->config;
    nt_lif_exp_node *own = node->data;
    own->tallies = nt_pool_take(&node->plan->pool, c->activate.count, sizeof(nt_tally *));
    for (size_t i = 0; own->tallies && i < c->activate.count; ++i) {
        if (own->sources[i])
            own->tallies[i] = nt_tally_declare(
                node, activation_at(c, i)->train.given ? NT_TALLY_BAD_TRAINS : NT_TALLY_BAD_RATES,
                nt_count_parts((size_t)node->pass->streams * own->sources[i]->size));
    }
    return own->tallies;
}

void nt_lif_exp_emit_tallies(const nt_node *node, nt_emitter *emitter) {
    const nt_lif_exp_node *own = node->data;
    for (size_t i = 0; i < ((const nt_lif_exp_config *)node->config)->activate.count; ++i)
        nt_emit_count(emitter, own->tallies[i], own->sources[i],
                      (nt_count_arguments){NT_COUNT_OUTSIDE, .range = own->ranges + i});
}
