/* Finds the columns that were asked for, and why others are of no use. */
#include "tools/neurotick/init/log_columns.h"

#include <string.h>

#include "runtime/formats/number.h"

#define MAX_SOURCES 1024 /* of a `forecast` */

typedef struct chooser {
    starter *s;
    const log_survey *survey;
    const nt_csv *csv;
    bool *is_target; /* [columns] */
    bool *is_source;
} chooser;

/* NULL if no name finds the column. A unit in Latin-1, as in "T (°C)", is left off. */
static const char *name_of(const chooser *c, size_t column) {
    const char *title = c->csv->header[column];
    if (c->survey->has_no_header)
        return nt_pool_format(&c->s->pool, "%zu", column + 1);
    size_t length = is_utf8(title) ? strlen(title) : strcspn(title, "([");
    while (length && title[length] && title[length - 1] == ' ')
        --length;
    const char *name = nt_pool_text(&c->s->pool, title, length);
    size_t found = NT_NO_COLUMN;
    nt_failure ignored;
    const bool usable = name && *name && is_utf8(name) &&
                        nt_csv_find(c->csv, (const char *[]){name, NULL}, &found, &ignored);
    return usable && found == column ? name : NULL;
}

/* Why no input can read the column, or NULL. */
static const char *fault_of(const chooser *c, size_t column) {
    const surveyed_column *cells = &c->survey->columns[column];
    if (cells->word_line) {
        const char *said = nt_pool_format(&c->s->pool, "has '%s' on line %zu, which is no number",
                                          cells->word, cells->word_line);
        return said ? said : "has text";
    }
    if (!cells->numbers)
        return "has no values";
    if (2 * cells->too_large > cells->numbers)
        return "has values beyond 1e12, which an input refuses";
    if (name_of(c, column))
        return NULL;
    if (!*c->csv->header[column])
        return "has no name";
    return is_utf8(c->csv->header[column]) ? "has the name of another column"
                                           : "has a name that is not UTF-8";
}

/* Why it is left out unless it is asked for, or NULL. */
static const char *doubt_of(const chooser *c, size_t column) {
    const surveyed_column *cells = &c->survey->columns[column];
    if (fault_of(c, column))
        return fault_of(c, column);
    if (log_survey_counts(c->survey, column))
        return "only counts the rows";
    if (2 * (cells->last_row - cells->first_row + 1) < c->survey->rows)
        return "has values in less than half of the log, and nothing would be learned in the rest";
    return NULL;
}

static bool find_column(const chooser *c, const char *name, size_t *column) {
    nt_failure *failure = &c->s->failure;
    if (!c->survey->has_no_header)
        return nt_csv_require(c->csv, name, NULL, column, failure);
    int64_t number = 0;
    if (!nt_parse_integer(name, &number) || number < 1 || (size_t)number > c->csv->columns)
        return nt_fail_header(failure, c->csv,
                              "there is no header, so no column '%.80s'; give its number, from 1 "
                              "to %zu",
                              name, c->csv->columns);
    *column = (size_t)number - 1;
    return true;
}

static bool take_column(const chooser *c, const char *name, bool *taken, word_list *list) {
    size_t column = 0;
    if (!find_column(c, name, &column))
        return false;
    if (fault_of(c, column))
        return nt_fail_at(&c->s->failure, NT_FAILED_DATA,
                          (&(nt_place){c->csv->path, c->survey->columns[column].word_line, 0}),
                          "column '%.80s' %s", c->csv->header[column], fault_of(c, column));
    if (!taken[column])
        list->items[list->count++] = name_of(c, column);
    taken[column] = true;
    return true;
}

/* A name may have a comma in it, so a word is split only if it is no column as it stands. */
static bool take_asked(const chooser *c, const word_list *asked, bool *taken, word_list *list) {
    for (size_t i = 0; i < asked->count; ++i) {
        size_t column = NT_NO_COLUMN;
        word_list names = {&asked->items[i], 1};
        if (!nt_csv_find(c->csv, (const char *[]){asked->items[i], NULL}, &column, &c->s->failure))
            return false;
        if (column == NT_NO_COLUMN) {
            names.count = 0;
            if (!starter_split(c->s, asked->items[i], &names))
                return false;
        }
        for (size_t k = 0; k < names.count; ++k) {
            if (!take_column(c, names.items[k], taken, list))
                return false;
        }
    }
    return true;
}

static bool take_the_rest(const chooser *c, bool looks_ahead, log_columns *chosen) {
    for (size_t i = 0; i < c->csv->columns; ++i) {
        const bool is_time = c->survey->columns[i].is_time;
        const char *doubt = is_time || c->is_target[i] ? NULL : doubt_of(c, i);
        if (!doubt && (c->is_target[i] ? looks_ahead : !is_time))
            chosen->sources.items[chosen->sources.count++] = name_of(c, i);
        if (!doubt)
            continue;
        const char *sentence =
            nt_pool_format(&c->s->pool, "Column %zu, '%.80s', is left out: it %s.", i + 1,
                           c->csv->header[i], doubt);
        if (!sentence)
            return nt_fail_memory(&c->s->failure);
        chosen->left_out.items[chosen->left_out.count++] = sentence;
    }
    return true;
}

bool choose_log_columns(starter *s, const log_survey *survey, bool looks_ahead,
                        log_columns *chosen) {
    const nt_csv *csv = &survey->reader.csv;
    const init_request *asked = &s->r->init;
    const size_t count = csv->columns;
    bool *taken = nt_pool_take(&s->pool, 2 * count, sizeof *taken);
    const char **names = nt_pool_take(&s->pool, 3 * count, sizeof *names);
    if (!taken || !names)
        return nt_fail_memory(&s->failure);
    *chosen = (log_columns){{names, 0}, {names + count, 0}, {names + 2 * count, 0}};
    const chooser c = {s, survey, csv, taken, taken + count};
    if (!take_asked(&c, &asked->targets, c.is_target, &chosen->targets) ||
        !take_asked(&c, &asked->sources, c.is_source, &chosen->sources) ||
        (!asked->sources.count && !take_the_rest(&c, looks_ahead, chosen)))
        return false;
    if (!asked->targets.count)
        chosen->targets = chosen->sources;
    if (chosen->sources.count > MAX_SOURCES)
        return nt_fail_header(
            &s->failure, csv,
            "there are %zu columns, and a forecast takes at most %d; choose some with --from",
            chosen->sources.count, MAX_SOURCES);
    if (chosen->sources.count)
        return true;
    return nt_fail_header(&s->failure, csv, "there is no column to forecast from. %s",
                          chosen->left_out.count ? chosen->left_out.items[0]
                          : looks_ahead          ? "It has only its time."
                                                 : "With a horizon of 0, a target is not one.");
}
