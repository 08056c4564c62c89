/* Settles the ids that the edges have and the neuron tables lack. */
#include <stdlib.h>
#include <string.h>

#include "runtime/connectome/draft.h"

#define LONGEST_PADDED_ID 128

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Drops the zeros that lead each number in an id, so that VB01 is VB1. */
static nt_name without_padding(const nt_names *ids, uint32_t number, char *buffer) {
    const char *id = nt_names_text(ids, number);
    if (nt_names_length(ids, number) >= LONGEST_PADDED_ID)
        return (nt_name){id, nt_names_length(ids, number)};
    size_t length = 0;
    for (const char *c = id; *c; ++c) {
        const bool leads = !length || (!is_digit(buffer[length - 1]) && buffer[length - 1] != '.');
        if (*c != '0' || !leads || !is_digit(c[1]))
            buffer[length++] = *c;
    }
    return (nt_name){buffer, length};
}

/* Gives each unlisted id the one listed neuron that differs from it in padding alone, or itself. */
static bool match_padded(const nt_draft *draft, uint32_t *neurons) {
    nt_names bare = {0};
    uint32_t *owners = nt_allocate(draft->listed_count, sizeof *owners);
    char buffer[LONGEST_PADDED_ID];
    bool room = owners;
    for (uint32_t i = 0; room && i < draft->listed_count; ++i) {
        const nt_name name = without_padding(&draft->ids, i, buffer);
        const uint32_t next = bare.count;
        const uint32_t number = nt_names_add(&bare, name.text, name.length);
        room = number != NT_NO_NAME;
        if (room)
            owners[number] = number == next ? i : NT_NO_NAME;
    }
    for (uint32_t i = draft->listed_count; room && i < draft->ids.count; ++i) {
        const nt_name name = without_padding(&draft->ids, i, buffer);
        const uint32_t number = nt_names_find(&bare, name.text, name.length);
        if (number != NT_NO_NAME && owners[number] != NT_NO_NAME)
            neurons[i] = owners[number];
    }
    nt_names_release(&bare);
    free(owners);
    return room;
}

typedef struct survey {
    nt_name_list padded;
    nt_name_list unlisted;
    uint32_t first; /* of the unlisted */
    size_t rows;    /* with an unlisted end */
} survey;

static void take_survey(const nt_draft *draft, const uint32_t *neurons, survey *s) {
    for (uint32_t i = draft->listed_count; i < draft->ids.count; ++i) {
        const char *id = nt_names_text(&draft->ids, i);
        if (neurons[i] != i) {
            nt_name_list_add(&s->padded, "%.60s as %.60s", id,
                             nt_names_text(&draft->ids, neurons[i]));
            continue;
        }
        s->first = s->unlisted.count ? s->first : i;
        nt_name_list_add(&s->unlisted, "%.60s", id);
    }
    for (size_t i = 0; i < draft->edge_count; ++i)
        s->rows += neurons[nt_edge_source(draft->edges[i])] >= draft->listed_count ||
                   neurons[nt_edge_target(draft->edges[i])] >= draft->listed_count;
}

static bool refuse(nt_draft *draft, survey *s) {
    nt_failure *failure = draft->loader->failure;
    nt_failure_set(failure, NT_FAILED_DATA, &draft->unlisted_places[s->first - draft->listed_count],
                   "neuron '%.80s' is not in %s. ", nt_names_text(&draft->ids, s->first),
                   nt_name_list_text(&draft->table_paths));
    if (s->rows == draft->edge_count && draft->passed_over_index)
        nt_failure_append(failure, "If the ids are the table's unnamed first column, give the node "
                                   "`columns: {id: 1}`. ");
    nt_failure_append(failure,
                      "To add such cells, give the node `unlisted: add`; to leave their edges out, "
                      "`unlisted: drop`. They are in %zu of %zu rows, and there are %zu: %s",
                      s->rows, draft->edge_count, s->unlisted.count,
                      nt_name_list_text(&s->unlisted));
    return false;
}

/* Keeps the listed ids, and with `adds` the unlisted ones. `neurons` gets their new numbers. */
static bool renumber_ids(nt_draft *draft, uint32_t *neurons, bool adds) {
    nt_names kept = {0};
    bool room = nt_names_reserve(&kept, draft->ids.count);
    for (uint32_t i = 0; room && i < draft->ids.count; ++i) {
        if (neurons[i] != i)
            continue;
        neurons[i] = NT_NO_NAME;
        if (i >= draft->listed_count && !adds)
            continue;
        neurons[i] =
            nt_names_add(&kept, nt_names_text(&draft->ids, i), nt_names_length(&draft->ids, i));
        room = neurons[i] != NT_NO_NAME;
    }
    nt_names_release(&draft->ids);
    draft->ids = kept;
    return room;
}

static void renumber_edges(nt_draft *draft, const uint32_t *neurons) {
    size_t kept = 0;
    for (size_t i = 0; i < draft->edge_count; ++i) {
        const uint32_t source = neurons[nt_edge_source(draft->edges[i])];
        const uint32_t target = neurons[nt_edge_target(draft->edges[i])];
        if (source == NT_NO_NAME || target == NT_NO_NAME)
            continue;
        draft->edges[kept].weight = draft->edges[i].weight;
        draft->edges[kept].key = nt_edge_key(source, target);
        if (draft->edge_delays)
            draft->edge_delays[kept] = draft->edge_delays[i];
        draft->edge_transmitters[kept++] = draft->edge_transmitters[i];
    }
    draft->edge_count = kept;
}

static bool settle(nt_draft *draft, uint32_t *neurons) {
    const nt_unlisted_choice choice = (nt_unlisted_choice)draft->config->unlisted.integer;
    for (uint32_t i = 0; i < draft->ids.count; ++i)
        neurons[i] = i;
    if (!draft->config->exact_ids.integer && !match_padded(draft, neurons))
        return nt_fail_memory(draft->loader->failure);
    survey s = {0};
    take_survey(draft, neurons, &s);
    if (s.unlisted.count && choice == NT_UNLISTED_REFUSE)
        return refuse(draft, &s);
    if (s.padded.count)
        nt_notes_add(&draft->warnings,
                     "%s: %zu ids are taken as the neurons that differ from them only in leading "
                     "zeros: %s. To keep them apart, give `exact_ids: true`",
                     draft->edges_path, s.padded.count, nt_name_list_text(&s.padded));
    if (s.unlisted.count && choice == NT_UNLISTED_DROP)
        nt_notes_add(&draft->warnings,
                     "%s: %zu of %zu rows are left out, for %zu cells that no neuron table has: %s",
                     draft->edges_path, s.rows, draft->edge_count, s.unlisted.count,
                     nt_name_list_text(&s.unlisted));
    if (s.unlisted.count && choice == NT_UNLISTED_ADD)
        nt_notes_add(&draft->report, "%-11s %zu cells that no neuron table has, in %zu rows: %s",
                     "added", s.unlisted.count, s.rows, nt_name_list_text(&s.unlisted));
    if (!renumber_ids(draft, neurons, choice == NT_UNLISTED_ADD))
        return nt_fail_memory(draft->loader->failure);
    renumber_edges(draft, neurons);
    return true;
}

bool nt_draft_settle_unlisted(nt_draft *draft) {
    if (!draft->listed_count || draft->listed_count == draft->ids.count)
        return true;
    uint32_t *neurons = nt_allocate(draft->ids.count, sizeof *neurons);
    const bool settled = neurons ? settle(draft, neurons) : nt_fail_memory(draft->loader->failure);
    free(neurons);
    return settled;
}
