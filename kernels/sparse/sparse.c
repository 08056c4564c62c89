/* The sparse layer on a CPU, and the scalar twins of its loops. */
#include "kernels/sparse/sparse.h"

#include <string.h>

#include "kernels/sparse/pairwise.h"

#define LINE_FLOATS (NT_CACHE_LINE / sizeof(float))

typedef struct job {
    const nt_sparse_arguments *a;
    nt_sparse_loops loops;
    size_t threads;
} job;

static void sum_share(const void *context, unsigned thread) {
    const job *j = context;
    for (size_t sample = thread; sample < j->a->lists.samples; sample += j->threads)
        j->loops.sum(j->a, sample);
}

static void forget(const nt_sparse_table *table, size_t width) {
    for (uint32_t i = 0, count = table->rows ? nt_used_count(table->used, table->rows) : 0;
         i < count; ++i)
        memset(table->gradient + nt_used_row(table->used, table->rows, i) * width, 0,
               width * sizeof(float));
    if (table->rows)
        table->used[0] = 0;
}

static void note_used(const nt_sparse_table *table, uint32_t row) {
    if (!table->counts[row])
        table->used[++table->used[0]] = row;
    table->counts[row] = 1;
}

static void list_used(const nt_sparse_arguments *a) {
    const nt_lists lists = a->lists;
    for (uint32_t row = 0; !a->lazy && row < a->table.rows; ++row)
        note_used(&a->table, row);
    for (size_t sample = 0; a->lazy && sample < lists.samples; ++sample) {
        for (size_t i = 0; i < lists.lengths[sample]; ++i)
            note_used(&a->table, lists.features[sample * lists.max + i]);
    }
    for (uint32_t i = 1; i <= a->table.used[0]; ++i) {
        a->table.counts[a->table.used[i]] = 0;
        if (a->shared.rows)
            note_used(&a->shared, a->table.used[i] % a->shared.rows);
    }
    for (uint32_t i = 1; a->shared.rows && i <= a->shared.used[0]; ++i)
        a->shared.counts[a->shared.used[i]] = 0;
}

/* Threads split the columns, so each sum has the same order however many there are. */
static void scatter_share(const void *context, unsigned thread) {
    const job *j = context;
    const nt_sparse_arguments *a = j->a;
    const size_t width = a->width;
    const size_t share = nt_round_up(nt_divide_up(width, j->threads), LINE_FLOATS);
    const size_t first = nt_min_size(thread * share, width);
    const size_t count = nt_min_size(share, width - first);
    float *table = a->table.gradient + first;
    memset(a->bias_gradients + first, 0, count * sizeof(float));
    for (size_t sample = 0; sample < a->lists.samples; ++sample) {
        const float *gradient = a->sums + sample * width + first;
        j->loops.add(a->bias_gradients + first, gradient, count);
        for (size_t i = 0; i < a->lists.lengths[sample]; ++i)
            j->loops.add(table + a->lists.features[sample * a->lists.max + i] * width, gradient,
                         count);
    }
    for (uint32_t i = 1; a->shared.rows && i <= a->table.used[0]; ++i) {
        const uint32_t row = a->table.used[i];
        j->loops.add(a->shared.gradient + row % a->shared.rows * width + first, table + row * width,
                     count);
    }
}

void nt_sparse_run(const nt_sparse_arguments *a, const nt_target *target, nt_sparse_loops loops) {
    nt_task *share = a->stage == NT_SPARSE_SUM ? sum_share : scatter_share;
    size_t entries = 0;
    for (size_t sample = 0; sample < a->lists.samples; ++sample)
        entries += a->lists.lengths[sample];
    if (a->stage == NT_SPARSE_BACK) {
        forget(&a->table, a->width);
        forget(&a->shared, a->width);
        list_used(a);
    }
    if (entries * a->width < NT_WORTH_THREADS)
        share(&(job){a, loops, 1}, 0);
    else
        nt_parallel_for(target, share, &(job){a, loops, nt_target_threads(target)});
}

static void sum_plainly(const nt_sparse_arguments *a, size_t sample) {
    const uint32_t *features = a->lists.features + sample * a->lists.max;
    const size_t width = a->width;
    for (size_t column = 0; column < width; ++column) {
        double sum = 0;
        for (size_t i = 0; i < a->lists.lengths[sample]; ++i) {
            const float shared =
                a->shared.rows ? a->shared.values[features[i] % a->shared.rows * width + column]
                               : 0;
            sum += nt_in_quanta(a->table.values[features[i] * width + column] + shared, a->scale);
        }
        a->sums[sample * width + column] = (float)sum * nt_quantum(a->scale) + a->bias[column];
    }
}

static void add_plainly(float *to, const float *from, size_t count) {
    for (size_t i = 0; i < count; ++i)
        to[i] += from[i];
}

void nt_sparse_scalar(const void *arguments, const nt_target *target) {
    nt_sparse_run(arguments, target, (nt_sparse_loops){sum_plainly, add_plainly});
}

NT_KERNEL(sparse, NT_SIMD_BUILDS(nt_sparse));
NT_TASKS_KERNEL(list);
NT_TASKS_SIMD_KERNEL(pairwise);
NT_TASKS_SIMD_KERNEL(pairwise_back);
