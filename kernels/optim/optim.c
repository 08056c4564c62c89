/* The optimizer's scalar twin. */
#include "kernels/optim/optim.h"

void nt_descend_scalar(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_optimizer_arguments *a = arguments;
    for (const nt_chunk *chunk = a->chunks; chunk < a->chunks + a->chunk_count; ++chunk) {
        nt_chunk_obey(chunk, a->decision->verdict, 0, 1);
        for (uint32_t i = 0; a->decision->steps && i < chunk->count; ++i)
            nt_trainee_step(a->settings, *a->decision, chunk, i, nt_trainee_load(chunk, i));
    }
}

NT_TASKS_SIMD_KERNEL(measure);
NT_TASKS_KERNEL(decide);
NT_KERNEL(descend, NT_SIMD_BUILDS(nt_descend));
