/* What a kernel is to a back end: one struct of arguments, a CPU function and a CUDA launch. */
#ifndef NT_KERNELS_SUPPORT_KERNEL_H
#define NT_KERNELS_SUPPORT_KERNEL_H

#include "kernels/support/executor.h"
#include "kernels/support/simd.h"

NT_BEGIN_C

typedef struct nt_kernel nt_kernel;

/* Where a plan's kernels run. */
typedef struct nt_target {
    bool cuda;
    unsigned multiprocessors; /* CUDA */
    unsigned shared_bytes;    /* CUDA: the most shared memory that a block can ask for */
    bool clusters;            /* CUDA: a chain can run on a cluster of blocks */
    bool weights_change;      /* CUDA: steps of this program write parameters, as act's never do */
    bool tensor_cores;        /* CUDA: three TF32 products there are quicker than one in f32 */
    nt_simd simd;             /* CPU */
    nt_executor *executor;    /* CPU; NULL means the calling thread alone */
} nt_target;

/* The second argument of every CUDA kernel. The back end sets it for the last kernel of act, which
 * tells the host through it that the outputs are readable. See gate.cuh. */
typedef struct nt_gate {
    uint32_t *done;    /* in host memory; NULL for any other kernel */
    uint32_t *arrived; /* in device memory: counts blocks, and is 0 between kernels */
} nt_gate;

typedef struct nt_extent {
    const void *start;
    size_t bytes;
} nt_extent;

static inline nt_extent nt_floats(const float *start, size_t count) {
    nt_extent extent = {start, start ? count * sizeof(float) : 0};
    return extent;
}

/* Whether a link is a layer that the blocks of a cluster can share. */
typedef enum nt_cluster_use {
    NT_CLUSTER_UNUSED,
    NT_CLUSTER_WELCOME,
    NT_CLUSTER_NEEDED, /* it is too large for one block */
} nt_cluster_use;

/* How to launch one step on the GPU. */
typedef struct nt_launch {
    const void *function; /* takes (arguments, nt_gate) */
    unsigned blocks;
    unsigned threads;
    unsigned shared_bytes;
    bool gated;       /* the function ends with nt_gate_leave */
    bool early;       /* it begins with nt_await_earlier */
    bool cooperative; /* its blocks wait for each other, so all must be resident at once */
    /* An nt_link_kind, if the work is small enough to join a chain. */
    int link;
    nt_cluster_use cluster_use;
    unsigned link_threads; /* how many of the chain's it has a use for */
    nt_extent warm[4];     /* what the chain should fetch into its cache at its start */
    /* Where the step before is this kernel of the same node, `merged_function` does both. */
    const nt_kernel *merges_after;
    const void *merged_function;
} nt_launch;

typedef void nt_cpu_function(const void *arguments, const nt_target *target);
typedef nt_launch nt_cuda_function(const void *arguments, const nt_target *target);

struct nt_kernel {
    size_t argument_size;
    nt_cpu_function *cpu[NT_SIMD_COUNT];
    nt_cuda_function *cuda;
    /* Otherwise a CPU flushes subnormals, which decaying states and moments would make slow. */
    bool exact;
};

#if NT_WITH_CUDA
#define NT_CUDA(function) function
#else
#define NT_CUDA(function) NULL
#endif

/* Declares nt_NAME_kernel, which takes nt_NAME_arguments, and its CUDA launch. */
#define NT_KERNEL_DECLARE(name)                                                                    \
    extern const nt_kernel nt_##name##_kernel;                                                     \
    nt_cuda_function nt_##name##_cuda

/* Defines it, from the initialiser of its `cpu`. */
#define NT_KERNEL(name, ...)                                                                       \
    const nt_kernel nt_##name##_kernel = {sizeof(nt_##name##_arguments), __VA_ARGS__,              \
                                          NT_CUDA(nt_##name##_cuda), false}

/* Defines an exact one with vector code, whose family shares one type of `arguments`. */
#define NT_EXACT_KERNEL(name, arguments)                                                           \
    const nt_kernel nt_##name##_kernel = {sizeof(arguments), NT_SIMD_BUILDS(nt_##name),            \
                                          NT_CUDA(nt_##name##_cuda), true}

/* The `cpu` of a kernel whose one plain function serves every instruction set. */
#define NT_SAME_BUILDS(function)                                                                   \
    { function, function, function, function }

/* The multiply-adds from which threads are quicker than one. */
#define NT_WORTH_THREADS ((size_t)1 << 20)

static inline unsigned nt_target_threads(const nt_target *target) {
    return target->executor ? target->executor->threads : 1;
}

static inline void nt_parallel_for(const nt_target *target, nt_task *task, const void *context) {
    if (target->executor)
        target->executor->parallel_for(target->executor, task, context);
    else
        task(context, 0);
}

NT_END_C

#endif
