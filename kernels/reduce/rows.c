/* The kernels that reduce rows, as the back ends see them. */
#include "kernels/reduce/rows.h"

NT_TASKS_SIMD_KERNEL(reduce_rows);
NT_TASKS_SIMD_KERNEL(reduce_rows_back);
