/* Each line is a record. Some of its fields say which row it is, and every other number is one of
 * that row's figures. */
#include "tools/neurotick/bench/results.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/support/portable.h"

/* Every record has these, as text. */
static const char *const heads[] = {"case", "backend", "device"};

/* The other fields that tell rows apart. A title leaves out one that has its `usual` JSON, which is
 * also what a record of 0.1.0 means by lacking it. */
static const struct {
    const char *name;
    const char *usual;
} settings[] = {{"overrides", "[]"}, {"launch", "\"on_time\""}, {"graphs", "true"},
                {"threads", "1"},    {"learning", "true"},      {"input", "null"},
                {"node", "null"},    {"windows", "null"},       {"steps", "null"},
                {"width", "null"},   {"batch", "null"}};

static bool is_setting(const char *name) {
    bool found = false;
    for (size_t i = 0; i < NT_COUNT(settings); ++i)
        found |= strcmp(settings[i].name, name) == 0;
    return found;
}

static const char *text_at(const json_t *record, const char *name) {
    return json_string_value(json_object_get(record, name));
}

/* NULL when out of memory. */
static json_t *title_of(const json_t *record) {
    json_t *title = json_sprintf("%s on %s (%s)", text_at(record, "case"),
                                 text_at(record, "backend"), text_at(record, "device"));
    for (size_t i = 0; title && i < NT_COUNT(settings); ++i) {
        const json_t *value = json_object_get(record, settings[i].name);
        if (!value || json_is_null(value))
            continue;
        char *text = json_dumps(value, JSON_ENCODE_ANY);
        if (!text || strcmp(text, settings[i].usual) != 0) {
            json_t *before = title;
            title =
                text ? json_sprintf("%s, %s %s", json_string_value(before), settings[i].name, text)
                     : NULL;
            json_decref(before);
        }
        free(text);
    }
    return title;
}

/* The member that `name` holds, which `make` makes if it is new. NULL when out of memory. */
static json_t *member(json_t *object, const json_t *name, json_t *(*make)(void)) {
    const char *key = json_string_value(name);
    if (!key || (!json_object_get(object, key) && json_object_set_new(object, key, make()) != 0))
        return NULL;
    return json_object_get(object, key);
}

/* Takes over `name`. What is no number is passed over. */
static bool add_figure(json_t *row, json_t *name, json_t *value) {
    json_t *runs = json_is_number(value) ? member(row, name, json_array) : NULL;
    json_decref(name);
    size_t at = json_array_size(runs);
    while (at && json_number_value(json_array_get(runs, at - 1)) > json_number_value(value))
        --at;
    return !json_is_number(value) || json_array_insert(runs, at, value) == 0;
}

static bool add_record(json_t *rows, json_t *record) {
    json_t *title = title_of(record);
    json_t *row = member(rows, title, json_object);
    json_decref(title);
    bool good = row;
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(record, name, value) {
        if (is_setting(name))
            continue;
        good = good && add_figure(row, json_string(name), value);
        const char *part = NULL;
        json_t *inner = NULL;
        json_object_foreach(value, part, inner) {
            good = good && add_figure(row, json_sprintf("%s.%s", name, part), inner);
        }
    }
    return good;
}

#define refuse(failure, ...) nt_fail(failure, NT_FAILED_ARGUMENT, __VA_ARGS__)
#define ADVICE "each line must be a record of `neurotick bench --json`"

static bool add_line(json_t *rows, const char *line, size_t length, const char *path, size_t number,
                     nt_failure *failure) {
    json_error_t error;
    json_t *record = json_loadb(line, length, JSON_REJECT_DUPLICATES, &error);
    if (!record)
        return refuse(failure, "%s:%zu: this is not JSON (%s); " ADVICE, path, number, error.text);
    bool good = true;
    for (size_t i = 0; good && i < NT_COUNT(heads); ++i)
        good = text_at(record, heads[i]) ||
               refuse(failure, "%s:%zu: this has no text in '%s'; " ADVICE, path, number, heads[i]);
    good = good && (add_record(rows, record) || nt_fail_memory(failure));
    json_decref(record);
    return good;
}

static bool add_lines(json_t *rows, FILE *file, const char *path, nt_failure *failure) {
    char *line = NULL;
    size_t capacity = 0;
    bool good = true;
    ssize_t length = 0;
    for (size_t number = 1; good && (length = getline(&line, &capacity, file)) >= 0; ++number) {
        if (strspn(line, " \t\r\n") < (size_t)length)
            good = add_line(rows, line, (size_t)length, path, number, failure);
    }
    if (good && !feof(file))
        good = refuse(failure, "cannot read '%s': %s", path, strerror(errno));
    free(line);
    return good && (json_object_size(rows) || refuse(failure, "'%s' is empty; " ADVICE, path));
}

json_t *bench_read_results(const char *path, nt_failure *failure) {
    FILE *file = fopen(path, "re");
    if (!file) {
        (void)refuse(failure, "cannot read '%s': %s", path, strerror(errno));
        return NULL;
    }
    json_t *rows = json_object();
    const bool good = rows ? add_lines(rows, file, path, failure) : nt_fail_memory(failure);
    fclose(file);
    if (good)
        return rows;
    json_decref(rows);
    return NULL;
}
