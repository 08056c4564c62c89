/* Steps: a plan's phases as lists of kernel calls, which is all that a back end sees of ops. */
#ifndef NT_GRAPHS_STEPS_H
#define NT_GRAPHS_STEPS_H

#include "graphs/plan.h"

typedef enum nt_phase {
    NT_PHASE_ACT,     /* this tick's inputs to this tick's outputs */
    NT_PHASE_SETTLE,  /* the rest of the tick, and preparing the next */
    NT_PHASE_REBUILD, /* derives scratch from tensors that were written from outside */
} nt_phase;

/* One tick's I/O, at the offsets that the plan gives. */
typedef struct nt_frame {
    char *inputs;
    char *outputs;
    bool across_bus; /* a GPU reaches it in the host's memory */
} nt_frame;

typedef struct nt_kernel_step {
    const nt_kernel *kernel;
    void *arguments;
    const nt_node *node; /* NULL for the plan's own copies */
} nt_kernel_step;

/* A zeroed list is empty and ready. */
typedef struct nt_steps {
    nt_kernel_step *items;
    size_t count;
    size_t capacity;
    nt_pool arguments;
} nt_steps;

typedef struct nt_emitter {
    const nt_plan *plan;
    const nt_node *node;
    nt_phase phase;
    nt_frame frame;
    nt_steps *steps;
    nt_arena *tables; /* for what belongs to these steps alone; placed before they run */
} nt_emitter;

/* Appends a step, and returns its own copy of the arguments, or NULL when out of memory. */
void *nt_emit(nt_emitter *emitter, const nt_kernel *kernel, const void *arguments);

/* Where the emitter's node finds a signal; NULL for a NULL signal. */
void *nt_emit_address(const nt_emitter *emitter, const nt_signal *signal);

/* Appends one phase of a placed plan. Running out of memory marks `tables` as exhausted. */
void nt_plan_emit(const nt_plan *plan, nt_phase phase, nt_frame frame, nt_steps *steps,
                  nt_arena *tables);

void nt_steps_release(nt_steps *steps);

#endif
