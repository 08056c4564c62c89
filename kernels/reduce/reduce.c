/* reduce_axis0 on the CPU, in a form that the compiler turns into vector code. */
#include "kernels/reduce/reduce.h"

#define STRIP 64

static void reduce(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_reduce_axis0_arguments *a = arguments;
    for (const nt_reduce_job *job = a->jobs; job < a->jobs + a->count; ++job) {
        for (size_t first = 0; first < job->width; first += STRIP) {
            size_t width = nt_min_size(STRIP, job->width - first);
            double sums[STRIP] = {0};
            for (size_t part = 0; part < job->parts; ++part) {
                for (size_t i = 0; i < width; ++i)
                    sums[i] += job->from[part * job->width + first + i];
            }
            for (size_t i = 0; i < width; ++i)
                job->to[first + i] = (float)sums[i];
        }
    }
}

NT_KERNEL(reduce_axis0, NT_SAME_BUILDS(reduce));
