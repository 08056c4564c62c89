/* What the files that lower a rollout share. */
#ifndef NT_GRAPHS_PLAN_ROLLOUT_PARTS_H
#define NT_GRAPHS_PLAN_ROLLOUT_PARTS_H

#include "graphs/plan/rollout/rollout.h"

typedef struct nt_listed_instruction nt_listed_instruction;
typedef struct nt_listed_load nt_listed_load;
typedef struct nt_listed_packing nt_listed_packing;
typedef struct nt_listed_carry nt_listed_carry;

struct nt_listed_instruction {
    nt_listed_instruction *next;
    nt_instruction instruction;
    nt_listed_packing *packing; /* of a product */
};

/* It is from one of `signal`, `binding` and `packing`, or else it is `number`. */
struct nt_listed_load {
    nt_listed_load *next;
    nt_slots to;
    const nt_signal *signal;
    const void *binding;
    const nt_listed_packing *packing;
    float number;
    bool is_memory;
};

struct nt_listed_packing {
    nt_listed_packing *next;
    nt_rollout_layer layer;
    const nt_tensor *ranges; /* in place of the layer's weights */
    nt_packing packing;      /* without its pointers */
};

/* Slots that take a signal's values at the end of each step. */
struct nt_listed_carry {
    nt_listed_carry *next;
    nt_slots to;
    const nt_signal *from;
};

struct nt_rollout {
    nt_node *planner;
    nt_failure *failure; /* while it is being lowered */
    bool failed;
    const nt_node *lowering;
    nt_section section; /* that gets the instructions whose results vary */
    uint32_t slots;
    nt_slots next;
    nt_slots *signals; /* for each live one; empty until it is lowered */
    bool *varies;      /* for each node */
    struct {
        nt_listed_instruction *first, *last;
    } sections[NT_SECTIONS];
    nt_listed_load *loads;
    nt_listed_packing *packings;
    nt_listed_carry *carries; /* the newest first, as are those two */
};

/* Zeroed memory of the plan's. NULL, and a failure, if there is none or it has failed before. */
void *nt_rollout_take(nt_rollout *r, size_t count, size_t size);

nt_slots nt_rollout_new_slots(nt_rollout *r, size_t size, bool varies);
nt_slots nt_rollout_load(nt_rollout *r, uint32_t size, nt_listed_load load);

/* Adds an NT_DO_TERM or an NT_DO_COST of `x` times `y`. */
void nt_rollout_add_term(nt_rollout *r, nt_instruction_kind kind, nt_slots to, nt_slots x,
                         nt_slots y);

#endif
