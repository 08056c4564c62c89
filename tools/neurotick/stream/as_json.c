/* Prints numbers so that they read back to the same bits. */
#include "tools/neurotick/stream/as_json.h"

#include <inttypes.h>
#include <math.h>

/* A fly has 1.5 million spikes a second, which is too many for printf. */
static void print_index(FILE *to, uint32_t index) {
    char digits[10];
    char *first = digits + sizeof digits;
    do
        *--first = (char)('0' + index % 10);
    while (index /= 10);
    fwrite_unlocked(first, 1, (size_t)(digits + sizeof digits - first), to);
}

static void print_real(FILE *to, double value, int digits) {
    if (isfinite(value))
        fprintf(to, "%.*g", digits, value);
    else
        fputs("null", to);
}

static void print_value(FILE *to, const nt_record *record, size_t i) {
    if (record->kind == NT_RECORD_SPIKES || record->type == NT_U32)
        print_index(to, ((const uint32_t *)record->data)[i]);
    else if (record->type == NT_I64)
        fprintf(to, "%" PRId64, ((const int64_t *)record->data)[i]);
    else if (record->type == NT_F64)
        print_real(to, ((const double *)record->data)[i], 17);
    else
        print_real(to, ((const float *)record->data)[i], 9);
}

/* Sound JSON has line breaks only as white space. */
static void print_on_one_line(FILE *to, const char *text) {
    for (; *text; ++text)
        putc_unlocked(*text == '\n' || *text == '\r' ? ' ' : *text, to);
}

/* In a batch, a name is followed by its stream's number, as in CSV. */
static void print_key(FILE *to, const json_t *columns, size_t i, size_t count) {
    const size_t channels = json_array_size(columns);
    const char *name = json_string_value(json_array_get(columns, i % channels));
    json_t *key = !name              ? NULL
                  : count > channels ? json_sprintf("%s@%zu", name, i / channels)
                                     : json_string(name);
    if (json_dumpf(key, to, JSON_ENCODE_ANY) != 0)
        fprintf(to, "\"%zu\"", i);
    putc_unlocked(':', to);
    json_decref(key);
}

void print_data(FILE *to, const nt_record *record, const json_t *columns) {
    if (record->kind == NT_RECORD_JSON) {
        print_on_one_line(to, record->data);
        return;
    }
    putc_unlocked(columns ? '{' : '[', to);
    for (size_t i = 0; i < record->count; ++i) {
        if (i)
            putc_unlocked(',', to);
        if (columns)
            print_key(to, columns, i, record->count);
        print_value(to, record, i);
    }
    putc_unlocked(columns ? '}' : ']', to);
}

void print_data_field(FILE *to, const nt_record *record, const json_t *columns) {
    static const char *const fields[] = {"values", "neurons", "data"};
    fprintf(to, "\"%s\":", fields[record->kind]);
    print_data(to, record, columns);
}
