/* The shuffle kernel on vectors, run by run. */
#include "kernels/glue/shuffle.h"

#include "kernels/support/vector.h"

static inline void copy_run(float *to, const float *from, nt_shuffle_run run) {
    if (run.stride == 1) {
        for (size_t i = 0; i < run.length; i += NT_LANES)
            nt_vec_store_up_to(to + i, run.length - i, nt_vec_load_up_to(from + i, run.length - i));
    } else if (run.stride == 0) {
        for (size_t i = 0; i < run.length; i += NT_LANES)
            nt_vec_store_up_to(to + i, run.length - i, nt_vec_splat(*from));
    } else {
        for (ptrdiff_t i = 0; i < run.length; ++i)
            to[i] = from[i * run.stride];
    }
}

void NT_SIMD_NAME(nt_shuffle)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_shuffle_arguments a = *(const nt_shuffle_arguments *)arguments;
    float *to = a.y;
    for (size_t row = 0; row < a.rows; ++row) {
        const float *end = to + a.width;
        for (const nt_shuffle_run *run = a.runs; to < end; ++run) {
            const nt_shuffle_source source = a.sources[run->first.source];
            copy_run(to, source.values + row * source.width + run->first.channel, *run);
            to += run->length;
        }
    }
}
