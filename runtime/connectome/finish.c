/* Turns a draft into a connectome: neurons in id order, edges in rows, repeated pairs summed. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/support/buckets.h"
#include "runtime/connectome/draft.h"

#define STAGE "the network (sorting)"
#define IDS_AT_ONCE 256
#define REPORTED_EVERY 262144

static bool copy_ids(const nt_draft *draft, nt_names *ids) {
    const uint32_t count = draft->ids.count;
    if (!nt_names_reserve(ids, count))
        return false;
    for (uint32_t first = 0; first < count; first += IDS_AT_ONCE) {
        nt_name names[IDS_AT_ONCE];
        uint32_t numbers[IDS_AT_ONCE];
        const size_t some = nt_min_size(count - first, IDS_AT_ONCE);
        for (size_t i = 0; i < some; ++i) {
            const uint32_t old = draft->order[first + i];
            names[i] =
                (nt_name){nt_names_text(&draft->ids, old), nt_names_length(&draft->ids, old)};
            __builtin_prefetch(names[i].text);
        }
        if (!nt_names_add_many(ids, names, some, numbers))
            return false;
    }
    return true;
}

static bool copy_positions(const nt_draft *draft, nt_connectome *c) {
    c->positions = nt_allocate(c->neurons, 2 * sizeof *c->positions);
    for (size_t i = 0; c->positions && i < 2 * (size_t)c->neurons; ++i) {
        const uint32_t old = draft->order[i / 2];
        c->positions[i] = old < draft->listed_count ? draft->listed[old].position[i % 2] : NAN;
    }
    return c->positions;
}

static bool renumber_edges(nt_draft *draft) {
    uint32_t *final = nt_allocate(draft->ids.count, sizeof *final);
    if (!final)
        return false;
    for (uint32_t i = 0; i < draft->ids.count; ++i)
        final[draft->order[i]] = i;
    for (nt_draft_edge *edge = draft->edges; edge != draft->edges + draft->edge_count; ++edge)
        edge->key = nt_edge_key(final[nt_edge_source(*edge)], final[nt_edge_target(*edge)]);
    free(final);
    return true;
}

static bool number_neurons(nt_draft *draft, nt_connectome *c) {
    c->neurons = draft->ids.count;
    draft->order = nt_order_ids(&draft->ids);
    if (!draft->order || (draft->has_positions && !copy_positions(draft, c)))
        return false;
    uint32_t in_place = 0;
    while (in_place < c->neurons && draft->order[in_place] == in_place)
        ++in_place;
    if (in_place == c->neurons) {
        c->ids = draft->ids;
        draft->ids = (nt_names){0};
        return true;
    }
    const bool room = copy_ids(draft, &c->ids) && (!draft->edge_count || renumber_edges(draft));
    nt_names_release(&draft->ids);
    return room;
}

/* The length of the run of one source that starts at `first`. */
static size_t row_length(const nt_draft *draft, size_t first) {
    size_t end = first + 1;
    while (end < draft->edge_count &&
           nt_edge_source(draft->edges[end]) == nt_edge_source(draft->edges[first]))
        ++end;
    return end - first;
}

/* The most edges that are sorted together: all of them, unless their sources are in order. */
static size_t longest_unsorted(const nt_draft *draft) {
    size_t longest = 0;
    for (size_t first = 0, length = 0; first < draft->edge_count; first += length) {
        if (first && draft->edges[first].key < draft->edges[first - 1].key)
            return draft->edge_count;
        length = row_length(draft, first);
        longest = nt_max_size(longest, length);
    }
    return longest;
}

static void sort_part(nt_draft *draft, size_t first, size_t length, nt_sort_item *scratch) {
    nt_sort(draft->edges + first, length, scratch);
    if (first / REPORTED_EVERY != (first + length) / REPORTED_EVERY &&
        first + length < draft->edge_count)
        nt_draft_progress(draft, STAGE, first + length, draft->edge_count);
}

/* The sort is stable, so that the rows of a pair sum in file order. */
static bool sort_edges(nt_draft *draft) {
    const size_t count = draft->edge_count;
    const size_t longest = longest_unsorted(draft);
    nt_sort_item *scratch = nt_allocate(longest, sizeof *scratch);
    if (!scratch)
        return false;
    size_t ends[NT_SORT_PARTS];
    if (longest < count) {
        for (size_t first = 0, length = 0; first < count; first += length) {
            length = row_length(draft, first);
            sort_part(draft, first, length, scratch);
        }
    } else if (nt_sort_split(draft->edges, count, scratch, ends)) {
        for (size_t part = 0, first = 0; part < NT_SORT_PARTS; first = ends[part++])
            sort_part(draft, first, ends[part] - first, scratch);
    }
    free(scratch);
    return true;
}

