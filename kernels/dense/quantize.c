/* The scalar twin of quantising. */
#include "kernels/dense/quantize.h"

NT_TASKS_SIMD_KERNEL(quantize);
