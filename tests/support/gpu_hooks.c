/* Makes a GPU seem small, and lists kernels for tools/sanitize_gpu.py: with NEUROTICK_LIST_KERNELS
 * set, a test prints "has kernel NAME" for each in the library, and "runs kernel NAME" for each
 * that an engine puts in a graph or a chain. */
#include "tests/support/gpu_hooks.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "graphs/backends/backend.h"
#include "kernels/chain/chain.h"

static bool is_small;
static bool has_tensor_cores;

void pretend_small_gpu(bool keeps_tensor_cores) {
    is_small = true;
    has_tensor_cores = keeps_tensor_cores;
}

#if NT_WITH_CUDA

#define MAX_KERNELS 1024

/* They are registered before main, so only `listed` changes once there are threads. */
static struct {
    const void *function;
    const char *name;
    atomic_bool listed;
} kernels[MAX_KERNELS];
static size_t kernel_count;

static void list(const void *function) {
    for (size_t i = 0; i < kernel_count; ++i) {
        if (kernels[i].function == function && !atomic_exchange(&kernels[i].listed, true))
            printf("runs kernel %s\n", kernels[i].name);
    }
}

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__), __wrap_##name(__VA_ARGS__);                                   \
    type __wrap_##name(__VA_ARGS__)

WRAP(void, __cudaRegisterFunction, void **module, const char *function, char *device_function,
     const char *name, int thread_limit, void *thread, void *block, void *block_size,
     void *grid_size, int *warp_size) {
    if (getenv("NEUROTICK_LIST_KERNELS")) {
        if (kernel_count == MAX_KERNELS)
            abort();
        printf("has kernel %s\n", name);
        kernels[kernel_count].function = function;
        kernels[kernel_count++].name = name;
    }
    __real___cudaRegisterFunction(module, function, device_function, name, thread_limit, thread,
                                  block, block_size, grid_size, warp_size);
}

/* A kernel node's parameters start with its function. */
WRAP(int, cudaGraphAddKernelNode, void *node, void *graph, const void *after, size_t after_count,
     const void *const *parameters) {
    list(*parameters);
    return __real_cudaGraphAddKernelNode(node, graph, after, after_count, parameters);
}

/* A link runs the same device code in a chain as in the kernel that it has for itself. */
WRAP(void, nt_chain_add, nt_chain_arguments *chain, const nt_launch *link, const void *arguments,
     size_t bytes, nt_link_order order) {
    list(link->function);
    __real_nt_chain_add(chain, link, arguments, bytes, order);
}

WRAP(bool, nt_device_open, void *device, nt_backend *backend, nt_failure *failure) {
    for (size_t i = 0; i < kernel_count; ++i)
        kernels[i].listed = false;
    const bool opened = __real_nt_device_open(device, backend, failure);
    if (is_small)
        backend->target =
            (nt_target){.cuda = true,
                        .multiprocessors = 3,
                        .shared_bytes = 64 << 10,
                        .tensor_cores = has_tensor_cores && backend->target.tensor_cores};
    return opened;
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

#endif
