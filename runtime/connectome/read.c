/* Reads a neuron table and an edge list into a draft. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "graphs/suggest.h"
#include "kernels/support/text.h"
#include "runtime/connectome/draft.h"
#include "runtime/system/machine_memory.h"

/* A column's part in a table, and the names that it usually has, the likeliest first. */
typedef struct role {
    const char *key;
    const char *usual[8];
} role;

static const role id_role = {"id", {"root_id", "bodyId", "id", "name"}};
static const role pre_role = {"pre", {"pre_root_id", "bodyId_pre", "pre", "Source"}};
static const role post_role = {"post", {"post_root_id", "bodyId_post", "post", "Target"}};
static const role weight_role = {"weight", {"syn_count", "weight", "synapses"}};
static const role transmitter_role = {"transmitter", {"nt_type"}};

static const nt_columns_config *named_columns(const nt_draft *draft) {
    static const nt_columns_config none;
    return draft->config->columns.given ? draft->config->columns.data : &none;
}

static bool open_table(const nt_draft *draft, nt_csv *csv, const char *path, const role *r,
                       const nt_value *named) {
    return nt_csv_open(csv, path,
                       named->given ? (const char *const[]){named->text, NULL} : r->usual,
                       draft->loader->progress, draft->loader->failure);
}

/* Now and then, so that a file which is too large ends in an error. */
static bool check_memory(const nt_draft *draft, const nt_csv *csv) {
    return csv->line % 65536 ||
           nt_check_memory(nt_draft_bytes(draft->ids.count, (double)draft->edge_count),
                           NT_FAILED_DATA, &(nt_place){csv->path, csv->line, 0},
                           "the network up to here", draft->loader->failure);
}

static bool find_optional(const nt_csv *csv, const role *r, const nt_value *named, size_t *column,
                          nt_failure *failure) {
    return named->given ? nt_csv_require(csv, named->text, &named->place, column, failure)
                        : nt_csv_find(csv, r->usual, column, failure);
}

static bool find_column(const nt_csv *csv, const role *r, const nt_value *named, size_t *column,
                        nt_failure *failure) {
    if (!find_optional(csv, r, named, column, failure))
        return false;
    if (*column != NT_NO_COLUMN)
        return true;
    (void)nt_fail_header(failure, csv, "there is no '%s' column. The usual names are %s", r->key,
                         r->usual[0]);
    for (size_t i = 1; r->usual[i]; ++i)
        nt_failure_append(failure, ", %s", r->usual[i]);
    nt_failure_append(failure, "; for another, give the node `columns: {%s: NAME}`", r->key);
    nt_suggestion header = {.unknown = ""};
    for (size_t i = 0; i < csv->columns; ++i)
        nt_suggestion_offer(&header, csv->header[i]);
    nt_suggestion_append(&header, failure);
    return false;
}

/* Such as 7.20576E+17. */
static bool is_rounded_number(const char *id) {
    static const char digits[] = "0123456789";
    size_t whole = strspn(id, digits);
    const char *c = id + whole;
    if (*c == '.' || *c == ',')
        c += 1 + strspn(c + 1, digits);
    return whole == 1 && (*c == 'E' || *c == 'e') && c[1] == '+' && c[2] &&
           !c[2 + strspn(c + 2, digits)];
}

static bool check_id(const nt_csv *csv, size_t column, nt_failure *failure) {
    const char *id = csv->fields[column].text;
    if (!*id)
        return nt_fail_field(failure, csv, column, "the id in column '%s' is empty",
                             csv->header[column]);
    if (is_rounded_number(id))
        return nt_fail_field(failure, csv, column,
                             "id '%s' has lost its digits, as happens in a spreadsheet; use the "
                             "original file, or import ids as text",
                             id);
    return true;
}

static bool add_id(nt_draft *draft, const nt_csv *csv, size_t column, uint32_t *number) {
    nt_failure *failure = draft->loader->failure;
    if (!check_id(csv, column, failure))
        return false;
    if (draft->ids.count == NT_MOST_NEURONS)
        return nt_fail_field(failure, csv, column, "a network can have at most 2^28 neurons");
    *number = nt_names_add(&draft->ids, csv->fields[column].text, csv->fields[column].length);
    return *number != NT_NO_NAME || nt_fail_memory(failure);
}

static bool add_neuron(nt_draft *draft, const nt_csv *csv, size_t id_column) {
    nt_failure *failure = draft->loader->failure;
    uint32_t expected = draft->ids.count;
    uint32_t number = 0;
    if (!add_id(draft, csv, id_column, &number))
        return false;
    if (number != expected)
        return nt_fail_field(failure, csv, id_column, "neuron '%s' is listed twice",
                             csv->fields[id_column].text);
    for (size_t i = 0; i < draft->column_count; ++i) {
        nt_draft_column *column = &draft->columns[i];
        nt_field cell = csv->fields[column->position];
        if (!nt_reserve(&column->cells, &column->capacity, (size_t)number + 1,
                        sizeof *column->cells))
            return nt_fail_memory(failure);
        column->cells[number] = nt_names_add(&column->values, cell.text, cell.length);
        if (column->cells[number] == NT_NO_NAME)
            return nt_fail_memory(failure);
    }
    return true;
}

/* They are only for show, so nothing about them is an error. */
static bool find_positions(const nt_csv *csv, size_t *axes) {
    nt_failure ignored;
    return nt_csv_find(csv, (const char *[]){"x", "pos_x", "soma_x", NULL}, &axes[0], &ignored) &&
           nt_csv_find(csv, (const char *[]){"y", "pos_y", "soma_y", NULL}, &axes[1], &ignored) &&
           axes[0] != NT_NO_COLUMN && axes[1] != NT_NO_COLUMN;
}

