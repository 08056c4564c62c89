/* The loss kernels, as the back ends see them. */
#include "kernels/loss/loss.h"

NT_TASKS_KERNEL(loss);
NT_TASKS_KERNEL(score);
