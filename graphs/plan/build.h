/* Makes a plan, in two stages. nt_plan_describe gives shapes and an estimate of the work, from
 * which the runtime picks a target. nt_plan_lay_out then builds what that target needs. */
#ifndef NT_GRAPHS_PLAN_BUILD_H
#define NT_GRAPHS_PLAN_BUILD_H

#include "graphs/plan/plan.h"

/* `plan` starts zeroed, and needs nt_plan_release whatever these return. */
bool nt_plan_describe(nt_plan *plan, const nt_model *model, size_t max_bytes, nt_failure *failure);
bool nt_plan_lay_out(nt_plan *plan, const nt_target *target, nt_failure *failure);

/* What the live keys of `model` make of a placed plan, whose own model differs in nothing else.
 * Each block that this adds to `blocks` is bound to the memory that it should replace. */
bool nt_plan_derive(const nt_plan *plan, const nt_model *model, nt_arena *blocks,
                    nt_failure *failure);

#endif
