/* Moves columns from one signal to another, scaling them on the way. Most glue is this. */
#ifndef NT_KERNELS_GLUE_MAP_H
#define NT_KERNELS_GLUE_MAP_H

#include "kernels/support/tasks.h"

NT_BEGIN_C

/* to = clip((from - centre) / spread * gain + offset). Whatever is NULL or 0 is left out. */
typedef struct nt_map_arguments {
    uint32_t rows;
    uint32_t width;
    uint32_t from_stride;
    uint32_t to_stride;
    float clip;
    const float *from; /* NULL for zeros */
    nt_sink to;
    const float *centre; /* these four are [width] */
    const float *spread;
    const float *gain;
    const float *offset;
    /* Going backward: what the forward pass gave. Nothing passes where that reached the clip. */
    const float *clipped;
} nt_map_arguments;

NT_SHARED size_t nt_map_tasks(const nt_map_arguments *a) {
    return nt_pieces(a->rows, a->width);
}

NT_SHARED float nt_map_value(const nt_map_arguments *a, size_t row, uint32_t i) {
    float value = a->from ? a->from[row * a->from_stride + i] : 0;
    value = a->centre ? value - a->centre[i] : value;
    value = a->spread ? value / a->spread[i] : value;
    value = a->gain ? value * a->gain[i] : value;
    value = a->offset ? value + a->offset[i] : value;
    if (a->clipped)
        return fabsf(a->clipped[row * a->width + i]) < a->clip ? value : 0;
    return a->clip != 0 && fabsf(value) > a->clip ? copysignf(a->clip, value) : value;
}

NT_SHARED void nt_map_task(const nt_map_arguments *a, size_t index) {
    nt_piece piece = nt_piece_at(index, a->width);
    NT_ACROSS(i, piece.begin, piece.end) {
        nt_sink_put(a->to, piece.row * a->to_stride + i, nt_map_value(a, piece.row, i));
    }
}

NT_KERNEL_DECLARE(map);
NT_SIMD_DECLARE(nt_cpu_function, nt_map);

NT_END_C

#endif
