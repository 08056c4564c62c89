/* A convolution on vectors of positions, so that the weights and y keep their own layouts. */
#include "kernels/conv/conv.h"

#include <assert.h>

#include "kernels/conv/phases.h"
#include "kernels/elementwise/functions_simd.h"

static_assert(NT_LANES <= NT_PHASES_SLACK, "a load must stay within the phases");

/* The sums that a tile keeps in registers, which are enough to hide an FMA's latency. */
#define TILE_SUMS 8

/* One group of one row. */
typedef struct block {
    const nt_conv_shape *shape;
    const uint32_t *offsets;
    const float *phases;
    const float *weight;
    const float *bias;
    float *sums;
} block;

static void deal_phases(const nt_conv_shape *s, const float *x, float *phases) {
    const size_t stride = s->stride;
    const size_t length = nt_phase_length(s);
    for (size_t first = 0; first < nt_min_size(stride, s->length); ++first) {
        const size_t padded = first + s->padding;
        const size_t begin = nt_min_size(padded / stride, length);
        const size_t count = nt_min_size(nt_divide_up(s->length - first, stride), length - begin);
        for (size_t channel = 0; channel < s->channels; ++channel) {
            const float *from = x + channel * s->length + first;
            float *to = phases + (channel * stride + padded % stride) * length + begin;
            if (stride == 1) {
                memcpy(to, from, count * sizeof *to);
                continue;
            }
#pragma GCC unroll 4
            for (size_t i = 0; i < count; ++i)
                to[i] = from[i * stride];
        }
    }
}

/* `filters` and `vectors` are constants, so that the sums are registers. */
NT_ALWAYS_INLINE void sum_tile(const block *b, size_t filter, size_t position, size_t filters,
                               size_t vectors) {
    const size_t depth = nt_conv_depth(b->shape);
    const size_t positions = b->shape->positions;
    const float *weights = b->weight + filter * depth;
    nt_vec sums[TILE_SUMS];
    for (size_t i = 0; i < filters * vectors; ++i)
        sums[i] = nt_vec_splat(b->bias ? b->bias[filter + i / vectors] : 0);
    for (size_t k = 0; k < depth; ++k) {
        const float *x = b->phases + position + b->offsets[k];
#pragma GCC unroll 8
        for (size_t i = 0; i < filters * vectors; ++i)
            sums[i] = nt_vec_fma(nt_vec_splat(weights[i / vectors * depth + k]),
                                 nt_vec_load(x + i % vectors * NT_LANES), sums[i]);
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < filters * vectors; ++i) {
        const size_t first = position + i % vectors * NT_LANES;
        nt_vec_store_up_to(b->sums + (filter + i / vectors) * positions + first, positions - first,
                           sums[i]);
    }
}

NT_ALWAYS_INLINE void sum_filters(const block *b, size_t position, size_t vectors) {
    const size_t together = TILE_SUMS / vectors;
    size_t filter = 0;
    for (; filter + together <= b->shape->filters; filter += together)
        sum_tile(b, filter, position, together, vectors);
    for (; filter < b->shape->filters; ++filter)
        sum_tile(b, filter, position, 1, vectors);
}

/* `index` counts the groups of all rows. */
static void convolve_block(const nt_conv_arguments *a, size_t index) {
    const nt_conv_shape *s = &a->shape;
    const size_t first_filter = index % s->groups * s->filters;
    const size_t size = (size_t)s->filters * s->positions;
    float *phases = a->phases + index * nt_phases_size(s);
    float *y = a->y + index * size;
    const block b = {.shape = s,
                     .offsets = a->offsets,
                     .phases = phases,
                     .weight = a->weight + first_filter * nt_conv_depth(s),
                     .bias = a->bias ? a->bias + first_filter : NULL,
                     .sums = a->linear ? a->linear + index * size : y};
    deal_phases(s, a->x + index * s->channels * s->length, phases);
    size_t position = 0;
    for (; position + NT_LANES < s->positions; position += (size_t)2 * NT_LANES)
        sum_filters(&b, position, 2);
    if (position < s->positions)
        sum_filters(&b, position, 1);
    if (b.sums == y && a->activation == NT_LINEAR)
        return;
    for (size_t i = 0; i < size; i += NT_LANES)
        nt_vec_store_up_to(y + i, size - i,
                           nt_vec_unary(a->activation, nt_vec_load_up_to(b.sums + i, size - i)));
}

typedef struct job {
    const nt_conv_arguments *a;
    size_t threads;
} job;

static void convolve_share(const void *context, unsigned thread) {
    const job *j = context;
    const size_t blocks = (size_t)j->a->shape.rows * j->a->shape.groups;
    const size_t share = nt_divide_up(blocks, j->threads);
    for (size_t index = thread * share; index < nt_min_size((thread + 1) * share, blocks); ++index)
        convolve_block(j->a, index);
}

void NT_SIMD_NAME(nt_conv)(const void *arguments, const nt_target *target) {
    const nt_conv_arguments *a = arguments;
    const nt_conv_shape *s = &a->shape;
    const size_t blocks = (size_t)s->rows * s->groups;
    if (blocks == 1 || blocks * s->filters * s->positions * nt_conv_depth(s) < NT_WORTH_THREADS)
        convolve_share(&(job){a, 1}, 0);
    else
        nt_parallel_for(target, convolve_share, &(job){a, nt_target_threads(target)});
}