static bool add_position(nt_draft *draft, nt_csv *csv, const size_t *axes) {
    if (!nt_reserve(&draft->positions, &draft->position_capacity, draft->ids.count,
                    sizeof *draft->positions))
        return nt_fail_memory(draft->loader->failure);
    for (int axis = 0; axis < 2; ++axis) {
        double value = 0;
        nt_failure ignored;
        const bool known =
            nt_csv_number(csv, axes[axis], &value, &ignored) && fabs(value) <= FLT_MAX;
        draft->positions[draft->ids.count - 1][axis] = known ? (float)value : NAN;
    }
    return true;
}

bool nt_draft_read_neurons(nt_draft *draft) {
    const nt_loader *loader = draft->loader;
    const nt_value *name = &draft->config->neurons;
    draft->table_path =
        nt_file_find(&loader->search, name->text, &name->place, loader->pool, loader->failure);
    if (!draft->table_path)
        return false;
    nt_csv csv;
    size_t id_column = 0;
    bool good =
        open_table(draft, &csv, draft->table_path, &id_role, &named_columns(draft)->id) &&
        find_column(&csv, &id_role, &named_columns(draft)->id, &id_column, loader->failure) &&
        nt_draft_plan_groups(draft, &csv);
    size_t axes[2];
    const bool placed = good && find_positions(&csv, axes);
    nt_row row = NT_ROW_FAILED;
    while (good && (row = nt_csv_next(&csv, loader->failure)) == NT_ROW_READ)
        good = check_memory(draft, &csv) && add_neuron(draft, &csv, id_column) &&
               (!placed || add_position(draft, &csv, axes));
    nt_csv_close(&csv);
    return good && row == NT_ROW_END &&
           (draft->ids.count ||
            nt_fail(loader->failure, NT_FAILED_DATA, "%s: lists no neurons", draft->table_path));
}

typedef struct edge_columns {
    size_t pre, post, weight, transmitter;
} edge_columns;

/* `*number` comes in as the last row's, which sorted files mostly repeat. */
static bool find_end(nt_draft *draft, const nt_csv *csv, size_t column, uint32_t *number) {
    nt_field id = csv->fields[column];
    if (*number != NT_NO_NAME && strcmp(nt_names_text(&draft->ids, *number), id.text) == 0)
        return true;
    *number = nt_names_find(&draft->ids, id.text, id.length);
    if (*number != NT_NO_NAME)
        return true;
    if (!draft->table_path)
        return add_id(draft, csv, column, number);
    nt_failure *failure = draft->loader->failure;
    return check_id(csv, column, failure) &&
           nt_fail_field(failure, csv, column, "neuron '%.80s' is not in %s", id.text,
                         draft->table_path);
}

static bool is_inhibitory(const nt_value *transmitters, const char *name) {
    for (size_t i = 0; i < transmitters->count; ++i) {
        if (nt_same_ignoring_case(transmitters->items[i].text, name))
            return true;
    }
    return false;
}

static bool add_edge(nt_draft *draft, nt_csv *csv, const edge_columns *columns,
                     nt_draft_edge *edge) {
    nt_failure *failure = draft->loader->failure;
    edge->target = NT_NO_NAME;
    if (!find_end(draft, csv, columns->pre, &edge->source) ||
        !find_end(draft, csv, columns->post, &edge->target))
        return false;
    const char *weight = csv->fields[columns->weight].text;
    if (!nt_csv_number(csv, columns->weight, &edge->weight, failure))
        return false;
    if (!(fabs(edge->weight) <= FLT_MAX))
        return nt_fail_field(failure, csv, columns->weight,
                             "the weight '%.80s' in column '%s' is not a finite number", weight,
                             csv->header[columns->weight]);
    if (columns->transmitter != NT_NO_COLUMN &&
        is_inhibitory(&draft->config->inhibitory, csv->fields[columns->transmitter].text))
        edge->weight = -edge->weight;
    if ((double)draft->edge_count >= NT_MOST_EDGES)
        return nt_fail_field(failure, csv, 0, "an edge list can have at most 4,000,000,000 rows");
    return nt_draft_add_edge(draft, *edge);
}

static bool find_edge_columns(const nt_draft *draft, const nt_csv *csv, edge_columns *columns) {
    const nt_columns_config *named = named_columns(draft);
    const nt_value *inhibitory = &draft->config->inhibitory;
    nt_failure *failure = draft->loader->failure;
    bool needs_transmitter = inhibitory->given && inhibitory->count;
    return find_column(csv, &pre_role, &named->pre, &columns->pre, failure) &&
           find_column(csv, &post_role, &named->post, &columns->post, failure) &&
           find_column(csv, &weight_role, &named->weight, &columns->weight, failure) &&
           (needs_transmitter ? find_column : find_optional)(
               csv, &transmitter_role, &named->transmitter, &columns->transmitter, failure);
}

bool nt_draft_read_edges(nt_draft *draft) {
    const nt_loader *loader = draft->loader;
    nt_csv csv;
    edge_columns columns = {0};
    bool good = open_table(draft, &csv, draft->edges_path, &pre_role, &named_columns(draft)->pre) &&
                find_edge_columns(draft, &csv, &columns);
    nt_draft_edge edge = {.source = NT_NO_NAME};
    nt_row row = NT_ROW_FAILED;
    while (good && (row = nt_csv_next(&csv, loader->failure)) == NT_ROW_READ)
        good = check_memory(draft, &csv) && add_edge(draft, &csv, &columns, &edge);
    nt_csv_close(&csv);
    return good && row == NT_ROW_END &&
           (draft->ids.count ||
            nt_fail(loader->failure, NT_FAILED_DATA,
                    "%s: lists no edges, and there is no neuron table, so there are no neurons",
                    draft->edges_path));
}
