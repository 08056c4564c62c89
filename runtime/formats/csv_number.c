/* Numbers as spreadsheets write them. Nothing that could mean two things is guessed at. */
#include <string.h>

#include "kernels/support/text.h"
#include "runtime/formats/csv.h"
#include "runtime/formats/number.h"

#define MINUS_SIGN "\xe2\x88\x92"
#define FULL_WIDTH "\xef\xbc" /* U+FF00 to U+FF3F, in ASCII's order from the space on */
#define DIGITS "0123456789"

/* Such as 1,250. */
static bool may_group_thousands(const char *text) {
    text += *text == '-' || *text == '+';
    const size_t whole = strspn(text, DIGITS);
    return whole >= 1 && whole <= 3 && *text != '0' && text[whole] == ',' &&
           strspn(text + whole + 1, DIGITS) == 3 && !text[whole + 4];
}

/* Copies it with ASCII for a minus sign and for full-width characters. False if it is too long. */
static bool copy_as_ascii(const char *text, char (*plain)[64]) {
    size_t length = 0;
    for (; *text && length + 1 < sizeof *plain; ++length) {
        const bool minus = strncmp(text, MINUS_SIGN, strlen(MINUS_SIGN)) == 0;
        const bool wide = strncmp(text, FULL_WIDTH, strlen(FULL_WIDTH)) == 0 && text[2];
        (*plain)[length] = (char)(minus ? '-' : wide ? ' ' + (text[2] & 0x3f) : *text);
        text += minus || wide ? 3 : 1;
    }
    (*plain)[length] = '\0';
    return !*text;
}

/* Spells it as C does. Returns NULL, or why it cannot. */
static const char *respell(const nt_csv *csv, const char *text, char (*plain)[64]) {
    if (!copy_as_ascii(text, plain))
        return "";
    char *comma = strchr(*plain, ',');
    if (!comma)
        return NULL;
    if (csv->separator == ' ' && (comma == *plain || !comma[1]))
        return "";
    if (strchr(*plain, '.') || strchr(comma + 1, ','))
        return "; write it with no marks between thousands";
    if (csv->separator == ',')
        return "; a comma can be a decimal mark only where semicolons or tabs separate the columns";
    if (csv->separator != ';' && csv->decimal_mark != ',' && may_group_thousands(*plain))
        return " for certain: its comma could mark decimals or thousands; write a point, or none";
    *comma = '.';
    return NULL;
}

static bool parse_truth(const char *text, double *value) {
    *value = nt_same_ignoring_case(text, "true");
    return *value == 1 || nt_same_ignoring_case(text, "false");
}

bool nt_csv_looks_numeric(const char *text) {
    double value = 0;
    char plain[64];
    const nt_csv lenient = {.separator = ';'};
    return parse_truth(text, &value) ||
           (!respell(&lenient, text, &plain) && nt_parse_number(plain, &value));
}

bool nt_csv_is_missing(const char *text) {
    static const char *const words[] = {"NA",  "N/A",  "#N/A", "<NA>",
                                        "NaT", "null", "None", "missing"};
    if (*text >= '+' && *text <= '9')
        return false;
    for (size_t i = 0; *text && i < NT_COUNT(words); ++i) {
        if (nt_same_ignoring_case(text, words[i]))
            return true;
    }
    return !*text;
}

bool nt_csv_number(nt_csv *csv, size_t column, double *value, nt_failure *failure) {
    const char *text = csv->fields[column].text;
    if (!nt_parse_number(text, value) && !parse_truth(text, value)) {
        char plain[64];
        const char *cause = respell(csv, text, &plain);
        if (cause || !nt_parse_number(plain, value))
            return nt_fail_field(failure, csv, column, "'%.80s' in column '%s' is not a number%s",
                                 text, csv->header[column], cause ? cause : "");
    }
    const char *mark = csv->separator == ',' ? NULL : strpbrk(text, ".,");
    if (mark && csv->decimal_mark && *mark != csv->decimal_mark)
        return nt_fail_field(failure, csv, column,
                             "'%.80s' has a '%c', and an earlier number a '%c'; use one decimal "
                             "mark, and no marks between thousands",
                             text, *mark, csv->decimal_mark);
    if (mark)
        csv->decimal_mark = *mark;
    return true;
}
