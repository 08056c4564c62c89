/* How each loss fell over a run of any length, as its means over a few equal stretches. */
#ifndef NT_TOOLS_NEUROTICK_LOSS_CURVES_H
#define NT_TOOLS_NEUROTICK_LOSS_CURVES_H

#include "runtime/formats/json.h"
#include "tools/neurotick/command.h"

#define CURVE_MARKS 16

/* The sum of a loss over its first so many labelled ticks. */
typedef struct loss_mark {
    uint64_t ticks;
    double total;
} loss_mark;

/* When the marks run out, every other one goes, and the stride doubles. */
typedef struct loss_curve {
    const char *name; /* the engine's own pointer, or NULL while the curve is spare */
    loss_mark marks[CURVE_MARKS];
    size_t count;
    uint64_t stride;
} loss_curve;

typedef struct loss_curves {
    loss_curve *items;
    size_t count;
} loss_curves;

bool loss_curves_open(loss_curves *curves, const nt_engine *engine, nt_failure *failure);

/* Call it every tick. It allocates nothing. */
void loss_curves_note(loss_curves *curves, const nt_engine *engine);

void loss_curves_print(const loss_curves *curves, const nt_engine *engine, FILE *to);

/* Adds each curve to its loss in the statistics' object "loss". False when out of memory. */
bool loss_curves_add_json(const loss_curves *curves, const nt_engine *engine, json_t *losses);

void loss_curves_release(loss_curves *curves);

#endif
