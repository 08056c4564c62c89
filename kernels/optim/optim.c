/* The optimizer's scalar twin, and its kernels as the back ends see them. */
#include "kernels/optim/decide.h"
#include "kernels/optim/rows.h"
#include "kernels/optim/units.h"

static void step_chunk(const nt_optimizer_settings *s, nt_decision d, const nt_chunk *chunk) {
    for (uint32_t i = 0; i < chunk->count; ++i)
        nt_trainee_step(s, d, chunk, i, nt_trainee_load(chunk, i));
}

void nt_descend_scalar(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_optimizer_arguments *a = arguments;
    for (const nt_chunk *chunk = a->chunks; chunk < a->chunks + a->chunk_count; ++chunk) {
        nt_chunk_obey(chunk, a->decision->verdict, 0, 1);
        if (a->decision->steps)
            step_chunk(a->settings, *a->decision, chunk);
    }
}

void nt_descend_rows_by(const nt_rows_arguments *a, nt_chunk_stepper *step) {
    const nt_decision d = *a->decision;
    for (uint32_t i = 0, count = nt_visit_count(a, d); i < count; ++i) {
        const uint32_t row = nt_visited_row(a, d, i);
        const nt_chunk chunk = nt_row_chunk(a, row);
        nt_chunk_obey(&chunk, nt_row_verdict(a, d, row), 0, 1);
        if (d.steps) {
            nt_row_stamp(a, row);
            step(a->settings, d, &chunk);
        }
    }
}

void nt_descend_rows_scalar(const void *arguments, const nt_target *target) {
    (void)target;
    nt_descend_rows_by(arguments, step_chunk);
}

NT_TASKS_SIMD_KERNEL(measure);
NT_TASKS_SIMD_KERNEL(measure_rows);
NT_TASKS_KERNEL(decide);
NT_TASKS_KERNEL(survey_inputs);
NT_TASKS_KERNEL(survey_labels);
NT_TASKS_KERNEL(into_units);
NT_TASKS_KERNEL(out_of_units);
NT_KERNEL(descend, NT_SIMD_BUILDS(nt_descend));
NT_KERNEL(descend_rows, NT_SIMD_BUILDS(nt_descend_rows));
