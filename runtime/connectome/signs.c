/* Gives each edge its sign, and says what each transmitter got. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "graphs/model/suggest.h"
#include "runtime/connectome/draft.h"

#define MAX_SHOWN 40

/* The rows of one transmitter, with the signs that the file gave them. */
typedef struct tally {
    uint32_t transmitter;
    size_t rows;
    size_t negative;
    size_t positive;
    size_t from_source;
    double weight;
} tally;

typedef struct signer {
    nt_draft *draft;
    const nt_transmitters *all;
    tally *tallies; /* those with rows, the most first */
    size_t count;
    size_t rows;
    nt_signs_choice choice;
    bool as_written;
} signer;

static const nt_transmitter *transmitter_of(const signer *s, const tally *t) {
    return &s->all->items[t->transmitter];
}

static const char *spelling_of(const signer *s, const tally *t) {
    if (t->transmitter == NT_NO_TRANSMITTER)
        return "(blank)";
    return nt_names_text(&s->all->spellings, transmitter_of(s, t)->first_spelling);
}

static int max_rows_first(const void *left, const void *right) {
    const tally *a = left;
    const tally *b = right;
    if (a->rows != b->rows)
        return a->rows < b->rows ? 1 : -1;
    return (a->transmitter > b->transmitter) - (a->transmitter < b->transmitter);
}

/* An edge takes its source's transmitter where that says more than its own. */
static void tally_edges(signer *s) {
    nt_draft *draft = s->draft;
    const nt_transmitter *items = s->all->items;
    for (size_t i = 0; i < draft->edge_count; ++i) {
        uint32_t *own = &draft->edge_transmitters[i];
        if (*own == NT_GAP_JUNCTION)
            continue;
        const nt_draft_edge edge = draft->edges[i];
        const uint32_t source = nt_edge_source(edge);
        const bool asks = draft->transmitter_ranks && source < draft->listed_count &&
                          items[*own].evidence != NT_EVIDENCE_CLEAR;
        const uint32_t other = asks ? draft->listed[source].transmitter : NT_NO_TRANSMITTER;
        const bool takes = items[other].evidence > items[*own].evidence;
        *own = takes ? other : *own;
        tally *t = &s->tallies[*own];
        ++t->rows;
        t->negative += edge.weight < 0;
        t->positive += edge.weight > 0;
        t->from_source += takes;
        t->weight += fabs(edge.weight);
    }
    for (uint32_t i = 0; i < s->all->names.count; ++i) {
        s->tallies[i].transmitter = i;
        s->rows += s->tallies[i].rows;
        s->count += s->tallies[i].rows != 0;
    }
    qsort(s->tallies, s->all->names.count, sizeof *s->tallies, max_rows_first);
}

/* A negative weight of a transmitter that inhibits shows that the file has its signs already. */
static bool has_signs(const signer *s) {
    for (const tally *t = s->tallies; t < s->tallies + s->count; ++t) {
        if (t->negative && transmitter_of(s, t)->inhibits)
            return true;
    }
    return false;
}

static double signed_weight(const signer *s, const nt_transmitter *transmitter, double weight) {
    if (s->as_written)
        return weight;
    if (transmitter->inhibits)
        return -fabs(weight);
    const bool overrules =
        s->choice == NT_SIGNS_TRANSMITTERS && transmitter->evidence == NT_EVIDENCE_CLEAR;
    return overrules ? fabs(weight) : weight;
}

static size_t count_negative(const signer *s, const tally *t) {
    const nt_transmitter *transmitter = transmitter_of(s, t);
    return (signed_weight(s, transmitter, -1) < 0 ? t->negative : 0) +
           (signed_weight(s, transmitter, 1) < 0 ? t->positive : 0);
}

static void report_transmitter(const signer *s, const tally *t) {
    const size_t negative = count_negative(s, t);
    const char *name = nt_names_text(&s->all->names, t->transmitter);
    nt_name_list words = {0};
    if (negative && negative < t->negative + t->positive)
        nt_name_list_add(&words, "%zu inhibitory (-) and the rest excitatory (+)", negative);
    else
        nt_name_list_add(&words, negative ? "inhibitory (-)" : "excitatory (+)");
    if (transmitter_of(s, t)->evidence == NT_EVIDENCE_CLEAR && strcmp(name, spelling_of(s, t)) != 0)
        nt_name_list_add(&words, "read as %.120s", name);
    if (t->from_source)
        nt_name_list_add(&words, "%zu by their source", t->from_source);
    nt_notes_add(&s->draft->report, "  %-16.80s %10zu edges, weight %12.10g, %s", spelling_of(s, t),
                 t->rows, t->weight, nt_name_list_text(&words));
}

