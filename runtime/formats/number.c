/* Numbers and durations from text. */
#include "runtime/formats/number.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With up to 15 digits, the digits and the power of ten are exact, so one division rounds right. */
static const char *scan_short_decimal(const char *text, double *value) {
    const char *c = text + (*text == '-' || *text == '+');
    int64_t digits = 0;
    int count = 0;
    double scale = 1;
    for (bool fraction = false; count <= 15; ++c) {
        if (*c >= '0' && *c <= '9') {
            digits = digits * 10 + (*c - '0');
            scale *= fraction ? 10 : 1;
            ++count;
        } else if (*c == '.' && !fraction) {
            fraction = true;
        } else {
            break;
        }
    }
    if (!count || count > 15 || *c == 'e' || *c == 'E')
        return NULL;
    *value = (*text == '-' ? -(double)digits : (double)digits) / scale;
    return c;
}

/* Returns where the number at the start of `text` ends, or NULL if there is none. */
static const char *scan_number(const char *text, double *value) {
    const char *end = scan_short_decimal(text, value);
    if (end)
        return end;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NULL;
    char *stop = NULL;
    *value = strtod_l(text, &stop, plain);
    freelocale(plain);
    return stop == text ? NULL : stop;
}

bool nt_parse_number(const char *text, double *value) {
    const char *end = scan_number(text, value);
    return end && !*end;
}

bool nt_parse_integer(const char *text, int64_t *value) {
    double number = 0;
    if (!nt_parse_number(text, &number) || !(fabs(number) <= 0x1p53) || number != floor(number))
        return false;
    *value = (int64_t)number;
    return true;
}

/* Such as 0.5 or 1/60. */
static const char *scan_fraction(const char *text, double *value) {
    const char *end = scan_number(text, value);
    if (!end || end[strspn(end, " ")] != '/')
        return end;
    double divisor = 0;
    end = scan_number(end + strspn(end, " /"), &divisor);
    *value = divisor > 0 ? *value / divisor : NAN;
    return end;
}

bool nt_parse_duration(const char *text, int64_t period_ns, int64_t *nanoseconds) {
    const double tick = period_ns ? (double)period_ns : NAN;
    const struct {
        const char *name;
        double nanoseconds;
        bool is_rate;
    } units[] = {{"ns", 1, false},          {"us", 1e3, false},   {"\xc2\xb5s", 1e3, false},
                 {"\xce\xbcs", 1e3, false}, {"ms", 1e6, false},   {"s", 1e9, false},
                 {"min", 6e10, false},      {"h", 3.6e12, false}, {"tick", tick, false},
                 {"ticks", tick, false},    {"Hz", 1e9, true},    {"hz", 1e9, true},
                 {"kHz", 1e6, true},        {"khz", 1e6, true}};
    double number = 0;
    const char *unit = scan_fraction(text, &number);
    if (!unit || !(number >= 0 && isfinite(number)))
        return false;
    unit += strspn(unit, " ");
    for (size_t i = 0; i < NT_COUNT(units); ++i) {
        const bool matches = strcmp(unit, units[i].name) == 0 || (!*unit && number == 0);
        if (!matches || (units[i].is_rate && number == 0))
            continue;
        const double scaled =
            units[i].is_rate ? units[i].nanoseconds / number : units[i].nanoseconds * number;
        if (!(scaled <= 0x1p60))
            return false;
        *nanoseconds = llround(scaled);
        return true;
    }
    return false;
}
