/* Copies any channels of any sources, in any order and with repeats. */
#ifndef NT_KERNELS_GLUE_SHUFFLE_H
#define NT_KERNELS_GLUE_SHUFFLE_H

#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_shuffle_source {
    const float *values; /* [rows, width] */
    size_t width;
} nt_shuffle_source;

typedef struct nt_shuffle_pick {
    uint32_t source;
    uint32_t channel;
} nt_shuffle_pick;

/* Neighbouring picks whose channels are evenly spaced in one source. */
typedef struct nt_shuffle_run {
    nt_shuffle_pick first;
    int32_t stride;
    uint32_t length;
} nt_shuffle_run;

typedef struct nt_shuffle_arguments {
    uint32_t rows;
    uint32_t width;
    uint32_t source_count;
    const nt_shuffle_source *sources;
    const nt_shuffle_pick *picks; /* [width] */
    const nt_shuffle_run *runs;   /* the same, for the vector code */
    float *y;                     /* [rows, width] */
} nt_shuffle_arguments;

NT_SHARED size_t nt_shuffle_tasks(const nt_shuffle_arguments *a) {
    return nt_pieces(a->rows, a->width);
}

NT_SHARED void nt_shuffle_task(const nt_shuffle_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->width);
    NT_ACROSS(i, piece.begin, piece.end) {
        const nt_shuffle_pick pick = a->picks[i];
        const nt_shuffle_source source = a->sources[pick.source];
        a->y[piece.row * a->width + i] = source.values[piece.row * source.width + pick.channel];
    }
}

/* The gradient of one source. Its channel i went to the columns of y that `copies` lists from
 * starts[i] up to starts[i + 1]. */
typedef struct nt_shuffle_back_arguments {
    uint32_t rows;
    uint32_t width; /* of the source */
    uint32_t y_width;
    const uint32_t *starts; /* [width + 1] */
    const uint32_t *copies;
    const float *gradient; /* of y */
    nt_sink to;
} nt_shuffle_back_arguments;

NT_SHARED size_t nt_shuffle_back_tasks(const nt_shuffle_back_arguments *a) {
    return nt_pieces(a->rows, a->width);
}

NT_SHARED void nt_shuffle_back_task(const nt_shuffle_back_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->width);
    const float *gradient = a->gradient + piece.row * a->y_width;
    NT_ACROSS(i, piece.begin, piece.end) {
        nt_total sum = 0;
        for (uint32_t k = a->starts[i]; k < a->starts[i + 1]; ++k)
            sum += gradient[a->copies[k]];
        nt_sink_put(a->to, piece.row * a->width + i, (float)sum);
    }
}

NT_KERNEL_DECLARE(shuffle);
NT_KERNEL_DECLARE(shuffle_back);
NT_SIMD_DECLARE(nt_cpu_function, nt_shuffle);

NT_END_C

#endif
