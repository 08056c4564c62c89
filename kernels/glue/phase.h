/* A clock that goes round, in cycles. It counts in f64, so that it keeps time for years. */
#ifndef NT_KERNELS_GLUE_PHASE_H
#define NT_KERNELS_GLUE_PHASE_H

#include "kernels/support/clock.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_phase_arguments {
    uint32_t streams;
    uint32_t size;
    const nt_clock *clock;
    const double *step;    /* the cycles of one tick */
    const double *offsets; /* [size] */
    const float *speed;    /* [streams], or NULL for 1 */
    double *cycles;        /* [streams] */
    float *y;              /* these three are [streams, size]; NULL to move the clock on instead */
    float *sines;
    float *cosines;
} nt_phase_arguments;

NT_SHARED double nt_phase_wrap(double cycles) {
    return isfinite(cycles) ? cycles - floor(cycles) : 0;
}

NT_SHARED size_t nt_phase_tasks(const nt_phase_arguments *a) {
    return a->streams;
}

/* A GPU's sinpif needs no stack, unlike its sinf. */
NT_SHARED void nt_phase_show(const nt_phase_arguments *a, size_t at, double cycles) {
    a->y[at] = (float)cycles < 1 ? (float)cycles : 0;
#ifdef __CUDA_ARCH__
    sincospif((float)(2 * cycles), &a->sines[at], &a->cosines[at]);
#else
    a->sines[at] = (float)sin(2 * M_PI * cycles);
    a->cosines[at] = (float)cos(2 * M_PI * cycles);
#endif
}

/* A speed that is not finite holds the clock. */
NT_SHARED void nt_phase_task(const nt_phase_arguments *a, size_t stream) {
    const double cycles = nt_clock_streams(a->clock)[stream].age ? a->cycles[stream] : 0;
    NT_SYNC_LANES();
    NT_ACROSS(i, 0, a->y ? a->size : 0) {
        nt_phase_show(a, stream * a->size + i, nt_phase_wrap(cycles + a->offsets[i]));
    }
    if (a->y || NT_LANE != 0)
        return;
    const double speed = a->speed ? a->speed[stream] : 1;
    a->cycles[stream] = nt_phase_wrap(cycles + (isfinite(speed) ? speed * *a->step : 0));
}

NT_KERNEL_DECLARE(phase);

NT_END_C

#endif
