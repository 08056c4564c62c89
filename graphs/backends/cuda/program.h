/* A list of steps as CUDA launches, and as a graph that replays them. */
#ifndef NT_GRAPHS_BACKENDS_CUDA_PROGRAM_H
#define NT_GRAPHS_BACKENDS_CUDA_PROGRAM_H

#include "graphs/backends/cuda/device.h"

typedef struct nt_cuda_call {
    nt_launch launch;
    void *arguments;
    struct nt_chain_arguments *chain; /* the same, if it is one */
    nt_gate gate;
} nt_cuda_call;

/* Starts zeroed. Emit into `steps`, place their tables, then build. */
typedef struct nt_program {
    nt_steps steps;
    nt_cuda_call *calls;
    size_t call_count;
    uint32_t *done;        /* what its last kernel sets, or NULL */
    cudaGraphExec_t graph; /* NULL with graphs off, or nothing to do */
} nt_program;

/* If `gate.done` is set, the program's last kernel signals through it. */
bool nt_program_build(nt_program *program, const nt_device *device, const nt_target *target,
                      nt_gate gate, nt_failure *failure);

bool nt_program_launch(const nt_program *program, cudaStream_t stream, nt_failure *failure);
void nt_program_release(nt_program *program);

/* Makes a program of `steps`, and times `count` launches of it between two events. */
bool nt_program_time(const nt_steps *steps, nt_device *device, const nt_target *target,
                     int64_t *times_ns, size_t count, nt_failure *failure);

#endif
