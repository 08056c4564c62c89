/* Chooses which of a log's columns a forecast reads, and which it predicts. */
#ifndef NT_TOOLS_NEUROTICK_INIT_LOG_COLUMNS_H
#define NT_TOOLS_NEUROTICK_INIT_LOG_COLUMNS_H

#include "tools/neurotick/init/starter.h"
#include "tools/neurotick/log/survey.h"

/* Each is a name by which a run finds the column. */
typedef struct log_columns {
    word_list sources;
    word_list targets;
    word_list left_out; /* a sentence for each, with its cause; the time columns have none */
} log_columns;

/* Unless it `looks_ahead`, a target is not among the sources. */
bool choose_log_columns(starter *s, const log_survey *survey, bool looks_ahead,
                        log_columns *chosen);

#endif
