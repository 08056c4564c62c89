/* Arithmetic on arrays. What is constant is folded, and the rest becomes parts. A result has the
 * type of the first operand. */
#ifndef NT_RUNTIME_ONNX_ARRAYS_COMPUTE_H
#define NT_RUNTIME_ONNX_ARRAYS_COMPUTE_H

#include "kernels/elementwise/functions.h"
#include "runtime/onnx/arrays/parts.h"

const nt_array *nt_array_apply(nt_lowering *l, nt_function function, const nt_array *x);

/* The operands are broadcast. */
const nt_array *nt_array_combine(nt_lowering *l, nt_binary_function function, const nt_array *x,
                                 const nt_array *y);

/* The same with a number for `y`. */
const nt_array *nt_array_adjust(nt_lowering *l, nt_binary_function function, const nt_array *x,
                                double y);

/* 1 where `x` is 0, and 0 elsewhere. */
static inline const nt_array *nt_array_not(nt_lowering *l, const nt_array *x) {
    return nt_array_adjust(l, NT_EQUAL, x, 0);
}

const nt_array *nt_array_where(nt_lowering *l, const nt_array *condition, const nt_array *x,
                               const nt_array *y);

const nt_array *nt_array_cast(nt_lowering *l, const nt_array *x, int type);

/* Over the last axis, which is dropped. */
const nt_array *nt_array_reduce(nt_lowering *l, nt_part_reduction function, const nt_array *x);

/* From each row of `rows` [..., n], the value where `chosen` [..., n] is 1. They are broadcast. */
static inline const nt_array *nt_array_choose(nt_lowering *l, const nt_array *rows,
                                              const nt_array *chosen) {
    return nt_array_reduce(l, NT_PART_SUM, nt_array_combine(l, NT_MASK, rows, chosen));
}

/* x [..., inputs] times the transpose of weight [units, inputs], plus a bias [units] or NULL. */
const nt_array *nt_array_linear(nt_lowering *l, const nt_array *x, const nt_array *weight,
                                const nt_array *bias);

/* As NumPy's matmul. */
const nt_array *nt_array_matmul(nt_lowering *l, const nt_array *a, const nt_array *b);

#endif
