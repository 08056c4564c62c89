/* The transposing kernel on a CPU. */
#include "kernels/dense/transpose.h"

NT_TASKS_KERNEL(transpose);
