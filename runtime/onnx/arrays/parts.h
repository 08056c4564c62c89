/* The parts of a lowering: nodes of our own ops, before they have names and records. */
#ifndef NT_RUNTIME_ONNX_ARRAYS_PARTS_H
#define NT_RUNTIME_ONNX_ARRAYS_PARTS_H

#include "runtime/onnx/arrays/array.h"

typedef enum nt_part_kind {
    NT_PART_STATE,
    NT_PART_CONSTANT,
    NT_PART_SLICE,
    NT_PART_CONCAT,
    NT_PART_GATHER,
    NT_PART_ACTIVATION,
    NT_PART_COMBINE,
    NT_PART_REDUCE,
    NT_PART_SCALE,
    NT_PART_LOOKUP, /* a dense layer with a variant for each row of a table */
    NT_PART_DENSE,  /* this and the later ones are layers */
    NT_PART_CONV,
    NT_PART_LAYER_NORM,
    NT_PART_RMS_NORM,
    NT_PART_LSTM,
    NT_PART_GRU,
} nt_part_kind;

/* The `function` of a reduce part. */
typedef enum nt_part_reduction {
    NT_PART_SUM,
    NT_PART_MEAN,
    NT_PART_MAX,
    NT_PART_MIN,
    NT_PART_PRODUCT,
} nt_part_reduction;

/* Numbers for one of the op's keys, or first values for one of its tensors. */
typedef struct nt_part_entry {
    const char *name; /* NULL past the last */
    const nt_array *values;
    bool trained;
    const char *same_as; /* the name of an earlier part's tensor with the same items, or NULL */
} nt_part_entry;

#define NT_PART_ENTRIES 10

struct nt_part {
    nt_part_kind kind;
    int function;               /* an nt_function, nt_binary_function or nt_part_reduction */
    const char *label;          /* the name of a value in the file that it helps to compute */
    const nt_onnx_node *origin; /* the operator that added it, or NULL */
    nt_source **from;
    size_t from_count;
    nt_source *ports[2]; /* the second may be NULL */
    nt_part_entry keys[NT_PART_ENTRIES];
    nt_part_entry tensors[NT_PART_ENTRIES];
    const char *name; /* once it is a node */
};

/* That a cell keeps its own state in place of `before`. That is right only if the node's `state`
 * feeds `port` back to just those items, which is checked at the end. */
struct nt_cell_state {
    nt_cell_state *next;
    const nt_array *before;
    const nt_source *port;
};

/* Adds a part with one port of `size` channels. */
nt_part *nt_part_add(nt_lowering *l, nt_part_kind kind, size_t size, nt_source *const *from,
                     size_t from_count);

/* The same for one whose only source has the items of `x`. */
nt_part *nt_part_add_on(nt_lowering *l, nt_part_kind kind, size_t size, const nt_array *x);

/* Sets an entry, unless `values` is NULL. */
void nt_part_put(nt_part_entry *entries, const char *name, const nt_array *values);

/* NULL if there is none. */
const nt_array *nt_part_get(const nt_part_entry *entries, const char *name);

void nt_part_set(nt_lowering *l, nt_part *part, const char *key, double number);
size_t nt_part_size(const nt_lowering *l, const nt_part *part, const char *key);

/* A signal with just the items of `a`, which is not empty. It adds what parts that takes. */
nt_source *nt_array_signal(nt_lowering *l, const nt_array *a);

/* The part behind a signal, if it is of that kind and function. `signal` may be NULL. */
static inline nt_part *nt_signal_writer(const nt_source *signal, nt_part_kind kind, int function) {
    nt_part *part = signal ? signal->part : NULL;
    return part && part->kind == kind && part->function == function ? part : NULL;
}

/* The values of a signal that is constant, or else NULL. */
static inline const nt_array *nt_signal_constant(const nt_source *signal) {
    const nt_part *part = nt_signal_writer(signal, NT_PART_CONSTANT, 0);
    return part ? nt_part_get(part->tensors, "value") : NULL;
}

/* Makes it another part, with the same port, one source, and no entries. */
void nt_part_become(nt_part *part, nt_part_kind kind, int function, nt_source *source);

/* Sets each signal's `readers`, counting only what the outputs need. */
void nt_parts_count_readers(nt_lowering *l, nt_source *const *outputs, size_t count);

static inline bool nt_part_is_read(const nt_part *part) {
    return part->ports[0]->readers || (part->ports[1] && part->ports[1]->readers);
}

#endif
