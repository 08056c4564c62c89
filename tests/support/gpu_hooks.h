/* What the tests do between the library and CUDA, through the linker's --wrap. */
#ifndef NT_TESTS_SUPPORT_GPU_HOOKS_H
#define NT_TESTS_SUPPORT_GPU_HOOKS_H

/* From now on the GPU seems to have three multiprocessors, Turing's shared memory and no clusters.
 */
void pretend_small_gpu(void);

#endif
