/* The norms on vectors. */
#include "kernels/norm/norm.h"

#include "kernels/support/vector.h"

/* x - shift - mean, with zeros past the end of the row. */
static inline nt_vec centred(const float *x, size_t left, float shift, float mean) {
    nt_vec values = nt_vec_load_up_to(x, left) - shift - mean;
    return left >= NT_LANES ? values : nt_vec_select(nt_vec_first(left), values, nt_vec_splat(0));
}

void NT_SIMD_NAME(nt_norm)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_norm_arguments a = *(const nt_norm_arguments *)arguments;
    for (size_t row = 0; row < a.rows; ++row) {
        const float *x = a.x + row * a.width;
        const float shift = a.bias ? x[0] : 0;
        nt_vec sum = nt_vec_splat(0);
        for (size_t i = 0; a.bias && i < a.width; i += NT_LANES)
            sum += centred(x + i, a.width - i, shift, 0);
        const float mean = nt_vec_sum(sum) / (float)a.width;
        nt_vec squares = nt_vec_splat(0);
        for (size_t i = 0; i < a.width; i += NT_LANES) {
            nt_vec values = centred(x + i, a.width - i, shift, mean);
            squares = nt_vec_fma(values, values, squares);
        }
        const float inverse = 1 / sqrtf(nt_vec_sum(squares) / (float)a.width + a.epsilon);
        a.statistics[row] = (nt_row_statistics){mean, inverse};
        for (size_t i = 0; i < a.width; i += NT_LANES) {
            size_t left = a.width - i;
            nt_vec bias = a.bias ? nt_vec_load_up_to(a.bias + i, left) : nt_vec_splat(0);
            nt_vec normal = centred(x + i, left, shift, mean) * inverse;
            nt_vec_store_up_to(a.y + row * a.width + i, left,
                               nt_vec_fma(normal, nt_vec_load_up_to(a.gain + i, left), bias));
        }
    }
}

void NT_SIMD_NAME(nt_norm_back)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_norm_arguments a = *(const nt_norm_arguments *)arguments;
    for (size_t row = 0; row < a.rows; ++row) {
        const float *x = a.x + row * a.width;
        const float *dy = a.gradient + row * a.width;
        const float shift = a.bias ? x[0] : 0;
        const nt_row_statistics s = a.statistics[row];
        nt_vec along_one = nt_vec_splat(0);
        nt_vec along_normal = nt_vec_splat(0);
        for (size_t i = 0; i < a.width; i += NT_LANES) {
            size_t left = a.width - i;
            nt_vec scaled = nt_vec_load_up_to(a.gain + i, left) * nt_vec_load_up_to(dy + i, left);
            along_one += scaled;
            along_normal = nt_vec_fma(
                scaled, centred(x + i, left, shift, s.mean) * s.inverse_spread, along_normal);
        }
        const float level = a.bias ? nt_vec_sum(along_one) / (float)a.width : 0;
        const float tilt = nt_vec_sum(along_normal) / (float)a.width;
        const size_t part = row % a.parts * a.width;
        for (size_t i = 0; i < a.width; i += NT_LANES) {
            size_t left = a.width - i;
            nt_vec normal = centred(x + i, left, shift, s.mean) * s.inverse_spread;
            nt_vec g = nt_vec_load_up_to(dy + i, left);
            if (a.x_gradient.values)
                nt_vec_put(a.x_gradient.values + row * a.width + i, left, a.x_gradient.adds,
                           s.inverse_spread *
                               (nt_vec_load_up_to(a.gain + i, left) * g - level - normal * tilt));
            nt_vec_put(a.gain_gradients + part + i, left, row >= a.parts, g * normal);
            if (a.bias)
                nt_vec_put(a.bias_gradients + part + i, left, row >= a.parts, g);
        }
    }
}
