/* Reads an edge list into a draft. */
#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/connectome/rows.h"
#include "runtime/connectome/transmitter_columns.h"

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

const nt_column_role nt_pre_role = {
    "pre", NAMES("pre_root_id", "bodyId_pre", "pre", "Source", "pre_pt_root_id", "body_pre"),
    NAMES("pre_id", "source_id", "Presynaptic_ID", "presynaptic", "pre_neuron", "pre_cell",
          "Neuron 1", "Origin", "from", "src")};
const nt_column_role nt_post_role = {
    "post", NAMES("post_root_id", "bodyId_post", "post", "Target", "post_pt_root_id", "body_post"),
    NAMES("post_id", "target_id", "Postsynaptic_ID", "postsynaptic", "post_neuron", "post_cell",
          "Neuron 2", "to", "dst")};
static const nt_column_role weight_role = {
    "weight", NAMES("weight", "syn_count", "synapses"),
    NAMES("Excitatory x Connectivity", "Connectivity", "Number of Connections", "Nbr", "weights",
          "synapse_count", "n_synapses", "num_synapses", "n_syn", "count", "strength")};
static const nt_column_role type_role = {"type", NAMES("type", "synapse_type"),
                                         NAMES("syn_type", "connection_type", "edge_type")};

static const nt_column_role delay_role = {"delay", NAMES(NULL), NAMES(NULL)};

typedef enum synapse_type {
    CHEMICAL,
    ELECTRICAL,
    RECEIVED, /* WormAtlas lists each chemical synapse again, from its target's side */
    SIGNED,   /* the cell gives a sign or a transmitter */
    UNFAMILIAR,
} synapse_type;

static const char *const *const type_spellings[] = {
    [CHEMICAL] = NAMES("", "chemical", "chem", "chemical synapse", "Send", "S", "Sp", "NMJ", "C"),
    [ELECTRICAL] = NAMES("electrical", "elec", "electric", "electrical synapse", "GapJunction",
                         "gap junctions", "gap", "GJ", "EJ"),
    [RECEIVED] = NAMES("R", "Rp"),
};

typedef struct type_tally {
    synapse_type type;
    size_t rows;
} type_tally;

typedef struct reader {
    nt_draft *draft;
    nt_table table;
    size_t pre, post, weight, type, delay;
    nt_transmitter_columns transmitters;
    nt_names types; /* numbered as `tallies` */
    type_tally *tallies;
    size_t tally_capacity;
    nt_id_batch batch; /* the ends of the latest edges */
} reader;

static synapse_type type_of(const reader *r, const char *text) {
    for (synapse_type type = 0; type < NT_COUNT(type_spellings); ++type) {
        if (!nt_is_among(text, type_spellings[type]))
            continue;
        const bool has_sides = nt_same_words(r->table.csv.header[r->pre], "Neuron 1");
        return type == RECEIVED && !has_sides ? UNFAMILIAR : type;
    }
    return nt_is_fast_transmitter(text) ? SIGNED : UNFAMILIAR;
}

static bool read_type(reader *r, synapse_type *type) {
    const nt_field cell = r->table.csv.fields[r->type];
    const uint32_t next = r->types.count;
    const uint32_t number = nt_names_add(&r->types, cell.text, cell.length);
    if (number == NT_NO_NAME ||
        !nt_reserve(&r->tallies, &r->tally_capacity, r->types.count, sizeof *r->tallies))
        return nt_fail_memory(r->table.failure);
    if (number == next)
        r->tallies[number] = (type_tally){type_of(r, cell.text), 0};
    ++r->tallies[number].rows;
    *type = r->tallies[number].type;
    return true;
}