static void report_transmitters(const signer *s) {
    nt_notes *report = &s->draft->report;
    nt_notes_add(report, "%-11s %s", "signs",
                 s->as_written ? "as the weights have them, whatever the transmitter"
                               : "by transmitter");
    size_t other_rows = 0;
    for (size_t i = 0; i < s->count; ++i) {
        if (i < MAX_SHOWN)
            report_transmitter(s, &s->tallies[i]);
        else
            other_rows += s->tallies[i].rows;
    }
    if (other_rows)
        nt_notes_add(report, "  and %zu rarer ones, with %zu edges", s->count - MAX_SHOWN,
                     other_rows);
}

/* A file may sign a transmitter otherwise than the defaults do. That is no clash where it does so
 * throughout, and the transmitters come from a neuron table. */
static void warn_of_clashes(const signer *s) {
    nt_name_list clashes = {0};
    bool negates = false;
    for (const tally *t = s->tallies; t < s->tallies + s->count; ++t) {
        const bool inhibits = transmitter_of(s, t)->inhibits;
        const bool meant =
            !t->negative && t->from_source == t->rows && !s->draft->config->inhibitory.given;
        negates |= inhibits;
        if (s->as_written && inhibits && t->positive && !meant)
            nt_name_list_add(&clashes, "%zu of %.60s", t->positive, spelling_of(s, t));
        if (!s->as_written && t->negative)
            nt_name_list_add(&clashes, "%zu of %.60s", t->negative, spelling_of(s, t));
    }
    if (!clashes.count || !negates)
        return;
    nt_notes_add(&s->draft->warnings,
                 "%s: %s: %s. To choose, give `signs: weights` or `signs: transmitters`",
                 s->draft->edges_path,
                 s->as_written ? "the weights have signs and keep them, so some edges are positive "
                                 "although their transmitter inhibits"
                               : "the transmitters give the signs, but some other edges were "
                                 "negative already, and stay so",
                 nt_name_list_text(&clashes));
}

static void warn_of_doubts(const signer *s) {
    nt_name_list unknown = {0};
    nt_name_list mixed = {0};
    size_t rows = 0;
    for (const tally *t = s->tallies; t < s->tallies + s->count; ++t) {
        const nt_transmitter *transmitter = transmitter_of(s, t);
        if (transmitter->mixed)
            nt_name_list_add(&mixed, "'%.80s' (%zu edges, %s)", spelling_of(s, t), t->rows,
                             transmitter->inhibits ? "inhibitory" : "excitatory");
        if (transmitter->evidence == NT_EVIDENCE_CLEAR || t->negative)
            continue;
        rows += t->rows;
        nt_name_list_add(&unknown, "%zu %.60s", t->rows, spelling_of(s, t));
    }
    if (rows)
        nt_notes_add(&s->draft->warnings,
                     "%s: %zu of %zu edges (%.1f %%) have no known transmitter, and are taken as "
                     "excitatory: %s. Give transmitters in a table under 'neurons', or list a name "
                     "under 'inhibitory'",
                     s->draft->edges_path, rows, s->rows, 100.0 * (double)rows / (double)s->rows,
                     nt_name_list_text(&unknown));
    if (mixed.count)
        nt_notes_add(&s->draft->warnings,
                     "%s: where transmitters of both signs are released together, the first "
                     "decides: %s",
                     s->draft->edges_path, nt_name_list_text(&mixed));
}

/* A known transmitter that the files happen to lack is no slip, unless none of the list is there.
 */
static void warn_of_list(const signer *s) {
    const nt_value *list = &s->draft->config->inhibitory;
    bool any_seen = false;
    for (size_t i = 0; i < list->count; ++i)
        any_seen |= nt_transmitters_have_seen(s->all, list->items[i].text);
    for (size_t i = 0; i < nt_min_size(list->count, MAX_SHOWN); ++i) {
        nt_suggestion suggestion = {.unknown = list->items[i].text};
        if (nt_transmitters_have_seen(s->all, suggestion.unknown))
            continue;
        if (any_seen && nt_transmitter_name(suggestion.unknown)) {
            nt_notes_add(&s->draft->report,
                         "  %-16.80s is listed under 'inhibitory', and no edge has it",
                         suggestion.unknown);
            continue;
        }
        for (uint32_t k = 1; k < s->all->spellings.count; ++k)
            nt_suggestion_offer(&suggestion, nt_names_text(&s->all->spellings, k));
        nt_failure line;
        (void)nt_fail_suggesting(&line, NT_FAILED_NOTHING, NULL, &suggestion,
                                 "'inhibitory' lists '%.80s', which no edge has",
                                 suggestion.unknown);
        nt_notes_add(&s->draft->warnings, "%s", line.message);
    }
}

