/* Quoting and escapes. */
#include "tools/neurotick/init/spelling.h"

#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "kernels/support/processor.h"
#include "kernels/support/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define LINE_BYTES 72 /* of a list's items */

bool is_utf8(const char *text) {
    json_t *checked = json_string(text);
    const bool valid = checked;
    json_decref(checked);
    return valid;
}

/* Takes the next character of UTF-8, or with `by_bytes` the next byte. */
static uint32_t take_character(const char **text, bool by_bytes) {
    uint32_t code = (unsigned char)*(*text)++;
    if (by_bytes || code < 0x80)
        return code;
    const int following = 1 + (code >= 0xe0) + (code >= 0xf0);
    code &= 0x3fU >> following;
    for (int i = 0; i < following; ++i)
        code = code << 6 | ((unsigned char)*(*text)++ & 0x3fU);
    return code;
}

/* Controls, YAML's other line breaks, marks that turn text round, and what YAML refuses. */
static bool is_unseen(uint32_t code) {
    return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfeff || code == 0xfffe || code == 0xffff;
}

/* Other readers of YAML take these words for values. */
static bool is_plain(const char *text) {
    static const char *const values[] = {"null", "true", "false", "yes", "no", "on", "off"};
    for (size_t i = 0; i < NT_COUNT(values); ++i) {
        if (nt_same_ignoring_case(text, values[i]))
            return false;
    }
    return *text && strchr(LETTERS "/", *text) && !text[strspn(text, LETTERS "0123456789./-")];
}

void put_scalar(FILE *to, const char *text) {
    if (is_plain(text)) {
        fputs(text, to);
        return;
    }
    const bool by_bytes = !is_utf8(text);
    fputc('"', to);
    while (*text) {
        const char *start = text;
        const uint32_t code = take_character(&text, by_bytes);
        if (is_unseen(code) || (by_bytes && code >= 0x80))
            fprintf(to, "\\u%04" PRIx32, code);
        else if (code == '"' || code == '\\')
            fprintf(to, "\\%c", *start);
        else
            fwrite(start, 1, (size_t)(text - start), to);
    }
    fputc('"', to);
}

void put_list(FILE *to, const char *const *items, size_t count, int indent) {
    size_t used = 0;
    fputc('[', to);
    for (size_t i = 0; i < count; ++i) {
        used += strlen(items[i]) + 2;
        if (i && used > LINE_BYTES) {
            fprintf(to, ",\n%*s", indent, "");
            used = strlen(items[i]) + 2;
        } else if (i) {
            fputs(", ", to);
        }
        put_scalar(to, items[i]);
    }
    fputc(']', to);
}

void put_inert(FILE *to, const char *text) {
    const bool by_bytes = !is_utf8(text);
    while (*text) {
        const char *start = text;
        const uint32_t code = take_character(&text, by_bytes);
        if (is_unseen(code) || (by_bytes && code >= 0x80))
            fputc('?', to);
        else
            fwrite(start, 1, (size_t)(text - start), to);
    }
}

static bool has_unseen(const char *text) {
    bool found = !is_utf8(text);
    while (!found && *text)
        found = is_unseen(take_character(&text, false));
    return found;
}

void put_shell_word(FILE *to, const char *word) {
    if (*word && !word[strspn(word, LETTERS "0123456789./-,:@+")]) {
        fputs(word, to);
        return;
    }
    const bool escapes = has_unseen(word);
    fputs(escapes ? "$'" : "'", to);
    for (const unsigned char *c = (const unsigned char *)word; *c; ++c) {
        if (escapes && !isalnum(*c) && !strchr("./-_", *c))
            fprintf(to, "\\%03o", *c);
        else if (*c == '\'')
            fputs("'\\''", to);
        else
            fputc(*c, to);
    }
    fputc('\'', to);
}

duration_text spell_duration(int64_t nanoseconds) {
    static const struct {
        int64_t nanoseconds;
        const char *name;
    } units[] = {{NT_SECOND_NS, "s"}, {NT_MILLISECOND_NS, "ms"}, {NT_MICROSECOND_NS, "us"}};
    duration_text spelt;
    for (size_t i = 0; i < NT_COUNT(units); ++i) {
        if (nanoseconds % units[i].nanoseconds)
            continue;
        snprintf(spelt.text, sizeof spelt.text, "%" PRId64 "%s", nanoseconds / units[i].nanoseconds,
                 units[i].name);
        return spelt;
    }
    const double hertz = round(1e9 / (double)nanoseconds);
    if (hertz > 0 && llround(1e9 / hertz) == nanoseconds)
        snprintf(spelt.text, sizeof spelt.text, "%.0fHz", hertz);
    else
        snprintf(spelt.text, sizeof spelt.text, "%" PRId64 "ns", nanoseconds);
    return spelt;
}
