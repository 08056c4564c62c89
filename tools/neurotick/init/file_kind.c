/* Looks at the options, the first bytes, and a table's first rows. */
#include "tools/neurotick/init/file_kind.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "kernels/support/processor.h"
#include "runtime/connectome/rows.h"
#include "runtime/onnx/file/file.h"
#include "tools/neurotick/log/reader.h"

#define SAMPLED_ROWS 4096
#define NEWEST_IR_VERSION 31

static const char *const kind_names[] = {"log", "onnx", "edges"};
static const char *const kind_phrases[] = {"a log", "an ONNX file", "an edge list"};

/* The first of the request's options that only that kind takes, or NULL. */
static const char *option_for(const request *r, file_kind kind) {
    const struct {
        file_kind kind;
        bool given;
        const char *name;
    } options[] = {{FILE_LOG, r->init.targets.count, "--target"},
                   {FILE_LOG, r->init.sources.count, "--from"},
                   {FILE_LOG, r->init.horizon, "--horizon"},
                   {FILE_LOG, r->ticking.time_column, "--time"},
                   {FILE_LOG, r->ticking.time_unit, "--time-unit"},
                   {FILE_ONNX, r->init.states.count, "--state"},
                   {FILE_EDGES, r->init.neurons.count, "--neurons"},
                   {FILE_EDGES, r->init.stimulated.count, "--stimulate"},
                   {FILE_EDGES, r->init.keys.count, "--key"}};
    for (size_t i = 0; i < NT_COUNT(options); ++i) {
        if (options[i].kind == kind && options[i].given)
            return options[i].name;
    }
    return NULL;
}

static bool ends_in(const char *path, const char *suffix) {
    const char *dot = strrchr(path, '.');
    return dot && nt_same_ignoring_case(dot, suffix);
}

/* Says what to do with a file that is none of the three. */
static bool check_usable(const request *r, bool *is_onnx, nt_failure *failure) {
    const nt_place place = {.file = r->model};
    struct stat status;
    if (stat(r->model, &status) != 0)
        return nt_fail_at(failure, NT_FAILED_DATA, &place, "cannot be read: %s", strerror(errno));
    *failure = (nt_failure){0};
    log_explain_format(r->model, r->init.period_ns > 0 ? r->init.period_ns : 10 * NT_MILLISECOND_NS,
                       failure);
    if (failure->kind)
        return false;
    if (!S_ISREG(status.st_mode))
        return nt_fail_at(failure, NT_FAILED_DATA, &place, "%s",
                          S_ISDIR(status.st_mode)
                              ? "is a folder; name a log, an ONNX file or an edge list in it"
                              : "is no regular file, and init reads it twice; save it first");
    FILE *file = fopen(r->model, "rbe");
    if (!file)
        return nt_fail_at(failure, NT_FAILED_DATA, &place, "cannot be read: %s", strerror(errno));
    char start[8] = "";
    const size_t count = fread(start, 1, sizeof start, file);
    fclose(file);
    *is_onnx = nt_path_is_onnx(r->model) ||
               (count > 2 && start[0] == '\b' && start[1] > 0 && start[1] <= NEWEST_IR_VERSION);
    const char *advice = NULL;
    if (memcmp(start, "\x89HDF", 4) == 0)
        advice = "is HDF5; if it is a NIR graph, Python's neurotick.import_nir makes a model of it";
    else if (memcmp(start, "PK\3\4", 4) == 0)
        advice = "is a zip archive; export a PyTorch model to ONNX, and save a spreadsheet as CSV";
    else if (ends_in(r->model, ".yaml") || ends_in(r->model, ".yml"))
        advice = "is a model already; `neurotick check` shows what it holds";
    return !advice || nt_fail_at(failure, NT_FAILED_DATA, &place, "%s", advice);
}

static bool is_whole(const char *text) {
    return *text && !text[strspn(text, "0123456789")];
}

/* What the first rows say of the first two columns. */
typedef struct sample {
    nt_names first; /* the texts of the first */
    nt_names second;
    size_t rows;
    bool all_whole;
    bool all_words;
} sample;

static void take_sample(nt_csv *csv, sample *s) {
    nt_failure ignored;
    for (; s->rows < SAMPLED_ROWS && nt_csv_next(csv, &ignored) == NT_ROW_READ; ++s->rows) {
        const nt_field *cells = csv->fields;
        nt_names_add(&s->first, cells[0].text, cells[0].length);
        nt_names_add(&s->second, cells[1].text, cells[1].length);
        for (size_t i = 0; i < 2; ++i) {
            s->all_whole &= is_whole(cells[i].text);
            s->all_words &= cells[i].length && !nt_csv_looks_numeric(cells[i].text);
        }
    }
}

static bool has_name(const nt_names *names, const char *text) {
    return nt_names_find(names, text, strlen(text)) != NT_NO_NAME;
}

