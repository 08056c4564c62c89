/* What the tests do between the library and CUDA, through the linker's --wrap. */
#ifndef NT_TESTS_SUPPORT_GPU_HOOKS_H
#define NT_TESTS_SUPPORT_GPU_HOOKS_H

#include <stdbool.h>

/* From now on the GPU seems to have three multiprocessors, Turing's shared memory and no clusters.
 * Its products use no tensor cores, unless it keeps those. */
void pretend_small_gpu(bool keeps_tensor_cores);

#endif
