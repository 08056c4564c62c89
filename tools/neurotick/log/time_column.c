/* Knows a log's time columns by their names, and reads their stamps. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "kernels/support/text.h"
#include "tools/neurotick/log/reader.h"

#define DAY 86400.0

const char *const time_unit_names[] = {"s", "ms", "us", "ns", NULL};

/* Each list has spaces around its words. */
static const struct {
    double seconds;
    const char *words;
} units[] = {
    {1, " s sec secs second seconds "},
    {1e-3, " ms msec msecs millis millisec millisecond milliseconds "},
    {1e-6, " us \xc2\xb5s \xce\xbcs usec usecs micros microsec microsecond microseconds "},
    {1e-9, " ns nsec nsecs nanos nanosec nanosecond nanoseconds "},
    {60, " minute minutes "},
    {3600, " h hour hours "},
};
static const char time_words[] =
    " time times timestamp timestamps stamp datetime date uptime elapsed ";
static const char maybe_words[] = " t ts clock epoch ";
static const char qualifiers[] =
    " abs absolute boot device epoch field header host in iso local log "
    "rel relative ros sim since start sys system unix utc wall ";

static bool is_among(const char *spaced_word, const char *words) {
    return strstr(words, spaced_word) != NULL;
}

static bool is_letter(char c) {
    return isalnum((unsigned char)c) || (unsigned char)c >= 0x80;
}

/* The next word in lower case, with a space on each side. "TimeUS" has two. */
static bool next_word(const char **name, char (*word)[24]) {
    const char *c = *name;
    while (*c && !is_letter(*c))
        ++c;
    size_t length = 1;
    (*word)[0] = ' ';
    for (; is_letter(*c); ++c) {
        if (length > 1 && isupper((unsigned char)*c) && islower((unsigned char)c[-1]))
            break;
        if (length < sizeof *word - 2)
            (*word)[length++] = (char)nt_lower(*c);
    }
    memcpy(*word + length, " ", 2);
    *name = c;
    return length > 1;
}

static double unit_of(const char *spaced_word) {
    for (size_t i = 0; i < NT_COUNT(units); ++i) {
        if (is_among(spaced_word, units[i].words))
            return units[i].seconds;
    }
    return 0;
}

/* 0 unless the text is one word for a unit of time, perhaps in brackets. */
static double lone_unit(const char *text) {
    char word[24];
    const double unit = next_word(&text, &word) ? unit_of(word) : 0;
    return next_word(&text, &word) ? 0 : unit;
}

/* Sets `standing` and `unit`, and says whether a clock could have that name. */
static bool read_name(const char *name, time_column *time) {
    bool named = false;
    bool maybe = false;
    bool other = false;
    bool ends_in_time = false;
    for (char word[24]; next_word(&name, &word);) {
        if (unit_of(word) > 0) {
            time->unit = unit_of(word);
            continue;
        }
        ends_in_time = is_among(word, time_words);
        named |= ends_in_time;
        maybe |= is_among(word, maybe_words);
        other |= !ends_in_time && !is_among(word, maybe_words) && !is_among(word, qualifiers);
    }
    time->standing = !other && (named || (maybe && time->unit > 0)) ? TIME_NAMED : TIME_MAYBE;
    return other ? ends_in_time : named || maybe || (time->unit > 0 && time->unit <= 1);
}

/* Such as 14:03:59.25, 2:03:59,25 PM, 14:03+01:00 or, as spreadsheets show it, 03:59.2. */
static bool parse_time_of_day(const char *c, double *seconds) {
    double parts[3] = {0};
    size_t count = 0;
    for (char *end = NULL; count < 3 && isdigit((unsigned char)*c); c = end + (*end == ':')) {
        parts[count++] = (double)strtoul(c, &end, 10);
        if (*end != ':') {
            c = end;
            break;
        }
    }
    const bool has_fraction = *c == '.' || *c == ',';
    double fraction = 0;
    double scale = 0.1;
    for (c += has_fraction; isdigit((unsigned char)*c); ++c) {
        fraction += scale * (*c - '0');
        scale /= 10;
    }
    c += strspn(c, " ");
    const bool afternoon = nt_same_ignoring_case(c, "PM");
    const bool by_twelve = afternoon || nt_same_ignoring_case(c, "AM");
    struct tm zone = {0};
    const bool has_offset = (*c == '+' || *c == '-') && strptime(c, "%z", &zone);
    if (by_twelve)
        parts[0] = fmod(parts[0], 12) + 12 * afternoon;
    const double whole = count == 2 && has_fraction ? 60 * parts[0] + parts[1]
                                                    : 3600 * parts[0] + 60 * parts[1] + parts[2];
    *seconds = whole + fraction - (double)zone.tm_gmtoff;
    return count >= 2 && (!*c || has_offset || isalpha((unsigned char)*c));
}