static bool read_transmitter(reader *r, synapse_type type, uint32_t *transmitter) {
    nt_draft *draft = r->draft;
    uint32_t rank = 0;
    *transmitter = NT_GAP_JUNCTION;
    if (type == ELECTRICAL)
        return true;
    if (type != SIGNED)
        return nt_transmitter_columns_read(&r->transmitters, draft, &r->table.csv, transmitter,
                                           &rank);
    const nt_field cell = r->table.csv.fields[r->type];
    draft->edges_have_transmitters = true;
    *transmitter = nt_transmitters_read(&draft->transmitters, cell.text, cell.length);
    return *transmitter != NT_NO_NAME || nt_fail_memory(r->table.failure);
}

static bool find_ends(reader *r) {
    const size_t count = r->batch.count / 2;
    if (!nt_id_batch_flush_ends(&r->batch, r->draft))
        return false;
    for (size_t i = 0; i < count; ++i)
        r->draft->edges[r->draft->edge_count - count + i].key =
            nt_edge_key(r->batch.numbers[2 * i], r->batch.numbers[2 * i + 1]);
    return true;
}

/* For the edge that is about to be added. */
static bool read_delay(reader *r) {
    nt_draft *draft = r->draft;
    nt_csv *csv = &r->table.csv;
    double delay = 0;
    if (!nt_csv_number(csv, r->delay, &delay, r->table.failure))
        return false;
    if (!(delay > 0 && delay <= FLT_MAX))
        return nt_fail_field(r->table.failure, csv, r->delay,
                             "the delay '%.80s' in column '%s' is not a number of ms above 0",
                             csv->fields[r->delay].text, csv->header[r->delay]);
    if (!nt_reserve(&draft->edge_delays, &draft->edge_delay_capacity, draft->edge_count + 1,
                    sizeof *draft->edge_delays))
        return nt_fail_memory(r->table.failure);
    draft->edge_delays[draft->edge_count] = (float)delay;
    return true;
}

static bool read_row(reader *r) {
    const nt_csv *csv = &r->table.csv;
    synapse_type type = CHEMICAL;
    if (r->type != NT_NO_COLUMN && !read_type(r, &type))
        return false;
    if (type == RECEIVED)
        return true;
    nt_draft_edge edge = {.weight = 1};
    uint32_t transmitter = NT_NO_TRANSMITTER;
    if (!nt_id_batch_add_cell(&r->batch, r->draft, csv, r->pre) ||
        !nt_id_batch_add_cell(&r->batch, r->draft, csv, r->post))
        return false;
    if (r->weight != NT_NO_COLUMN && !nt_read_weight(&r->table, r->weight, &edge.weight))
        return false;
    if (r->delay != NT_NO_COLUMN && !read_delay(r))
        return false;
    if (!read_transmitter(r, type, &transmitter) ||
        !nt_draft_add_edge(r->draft, csv, edge, transmitter))
        return false;
    return r->batch.count < NT_ID_BATCH || find_ends(r);
}

/* Whether some word of a column's name shows that it describes a synapse, and counts none. */
static bool is_no_weight(const char *name) {
    const char *const *words = NAMES("", "x", "y", "z", "id", "index", "Unnamed", "delay", "score",
                                     "scores", "conf", "confidence", "size");
    for (const char *c = name;; ++c) {
        char word[16] = {0};
        const size_t length = strcspn(c, "_ .");
        memcpy(word, c, nt_min_size(length, sizeof word - 1));
        if ((length || !*name) && nt_is_among(word, words))
            return true;
        c += length;
        if (!*c)
            return false;
    }
}

/* Each row counts 1, unless the first has a number that may be a weight under another name. */
static bool check_unweighted(reader *r) {
    nt_csv *csv = &r->table.csv;
    for (size_t i = 0; i < csv->columns; ++i) {
        double number = 0;
        nt_failure ignored;
        if (r->table.uses[i] || is_no_weight(csv->header[i]) ||
            !nt_csv_number(csv, i, &number, &ignored))
            continue;
        return nt_fail_header(
            r->table.failure, csv,
            "there is no 'weight' column, and '%.80s' holds numbers. If those are "
            "the weights, give the node `columns: {weight: %.80s}`; for each row "
            "to count 1, give it `columns: {weight: none}`",
            csv->header[i], csv->header[i]);
    }
    return true;
}

