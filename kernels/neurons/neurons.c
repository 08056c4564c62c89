/* The step of a layer of neurons, as the back ends see it. */
#include "kernels/neurons/neurons.h"

NT_TASKS_SIMD_KERNEL(neurons);