/* The defaults are the fly's. Only the worm has the neurons AVAL and AVAR. */
static void warn_of_worm(const signer *s) {
    const nt_names *ids = &s->draft->ids;
    if (nt_names_find(ids, "AVAL", 4) == NT_NO_NAME || nt_names_find(ids, "AVAR", 4) == NT_NO_NAME)
        return;
    if (nt_transmitters_have_seen(s->all, "glutamate"))
        nt_notes_add(&s->draft->warnings,
                     "glutamate inhibits by default, as in the fly, and these are the neurons of "
                     "C. elegans; for GABA alone to inhibit, give `inhibitory: [GABA]`");
}

static void warn_of_no_inhibition(const signer *s) {
    nt_draft *draft = s->draft;
    for (const tally *t = s->tallies; t < s->tallies + s->count; ++t) {
        if (count_negative(s, t))
            return;
    }
    if (draft->likely_path)
        nt_notes_add(&draft->warnings,
                     "%s: no edge inhibits, and column '%s' seems to hold transmitters; to take "
                     "signs from it, give `columns: {transmitter: %s}`",
                     draft->likely_path, draft->likely_column, draft->likely_column);
    else if (draft->is_fly_download && !draft->transmitter_ranks && s->rows)
        nt_notes_add(&draft->warnings,
                     "%s: no edge inhibits, since no file has transmitters. Add a table that has "
                     "them to 'neurons', or give `signs: weights`",
                     draft->edges_path);
}

static bool check_columns(const nt_draft *draft, bool has_transmitters) {
    const nt_connectome_config *config = draft->config;
    const nt_value *named = &nt_draft_named_columns(draft)->transmitter;
    nt_failure *failure = draft->loader->failure;
    for (size_t i = 0; i < named->count; ++i) {
        const nt_value *name = &named->items[i];
        if (!(draft->transmitter_ranks >> i & 1) && strcmp(name->text, "none") != 0)
            return nt_fail_model(failure, &name->place,
                                 "%s has no column '%s', and no neuron table has",
                                 draft->edges_path, name->text);
    }
    const bool needed = config->signs.integer == NT_SIGNS_TRANSMITTERS ||
                        (config->signs.integer == NT_SIGNS_AUTO && config->inhibitory.given &&
                         config->inhibitory.count);
    return has_transmitters || !needed ||
           nt_fail(failure, NT_FAILED_DATA,
                   "%s: there is no 'transmitter' column, here or in a neuron table, to give the "
                   "signs. Add a table that has one to 'neurons', or give the node `columns: "
                   "{transmitter: %s}`",
                   draft->edges_path, draft->likely_path ? draft->likely_column : "NAME");
}

static void explain(const signer *s, bool has_transmitters) {
    const nt_value *inhibitory = &s->draft->config->inhibitory;
    if (has_transmitters)
        report_transmitters(s);
    else
        nt_notes_add(&s->draft->report,
                     "%-11s as the weights have them; no column has transmitters", "signs");
    if (s->choice == NT_SIGNS_WEIGHTS || !inhibitory->count || !s->rows)
        return;
    if (!nt_draft_named_columns(s->draft)->transmitter.given)
        warn_of_no_inhibition(s);
    if (!has_transmitters)
        return;
    if (s->choice == NT_SIGNS_AUTO)
        warn_of_clashes(s);
    if (inhibitory->given)
        warn_of_list(s);
    if (s->as_written)
        return;
    warn_of_doubts(s);
    if (!inhibitory->given)
        warn_of_worm(s);
}

bool nt_draft_sign_edges(nt_draft *draft) {
    const bool has_transmitters = draft->transmitter_ranks || draft->edges_have_transmitters;
    if (!check_columns(draft, has_transmitters))
        return false;
    signer s = {.draft = draft,
                .all = &draft->transmitters,
                .tallies = nt_allocate(draft->transmitters.names.count, sizeof *s.tallies),
                .choice = (nt_signs_choice)draft->config->signs.integer};
    if (!s.tallies)
        return nt_fail_memory(draft->loader->failure);
    tally_edges(&s);
    s.as_written = s.choice == NT_SIGNS_WEIGHTS || (s.choice == NT_SIGNS_AUTO && has_signs(&s));
    for (size_t i = 0; i < draft->edge_count; ++i) {
        const uint32_t transmitter = draft->edge_transmitters[i];
        double *weight = &draft->edges[i].weight;
        if (transmitter != NT_GAP_JUNCTION)
            *weight = signed_weight(&s, &s.all->items[transmitter], *weight);
    }
    explain(&s, has_transmitters);
    free(s.tallies);
    return true;
}