/* The ends of edges share ids, and so do a matrix's first row and column. */
static bool rows_are_edges(const nt_csv *csv, const sample *s) {
    size_t in_header = 0;
    for (size_t i = 1; i < csv->columns; ++i)
        in_header += has_name(&s->first, csv->header[i]);
    size_t in_both = 0;
    for (uint32_t i = 0; i < s->second.count; ++i)
        in_both += has_name(&s->first, nt_names_text(&s->second, i));
    const bool bare = log_header_is_numbers(csv);
    const bool square = s->rows + 1 == csv->columns;
    const bool matrix = bare ? square && csv->columns > 2
                             : 2 * in_header >= csv->columns && s->rows < 2 * csv->columns;
    const bool numbered = bare && csv->columns <= 3 && s->all_whole && s->first.count < s->rows;
    const bool pairs_vary = 2 * (size_t)s->first.count * s->second.count >= s->rows;
    return matrix || (in_both && pairs_vary && (s->all_words || numbered));
}

typedef enum table_kind {
    OTHER_TABLE,
    EDGE_TABLE,
    NEURON_TABLE
} table_kind;

static table_kind kind_by_rows(nt_csv *csv) {
    const char *const ids[] = {"root_id", "pt_root_id", "bodyId", "neuron_id", NULL};
    const char *const names[] = {"id", "name", "neuron", "cell", NULL};
    sample s = {.all_whole = true, .all_words = true};
    take_sample(csv, &s);
    const bool has_ids =
        nt_is_among(csv->header[0], ids) ||
        (nt_is_among(csv->header[0], names) && s.all_words && s.first.count == s.rows);
    const table_kind otherwise = has_ids ? NEURON_TABLE : OTHER_TABLE;
    const bool edges = rows_are_edges(csv, &s);
    nt_names_release(&s.first);
    nt_names_release(&s.second);
    return edges ? EDGE_TABLE : otherwise;
}

/* A log can have a `source` and a `target` too, but an id is never a fraction. */
static bool has_fractions(nt_csv *csv, size_t column) {
    nt_failure ignored;
    double value = 0;
    for (size_t row = 0; row < SAMPLED_ROWS && nt_csv_next(csv, &ignored) == NT_ROW_READ; ++row) {
        if (nt_csv_number(csv, column, &value, &ignored) && fabs(value - round(value)) > 0)
            return true;
    }
    return false;
}

/* A table that cannot be read is left to the reader of logs, which says why. */
static table_kind kind_of_table(const char *path) {
    const nt_value unnamed = {0};
    nt_failure ignored;
    nt_table table;
    size_t pre = NT_NO_COLUMN;
    size_t post = NT_NO_COLUMN;
    const bool read =
        nt_table_open(&table, path, &nt_pre_role, &unnamed, (nt_progress){0}, &ignored) &&
        nt_table_take(&table, &nt_pre_role, &unnamed, &pre) &&
        nt_table_take(&table, &nt_post_role, &unnamed, &post);
    table_kind kind = OTHER_TABLE;
    if (read && pre != NT_NO_COLUMN && post != NT_NO_COLUMN)
        kind = has_fractions(&table.csv, post) ? OTHER_TABLE : EDGE_TABLE;
    else if (read && table.csv.columns > 1)
        kind = kind_by_rows(&table.csv);
    nt_table_close(&table);
    return kind;
}

/* False if neither the options nor the file's first bytes tell. */
static bool is_evident(const request *r, bool is_onnx, file_kind *kind) {
    for (*kind = 0; r->init.kind && *kind < NT_COUNT(kind_names); ++*kind) {
        if (strcmp(r->init.kind, kind_names[*kind]) == 0)
            return true;
    }
    *kind = is_onnx ? FILE_ONNX : FILE_LOG;
    if (is_onnx || option_for(r, FILE_LOG))
        return true;
    *kind = FILE_EDGES;
    return option_for(r, FILE_EDGES);
}

bool find_file_kind(const request *r, file_kind *kind, nt_failure *failure) {
    bool is_onnx = false;
    if (!check_usable(r, &is_onnx, failure))
        return false;
    if (!is_evident(r, is_onnx, kind)) {
        const table_kind table = kind_of_table(r->model);
        if (table == NEURON_TABLE)
            return nt_fail_at(failure, NT_FAILED_DATA, &(nt_place){.file = r->model},
                              "looks like a table of neurons; name the edge list, and give this "
                              "file to --neurons. If it is a log, give --as log");
        *kind = table == EDGE_TABLE ? FILE_EDGES : FILE_LOG;
    }
    for (file_kind other = 0; other < NT_COUNT(kind_names); ++other) {
        if (other != *kind && option_for(r, other))
            return nt_fail(failure, NT_FAILED_ARGUMENT, "%s is for %s, and %s is taken for %s",
                           option_for(r, other), kind_phrases[other], r->model,
                           kind_phrases[*kind]);
    }
    return true;
}
