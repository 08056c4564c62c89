/* What the guards of the outputs will let through of a planner's action. The host writes this among
 * each frame's inputs, as floats of [NT_ACTION_LIMITS, channels]. FLT_MAX stands for no limit. */
#ifndef NT_KERNELS_MPPI_ACTION_LIMITS_H
#define NT_KERNELS_MPPI_ACTION_LIMITS_H

typedef enum nt_action_limit {
    NT_ACTION_MIN,
    NT_ACTION_MAX,
    NT_ACTION_LOW, /* these two: how far a rate lets it get at this run, whatever the two above */
    NT_ACTION_HIGH,
    NT_ACTION_SENT,     /* what a rate counts from */
    NT_ACTION_MAX_STEP, /* from one run of the planner to the next */
    NT_ACTION_LIMITS
} nt_action_limit;

#endif
