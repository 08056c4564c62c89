/* A log being read, and the stages of reading it. */
#ifndef NT_TOOLS_NEUROTICK_LOG_READER_H
#define NT_TOOLS_NEUROTICK_LOG_READER_H

#include "runtime/formats/csv.h"
#include "tools/neurotick/log/input_log.h"

#define MAX_TIME_COLUMNS 4

/* A column that an input reads. */
typedef struct log_channel {
    size_t column;       /* NT_NO_COLUMN for a label that the log lacks */
    size_t places;       /* if it holds a list of indices */
    double last;         /* as the file has it */
    size_t changes;      /* from one value to the next */
    size_t lost_changes; /* those that an f32 does not show */
} log_channel;

/* A column that may be the log's clock. */
typedef struct time_column {
    size_t column;
    size_t nanosecond_column; /* ROS splits a stamp in two; or NT_NO_COLUMN */
    enum {
        TIME_MAYBE, /* its name, such as `t`, can mean something else */
        TIME_NAMED,
        TIME_ASKED_FOR,
        TIME_TICKS
    } standing;
    double unit;   /* in seconds, or 0 if it is not known */
    bool is_dated; /* it has dates or times of day, not numbers */
    double *times; /* for each row, in its unit; NaN where it has none */
    size_t capacity;
} time_column;

/* Where a row of the log came from. */
typedef struct log_row {
    uint32_t line;
    bool is_empty;       /* it has separators alone */
    bool follows_header; /* the header was repeated above it */
} log_row;

typedef struct log_reader {
    input_log *log;
    const log_request *asked;
    const nt_engine *engine;
    nt_failure *failure;
    nt_csv csv;
    log_channel *channels;
    size_t channel_count;
    time_column times[MAX_TIME_COLUMNS];
    size_t time_count;
    log_row *rows; /* as many as the log has */
    size_t row_capacity;
    size_t empty_line; /* the first with nothing at all between two rows, or 0 */
    bool has_blanks;   /* in the cells that inputs read */
} log_reader;

/* Tells the user something of that line, or with 0 of the file. */
void log_say(const log_reader *reader, size_t line, const char *format, ...) NT_PRINTF(3);

/* Opens the table, and finds the columns of the inputs. */
bool log_open_channels(log_reader *reader);

/* Whether what was taken for the header is all numbers, and whether those only count the columns.
 */
bool log_header_is_numbers(const nt_csv *csv);
bool log_header_counts_columns(const nt_csv *csv);

/* Names the columns 1, 2, 3 and so on. False when out of memory. */
bool log_number_columns(nt_csv *csv);

/* A channel's cell in the current row. It is empty if the log lacks the column. */
const char *log_cell(const log_reader *reader, const log_channel *channel);

/* Reads the inputs' values from the current row. */
bool log_read_values(log_reader *reader, float *values);

/* Names the columns whose changes an f32 is too coarse for. */
void log_check_precision(const log_reader *reader);

/* Lists the columns that may be the clock, by the header and the current row. */
bool log_find_time_columns(log_reader *reader);

/* Adds those that have a clock's name or hold dates, as far as there is room. */
void log_list_time_names(log_reader *reader);

/* Takes their units from the current row, which has those in place of values. */
void log_read_time_units(log_reader *reader);

/* The current row's time in that column, or NaN. */
double log_read_time(log_reader *reader, time_column *time);

/* A spreadsheet's sums stand below the log, with a word in its time column. */
bool log_row_is_total(log_reader *reader, size_t rows_above);

/* Gives each row its tick, joins the rows that share one, and lists the gaps. */
bool log_place_rows(log_reader *reader);

/* If the file is a bag or the like, replaces the failure by one that says how to convert it. */
void log_explain_format(const char *path, int64_t period_ns, nt_failure *failure);

#endif