static void warn_of_columns(const reader *r) {
    const nt_csv *csv = &r->table.csv;
    nt_notes *warnings = &r->draft->warnings;
    const size_t rival = nt_table_unused(&r->table, weight_role.usual);
    if (rival != NT_NO_COLUMN && !nt_draft_named_columns(r->draft)->weight.given)
        nt_notes_add(warnings,
                     "%s: the weights are column '%s', and '%s' is not used; to choose, give "
                     "`columns: {weight: %s}` or `columns: {weight: %s}`",
                     csv->path, csv->header[r->weight], csv->header[rival], csv->header[r->weight],
                     csv->header[rival]);
    for (size_t i = 0; i < csv->columns; ++i) {
        if (!r->table.uses[i] && r->delay == NT_NO_COLUMN && strcasestr(csv->header[i], "delay"))
            nt_notes_add(warnings,
                         "%s: column '%.80s' has no effect, since all of a node's edges have the "
                         "same delay; if it has each one's in ms, give `op: lif_exp` and `columns: "
                         "{delay: %.80s}`",
                         csv->path, csv->header[i], csv->header[i]);
    }
}

static void warn_of_types(const reader *r) {
    nt_name_list unfamiliar = {0};
    size_t received = 0;
    for (uint32_t i = 0; i < r->types.count; ++i) {
        if (r->tallies[i].type == RECEIVED)
            received += r->tallies[i].rows;
        if (r->tallies[i].type == UNFAMILIAR)
            nt_name_list_add(&unfamiliar, "'%.40s' (%zu rows)", nt_names_text(&r->types, i),
                             r->tallies[i].rows);
    }
    if (received)
        nt_notes_add(&r->draft->warnings,
                     "%s: %zu rows of type R or Rp are left out, since they repeat those of type S "
                     "and Sp from the target's side",
                     r->table.csv.path, received);
    if (unfamiliar.count)
        nt_notes_add(&r->draft->warnings,
                     "%s: these types of synapse are not known, and are taken as chemical: %s. If "
                     "column '%s' holds something else, give `columns: {type: none}`",
                     r->table.csv.path, nt_name_list_text(&unfamiliar),
                     r->table.csv.header[r->type]);
}

static bool read_list(reader *r) {
    nt_draft *draft = r->draft;
    nt_table *table = &r->table;
    const nt_columns_config *named = nt_draft_named_columns(draft);
    if (!nt_transmitter_columns_take(&r->transmitters, draft, table) ||
        !nt_table_take(table, &type_role, &named->type, &r->type) ||
        !nt_table_take(table, &delay_role, &named->delay, &r->delay))
        return false;
    draft->edges_have_transmitters = r->transmitters.count;
    draft->is_fly_download =
        nt_is_among(table->csv.header[r->pre],
                    NAMES("pre_root_id", "pre_pt_root_id", "bodyId_pre", "body_pre"));
    const bool unweighted = r->weight == NT_NO_COLUMN;
    nt_row row = nt_table_next(table);
    if (row == NT_ROW_READ && unweighted && !named->weight.given && !check_unweighted(r))
        return false;
    for (; row == NT_ROW_READ; row = nt_table_next(table)) {
        if (!read_row(r))
            return false;
    }
    if (row == NT_ROW_FAILED || !find_ends(r))
        return false;
    nt_notes_add(&draft->report, "%-11s %s: %zu rows%s", "edges", table->csv.path, table->rows,
                 unweighted ? ", which count 1 each" : "");
    nt_table_report(table, &draft->report);
    nt_transmitter_columns_advise(draft, table);
    warn_of_columns(r);
    warn_of_types(r);
    return true;
}

