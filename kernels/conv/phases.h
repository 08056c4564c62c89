/* The layout in which vector code reads a convolution's source.
 *
 * Each channel is padded and dealt out to `stride` phases: value i goes to place i / stride of
 * phase i % stride. What one tap reads at successive positions then lies side by side. The padding
 * is never written, so the memory must start as zeros. */
#ifndef NT_KERNELS_CONV_PHASES_H
#define NT_KERNELS_CONV_PHASES_H

#include "kernels/conv/shape.h"

/* The widest vector may reach so far past the last position. */
#define NT_PHASES_SLACK 16

static inline size_t nt_phase_length(const nt_conv_shape *s) {
    return s->positions + (s->taps - 1) * s->dilation / s->stride;
}

/* The floats of one group of one row, which are [channels, stride, phase length] and the slack. */
static inline size_t nt_phases_size(const nt_conv_shape *s) {
    return (size_t)s->channels * s->stride * nt_phase_length(s) + NT_PHASES_SLACK;
}

/* Where among those a filter's `index`-th weight finds its value for position 0. */
static inline uint32_t nt_phases_offset(const nt_conv_shape *s, uint32_t index) {
    const uint32_t reach = index % s->taps * s->dilation;
    const uint32_t phase = index / s->taps * s->stride + reach % s->stride;
    return phase * (uint32_t)nt_phase_length(s) + reach / s->stride;
}

#endif
