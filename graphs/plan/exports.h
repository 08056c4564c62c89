/* Gives what the host reads its place among a frame's outputs. */
#ifndef NT_GRAPHS_PLAN_EXPORTS_H
#define NT_GRAPHS_PLAN_EXPORTS_H

#include "graphs/plan/plan.h"

/* Lets a signal or tensor ride in the frame. `place` is NULL when the host asks. */
const nt_export *nt_plan_tap(nt_plan *plan, const char *name, const nt_place *place,
                             nt_failure *failure);

/* Gives the model's outputs, every spike port and the model's taps their places in the frame. */
bool nt_plan_export(nt_plan *plan, nt_failure *failure);

#endif
