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

/* It is from one of `signal`, `input_offset`, `binding` and `packing`, or else it is `number`. */
struct nt_listed_load {
    nt_listed_load *next;
    nt_slots to;
    const nt_signal *signal;
    size_t input_offset; /* among a frame's inputs, where 0 is the clock's */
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

nt_slots nt_rollout_copy(nt_rollout *r, nt_slots x);

/* Adds an NT_DO_TERM or an NT_DO_COST of `x` times `y`. */
void nt_rollout_add_term(nt_rollout *r, nt_instruction_kind kind, nt_slots to, nt_slots x,
                         nt_slots y);

/* ---- For laying out. `reads` has how often each slot is read. ---- */

#define NT_ADDEND 3 /* a term's last operand */

/* 1 * 1 * 1 + 0. */
static inline nt_instruction nt_empty_term(uint8_t kind, uint32_t to, uint32_t size) {
    return (nt_instruction){kind, .broadcasts = 0xf, .to = to, .size = size,
                            .operands = {NT_SLOT_ONE, NT_SLOT_ONE, NT_SLOT_ONE, NT_SLOT_ZERO}};
}

static inline bool nt_is_read_once(const nt_instruction *in, const uint8_t *reads) {
    bool once = true;
    for (size_t i = 0; i < in->size; ++i)
        once &= reads[in->to + i] == 1;
    return once;
}

/* Which operand of `term` is all that `earlier` wrote, slot for slot; or NT_OPERANDS. */
static inline unsigned nt_operand_from(const nt_instruction *earlier, const nt_instruction *term) {
    unsigned place = 0;
    while (place < NT_OPERANDS && term->operands[place] != earlier->to)
        ++place;
    const bool fits =
        term->size == earlier->size && (term->size == 1 || !(term->broadcasts >> place & 1));
    return fits ? place : NT_OPERANDS;
}

static inline bool nt_is_slot(const nt_instruction *in, unsigned operand, uint32_t slot) {
    return in->operands[operand] == slot && in->broadcasts >> operand & 1;
}

static inline void nt_take_operand(nt_instruction *to, unsigned place, const nt_instruction *from,
                                   unsigned operand) {
    to->operands[place] = from->operands[operand];
    to->broadcasts =
        (uint16_t)((to->broadcasts & ~(1U << place)) | (from->broadcasts >> operand & 1U) << place);
}

/* Finds the longest run of a step's layers that can be its network, and pads their packings.
 * Returns the first of them, or NULL. */
const nt_listed_instruction *nt_rollout_find_network(const nt_rollout *r, const uint8_t *reads,
                                                     nt_rollout_network *network);

/* Once `table` is filled: has it take over the terms that follow it, and the first one's carry. */
void nt_rollout_fuse_network(const nt_listed_instruction *first, const uint8_t *reads,
                             nt_instruction *table, nt_rollout_program *program);

#endif
