/* The optimizer for a table of which an update uses few rows. `measure_rows` and `descend_rows` run
 * before and after `decide`, and leave every other row and its moments alone.
 *
 * The rollback copies are made row by row, just before a row's first step since a copy was renewed.
 * A row's stamp says for which renewal that was. So a row with an older stamp has not changed. */
#ifndef NT_KERNELS_OPTIM_ROWS_H
#define NT_KERNELS_OPTIM_ROWS_H

#include "kernels/optim/optim.h"

NT_BEGIN_C

typedef struct nt_rows_arguments {
    nt_chunk first; /* row 0, of any width */
    uint32_t rows;
    const uint32_t *used;  /* how many, and then which */
    uint32_t *stamps;      /* [rows, 2] */
    const uint32_t *keeps; /* [2] */
    const nt_optimizer_settings *settings;
    const nt_decision *decision;
    nt_squares *squares; /* [nt_row_sum_count(rows)] */
} nt_rows_arguments;

typedef nt_rows_arguments nt_measure_rows_arguments, nt_descend_rows_arguments;

NT_SHARED uint32_t nt_row_sum_count(uint32_t rows) {
    return (uint32_t)nt_min_size(nt_divide_up(rows, 4), 1024);
}

/* The list is a tensor, which a host can write, so these two keep within the table. */
NT_SHARED uint32_t nt_used_count(const uint32_t *used, uint32_t rows) {
    return used[0] < rows ? used[0] : rows;
}

NT_SHARED uint32_t nt_used_row(const uint32_t *used, uint32_t rows, uint32_t index) {
    return used[1 + index] < rows ? used[1 + index] : 0;
}

NT_SHARED nt_chunk nt_row_chunk(const nt_rows_arguments *a, uint32_t row) {
    return nt_chunk_at(a->first, (size_t)row * a->first.count);
}

/* Scales the used rows' squares up to the whole table, whose size rollback judges by them. */
NT_SHARED float nt_used_scale(uint32_t used, uint32_t rows) {
    return used ? (float)rows / (float)used : 0;
}

NT_SHARED size_t nt_measure_rows_tasks(const nt_rows_arguments *a) {
    return nt_row_sum_count(a->rows);
}

/* The used rows from number `index` on, `stride` apart. */
NT_SHARED void nt_measure_some_rows(const nt_rows_arguments *a, uint32_t index, uint32_t stride,
                                    nt_squares *to) {
    const uint32_t used = nt_used_count(a->used, a->rows);
    nt_lane_squares sums = {0, 0};
    for (uint32_t i = index; i < used; i += stride) {
        const nt_chunk row = nt_row_chunk(a, nt_used_row(a->used, a->rows, i));
        for (uint32_t first = 0; first < row.count; first += NT_CHUNK) {
            nt_chunk piece = nt_chunk_at(row, first);
            piece.count = (uint32_t)nt_min_size(NT_CHUNK, row.count - first);
            nt_chunk_add_squares(piece, &sums);
        }
    }
    nt_squares_store(to, sums, nt_used_scale(used, a->rows));
}

NT_SHARED void nt_measure_rows_task(const nt_rows_arguments *a, size_t index) {
    nt_measure_some_rows(a, (uint32_t)index, nt_row_sum_count(a->rows), &a->squares[index]);
}

/* How many rows `descend_rows` looks at: a rollback has to find all that changed. */
NT_SHARED uint32_t nt_visit_count(const nt_rows_arguments *a, nt_decision d) {
    return d.verdict.clears ? a->rows : d.steps ? nt_used_count(a->used, a->rows) : 0;
}

NT_SHARED uint32_t nt_visited_row(const nt_rows_arguments *a, nt_decision d, uint32_t index) {
    return d.verdict.clears ? index : nt_used_row(a->used, a->rows, index);
}

/* The rollback verdict for one visited row. */
NT_SHARED nt_verdict nt_row_verdict(const nt_rows_arguments *a, nt_decision d, uint32_t row) {
    const uint32_t *stamps = a->stamps + (size_t)2 * row;
    const unsigned behind =
        (stamps[0] != a->keeps[0] ? 1U : 0U) | (stamps[1] != a->keeps[1] ? 2U : 0U);
    d.verdict.keeps = (uint8_t)(d.steps ? behind : 0);
    if (d.verdict.restores && behind >> d.verdict.good & 1)
        d.verdict.restores = d.verdict.clears = false;
    return d.verdict;
}

NT_SHARED void nt_row_stamp(const nt_rows_arguments *a, uint32_t row) {
    a->stamps[(size_t)2 * row] = a->keeps[0];
    a->stamps[(size_t)2 * row + 1] = a->keeps[1];
}

typedef void nt_chunk_stepper(const nt_optimizer_settings *s, nt_decision d, const nt_chunk *chunk);

/* A CPU's `descend_rows`, from its way to step one row. */
void nt_descend_rows_by(const nt_rows_arguments *a, nt_chunk_stepper *step);

NT_KERNEL_DECLARE(measure_rows);
NT_KERNEL_DECLARE(descend_rows);
NT_SIMD_DECLARE(nt_cpu_function, nt_measure_rows);
NT_SIMD_DECLARE(nt_cpu_function, nt_descend_rows);

NT_END_C

#endif
