/* Reads single values by their key's type and range. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "graphs/model/suggest.h"
#include "kernels/support/text.h"
#include "runtime/config/record.h"
#include "runtime/formats/number.h"

static bool fail_type(const nt_reader *reader, const nt_key *key, const nt_value *value,
                      const char *expected) {
    return nt_fail_model(reader->failure, &value->place, "'%s' must be %s, not '%.80s'", key->name,
                         expected, value->text);
}

static bool check_range(const nt_reader *reader, const nt_key *key, const nt_value *value,
                        double number, const char *unit) {
    bool above = key->flags & NT_KEY_ABOVE_MIN;
    if (key->min == 0 && key->max == 0)
        return true;
    if (number > key->max)
        return nt_fail_model(reader->failure, &value->place, "'%s' must be at most %.12g%s, not %s",
                             key->name, key->max, unit, value->text);
    if (above ? number <= key->min : number < key->min)
        return nt_fail_model(reader->failure, &value->place, "'%s' must be %s %.12g%s, not %s",
                             key->name, above ? "above" : "at least", key->min, unit, value->text);
    return true;
}

bool nt_parse_yaml_number(const char *text, double *value) {
    if (nt_same_ignoring_case(text + (*text == '-' || *text == '+'), ".inf")) {
        *value = *text == '-' ? -INFINITY : INFINITY;
        return true;
    }
    if (*text != '0' || (text[1] != 'x' && text[1] != 'o'))
        return nt_parse_number(text, value);
    const bool octal = text[1] == 'o';
    const char *digits = text + 2;
    *value = (double)strtoull(digits, NULL, octal ? 8 : 16);
    return *digits && *value < 0x1p64 &&
           !digits[strspn(digits, octal ? "01234567" : "0123456789abcdefABCDEF")];
}

static bool read_integer(const nt_reader *reader, const nt_key *key, nt_value *value) {
    double number = 0;
    if (!nt_parse_yaml_number(value->text, &number) || !(fabs(number) <= 0x1p53) ||
        number != floor(number))
        return fail_type(reader, key, value, "a whole number");
    value->integer = (int64_t)number;
    return check_range(reader, key, value, number, "");
}

static bool read_number(const nt_reader *reader, const nt_key *key, nt_value *value) {
    const bool parsed = nt_parse_yaml_number(value->text, &value->number);
    const bool no_limit = isinf(value->number) && key->flags & NT_KEY_LIMIT;
    if (!parsed || !(fabs(value->number) <= FLT_MAX || no_limit))
        return fail_type(reader, key, value, "a finite number");
    return check_range(reader, key, value, fmin(value->number, FLT_MAX), "");
}

bool nt_is_whole_ticks(int64_t duration_ns, int64_t period_ns, int64_t *ticks) {
    *ticks = (duration_ns + period_ns / 2) / period_ns;
    return llabs(duration_ns - *ticks * period_ns) <= *ticks;
}

static bool read_duration(const nt_reader *reader, const nt_key *key, nt_value *value) {
    const int64_t period = reader->period_ns;
    if (!nt_parse_duration(value->text, period, &value->integer))
        return fail_type(reader, key, value,
                         key->type == NT_KEY_TICKS
                             ? "a duration with its unit, such as 2ms, 5s or 3ticks"
                             : "a duration with its unit, such as 250us, 2ms, 5s or 60Hz");
    value->number = (double)value->integer / 1e9;
    if (!check_range(reader, key, value, value->number, "s"))
        return false;
    if (key->type != NT_KEY_TICKS)
        return true;
    const bool whole = nt_is_whole_ticks(value->integer, period, &value->integer);
    value->integer += value->integer == 0 && value->number > 0;
    return whole || !value->given ||
           nt_fail_model(reader->failure, &value->place,
                         "'%s' counts in ticks, and %s is not a whole number of periods of %.9gms; "
                         "the nearest is %lldticks",
                         key->name, value->text, (double)period / 1e6, (long long)value->integer);
}

static bool read_flag(const nt_reader *reader, const nt_key *key, nt_value *value) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < NT_COUNT(words); ++i) {
        if (nt_same_ignoring_case(value->text, words[i])) {
            value->integer = (int64_t)(i % 2);
            return true;
        }
    }
    return fail_type(reader, key, value, "true or false");
}

static bool read_choice(const nt_reader *reader, const nt_key *key, nt_value *value) {
    nt_suggestion suggestion = {.unknown = value->text};
    value->integer = nt_suggestion_find(&suggestion, key->choices);
    return value->integer >= 0 ||
           nt_fail_suggesting(reader->failure, NT_FAILED_MODEL, &value->place, &suggestion,
                              "unknown %s '%.80s'", key->name, value->text);
}

bool nt_read_scalar(const nt_reader *reader, const nt_key *key, const char *text, nt_value *value) {
    value->text = text;
    if (!*text)
        return nt_fail_model(reader->failure, &value->place, "'%s' has no value", key->name);
    switch (key->type) {
    case NT_KEY_INTEGER:
        return read_integer(reader, key, value);
    case NT_KEY_NUMBER:
        return read_number(reader, key, value);
    case NT_KEY_DURATION:
    case NT_KEY_TICKS:
        return read_duration(reader, key, value);
    case NT_KEY_FLAG:
        return read_flag(reader, key, value);
    case NT_KEY_CHOICE:
        return read_choice(reader, key, value);
    case NT_KEY_CHANNEL:
        if (!nt_parse_integer(text, &value->integer) || value->integer < 0)
            value->integer = -1;
        return true;
    default:
        return true;
    }
}
