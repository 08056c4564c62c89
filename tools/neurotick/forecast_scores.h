/* How each `forecast` node's answers fared in this run alone. A node's own sums go back to the
 * start of its learning, through checkpoints and `weights`, so those at the run's start are kept
 * here and taken off. A checkpoint also brings answers that still await their labels, so after a
 * load a channel's start is one horizon into the run. */
#ifndef NT_TOOLS_NEUROTICK_FORECAST_SCORES_H
#define NT_TOOLS_NEUROTICK_FORECAST_SCORES_H

#include "tools/neurotick/command.h"

/* Of one channel of the first stream. A figure is NaN if there was no label, or if the sum from
 * before the run is so large that it hides this run's part. */
typedef struct forecast_score {
    uint64_t labels;
    double error;            /* these three are mean squares, */
    double last_label_error; /* this one of repeating the last label that was known, */
    double label_variance;   /* and this one of answering with the labels' mean */
    double coverage;
} forecast_score;

/* Each node's sums at one moment. */
typedef struct forecast_scores {
    struct node_sums *nodes;
    uint64_t due_until; /* no channel's start is at this tick or later */
    nt_pool pool;
} forecast_scores;

/* `scores` starts zeroed. Release it after a failure too. */
bool forecast_scores_read(forecast_scores *scores, nt_engine *engine, nt_failure *failure);

/* Whether a reading waits for no GPU and no update, so that a tick in real time may make one. */
bool forecast_scores_read_without_waiting(const nt_engine *engine);

/* Makes `scores`, just read, the start of a run. */
void forecast_scores_await_own_answers(forecast_scores *scores, uint64_t first_tick);

/* Call it before each tick below `due_until`, where the engine allows calls that block. It
 * allocates nothing. */
void forecast_scores_note(forecast_scores *scores, nt_engine *engine, uint64_t tick);

/* What was added between the two moments. `end` must have that node and channel. */
forecast_score forecast_score_between(const forecast_scores *start, const forecast_scores *end,
                                      const char *node, size_t channel);

void forecast_scores_release(forecast_scores *scores);

#endif
