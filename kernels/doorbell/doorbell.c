/* The doorbell kernel, which only a GPU has. */
#include "kernels/doorbell/doorbell.h"

NT_KERNEL(doorbell, NT_SAME_BUILDS(NULL));
