/* Steps: a plan's phases as lists of kernel calls, which is all that a back end sees of ops. */
#ifndef NT_GRAPHS_PLAN_STEPS_H
#define NT_GRAPHS_PLAN_STEPS_H

#include "graphs/plan/plan.h"

/* What an op is asked for. */
typedef enum nt_phase {
    NT_PHASE_AHEAD,    /* in an armed act, of a node with late spikes: what needs no inputs */
    NT_PHASE_ACT,      /* its sources to its ports */
    NT_PHASE_BACKWARD, /* its ports' gradients to those of its sources and parameters */
    NT_PHASE_SETTLE,   /* the rest of the tick */
    NT_PHASE_PREPARE,  /* what the next act needs that is known before its inputs */
    NT_PHASE_REFRESH,  /* derives scratch from tensors that were written from outside */
    NT_PHASE_BUILD,    /* once, before all others: makes tables too large to bring from the host */
    NT_PHASE_UNPACK,   /* on a CPU: brings tensors up to date that ticks keep in another form */
} nt_phase;

/* What a back end replays. Act and the settles belong to a frame.
 *
 * An update starts in one settle, which takes what it needs from the ticks. Its job works out the
 * change, and a later settle applies it. With no delay, the settle that starts an update does it
 * all. */
typedef enum nt_routine {
    NT_ROUTINE_ACT,
    NT_ROUTINE_SETTLE,
    NT_ROUTINE_SETTLE_START,
    NT_ROUTINE_SETTLE_APPLY,
    NT_ROUTINE_SETTLE_APPLY_START,
    NT_ROUTINE_JOB,
    NT_ROUTINE_REFRESH,
    NT_ROUTINE_UNPACK,
    NT_ROUTINES,
} nt_routine;

static inline bool nt_routine_is_of_ticks(nt_routine routine) {
    return routine < NT_ROUTINE_JOB;
}

static inline bool nt_routine_starts(nt_routine routine) {
    return routine == NT_ROUTINE_SETTLE_START || routine == NT_ROUTINE_SETTLE_APPLY_START;
}

static inline bool nt_routine_applies(nt_routine routine) {
    return routine == NT_ROUTINE_SETTLE_APPLY || routine == NT_ROUTINE_SETTLE_APPLY_START;
}

static inline nt_routine nt_settle_routine(bool applies, bool starts) {
    return (nt_routine)((applies ? NT_ROUTINE_SETTLE_APPLY : NT_ROUTINE_SETTLE) + starts);
}

/* One tick's I/O, at the offsets that the plan gives. */
typedef struct nt_frame {
    char *inputs;
    char *outputs;
    bool across_bus; /* a GPU reaches it in the host's memory */
    nt_due due;      /* for steps: the beats of the ticks that they are for */
} nt_frame;

typedef struct nt_kernel_step {
    const nt_kernel *kernel;
    void *arguments;
    const nt_node *node; /* NULL for the plan's own copies */
    bool beside;  /* it may run at the same time as the step before, and those beside that one */
    size_t slack; /* so many steps after it may run at the same time too */
} nt_kernel_step;

/* A zeroed list is empty and ready. */
typedef struct nt_steps {
    nt_kernel_step *items;
    size_t count;
    size_t capacity;
    nt_pool arguments;
} nt_steps;

struct nt_emitter {
    const nt_plan *plan;
    const nt_node *node;
    nt_phase phase;
    bool starts_update; /* for a learner: these steps are of a settle that starts its own */
    bool armed;         /* these steps are of an armed act, so NT_PHASE_AHEAD has gone before */
    nt_frame frame;
    nt_steps *steps;
    nt_arena *tables; /* for what belongs to these steps alone; placed before they run */
};

/* Appends a step, and returns its own copy of the arguments, or NULL when out of memory. */
void *nt_emit(nt_emitter *emitter, const nt_kernel *kernel, const void *arguments);

/* Says that the steps from number `first` on do not depend on each other. */
void nt_emit_side_by_side(nt_emitter *emitter, size_t first);

/* Says that the steps from `first` up to `end` need not be over before the later ones so far. */
void nt_emit_in_background(nt_emitter *emitter, size_t first, size_t end);

/* Where the emitter's node finds a signal; NULL for a NULL signal. */
void *nt_emit_address(const nt_emitter *emitter, const nt_signal *signal);

/* Where an echoed port goes besides its address, or NULL. */
void *nt_emit_echo(const nt_emitter *emitter, const nt_signal *signal);

/* Where the steps of a port's spikes go. */
uint32_t *nt_emit_steps(const nt_emitter *emitter, const nt_signal *signal);

/* What the host writes at that place among the frame's inputs. */
const float *nt_emit_input(const nt_emitter *emitter, size_t offset);

/* The clock of the emitter's node. */
const nt_clock *nt_emit_clock(const nt_emitter *emitter);

void nt_emit_copy(nt_emitter *emitter, void *to, const void *from, size_t bytes);

/* Appends one phase of a node, or of each node of a pass. */
void nt_emit_node(nt_emitter *emitter, const nt_node *node, nt_phase phase);
void nt_emit_pass(nt_emitter *emitter, const nt_pass *pass, nt_phase phase);

/* Appends what an armed act does before it waits for its inputs. */
void nt_emit_ahead(nt_emitter *emitter);

/* Appends what act does once its inputs are in place. */
void nt_emit_answer(nt_emitter *emitter);

/* Appends a routine of a placed plan. Running out of memory marks `tables` as exhausted. */
void nt_plan_emit(const nt_plan *plan, nt_routine routine, nt_frame frame, nt_steps *steps,
                  nt_arena *tables);

void nt_steps_release(nt_steps *steps);

#endif
