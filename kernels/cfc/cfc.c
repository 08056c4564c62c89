/* The cell's kernels. The twin of a window kernel is the run of single steps that it replaces. */
#include "kernels/cfc/cfc.h"

NT_TASKS_SIMD_KERNEL(cell);
NT_TASKS_SIMD_KERNEL(cell_back);
NT_KERNEL(cfc_window, NT_SAME_BUILDS(NULL));
NT_KERNEL(cfc_window_back, NT_SAME_BUILDS(NULL));
