/* The loss kernels, as the back ends see them. */
#include "kernels/loss/loss.h"

#include "kernels/loss/bound.h"

NT_TASKS_KERNEL(bound);
NT_TASKS_KERNEL(loss);
NT_TASKS_KERNEL(score);
