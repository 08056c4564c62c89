/* Lets a simple kernel be written once, for the CPU and the GPU.
 *
 * Its header gives nt_NAME_tasks(arguments), a number of independent tasks, and
 * nt_NAME_task(arguments, index), which does one. A CPU does them in turn. A GPU gives each to a
 * warp, whose lanes share its NT_ACROSS loops. */
#ifndef NT_KERNELS_SUPPORT_TASKS_H
#define NT_KERNELS_SUPPORT_TASKS_H

#include "kernels/support/kernel.h"
#include <math.h>

NT_BEGIN_C

#ifdef __CUDA_ARCH__
#define NT_LANE (threadIdx.x % 32)
#define NT_LANE_STEP 32
#define NT_UNROLL _Pragma("unroll 8")
#define NT_SYNC_LANES() __syncwarp() /* before a lane reads what another wrote */
#else
#define NT_LANE 0
#define NT_LANE_STEP 1
#define NT_UNROLL
#define NT_SYNC_LANES()
#endif

#define NT_ACROSS(i, begin, end)                                                                   \
    for (uint32_t i = (begin) + NT_LANE; (i) < (end); (i) += NT_LANE_STEP)

/* NT_PIECE is how many columns an elementwise task takes, and nt_total holds one lane's sum. */
#ifdef __CUDACC__
#define NT_PIECE 32
typedef float nt_total;
#else
#define NT_PIECE (1U << 30)
typedef double nt_total;
#endif

/* Every lane gets the sum, or the greatest, over all lanes, in a fixed order. The variables are
 * prefixed so that they hide none of the caller's, which only a GPU would show. */
#ifdef __CUDA_ARCH__
#define NT_FOLD_LANES(value, folded)                                                               \
    for (int nt_apart = 16; nt_apart; nt_apart /= 2) {                                             \
        auto nt_other = __shfl_xor_sync(0xffffffffU, value, nt_apart);                             \
        (value) = (folded);                                                                        \
    }
#else
#define NT_FOLD_LANES(value, folded)
#endif
#define NT_SUM_LANES(value) NT_FOLD_LANES(value, (value) + nt_other)
#define NT_MAX_LANES(value) NT_FOLD_LANES(value, fmaxf(value, nt_other))
#define NT_MAX_WIDE_LANES(value) NT_FOLD_LANES(value, fmax(value, nt_other))

/* Whether it holds for any lane. That is far quicker than a sum. */
NT_SHARED bool nt_any_lane(bool holds) {
#ifdef __CUDA_ARCH__
    return __any_sync(0xffffffffU, holds);
#else
    return holds;
#endif
}

/* Every lane gets the `index` of the lane with the greatest `value`, or of a tie the least. */
NT_SHARED uint32_t nt_lane_of_greatest(double value, uint32_t index) {
    double of_all = value;
    NT_MAX_WIDE_LANES(of_all);
    index = value == of_all ? index : UINT32_MAX;
    NT_FOLD_LANES(index, index < nt_other ? index : nt_other);
    return index;
}

/* The sum of `value` over the lanes before this one. */
NT_SHARED uint32_t nt_sum_of_earlier_lanes(uint32_t value) {
    uint32_t sum = value;
#ifdef __CUDA_ARCH__
    for (unsigned distance = 1; distance < NT_LANE_STEP; distance *= 2) {
        const uint32_t below = __shfl_up_sync(0xffffffffU, sum, distance);
        sum += NT_LANE >= distance ? below : 0;
    }
#endif
    return sum - value;
}

/* One round of a running sum that the lanes share, so every lane must call it. Returns `*total`
 * plus the values of the lanes before this one, and then adds those of all lanes to `*total`. */
NT_SHARED double nt_running_sum(double *total, double value) {
    double before = *total;
#ifdef __CUDA_ARCH__
    for (unsigned distance = 1; distance < NT_LANE_STEP; distance *= 2) {
        const double below = __shfl_up_sync(0xffffffffU, value, distance);
        value += NT_LANE >= distance ? below : 0;
    }
    const double earlier = __shfl_up_sync(0xffffffffU, value, 1);
    before += NT_LANE ? earlier : 0;
    value = __shfl_sync(0xffffffffU, value, NT_LANE_STEP - 1);
#endif
    *total += value;
    return before;
}

/* Some columns of one row. */
typedef struct nt_piece {
    size_t row;
    uint32_t begin;
    uint32_t end;
} nt_piece;

NT_SHARED size_t nt_pieces(size_t rows, uint32_t width) {
    return rows * nt_divide_up(width, NT_PIECE);
}

/* No signal has 2^32 values, and 32-bit division is much the quicker. */
NT_SHARED nt_piece nt_piece_at(size_t index, uint32_t width) {
    uint32_t across = (width + NT_PIECE - 1) / NT_PIECE;
    uint32_t row = across == 1 ? (uint32_t)index : (uint32_t)index / across;
    uint32_t begin = ((uint32_t)index - row * across) * NT_PIECE;
    nt_piece piece = {row, begin, width - begin < NT_PIECE ? width : begin + NT_PIECE};
    return piece;
}

/* Where a backward kernel puts the gradient of its source. A source with several readers gets the
 * first one's written, and the others' added. */
typedef struct nt_sink {
    float *values; /* NULL if nothing upstream learns */
    bool adds;
} nt_sink;

NT_SHARED void nt_sink_put(nt_sink sink, size_t index, float value) {
    sink.values[index] = sink.adds ? sink.values[index] + value : value;
}

/* Defines nt_NAME_scalar. */
#define NT_TASKS_SCALAR(name)                                                                      \
    void nt_##name##_scalar(const void *arguments, const nt_target *target) {                      \
        (void)target;                                                                              \
        const nt_##name##_arguments a = *(const nt_##name##_arguments *)arguments;                 \
        for (size_t index = 0, count = nt_##name##_tasks(&a); index < count; ++index)              \
            nt_##name##_task(&a, index);                                                           \
    }

/* Define nt_NAME_kernel: with that loop for every instruction set, or as the twin of vector code.
 */
#define NT_TASKS_KERNEL(name)                                                                      \
    static NT_TASKS_SCALAR(name) NT_KERNEL(name, NT_SAME_BUILDS(nt_##name##_scalar))
#define NT_TASKS_SIMD_KERNEL(name) NT_TASKS_SCALAR(name) NT_KERNEL(name, NT_SIMD_BUILDS(nt_##name))

NT_END_C

#endif
