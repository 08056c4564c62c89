/* How an rls node learns from one sample. docs/ops.md gives the rules to users.
 *
 * It takes three kernels. `rls_project` gives the innovations and the answers. `rls_weigh`, which
 * is one task, makes every decision and moves D. `rls_update` then changes each row of V by itself,
 * with its feature's weights. */
#ifndef NT_KERNELS_RLS_FIT_H
#define NT_KERNELS_RLS_FIT_H

#include "kernels/rls/readout.h"
#include "kernels/rls/sample.h"
#include "kernels/rls/weigh.h"

NT_BEGIN_C

typedef nt_rls_sample_arguments nt_rls_project_arguments, nt_rls_update_arguments;

NT_SHARED size_t nt_rls_project_tasks(const nt_rls_sample_arguments *a) {
    return (size_t)a->size + 1 + a->outputs;
}

NT_SHARED void nt_rls_project_task(const nt_rls_sample_arguments *a, size_t index) {
    const size_t n = a->size + 1;
    const float *x = nt_rls_features(a);
    if (index >= n) {
        const double answer = nt_rls_estimate(a->weight + (index - n) * n, x, a->size, 1);
        if (NT_LANE == 0)
            a->lessons[index - n].answer = answer;
        return;
    }
    for (uint32_t group = 0; group < nt_rls_groups_in_use(a); ++group) {
        const double *column = nt_rls_factor(a, group) + nt_factor_column(index);
        double sum = 0;
        NT_ACROSS(i, 0, (uint32_t)index) {
            sum += column[i + 1] * x[i];
        }
        NT_SUM_LANES(sum);
        if (NT_LANE == 0)
            a->innovations[group * n + index] = sum + column[0];
    }
}

NT_SHARED size_t nt_rls_update_tasks(const nt_rls_sample_arguments *a) {
    return (size_t)a->size + 1;
}

NT_SHARED void nt_rls_update_task(const nt_rls_sample_arguments *a, size_t index) {
    const uint32_t n = a->size + 1;
    const uint32_t row = (uint32_t)index;
    const uint32_t groups = nt_rls_groups_in_use(a);
    for (uint32_t group = 0; group < groups; ++group) {
        const nt_rls_orders orders = a->orders[group];
        double *factor = nt_rls_factor(a, group);
        for (uint32_t which = 0; which < orders.observations; ++which) {
            const double gain =
                nt_factor_change_row(factor, n, row, nt_rls_changes(a, group, which), NULL);
            NT_ACROSS(out, 0, a->outputs) {
                const nt_rls_lesson *lesson = &a->lessons[out];
                if (lesson->group == group)
                    *nt_rls_weight(a, out, row) += lesson->steps[which] * gain;
            }
        }
        NT_ACROSS(j, row, orders.splits_to ? n : 0) {
            const size_t at = nt_factor_column(j) + row;
            nt_rls_factor(a, orders.splits_to)[at] = factor[at];
        }
    }
}

NT_KERNEL_DECLARE(rls_project);
NT_KERNEL_DECLARE(rls_weigh);
NT_KERNEL_DECLARE(rls_update);
NT_SIMD_DECLARE(nt_cpu_function, nt_rls_project);
NT_SIMD_DECLARE(nt_cpu_function, nt_rls_weigh);
NT_SIMD_DECLARE(nt_cpu_function, nt_rls_update);

NT_END_C

#endif
