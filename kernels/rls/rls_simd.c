/* The RLS readout and the passes over its factor, on vectors. */
#include "kernels/rls/bank.h"
#include "kernels/rls/factor_simd.h"

static inline double estimate(const double *weight, const float *x, size_t size) {
    typedef float narrow __attribute__((vector_size(sizeof(nt_wide) / 2), aligned(4), may_alias));
    nt_wide sums = {0};
    size_t i = 0;
    for (; i + NT_WIDE_LANES <= size; i += NT_WIDE_LANES)
        sums +=
            nt_wide_load(weight + i) * __builtin_convertvector(*(const narrow *)(x + i), nt_wide);
    double sum = i ? nt_wide_sum(sums) : 0;
    for (size_t k = 0; k < size % NT_WIDE_LANES; ++k)
        sum += weight[i + k] * x[i + k];
    return sum + weight[size];
}

void NT_SIMD_NAME(nt_rls)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_rls_arguments *a = arguments;
    for (size_t i = 0; a->per_channel && i < nt_rls_tasks(a); ++i)
        nt_rls_task(a, i);
    float *y = a->y;
    for (size_t row = 0; !a->per_channel && row < a->rows; ++row) {
        for (size_t out = 0; out < a->outputs; ++out)
            *y++ = nt_rls_answer(
                a, row, out,
                estimate(a->weight + out * (a->size + 1), a->x + row * a->size, a->size));
    }
}

static bool has_label(const nt_rls_sample_arguments *a, uint32_t group) {
    bool found = false;
    for (size_t out = 0; !found && out < a->outputs; ++out)
        found = isfinite(nt_rls_labels(a)[out]) &&
                nt_rls_index(a->channels[out].group, nt_rls_groups_in_use(a)) == group;
    return found;
}

static inline double *spare_column(const nt_rls_sample_arguments *a) {
    return a->innovations + nt_round_up((size_t)a->max_groups * (a->size + 1), NT_FACTOR_ALIGN);
}

void NT_SIMD_NAME(nt_rls_project)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_rls_sample_arguments *a = arguments;
    if (!nt_rls_has_sample(a))
        return;
    const size_t n = a->size + 1;
    const float *x = nt_rls_features(a);
    double *features = spare_column(a);
    features[0] = 1;
    for (size_t i = 0; i < a->size; ++i)
        features[i + 1] = x[i];
    for (size_t i = n; i < nt_factor_padded(a->size); ++i)
        features[i] = 0;
    for (size_t out = 0; out < a->outputs; ++out)
        a->lessons[out].answer = estimate(a->weight + out * n, x, a->size);
    for (uint32_t group = 0; group < nt_rls_groups_in_use(a); ++group) {
        if (a->status->splits != 0 && !has_label(a, group))
            continue;
        nt_factor_project_wide(nt_rls_factor(a, group), (uint32_t)n, features,
                               nt_rls_innovations(a, group));
    }
}

void NT_SIMD_NAME(nt_rls_weigh)(const void *arguments, const nt_target *target) {
    (void)target;
    nt_rls_weigh_task(arguments, 0);
}

static void observe(const nt_rls_sample_arguments *a, uint32_t group, uint32_t which) {
    const size_t n = a->size + 1;
    double *restrict gains = spare_column(a);
    nt_factor_change_all_wide(nt_rls_factor(a, group), (uint32_t)n, 0,
                              nt_rls_changes(a, group, which), gains);
    for (size_t out = 0; out < a->outputs; ++out) {
        if (a->lessons[out].group != group)
            continue;
        const double step = a->lessons[out].steps[which];
        double *restrict weight = a->weight + out * n;
        for (size_t i = 0; i < a->size; ++i)
            weight[i] += step * gains[i + 1];
        weight[a->size] += step * gains[0];
    }
}

void NT_SIMD_NAME(nt_rls_update)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_rls_sample_arguments *a = arguments;
    for (uint32_t group = 0; group < nt_rls_groups_in_use(a); ++group) {
        const nt_rls_orders orders = a->orders[group];
        for (uint32_t which = 0; which < orders.observations; ++which)
            observe(a, group, which);
        if (orders.splits_to)
            memcpy(nt_rls_factor(a, orders.splits_to), nt_rls_factor(a, group),
                   nt_factor_column(a->size + 1) * sizeof(double));
    }
}

void NT_SIMD_NAME(nt_rls_bank)(const void *arguments, const nt_target *target) {
    const nt_rls_bank_arguments *a = arguments;
    for (size_t member = 0; member < a->members; ++member) {
        nt_rls_bank_deal(a, member);
        nt_rls_sample_arguments sample = a->samples[member];
        for (sample.stream = 0; sample.stream < a->streams; ++sample.stream) {
            NT_SIMD_NAME(nt_rls_project)(&sample, target);
            if (a->questions) {
                const nt_rls_sample_arguments question =
                    nt_rls_question(&sample, &sample.weighing->asked);
                NT_SIMD_NAME(nt_rls_project)(&question, target);
            }
            NT_SIMD_NAME(nt_rls_weigh)(&sample, target);
            NT_SIMD_NAME(nt_rls_update)(&sample, target);
        }
    }
}
