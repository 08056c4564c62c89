/* The map kernel on vectors. */
#include "kernels/glue/map.h"

#include "kernels/support/vector_math.h"

static inline nt_vec map_values(const nt_map_arguments *a, size_t row, size_t i, size_t left) {
    nt_vec values =
        a->from ? nt_vec_load_up_to(a->from + row * a->from_stride + i, left) : nt_vec_splat(0);
    if (a->centre)
        values -= nt_vec_load_up_to(a->centre + i, left);
    if (a->spread)
        values /= nt_vec_load_up_to(a->spread + i, left);
    if (a->gain)
        values *= nt_vec_load_up_to(a->gain + i, left);
    if (a->offset)
        values += nt_vec_load_up_to(a->offset + i, left);
    if (!a->clipped)
        return a->clip != 0 ? nt_vec_clamp(values, -a->clip, a->clip) : values;
    nt_vec forward = nt_vec_load_up_to(a->clipped + row * a->width + i, left);
    return nt_vec_select(nt_vec_less(nt_vec_abs(forward), nt_vec_splat(a->clip)), values,
                         nt_vec_splat(0));
}

void NT_SIMD_NAME(nt_map)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_map_arguments a = *(const nt_map_arguments *)arguments;
    for (size_t row = 0; row < a.rows; ++row) {
        for (size_t i = 0; i < a.width; i += NT_LANES) {
            size_t left = a.width - i;
            nt_vec_put(a.to.values + row * a.to_stride + i, left, a.to.adds,
                       map_values(&a, row, i, left));
        }
    }
}
