/* Turns a matrix round, for the CPU's vector code. No GPU plan has it. */
#ifndef NT_KERNELS_DENSE_TRANSPOSE_H
#define NT_KERNELS_DENSE_TRANSPOSE_H

#include "kernels/support/kernel.h"

typedef struct nt_transpose_arguments {
    uint32_t rows;
    uint32_t columns;
    const float *from; /* [columns, rows] */
    float *to;         /* [rows, columns] */
} nt_transpose_arguments;

extern const nt_kernel nt_transpose_kernel;

#endif
