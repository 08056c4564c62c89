/* The replay kernels, as the back ends see them. */
#include "kernels/replay/replay.h"

NT_TASKS_KERNEL(record);
NT_TASKS_KERNEL(pick);
NT_TASKS_KERNEL(gather);
