/* The convolution's kernels, as the back ends see them. */
#include "kernels/conv/conv.h"

#include "kernels/conv/patches.h"

NT_TASKS_SIMD_KERNEL(conv);
NT_TASKS_KERNEL(fold);
NT_TASKS_KERNEL(unfold);
