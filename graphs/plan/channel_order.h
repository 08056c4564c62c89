/* Finds the signals whose channels would be shuffled if an input's were. */
#ifndef NT_GRAPHS_PLAN_CHANNEL_ORDER_H
#define NT_GRAPHS_PLAN_CHANNEL_ORDER_H

#include "graphs/plan/plan.h"

/* Sets whether the order of a signal's channels follows that of an input's, through nodes that do
 * not mix them or through labels. False when out of memory. */
bool nt_plan_follows_order(const nt_plan *plan, const nt_signal *signal, const nt_signal *input,
                           bool *follows);

#endif
