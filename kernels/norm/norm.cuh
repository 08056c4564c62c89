/* The norms as links. A narrow row stays in a warp's registers, which makes a control tick a
 * microsecond shorter; a wider one goes to the tasks of norm.h. */
#ifndef NT_KERNELS_NORM_NORM_CUH
#define NT_KERNELS_NORM_NORM_CUH

#include "kernels/norm/norm.h"
#include "kernels/support/turn.cuh"

constexpr unsigned NT_NARROW_EACH = 4;

struct nt_narrow_row {
    float values[NT_NARROW_EACH];
};

static inline __device__ bool nt_narrow_has(uint32_t width, unsigned k) {
    return nt_lane() + k * NT_WARP < width;
}

/* Zeros past the end, or for NULL. */
static inline __device__ nt_narrow_row nt_narrow_load(const float *row, uint32_t width) {
    nt_narrow_row r;
#pragma unroll
    for (unsigned k = 0; k < NT_NARROW_EACH; ++k)
        r.values[k] = row && nt_narrow_has(width, k) ? row[nt_lane() + k * NT_WARP] : 0;
    return r;
}

static inline __device__ void nt_narrow_forward(const nt_norm_arguments &a, uint32_t row,
                                                nt_turn &turn) {
    const uint32_t width = a.width;
    const float *from = a.x + size_t(row) * width;
    float *y = a.y + (row * width + nt_lane());
    if (!turn.weights_stay)
        turn.wait();
    const nt_narrow_row gain = nt_narrow_load(a.gain, width);
    const nt_narrow_row bias = nt_narrow_load(a.bias, width);
    const float inverse_width = __fdividef(1, float(width));
    turn.wait();
    const float shift = a.bias ? from[0] : 0;
    nt_narrow_row x = nt_narrow_load(from, width);
    float sum = 0;
#pragma unroll
    for (unsigned k = 0; k < NT_NARROW_EACH; ++k)
        sum += x.values[k] = nt_narrow_has(width, k) ? x.values[k] - shift : 0;
    const float mean = a.bias ? nt_warp_sum(sum) * inverse_width : 0;
    float squares = 0;
#pragma unroll
    for (unsigned k = 0; k < NT_NARROW_EACH; ++k) {
        x.values[k] = nt_narrow_has(width, k) ? x.values[k] - mean : 0;
        squares = fmaf(x.values[k], x.values[k], squares);
    }
    const float inverse = rsqrtf(fmaf(nt_warp_sum(squares), inverse_width, a.epsilon));
#pragma unroll
    for (unsigned k = 0; k < NT_NARROW_EACH; ++k) {
        if (nt_narrow_has(width, k))
            y[size_t(k) * NT_WARP] = fmaf(x.values[k] * inverse, gain.values[k], bias.values[k]);
    }
    if (nt_lane() == 0)
        a.statistics[row] = {mean, inverse};
}

/* For a single row. */
static inline __device__ void nt_narrow_backward(const nt_norm_arguments &a) {
    const uint32_t width = a.width;
    const float shift = a.bias ? a.x[0] : 0;
    const nt_row_statistics s = *a.statistics;
    nt_narrow_row x = nt_narrow_load(a.x, width);
    const nt_narrow_row dy = nt_narrow_load(a.gradient, width);
    const nt_narrow_row gain = nt_narrow_load(a.gain, width);
    const nt_narrow_row earlier =
        nt_narrow_load(a.x_gradient.adds ? a.x_gradient.values : nullptr, width);
    float along_one = 0;
    float along_normal = 0;
#pragma unroll
    for (unsigned k = 0; k < NT_NARROW_EACH; ++k) {
        x.values[k] = (x.values[k] - shift - s.mean) * s.inverse_spread;
        along_one += gain.values[k] * dy.values[k];
        along_normal = fmaf(gain.values[k] * dy.values[k], x.values[k], along_normal);
    }
    const float inverse_width = __fdividef(1, float(width));
    const float level = nt_warp_sum(along_one) * (a.bias ? inverse_width : 0);
    const float tilt = nt_warp_sum(along_normal) * inverse_width;
#pragma unroll
    for (unsigned k = 0; k < NT_NARROW_EACH; ++k) {
        const uint32_t i = nt_lane() + k * NT_WARP;
        if (i < width && a.x_gradient.values)
            a.x_gradient.values[i] =
                fmaf(s.inverse_spread, gain.values[k] * dy.values[k] - level - x.values[k] * tilt,
                     earlier.values[k]);
        if (i < width)
            a.gain_gradients[i] = dy.values[k] * x.values[k];
        if (i < width && a.bias)
            a.bias_gradients[i] = dy.values[k];
    }
}

static inline __device__ void nt_norm_run(const nt_norm_arguments &a, nt_team team, nt_turn &turn) {
    const bool narrow = a.width <= NT_NARROW_EACH * NT_WARP;
    if (!narrow)
        turn.wait();
#pragma unroll 1
    for (uint32_t row = team.warp(); row < a.rows; row += team.warps())
        narrow ? nt_narrow_forward(a, row, turn) : nt_norm_task(&a, row);
}

static inline __device__ void nt_norm_back_run(const nt_norm_arguments &a, nt_team team,
                                               nt_turn &turn) {
    turn.wait();
#pragma unroll 1
    for (uint32_t part = team.warp(); part < a.parts; part += team.warps())
        a.rows == 1 && a.width <= NT_NARROW_EACH *NT_WARP ? nt_narrow_backward(a)
                                                          : nt_norm_back_task(&a, part);
}

#endif
