/* The sparse layer's loops on vectors. */
#include "kernels/sparse/sparse.h"

#include "kernels/dense/quantize_simd.h"
#include "kernels/elementwise/functions_simd.h"
#include "kernels/sparse/pairwise.h"

/* Fresh rows come from main memory, so the time goes with how many loads are under way. So many
 * rows are read side by side. */
#define TOGETHER 4

typedef struct row_group {
    const float *own[TOGETHER];
    const float *shared[TOGETHER];
} row_group;

/* Past the list's end it repeats the last. */
static row_group group_at(const nt_sparse_arguments *a, const uint32_t *features, size_t first,
                          size_t length) {
    row_group group = {0};
    for (size_t k = 0; k < TOGETHER; ++k) {
        const uint32_t feature = features[nt_min_size(first + k, length - 1)];
        group.own[k] = a->table.values + (size_t)feature * a->width;
        if (a->shared.rows)
            group.shared[k] = a->shared.values + (size_t)(feature % a->shared.rows) * a->width;
    }
    return group;
}

NT_ALWAYS_INLINE void add_rows(const row_group *now, size_t count, float scale, float *sums,
                               size_t i, size_t left) {
    nt_vec sum = nt_vec_load_up_to(sums + i, left);
#pragma GCC unroll 8
    for (size_t k = 0; k < count; ++k) {
        nt_vec row = nt_vec_load_up_to(now->own[k] + i, left);
        if (now->shared[0])
            row += nt_vec_load_up_to(now->shared[k] + i, left);
        sum += nt_vec_in_quanta(row, scale);
    }
    nt_vec_store_up_to(sums + i, left, sum);
}

static void sum(const nt_sparse_arguments *a, size_t sample) {
    const uint32_t *features = a->lists.features + sample * a->lists.max;
    const size_t length = a->lists.lengths[sample];
    const size_t width = a->width;
    const float scale = a->scale;
    float *sums = memset(a->sums + sample * width, 0, width * sizeof(float));
    for (size_t first = 0; first < length; first += TOGETHER) {
        const row_group now = group_at(a, features, first, length);
        size_t i = 0;
        for (; first + TOGETHER <= length && i + NT_LANES <= width; i += NT_LANES)
            add_rows(&now, TOGETHER, scale, sums, i, NT_LANES);
        for (; i < width; i += NT_LANES)
            add_rows(&now, nt_min_size(TOGETHER, length - first), scale, sums, i, width - i);
    }
    for (size_t i = 0; i < width; i += NT_LANES)
        nt_vec_store_up_to(sums + i, width - i,
                           nt_vec_load_up_to(sums + i, width - i) * nt_quantum(scale) +
                               nt_vec_load_up_to(a->bias + i, width - i));
}

static void add(float *to, const float *from, size_t count) {
    for (size_t i = 0; i < count; i += NT_LANES)
        nt_vec_put(to + i, count - i, true, nt_vec_load_up_to(from + i, count - i));
}

void NT_SIMD_NAME(nt_sparse)(const void *arguments, const nt_target *target) {
    nt_sparse_run(arguments, target, (nt_sparse_loops){sum, add});
}

NT_ALWAYS_INLINE void pair_up(const nt_pairwise_arguments *arguments, bool back) {
    const nt_pairwise_arguments a = *arguments;
    const nt_function activation = a.clips ? NT_CRELU : NT_LINEAR;
    for (size_t sample = 0; sample < a.samples; ++sample) {
        float *sums = a.sums + (sample * a.outputs << a.pairs);
        for (size_t i = 0, at = sample * a.outputs; i < a.outputs; i += NT_LANES, at += NT_LANES) {
            const size_t left = a.outputs - i;
            const nt_vec low = nt_vec_load_up_to(sums + i, left);
            const nt_vec high =
                a.pairs ? nt_vec_load_up_to(sums + a.outputs + i, left) : nt_vec_splat(1);
            if (!back) {
                nt_vec_store_up_to(a.y + at, left,
                                   nt_vec_unary(activation, low) * nt_vec_unary(NT_CRELU, high));
                continue;
            }
            const nt_vec gradient = nt_vec_load_up_to(a.gradient + at, left);
            nt_vec_store_up_to(sums + i, left,
                               gradient * nt_vec_unary(NT_CRELU, high) *
                                   nt_vec_unary_slope(activation, low));
            if (a.pairs)
                nt_vec_store_up_to(sums + a.outputs + i, left,
                                   gradient * nt_vec_unary(NT_CRELU, low) *
                                       nt_vec_unary_slope(NT_CRELU, high));
        }
    }
}

void NT_SIMD_NAME(nt_pairwise)(const void *arguments, const nt_target *target) {
    (void)target;
    pair_up(arguments, false);
}

void NT_SIMD_NAME(nt_pairwise_back)(const void *arguments, const nt_target *target) {
    (void)target;
    pair_up(arguments, true);
}