/* Such as "7,9,2.5", "a b 3" or "7 9". pandas' numbers for unnamed columns are a header. */
static bool starts_with_an_edge(const nt_csv *csv) {
    const char *const *cells = csv->header;
    if (csv->columns < 2 || csv->columns > 3 || !*cells[0] ||
        !nt_csv_looks_numeric(cells[csv->columns - 1]))
        return false;
    const bool counts_columns = csv->columns == 3 && strcmp(cells[0], "0") == 0 &&
                                strcmp(cells[1], "1") == 0 && strcmp(cells[2], "2") == 0;
    return !counts_columns && nt_csv_looks_numeric(cells[0]) == nt_csv_looks_numeric(cells[1]);
}

static bool read_bare_list(reader *r) {
    static const char *const names[] = {"column 1", "column 2", "column 3"};
    static const nt_column_role *const roles[] = {&nt_pre_role, &nt_post_role, &weight_role};
    nt_csv *csv = &r->table.csv;
    for (size_t i = 0; i < csv->columns && i < NT_COUNT(names); ++i) {
        csv->header[i] = names[i];
        r->table.uses[i] = roles[i]->key;
    }
    r->pre = 0;
    r->post = 1;
    r->weight = csv->columns == 3 ? 2 : NT_NO_COLUMN;
    nt_csv_unread_header(csv);
    if (!read_list(r))
        return false;
    if (r->table.rows == csv->columns)
        nt_notes_add(&r->draft->warnings,
                     "%s: has no header, and is taken as an edge list; if it is a matrix, give "
                     "`matrix: sources_in_rows`",
                     csv->path);
    return true;
}

static bool read_table(reader *r) {
    nt_draft *draft = r->draft;
    nt_table *table = &r->table;
    const nt_columns_config *named = nt_draft_named_columns(draft);
    if (!nt_table_open(table, draft->edges_path, &nt_pre_role, &named->pre, draft->loader->progress,
                       draft->loader->failure))
        return false;
    if (draft->config->matrix.given)
        return nt_draft_read_matrix(draft, table, &nt_pre_role);
    if (!nt_table_take(table, &nt_pre_role, &named->pre, &r->pre) ||
        !nt_table_take(table, &nt_post_role, &named->post, &r->post))
        return false;
    if (r->pre != NT_NO_COLUMN && r->post != NT_NO_COLUMN)
        return nt_table_take(table, &weight_role, &named->weight, &r->weight) && read_list(r);
    if (r->pre == r->post && starts_with_an_edge(&table->csv))
        return read_bare_list(r);
    return nt_draft_read_matrix(draft, table,
                                r->pre == NT_NO_COLUMN ? &nt_pre_role : &nt_post_role);
}

static void warn_of_missing_ids(nt_draft *draft) {
    for (const char *const *word =
             NAMES("nan", "NaN", "NA", "N/A", "n/a", "#N/A", "<NA>", "None", "null", "NULL");
         *word; ++word) {
        if (nt_names_find(&draft->ids, *word, strlen(*word)) != NT_NO_NAME)
            nt_notes_add(&draft->warnings,
                         "the id '%s' looks like a missing value, and all rows that have it are "
                         "taken as one neuron's",
                         *word);
    }
}

bool nt_draft_read_edges(nt_draft *draft) {
    reader r = {.draft = draft};
    const bool read = read_table(&r);
    nt_table_close(&r.table);
    nt_names_release(&r.types);
    free(r.tallies);
    free(r.batch.text);
    if (!read)
        return false;
    if (!draft->ids.count)
        return nt_fail(draft->loader->failure, NT_FAILED_DATA,
                       "%s: lists no edges, and there is no neuron table, so there are no neurons",
                       draft->edges_path);
    const nt_value *delay = &nt_draft_named_columns(draft)->delay;
    if (delay->given && draft->edge_count && !draft->edge_delays &&
        strcmp(delay->text, "none") != 0)
        return nt_fail_model(draft->loader->failure, &delay->place,
                             "%s is a matrix, and delays need an edge list", draft->edges_path);
    warn_of_missing_ids(draft);
    if (!draft->edge_count)
        nt_notes_add(&draft->warnings, "%s: lists no edges, so no neuron reaches another",
                     draft->edges_path);
    return true;
}
