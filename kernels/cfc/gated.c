/* The gated cell's scalar twins. */
#include "kernels/cfc/gated.h"

NT_TASKS_KERNEL(gated_join);
NT_TASKS_SIMD_KERNEL(gated);
NT_TASKS_SIMD_KERNEL(gated_back);
NT_TASKS_KERNEL(mask_out);
