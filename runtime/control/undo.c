/* Keeps the steps in a short stack, which gives up the step that is worth least when it is full. */
#include "runtime/control/undo.h"

#include <string.h>

static void remove_step(nt_undo *undo, size_t index) {
    nt_undo_step *step = &undo->steps[index];
    nt_model_file_drop(step->file);
    nt_snapshot_free(step->learned);
    nt_lineage_drop(step->lineage);
    memmove(step, step + 1, (--undo->count - index) * sizeof *step);
}

/* The oldest step that lost no weights, or else the one whose weights had the shortest life. The
 * newest step always stays. */
static size_t find_least_worth(const nt_undo *undo) {
    size_t cheapest = 0;
    for (size_t i = 0; i + 1 < undo->count; ++i) {
        if (!undo->steps[i].loses_weights)
            return i;
        cheapest =
            undo->steps[i].trained_ticks <= undo->steps[cheapest].trained_ticks ? i : cheapest;
    }
    return cheapest;
}

static bool has_lost_weights(const nt_undo *undo) {
    bool lost = false;
    for (size_t i = 0; i < undo->count; ++i)
        lost |= undo->steps[i].loses_weights;
    return lost;
}

void nt_undo_push(nt_undo *undo, nt_undo_step step) {
    if (has_lost_weights(undo) && !nt_undo_latest(undo)->loses_weights)
        remove_step(undo, undo->count - 1);
    if (step.loses_weights) {
        const uint64_t tick = step.learned->tick;
        step.trained_ticks = tick >= undo->last_loss_tick ? tick - undo->last_loss_tick : tick;
        undo->last_loss_tick = tick;
    }
    undo->steps[undo->count++] = step;
    if (undo->count > NT_UNDO_STEPS)
        remove_step(undo, find_least_worth(undo));
}

const nt_undo_step *nt_undo_latest(const nt_undo *undo) {
    return undo->count ? &undo->steps[undo->count - 1] : NULL;
}

void nt_undo_pop(nt_undo *undo) {
    const nt_undo_step *step = nt_undo_latest(undo);
    if (step->loses_weights)
        undo->last_loss_tick = step->learned->tick - step->trained_ticks;
    remove_step(undo, undo->count - 1);
}

void nt_undo_release(nt_undo *undo) {
    while (undo->count)
        remove_step(undo, undo->count - 1);
}
