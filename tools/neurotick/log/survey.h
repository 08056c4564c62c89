/* What a log holds, found with no model: which columns an input could read, and its clock. */
#ifndef NT_TOOLS_NEUROTICK_LOG_SURVEY_H
#define NT_TOOLS_NEUROTICK_LOG_SURVEY_H

#include "tools/neurotick/log/reader.h"

typedef struct surveyed_column {
    size_t numbers;   /* cells with a finite one */
    size_t too_large; /* those that an input's guard would refuse */
    size_t first_row; /* of those with a number */
    size_t last_row;
    double last;
    double first_step;
    bool uneven;      /* some step differs from the first */
    size_t word_line; /* of its first cell that is neither a number nor blank, or 0 */
    char word[24];
    bool is_time;
} surveyed_column;

typedef struct log_survey {
    log_reader reader; /* its table keeps the header */
    surveyed_column *columns;
    size_t rows;
    bool has_no_header;  /* the columns are then named 1, 2, 3 and so on */
    size_t clock_column; /* or NT_NO_COLUMN */
    double period;       /* in seconds, by that clock */
    double ticks;        /* from the first row to the last, if a `tick` column counts them; or 0 */
    bool unit_is_guessed;
} log_survey;

/* The header is the row that has one of `landmarks`, which end with NULL. `period` is in seconds,
 * or 0 if it is not known. Needs log_survey_release whatever it returns. */
bool log_survey_take(log_survey *survey, const log_request *asked, const char *const *landmarks,
                     double period, nt_failure *failure);

/* Whether it rises by the same step at every row, as a row's number does. */
bool log_survey_counts(const log_survey *survey, size_t column);

void log_survey_release(log_survey *survey);

#endif
