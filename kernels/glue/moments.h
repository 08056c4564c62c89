/* The running mean and spread of each channel, until it has had its share of samples. */
#ifndef NT_KERNELS_GLUE_MOMENTS_H
#define NT_KERNELS_GLUE_MOMENTS_H

#include "kernels/support/clock.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

/* Welford's sums. */
typedef struct nt_running_moments {
    double count;
    double mean;
    double squares;
} nt_running_moments;

typedef struct nt_moments_arguments {
    uint32_t streams;
    uint32_t size;
    double samples;
    const nt_clock *clock;
    const float *x;    /* [streams, size] */
    const float *when; /* [streams]: only those above 0 count; or NULL */
    const float *floor;
    nt_running_moments *running;
    float *mean;
    float *spread;
} nt_moments_arguments;

NT_SHARED size_t nt_moments_tasks(const nt_moments_arguments *a) {
    return nt_pieces(1, a->size);
}

NT_SHARED void nt_moments_task(const nt_moments_arguments *a, size_t index) {
    nt_piece piece = nt_piece_at(index, a->size);
    NT_ACROSS(i, piece.begin, piece.end) {
        nt_running_moments m = a->running[i];
        const double before = m.count;
        for (size_t stream = 0; stream < a->streams && m.count < a->samples; ++stream) {
            double x = a->x[stream * a->size + i];
            if (!nt_clock_teaches(a->clock, (uint32_t)stream, 0) || !isfinite(x) ||
                (a->when && !(a->when[stream] > 0)))
                continue;
            double from_mean = x - m.mean;
            m.count += 1;
            m.mean += from_mean / m.count;
            m.squares += from_mean * (x - m.mean);
        }
        if (m.count == before)
            continue;
        a->running[i] = m;
        a->mean[i] = (float)m.mean;
        a->spread[i] = fmaxf((float)sqrt(m.squares / m.count), a->floor[i]);
    }
}

NT_KERNEL_DECLARE(moments);

NT_END_C

#endif
