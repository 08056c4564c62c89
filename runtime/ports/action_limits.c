/* Narrows an action's limits by the guard of each output that copies it. */
#include "runtime/ports/action_limits.h"

#include <float.h>
#include <math.h>

#include "graphs/plan/actions.h"
#include "kernels/support/processor.h"

static float clamp(double value, double min, double max) {
    return (float)fmin(fmax(value, min), max);
}

/* `limits` starts at the channel, and has a row of `size` for each limit. A guard's rate counts for
 * so many `ticks`. */
static void narrow(float *limits, size_t size, const nt_output_guard *guard, size_t i,
                   uint32_t ticks) {
    for (size_t row = NT_ACTION_MIN; row <= NT_ACTION_MAX; ++row)
        limits[row * size] = clamp(limits[row * size], guard->min[i], guard->max[i]);
    const double sent = nt_output_guard_rate_start(guard, i);
    if (isnan(sent))
        return;
    const double step = (double)guard->max_step[i] * ticks;
    for (size_t row = NT_ACTION_LOW; row <= NT_ACTION_HIGH; ++row)
        limits[row * size] = clamp(limits[row * size], sent - step, sent + step);
    if (step >= limits[NT_ACTION_MAX_STEP * size])
        return;
    limits[NT_ACTION_SENT * size] = (float)sent;
    limits[NT_ACTION_MAX_STEP * size] = (float)step;
}

static void limit_action(nt_port_table *table, const nt_action *action) {
    static const float none[NT_ACTION_LIMITS] = {[NT_ACTION_MIN] = -FLT_MAX,
                                                 [NT_ACTION_MAX] = FLT_MAX,
                                                 [NT_ACTION_LOW] = -FLT_MAX,
                                                 [NT_ACTION_HIGH] = FLT_MAX,
                                                 [NT_ACTION_MAX_STEP] = FLT_MAX};
    const size_t size = action->port->size;
    float *limits = (float *)(table->held + action->limits_offset);
    for (size_t i = 0; i < NT_ACTION_LIMITS * size; ++i)
        limits[i] = none[i / size];
    /* A slow planner's action that is learned from must be what is sent from its first tick on. */
    const uint32_t ticks = action->drives ? 1 : nt_beat_every(action->port->node->beat);
    for (const nt_action_copy *copy = action->copies; copy; copy = copy->next)
        narrow(limits + copy->channel, size, &table->outputs[copy->output]->output_guard,
               copy->output_channel, ticks);
}

void nt_port_table_limit_actions(nt_port_table *table, const nt_action *actions) {
    const nt_float_mode host_mode = nt_float_mode_swap(NT_FLOAT_EXACT);
    for (const nt_action *action = actions; action; action = action->next)
        limit_action(table, action);
    nt_float_mode_swap(host_mode);
}
