/* One use of an operator: its inputs and attributes, as the other files here read them. */
#ifndef NT_RUNTIME_ONNX_OPERATORS_CALL_H
#define NT_RUNTIME_ONNX_OPERATORS_CALL_H

#include "runtime/onnx/arrays/compute.h"

typedef struct nt_call {
    nt_lowering *l;
    int64_t opset;
    bool in_main_graph;      /* not in a function or a branch */
    int variant;             /* from the operator's row */
    const nt_array **inputs; /* NULL where one is left out */
    size_t input_count;
    const nt_array **outputs; /* the operator sets those after the first; there is room for three */
    size_t output_count;
    const nt_onnx_attribute **attributes; /* each becomes NULL when it is read */
    size_t attribute_count;
} nt_call;

/* Returns the first output. */
typedef const nt_array *nt_operator_function(nt_call *c);

typedef struct nt_integers {
    bool given;
    size_t count;
    const int64_t *items;
} nt_integers;

static inline const nt_array *nt_call_optional(const nt_call *c, size_t input) {
    return input < c->input_count ? c->inputs[input] : NULL;
}

const nt_array *nt_call_input(const nt_call *c, size_t input);

/* The same for one that must have so many axes or more. */
const nt_array *nt_call_ranked(const nt_call *c, size_t input, size_t least_rank);

/* An input that must be known at load, as a single number or as integers. `what` names it. */
double nt_call_number(const nt_call *c, size_t input, const char *what);
nt_integers nt_call_known(const nt_call *c, size_t input, const char *what);

/* Each attribute can be read once. One that is never read has the operator refused. */
const nt_onnx_attribute *nt_call_attribute(nt_call *c, const char *name);
int64_t nt_call_integer(nt_call *c, const char *name, int64_t otherwise);
double nt_call_float(nt_call *c, const char *name, double otherwise);
const char *nt_call_text(nt_call *c, const char *name, const char *otherwise);
nt_integers nt_call_integers(nt_call *c, const char *name);

/* The position of a text among `choices`, which end with NULL. The first is the default. */
int nt_call_choice(nt_call *c, const char *name, const char *const *choices);

/* What older opsets have as an attribute, and newer ones as an input. */
nt_integers nt_call_list(nt_call *c, const char *name, size_t input);

/* The attribute `axis`, among `rank`. */
size_t nt_call_axis(nt_call *c, int64_t otherwise, size_t rank);

/* A bit for each of those axes. */
unsigned nt_call_axis_set(const nt_call *c, nt_integers axes, size_t rank);

/* Refuses one that is negative. */
size_t nt_call_size(const nt_call *c, int64_t size);

nt_shape nt_call_shape(const nt_call *c, size_t input);

#endif
