/* The window pass: in an update, it runs nodes over stretches of recorded ticks, as [steps,
 * windows] rows. What its copies cannot work out is recorded at each tick, and gathered when an
 * update starts. */
#ifndef NT_GRAPHS_LEARNING_WINDOW_H
#define NT_GRAPHS_LEARNING_WINDOW_H

#include "graphs/plan/declare.h"
#include "graphs/plan/reload.h"
#include "kernels/replay/replay.h"

/* Something of the window pass that is gathered from a recording when an update starts. */
typedef struct nt_window_input nt_window_input;
struct nt_window_input {
    nt_window_input *next;
    nt_gather_kind kind;
    uint32_t steps;
    nt_signal *live;     /* what was recorded */
    const void *binding; /* the address of the pointer to where it goes */
    const nt_past *recording;
    const nt_tensor *survey; /* if not NULL, wild values are left out by this */
    bool surveys;            /* it is the first of those that share that */
};

/* A tensor that is copied when an update starts, since ticks may change it meanwhile. */
typedef struct nt_tensor_copy nt_tensor_copy;
struct nt_tensor_copy {
    nt_tensor_copy *next;
    const nt_tensor *from;
    nt_tensor copy;
    void *data; /* the copy's */
};

typedef struct nt_window_pass {
    nt_pass pass;
    nt_pick_arguments pick;
    uint32_t scored; /* the last steps of a window, which have a loss */
    nt_signal clock; /* the frame's, so that it can be recorded */
    const nt_past *clocks;
    nt_window_input *inputs;
    nt_tensor_copy *tensor_copies;
} nt_window_pass;

/* The owner has set `pick`, but for its pointers, and `scored`. `window` must last as long as the
 * plan. */
bool nt_window_open(nt_window_pass *window, nt_node *owner, nt_failure *failure);

/* Has `steps` rows of each window gathered from a live signal, into scratch of `node` at `binding`.
 * False, and an exhausted arena, when out of memory. */
bool nt_window_add_input(nt_window_pass *window, nt_node *node, nt_gather_kind kind, uint32_t steps,
                         nt_signal *live, void *binding);

/* Once the pass has all its nodes: keeps a past of each input, as `source` has it. */
bool nt_window_record(nt_window_pass *window, nt_pass *source, nt_failure *failure);

/* Picks an update's windows, and gathers their inputs. `status` goes with the inputs' surveys. */
void nt_window_emit_start(const nt_window_pass *window, nt_emitter *emitter,
                          nt_survey_status *status);

/* For an edit. A learner's pasts are kept all together or not at all, since its recorded clocks say
 * which of their rows are valid. Returns for how many ticks the empty ones would spoil an update.
 */
uint32_t nt_window_keep(const nt_window_pass *window, const nt_node *owner,
                        nt_tensor_matches *matches);

#endif
