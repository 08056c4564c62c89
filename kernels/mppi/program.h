/* A rollout as a short program over *slots*, each of which holds one value of each rollout. A back
 * end runs it for many rollouts side by side. graphs/plan/rollout builds one. */
#ifndef NT_KERNELS_MPPI_PROGRAM_H
#define NT_KERNELS_MPPI_PROGRAM_H

#include <float.h>

#include "kernels/elementwise/formula.h"
#include "kernels/support/clock.h"
#include "kernels/support/label_range.h"

NT_BEGIN_C

enum {
    NT_SLOT_ZERO,
    NT_SLOT_ONE
};

/* Each works on `size` slots from `to` on. Its operands are a, b, c and d. */
typedef enum nt_instruction_kind {
    NT_DO_TERM,         /* a b c + d, which also copies, adds and subtracts */
    NT_DO_COST,         /* adds the same to the rollout's cost */
    NT_DO_UNARY,        /* function(a) */
    NT_DO_BINARY,       /* function(a, b) */
    NT_DO_FOLD,         /* a binary function over each run of b slots, from a on */
    NT_DO_PRODUCT,      /* function(weights times the b slots from a on, plus a bias) */
    NT_DO_HALF_PRODUCT, /* the same on tensor cores, with factors in f16 and sums in f32 */
} nt_instruction_kind;

#define NT_OPERANDS 4

typedef struct nt_instruction {
    uint8_t kind;
    uint8_t function;
    uint16_t broadcasts; /* a bit for each operand that is one slot for all */
    uint32_t to;
    uint32_t size;
    uint32_t weights; /* where a product's are among the packed floats */
    uint32_t operands[NT_OPERANDS];
} nt_instruction;

NT_SHARED uint32_t nt_operand_slot(const nt_instruction *in, unsigned operand, uint32_t i) {
    return in->operands[operand] + (in->broadcasts >> operand & 1 ? 0 : i);
}

/* A slot's value when a rollout starts. */
typedef struct nt_slot_load {
    const float *from; /* or NULL for `number` */
    float number;
    uint32_t slot : 31;
    uint32_t is_memory : 1; /* so it is `number` at a stream's start */
} nt_slot_load;

NT_SHARED float nt_slot_load_value(nt_slot_load load, const nt_clock *clock) {
    return load.from && (!load.is_memory || nt_clock_streams(clock)->age) ? *load.from
                                                                          : load.number;
}

/* A rollout runs SETUP. Then it takes its actions and runs STEP, followed by CARRY, or at its last
 * step by FINAL. */
typedef enum nt_section {
    NT_SECTION_SETUP,
    NT_SECTION_STEP,
    NT_SECTION_CARRY,
    NT_SECTION_FINAL,
    NT_SECTIONS
} nt_section;

/* A layer's weights as they lie in the model, to be packed for the rollouts. */
typedef struct nt_packing {
    const float *weights;         /* [outputs, inputs] */
    const float *bias;            /* or NULL */
    const double *wide;           /* in place of those: [outputs, inputs + 1], with the bias last */
    const nt_label_range *ranges; /* in place of all: it packs the low bounds, and then the high */
    uint32_t inputs;
    uint32_t outputs;
    uint32_t to;
    /* Not 0: it is for tensor cores, and padded to so many tiles. */
    uint32_t input_tiles;
    uint32_t output_tiles;
} nt_packing;

/* 0 beyond the matrix. */
NT_SHARED float nt_packing_weight(const nt_packing *p, uint32_t out, uint32_t in) {
    if (out >= p->outputs || in >= p->inputs)
        return 0;
    if (p->wide)
        return (float)p->wide[(size_t)out * (p->inputs + 1) + in];
    return p->weights[(size_t)out * p->inputs + in];
}

NT_SHARED float nt_packing_bias(const nt_packing *p, uint32_t out) {
    if (out >= p->outputs)
        return 0;
    if (p->wide)
        return (float)p->wide[(size_t)out * (p->inputs + 1) + p->inputs];
    return p->bias ? p->bias[out] : 0;
}

/* In f32, outputs go in groups: [groups, 1 + inputs, NT_PACKED_GROUP], with the bias first. */
#define NT_PACKED_GROUP 4

#define NT_TILE 16U /* a side of what tensor cores multiply at once */
#define NT_WIDEST_TILES 4U

/* Whether tensor cores apply it themselves, so that a layer's outputs can stay in registers. */
NT_SHARED bool nt_half_fuses(nt_function f) {
    return f == NT_LINEAR || f == NT_RELU || f == NT_TANH || f == NT_SILU || f == NT_ELU;
}

/* Bounds are told by their lack of inputs, since this is also asked before `ranges` is set. */
NT_SHARED size_t nt_packing_floats(const nt_packing *p) {
    if (!p->inputs)
        return nt_round_up(2 * (size_t)p->outputs, 4);
    if (p->input_tiles)
        return (size_t)p->output_tiles * NT_TILE * (1 + p->input_tiles * NT_TILE / 2);
    return nt_round_up(p->outputs, NT_PACKED_GROUP) * (1 + (size_t)p->inputs);
}

/* One float of any packing but that in halves. */
NT_SHARED float nt_packed_float(const nt_packing *p, uint32_t index) {
    if (p->ranges)
        return (float)nt_range_bound(p->ranges[index % p->outputs],
                                     index < p->outputs ? -FLT_MAX : FLT_MAX);
    const uint32_t row = index / NT_PACKED_GROUP % (1 + p->inputs);
    const uint32_t out =
        index / NT_PACKED_GROUP / (1 + p->inputs) * NT_PACKED_GROUP + index % NT_PACKED_GROUP;
    return row ? nt_packing_weight(p, out, row - 1) : nt_packing_bias(p, out);
}

/* Layers of a step that a warp takes through its registers: the `first` instruction and those after
 * it. The hidden ones have one activation, and are padded to NT_WIDEST_TILES. */
typedef struct nt_rollout_network {
    uint32_t tiles; /* of its inputs, and of its outputs; 0 if there is no network */
    uint32_t first;
    uint32_t layers;
    uint32_t end;                /* the first instruction that it leaves to be run */
    nt_instruction term;         /* of its outputs, which are the first operand */
    nt_instruction followers[2]; /* the next terms, if they are within a tile; or else empty */
    uint32_t carried_to;         /* where that is copied after CARRY, or 0 */
} nt_rollout_network;

typedef struct nt_rollout_program {
    const nt_instruction *instructions; /* with a spare one at the end */
    const nt_slot_load *loads;
    const nt_packing *packings;
    float *packed;
    uint32_t starts[NT_SECTIONS + 1]; /* of each section's instructions */
    uint32_t load_count;
    uint32_t packing_count;
    uint32_t packed_floats;
    uint32_t slots;
    nt_rollout_network network;
} nt_rollout_program;

typedef struct nt_stretch {
    uint32_t begin, end;
} nt_stretch;

/* The instructions of one of a rollout's parts: SETUP, each of its steps, and FINAL. */
NT_SHARED nt_stretch nt_stretch_at(const nt_rollout_program *p, uint32_t part, uint32_t steps) {
    const nt_stretch setup = {0, p->starts[NT_SECTION_STEP]};
    const nt_stretch step = {setup.end, part < steps ? p->starts[NT_SECTION_FINAL]
                                                     : p->starts[NT_SECTION_CARRY]};
    const nt_stretch last = {p->starts[NT_SECTION_FINAL], p->starts[NT_SECTIONS]};
    return !part ? setup : part <= steps ? step : last;
}

NT_END_C

#endif
