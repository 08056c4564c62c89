/* Makes each gap junction conduct both ways, whether the file lists it once or from both ends. */
#include <stdlib.h>

#include "runtime/connectome/draft.h"

/* The same for both ways of a pair, but for its lowest bit, which is set for the way down. */
static uint64_t pair_key(nt_draft_edge edge) {
    const uint32_t source = nt_edge_source(edge);
    const uint32_t target = nt_edge_target(edge);
    return source <= target ? nt_edge_key(source, target) << 1
                            : nt_edge_key(target, source) << 1 | 1;
}

typedef struct survey {
    double weight;
    size_t mirrored;
    nt_name_list unequal;
} survey;

/* Takes the rows of the pair that `rows` starts with, and returns their number. */
static size_t mirror_pair(nt_draft *draft, const nt_sort_item *rows, size_t count, survey *s) {
    const nt_draft_edge up = {.key = rows->key >> 1};
    const uint32_t low = nt_edge_source(up);
    const uint32_t high = nt_edge_target(up);
    double weights[2] = {0};
    bool listed[2] = {false};
    size_t taken = 0;
    for (; taken < count && rows[taken].key >> 1 == up.key; ++taken) {
        weights[rows[taken].key & 1] += rows[taken].weight;
        listed[rows[taken].key & 1] = true;
    }
    s->weight += weights[0] + weights[1];
    if (listed[0] && listed[1] && weights[0] != weights[1])
        nt_name_list_add(&s->unequal, "%.40s-%.40s", nt_names_text(&draft->ids, low),
                         nt_names_text(&draft->ids, high));
    if (low == high || listed[0] == listed[1])
        return taken;
    nt_draft_edge *mirror = &draft->edges[draft->edge_count++];
    mirror->key = listed[0] ? nt_edge_key(high, low) : up.key;
    mirror->weight = weights[0] + weights[1];
    ++s->mirrored;
    return taken;
}

bool nt_draft_mirror_gap_junctions(nt_draft *draft) {
    size_t count = 0;
    for (size_t i = 0; i < draft->edge_count; ++i)
        count += draft->edge_transmitters[i] == NT_GAP_JUNCTION;
    if (!count)
        return true;
    if (draft->edge_delays)
        return nt_fail(draft->loader->failure, NT_FAILED_DATA,
                       "%s: has gap junctions, which cannot have delays; to take every row as a "
                       "chemical synapse, give `columns: {type: none}`",
                       draft->edges_path);
    if ((double)(draft->edge_count + count) > NT_MAX_EDGES)
        return nt_fail(draft->loader->failure, NT_FAILED_DATA,
                       "%s: a network can have at most 4,000,000,000 edges", draft->edges_path);
    nt_sort_item *rows = nt_allocate(2 * count, sizeof *rows);
    if (!rows || !nt_reserve(&draft->edges, &draft->edge_capacity, draft->edge_count + count,
                             sizeof *draft->edges)) {
        free(rows);
        return nt_fail_memory(draft->loader->failure);
    }
    for (size_t i = 0, row = 0; i < draft->edge_count; ++i) {
        if (draft->edge_transmitters[i] == NT_GAP_JUNCTION)
            rows[row++] =
                (nt_sort_item){.key = pair_key(draft->edges[i]), .weight = draft->edges[i].weight};
    }
    nt_sort(rows, count, rows + count);
    survey s = {0};
    for (size_t first = 0; first < count;)
        first += mirror_pair(draft, rows + first, count - first, &s);
    free(rows);
    nt_notes_add(&draft->report,
                 "%-11s %zu rows, weight %.10g; %zu gap junctions were listed one way, and got "
                 "the other too",
                 "electrical", count, s.weight, s.mirrored);
    if (s.unequal.count)
        nt_notes_add(&draft->warnings,
                     "%s: %zu gap junctions have a different weight each way, and keep both: %s",
                     draft->edges_path, s.unequal.count, nt_name_list_text(&s.unequal));
    return true;
}
