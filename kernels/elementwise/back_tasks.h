/* The tasks that take an elementwise kernel's gradient back to one of its operands. */
#ifndef NT_KERNELS_ELEMENTWISE_BACK_TASKS_H
#define NT_KERNELS_ELEMENTWISE_BACK_TASKS_H

#include "kernels/elementwise/functions.h"
#include "kernels/support/tasks.h"

/* Defines nt_NAME_back_tasks and nt_NAME_back_task, for arguments with `rows`, `width`, `gradient`
 * and `to`. nt_NAME_slope(a, row, channel) is one value's slope by the operand. If nt_NAME_sums(a),
 * the operand is broadcast, and its gradient is a sum over the row, at nt_NAME_sum_at(a, row). */
#define NT_BACK_TASKS(name)                                                                        \
    NT_SHARED size_t nt_##name##_back_tasks(const nt_##name##_arguments *a) {                      \
        return nt_##name##_sums(a) ? a->rows : nt_pieces(a->rows, a->width);                       \
    }                                                                                              \
    NT_SHARED void nt_##name##_back_task(const nt_##name##_arguments *a, size_t index) {           \
        const bool sums = nt_##name##_sums(a);                                                     \
        const nt_piece whole_row = {index, 0, a->width};                                           \
        const nt_piece piece = sums ? whole_row : nt_piece_at(index, a->width);                    \
        nt_total sum = 0;                                                                          \
        NT_ACROSS(i, piece.begin, piece.end) {                                                     \
            const size_t at = piece.row * a->width + i;                                            \
            const float slope = nt_##name##_slope(a, piece.row, i);                                \
            const float passed = nt_pass_gradient(a->gradient[at], slope);                         \
            if (sums)                                                                              \
                sum += passed;                                                                     \
            else                                                                                   \
                nt_sink_put(a->to, at, passed);                                                    \
        }                                                                                          \
        if (!sums)                                                                                 \
            return;                                                                                \
        NT_SUM_LANES(sum);                                                                         \
        if (NT_LANE == 0)                                                                          \
            nt_sink_put(a->to, nt_##name##_sum_at(a, piece.row), (float)sum);                      \
    }

#endif
