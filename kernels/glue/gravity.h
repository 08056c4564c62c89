/* The direction of gravity in a body's frame, from the quaternion that turns that into the world's.
 */
#ifndef NT_KERNELS_GLUE_GRAVITY_H
#define NT_KERNELS_GLUE_GRAVITY_H

#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_gravity_arguments {
    uint32_t rows;
    bool scalar_last;
    const float *quaternions; /* [rows, 4] */
    float *y;                 /* [rows, 3] */
} nt_gravity_arguments;

NT_SHARED size_t nt_gravity_tasks(const nt_gravity_arguments *a) {
    return nt_pieces(1, a->rows);
}

/* That is the rotation matrix's last row, negated. A quaternion of zeros counts as upright. */
NT_SHARED void nt_gravity_task(const nt_gravity_arguments *a, size_t index) {
    const nt_piece piece = nt_piece_at(index, a->rows);
    NT_ACROSS(row, piece.begin, piece.end) {
        const float *q = a->quaternions + (size_t)row * 4;
        const float *vector = a->scalar_last ? q : q + 1;
        const double w = a->scalar_last ? q[3] : q[0];
        const double x = vector[0];
        const double y = vector[1];
        const double z = vector[2];
        const double square = w * w + x * x + y * y + z * z;
        const double scale = square == 0 ? 0 : 2 / square;
        float *down = a->y + (size_t)row * 3;
        down[0] = (float)(scale * (w * y - x * z));
        down[1] = (float)(-scale * (y * z + w * x));
        down[2] = (float)(scale * (x * x + y * y) - 1);
    }
}

NT_KERNEL_DECLARE(gravity);

NT_END_C

#endif
