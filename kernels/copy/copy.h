/* Copies 32-bit words, as between a tensor and a frame. */
#ifndef NT_KERNELS_COPY_COPY_H
#define NT_KERNELS_COPY_COPY_H

#include "kernels/support/kernel.h"

NT_BEGIN_C

typedef struct nt_copy_arguments {
    const void *from;
    void *to;
    size_t words;
} nt_copy_arguments;

NT_KERNEL_DECLARE(copy);

NT_END_C

#endif