/* An ISO date, or pandas' "2 days", counts. Another date could have its day or its month first, so
 * only its time of day does. */
static bool parse_date(const char *text, double *seconds) {
    struct tm date = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &date);
    const bool is_iso = rest && strspn(text, "0123456789") == 4;
    const double day = is_iso                 ? (double)timegm(&date)
                       : strstr(text, " day") ? DAY * (double)strtol(text, NULL, 10)
                                              : 0;
    const char *clock = strchr(text, ':');
    while (clock && clock > text && isdigit((unsigned char)clock[-1]))
        --clock;
    *seconds = 0;
    const bool parsed = clock ? parse_time_of_day(clock, seconds) : is_iso && !*rest;
    *seconds += day;
    return parsed;
}

static bool is_input(const log_reader *reader, size_t column) {
    for (size_t i = 0; i < reader->channel_count; ++i) {
        if (reader->channels[i].column == column)
            return true;
    }
    return false;
}

static time_column describe_column(const nt_csv *csv, size_t column, bool *may_be_time) {
    time_column time = {.column = column, .nanosecond_column = NT_NO_COLUMN};
    *may_be_time = read_name(csv->header[column], &time);
    time_column next = {0};
    if (time.unit == 1 && column + 1 < csv->columns && read_name(csv->header[column + 1], &next) &&
        next.unit == 1e-9)
        time.nanosecond_column = column + 1;
    const char *cell = csv->fields[column].text;
    double seconds = 0;
    if (strchr(cell, ':') && parse_date(cell, &seconds)) {
        *may_be_time = true;
        time.standing = TIME_NAMED;
    }
    return time;
}

/* Those with a sure name come first, each kind from the left. */
void log_list_time_names(log_reader *reader) {
    const nt_csv *csv = &reader->csv;
    for (int pass = 0; pass < 2; ++pass) {
        for (size_t i = 0; i < csv->columns && reader->time_count < MAX_TIME_COLUMNS; ++i) {
            bool may_be_time = false;
            const time_column time = describe_column(csv, i, &may_be_time);
            const bool sure = time.standing == TIME_NAMED;
            if (may_be_time && sure == (pass == 0) && (sure || !is_input(reader, i)))
                reader->times[reader->time_count++] = time;
            i += time.nanosecond_column != NT_NO_COLUMN;
        }
    }
}

bool log_find_time_columns(log_reader *reader) {
    const nt_csv *csv = &reader->csv;
    const char *asked = reader->asked->time_column;
    if (asked && strcmp(asked, "none") == 0)
        return true;
    size_t column = NT_NO_COLUMN;
    if (asked ? !nt_csv_require(csv, asked, NULL, &column, reader->failure)
              : !nt_csv_find(csv, (const char *[]){"tick", NULL}, &column, reader->failure))
        return false;
    if (column == NT_NO_COLUMN) {
        log_list_time_names(reader);
        return true;
    }
    reader->time_count = 1;
    reader->times[0] = describe_column(csv, column, &(bool){false});
    const bool ticks = !asked || nt_same_ignoring_case(asked, "tick");
    reader->times[0].standing = ticks && !reader->asked->time_unit ? TIME_TICKS : TIME_ASKED_FOR;
    return true;
}

void log_read_time_units(log_reader *reader) {
    size_t kept = 0;
    for (size_t i = 0; i < reader->time_count; ++i) {
        time_column time = reader->times[i];
        const char *cell = reader->csv.fields[time.column].text;
        time.unit = lone_unit(cell) > 0 ? lone_unit(cell) : time.unit;
        if (time.standing != TIME_MAYBE || time.unit > 0 || !*cell)
            reader->times[kept++] = time;
    }
    reader->time_count = kept;
}

double log_read_time(log_reader *reader, time_column *time) {
    nt_csv *csv = &reader->csv;
    const char *text = csv->fields[time->column].text;
    nt_failure ignored;
    double stamp = 0;
    if (!time->is_dated && nt_csv_number(csv, time->column, &stamp, &ignored)) {
        double nanoseconds = 0;
        if (time->nanosecond_column != NT_NO_COLUMN &&
            nt_csv_number(csv, time->nanosecond_column, &nanoseconds, &ignored) &&
            nanoseconds < 1e9)
            stamp += 1e-9 * nanoseconds;
        return fabs(stamp) < 1e30 ? stamp : NAN;
    }
    if (time->standing == TIME_TICKS || !parse_date(text, &stamp))
        return NAN;
    time->is_dated = true;
    return stamp;
}
