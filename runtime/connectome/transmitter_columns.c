/* Knows the names of transmitter columns, in the order in which they are trusted. */
#include "runtime/connectome/transmitter_columns.h"

#include <stdio.h>
#include <string.h>

#include "runtime/formats/number.h"

/* A user's own columns, then what was measured, then what was predicted. */
static const char *const usual[] = {"sign",
                                    "transmitter",
                                    "transmitters",
                                    "neurotransmitter",
                                    "neurotransmitters",
                                    "Verified NT type",
                                    "neurotransmitter_verified",
                                    "known_nt",
                                    "consensusNt",
                                    "nt_type",
                                    "nt",
                                    "Predicted NT type",
                                    "neurotransmitter_predicted",
                                    "predictedNt",
                                    "top_nt",
                                    "celltypePredictedNt",
                                    "synclass"};

_Static_assert(NT_COUNT(usual) <= NT_MAX_TRANSMITTER_COLUMNS, "each has a rank");

/* A join with a neuron table leaves names such as consensusNt_pre in an edge list. */
static size_t find_usual(const nt_table *table, const char *name) {
    char before[64];
    char after[64];
    snprintf(before, sizeof before, "pre_%s", name);
    snprintf(after, sizeof after, "%s_pre", name);
    return nt_table_unused(table, (const char *[]){name, before, after, NULL});
}

bool nt_transmitter_columns_take(nt_transmitter_columns *columns, nt_draft *draft,
                                 nt_table *table) {
    const nt_value *named = &nt_draft_named_columns(draft)->transmitter;
    const size_t names = named->given ? named->count : NT_COUNT(usual);
    if (named->count > NT_MAX_TRANSMITTER_COLUMNS)
        return nt_fail_model(table->failure, &named->place,
                             "at most %d columns can give transmitters",
                             NT_MAX_TRANSMITTER_COLUMNS);
    columns->count = 0;
    for (uint32_t rank = 0; rank < names; ++rank) {
        size_t position = NT_NO_COLUMN;
        if (!named->given)
            position = find_usual(table, usual[rank]);
        else if (!nt_table_find(table, named->items[rank].text, &position))
            return false;
        if (position == NT_NO_COLUMN)
            continue;
        table->uses[position] = "transmitter";
        draft->transmitter_ranks |= 1U << rank;
        columns->items[columns->count].position = position;
        columns->items[columns->count].rank = rank;
        columns->items[columns->count++].holds_signs = nt_is_among(
            table->csv.header[position], (const char *[]){"sign", "pre_sign", "sign_pre", NULL});
    }
    return true;
}

/* A column of signs may have +, -, or a number. */
static nt_field spell_sign(nt_field cell) {
    double sign = 0;
    if (cell.length == 1 && strchr("+-", *cell.text))
        sign = *cell.text == '-' ? -1 : 1;
    else if (!nt_parse_number(cell.text, &sign))
        return cell;
    if (sign < 0)
        return (nt_field){"inhibitory", strlen("inhibitory")};
    return sign > 0 ? (nt_field){"excitatory", strlen("excitatory")} : cell;
}

bool nt_transmitter_columns_read(const nt_transmitter_columns *columns, nt_draft *draft,
                                 const nt_csv *csv, uint32_t *transmitter, uint32_t *rank) {
    nt_evidence best = NT_EVIDENCE_BLANK;
    *transmitter = NT_NO_TRANSMITTER;
    for (size_t i = 0; best != NT_EVIDENCE_CLEAR && i < columns->count; ++i) {
        nt_field cell = csv->fields[columns->items[i].position];
        if (!cell.length)
            continue;
        if (columns->items[i].holds_signs)
            cell = spell_sign(cell);
        const uint32_t found = nt_transmitters_read(&draft->transmitters, cell.text, cell.length);
        if (found == NT_NO_NAME)
            return nt_fail_memory(draft->loader->failure);
        if (draft->transmitters.items[found].evidence <= best)
            continue;
        best = draft->transmitters.items[found].evidence;
        *transmitter = found;
        *rank = columns->items[i].rank;
    }
    return true;
}

void nt_transmitter_columns_advise(nt_draft *draft, const nt_table *table) {
    if (table->transmitter_like == NT_NO_COLUMN)
        return;
    draft->likely_path = table->csv.path;
    snprintf(draft->likely_column, sizeof draft->likely_column, "%s",
             table->csv.header[table->transmitter_like]);
}
