/* The scalar twin of a lone activation. */
#include "kernels/elementwise/elementwise.h"

NT_TASKS_SIMD_KERNEL(activate);
