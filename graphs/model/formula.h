/* A formula as it was parsed: steps for the stack of kernels/elementwise/formula.h. */
#ifndef NT_GRAPHS_MODEL_FORMULA_H
#define NT_GRAPHS_MODEL_FORMULA_H

#include "graphs/model/keys.h"
#include "kernels/elementwise/formula.h"

/* A name in a formula, each once. */
typedef struct nt_formula_operand {
    nt_value name;
    nt_value channel; /* as an NT_KEY_CHANNEL, if one is given in brackets */
} nt_formula_operand;

typedef struct nt_formula {
    const nt_formula_step *steps; /* an operand's has only its number among `operands` */
    uint32_t step_count;
    const nt_formula_operand *operands;
    uint32_t operand_count;
} nt_formula;

#endif
