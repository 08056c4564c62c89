/* The scalar twin of a lone activation. */
#include "kernels/dense/activate.h"

NT_TASKS_SIMD_KERNEL(activate);
