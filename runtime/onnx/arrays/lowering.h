/* One lowering of a graph. It runs the graph on arrays whose items are not numbers, but places: in
 * a constant, or in a signal. An operator that only moves items then costs nothing in a tick, one
 * on constants is folded, and each weight is known by its place in the file.
 *
 * All memory is the lowering's own. So a refusal, or a lack of memory, jumps straight to `escape`,
 * and no function that takes a lowering returns an error. */
#ifndef NT_RUNTIME_ONNX_ARRAYS_LOWERING_H
#define NT_RUNTIME_ONNX_ARRAYS_LOWERING_H

#include <setjmp.h>

#include "graphs/model/name_map.h"
#include "graphs/ops/onnx.h"
#include "runtime/onnx/file/file.h"
#include "runtime/onnx/file/messages.h"

typedef struct nt_part nt_part;

/* What items are places in: a constant if it has `numbers`, and else a signal. */
typedef struct nt_source {
    uint32_t id;
    uint32_t size;
    const char *name; /* of a weight or an input, in the file; or NULL */

    const double *numbers;
    nt_onnx_tensor *stored; /* if it is a weight */
    bool folded;            /* another constant was computed from it */
    uint8_t *uses;          /* for each number, up to 2; NULL until one is counted */

    nt_part *part; /* whose port it is; NULL for an input */
    const char *port;
    const nt_value *fed_by; /* an input's source in the model, or NULL */
    size_t readers;
} nt_source;

typedef struct nt_cell_state nt_cell_state;

typedef struct nt_lowering {
    const nt_onnx_file *file;
    const nt_onnx_model *model;
    const nt_model_node *node;
    const nt_onnx_node *at; /* what is being lowered, or NULL */
    nt_failure *failure;
    jmp_buf escape;
    nt_onnx_budget budget;
    nt_pool pool;

    nt_source **sources; /* by id */
    size_t source_count;
    size_t source_capacity;
    nt_part **parts; /* each after its sources */
    size_t part_count;
    size_t part_capacity;
    nt_name_map known; /* see nt_lowering_remember */
    uint64_t scope_count;

    bool spells_out_cells; /* even those whose state could be their own */
    nt_cell_state *cell_states;
} nt_lowering;

/* Returns NULL when out of memory. It is on the heap so that a jump leaves its fields defined. */
nt_lowering *nt_lowering_start(const nt_onnx_file *file, const nt_model_node *node,
                               nt_failure *failure);
void nt_lowering_end(nt_lowering *l);

/* The message gets the file's name, and that of the operator. */
_Noreturn void nt_lowering_refuse(nt_lowering *l, const char *format, ...) NT_PRINTF(2);

/* For a failure that is set already. */
_Noreturn void nt_lowering_leave(nt_lowering *l);

#define nt_lowering_require(l, condition, ...)                                                     \
    ((condition) ? (void)0 : nt_lowering_refuse(l, __VA_ARGS__))

_Noreturn void nt_lowering_lack_memory(nt_lowering *l);

/* These two take what an allocation returned. */
static inline void nt_lowering_check(nt_lowering *l, bool allocated) {
    if (!allocated)
        nt_lowering_lack_memory(l);
}

static inline void *nt_lowering_got(nt_lowering *l, void *memory) {
    nt_lowering_check(l, memory);
    return memory;
}

/* Zeroed memory. */
void *nt_lowering_take(nt_lowering *l, size_t count, size_t size);

/* Charges work that takes no memory, so that the budget bounds the time too. */
void nt_lowering_spend(nt_lowering *l, size_t steps);

nt_source *nt_lowering_add_source(nt_lowering *l, size_t size);

/* A table by `kind`, which is a letter, a number such as a scope's, and a name. The first thing
 * under a key stays, and NULL is recalled where there is none. */
void nt_lowering_remember(nt_lowering *l, char kind, uint64_t number, const char *name,
                          const void *thing);
void *nt_lowering_recall(nt_lowering *l, char kind, uint64_t number, const char *name);

#endif
