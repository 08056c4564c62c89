/* The optimizer's scalar twin. */
#include "kernels/optim/optim.h"

void nt_descend_scalar(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_optimizer_arguments *a = arguments;
    for (const nt_chunk *chunk = a->chunks;
         a->decision->steps && chunk < a->chunks + a->chunk_count; ++chunk) {
        for (uint32_t i = 0; i < chunk->count; ++i)
            nt_trainee_step(a->settings, *a->decision, chunk, i, nt_trainee_load(chunk, i));
    }
}

NT_TASKS_SIMD_KERNEL(measure);
NT_TASKS_KERNEL(decide);
NT_KERNEL(descend, NT_SIMD_BUILDS(nt_descend));