/* Edges with delays are sorted by their numbers, and this returns their weights. */
static double *number_edges(nt_draft *draft) {
    double *weights = nt_allocate(draft->edge_count, sizeof *weights);
    for (size_t i = 0; weights && i < draft->edge_count; ++i) {
        weights[i] = draft->edges[i].weight;
        draft->edges[i].number = (uint32_t)i;
    }
    return weights;
}

static bool add_edge(const nt_draft *draft, nt_draft_edge edge, nt_connectome *c) {
    if (!c->exact_weights && (float)edge.weight != edge.weight) {
        c->exact_weights = nt_allocate(draft->edge_count, sizeof *c->exact_weights);
        if (!c->exact_weights)
            return nt_fail_memory(draft->loader->failure);
        for (uint32_t i = 0; i < c->edges; ++i)
            c->exact_weights[i] = c->weights[i];
    }
    if (c->exact_weights)
        c->exact_weights[c->edges] = edge.weight;
    ++c->row_start[nt_edge_source(edge)];
    c->targets[c->edges] = nt_edge_target(edge);
    c->weights[c->edges++] = (float)edge.weight;
    return true;
}

static bool merge_pairs(const nt_draft *draft, nt_connectome *c) {
    for (size_t i = 0; i < draft->edge_count;) {
        nt_draft_edge sum = draft->edges[i];
        for (++i; i < draft->edge_count && draft->edges[i].key == sum.key; ++i)
            sum.weight += draft->edges[i].weight;
        if (fabs(sum.weight) > FLT_MAX) {
            return nt_fail(draft->loader->failure, NT_FAILED_DATA,
                           "%s: the weights from '%s' to '%s' add up to more than an f32 holds",
                           draft->edges_path, nt_names_text(&c->ids, nt_edge_source(sum)),
                           nt_names_text(&c->ids, nt_edge_target(sum)));
        }
        if (!add_edge(draft, sum, c))
            return false;
    }
    return true;
}

/* Each row stays an edge of its own. */
static bool add_delayed(const nt_draft *draft, const double *weights, nt_connectome *c) {
    c->delays = nt_allocate(draft->edge_count, sizeof *c->delays);
    if (!c->delays)
        return nt_fail_memory(draft->loader->failure);
    for (size_t i = 0; i < draft->edge_count; ++i) {
        const nt_draft_edge edge = draft->edges[i];
        c->delays[i] = draft->edge_delays[edge.number];
        if (!add_edge(draft, (nt_draft_edge){.key = edge.key, .weight = weights[edge.number]}, c))
            return false;
    }
    return true;
}

/* `weights` are those of number_edges, or NULL. */
static bool make_rows(nt_draft *draft, const double *weights, nt_connectome *c) {
    if (!sort_edges(draft))
        return nt_fail_memory(draft->loader->failure);
    c->row_start = nt_allocate((size_t)c->neurons + 1, sizeof(uint32_t));
    c->targets = nt_allocate(draft->edge_count, sizeof(uint32_t));
    c->weights = nt_allocate(draft->edge_count, sizeof(float));
    if (!c->row_start || !c->targets || !c->weights)
        return nt_fail_memory(draft->loader->failure);
    if (!(weights ? add_delayed(draft, weights, c) : merge_pairs(draft, c)))
        return false;
    nt_buckets_open(c->row_start, c->neurons);
    return true;
}

static void report_inhibition(nt_draft *draft, const nt_connectome *c) {
    uint32_t negative = 0;
    double weight = 0;
    double negative_weight = 0;
    for (uint32_t i = 0; i < c->edges; ++i) {
        negative += c->weights[i] < 0;
        weight += fabsf(c->weights[i]);
        negative_weight += (fabs((double)c->weights[i]) - c->weights[i]) / 2;
    }
    nt_notes_add(&draft->report, "%-11s %u of %u edges (%.1f %%), with %.1f %% of the weight",
                 "inhibitory", negative, c->edges, c->edges ? 100.0 * negative / c->edges : 0,
                 weight > 0 ? 100 * negative_weight / weight : 0);
}

bool nt_draft_finish(nt_draft *draft, nt_connectome *c) {
    nt_failure *failure = draft->loader->failure;
    nt_draft_progress(draft, STAGE, 0, draft->edge_count);
    if (!number_neurons(draft, c))
        return nt_fail_memory(failure);
    double *weights = draft->edge_delays ? number_edges(draft) : NULL;
    const bool made =
        !weights == !draft->edge_delays ? make_rows(draft, weights, c) : nt_fail_memory(failure);
    free(weights);
    if (!made)
        return false;
    if (c->edges < draft->edge_count && !draft->config->generate.given)
        nt_notes_add(&draft->report, "%-11s %zu rows into other rows of the same two neurons",
                     "summed", draft->edge_count - c->edges);
    if (!draft->loader->populations.count)
        report_inhibition(draft, c);
    nt_draft_progress(draft, STAGE, draft->edge_count, draft->edge_count);
    return true;
}
