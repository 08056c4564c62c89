/* A convolution on vectors of filters. Each value of x is read where it lies, so no stride or
 * dilation costs a copy. */
#include "kernels/conv/conv.h"

#include <assert.h>

#include "kernels/elementwise/functions_simd.h"

static_assert(NT_LANES <= NT_CONV_SLACK, "a load must stay within the turned weights");

/* A tile's sums stay in registers, of which AVX2 has half as many as the others. */
#define TILE_POSITIONS (NT_LANES == 8 ? 6U : 8U)

/* One line of positions, in one group of one row. */
typedef struct block {
    const nt_conv_shape *shape;
    const float *x; /* with its padding */
    const uint32_t *offsets;
    const float *turned; /* at the group's first filter, as is `bias` */
    const float *bias;
    float *sums; /* at that line of the first filter */
} block;

/* `positions` and `vectors` are constants, so that the sums are registers. */
NT_ALWAYS_INLINE void sum_tile(const block *b, size_t filter, size_t position, size_t positions,
                               size_t vectors) {
    const nt_conv_shape *s = b->shape;
    const size_t filters = nt_min_size(s->filters - filter, vectors * NT_LANES);
    nt_vec sums[TILE_POSITIONS][2];
    for (size_t v = 0; v < vectors; ++v) {
        const nt_vec bias =
            b->bias ? nt_vec_load_up_to(b->bias + filter + v * NT_LANES, filters - v * NT_LANES)
                    : nt_vec_splat(0);
        for (size_t p = 0; p < positions; ++p)
            sums[p][v] = bias;
    }
    const size_t all_filters = (size_t)s->groups * s->filters;
    const float *weights = b->turned + filter;
    const size_t stride = s->across.stride;
    const float *first = b->x + position * stride;
    /* One loop serves channels and taps, since a filter has too few taps for a loop of their own.
     */
    for (size_t k = 0; k < nt_conv_depth(s); ++k) {
#pragma GCC unroll 8
        for (size_t p = 0; p < positions; ++p) {
            const nt_vec x = nt_vec_splat((first + b->offsets[k])[p * stride]);
            for (size_t v = 0; v < vectors; ++v)
                sums[p][v] = nt_vec_fma(x, nt_vec_load(weights + k * all_filters + v * NT_LANES),
                                        sums[p][v]);
        }
    }
    float tile[TILE_POSITIONS][2 * NT_LANES];
#pragma GCC unroll 8
    for (size_t p = 0; p < positions; ++p) {
        for (size_t v = 0; v < vectors; ++v)
            nt_vec_store(tile[p] + v * NT_LANES, sums[p][v]);
    }
    for (size_t f = 0; f < filters; ++f) {
        for (size_t p = 0; p < positions; ++p)
            b->sums[(filter + f) * nt_conv_positions(s) + position + p] = tile[p][f];
    }
}

/* The tiles are of even heights, since a low one would wait on its few sums. */
NT_ALWAYS_INLINE void sum_positions(const block *b, size_t filter, size_t vectors) {
    const size_t positions = b->shape->across.positions;
    const size_t height = nt_divide_up(positions, nt_divide_up(positions, TILE_POSITIONS));
    for (size_t position = 0; position < positions; position += height) {
#pragma GCC unroll 8
        for (size_t constant = 1; constant <= TILE_POSITIONS; ++constant) {
            if (constant == nt_min_size(height, positions - position))
                sum_tile(b, filter, position, constant, vectors);
        }
    }
}

static void sum_line(const block *b) {
    size_t filter = 0;
    for (; filter + NT_LANES < b->shape->filters; filter += (size_t)2 * NT_LANES)
        sum_positions(b, filter, 2);
    if (filter < b->shape->filters)
        sum_positions(b, filter, 1);
}

static const float *pad(const nt_conv_shape *s, const float *x, float *padded) {
    const size_t height = nt_conv_padded_length(&s->down);
    const size_t width = nt_conv_padded_length(&s->across);
    for (size_t channel = 0; channel < s->channels; ++channel) {
        float *to = padded + (channel * height + s->down.padding) * width + s->across.padding;
        for (size_t line = 0; line < s->down.length; ++line, x += s->across.length)
            memcpy(to + line * width, x, s->across.length * sizeof *x);
    }
    return padded;
}

/* `index` counts the groups of all rows. */
static void convolve_block(const nt_conv_arguments *a, size_t index) {
    const nt_conv_shape *s = &a->shape;
    const size_t first_filter = index % s->groups * s->filters;
    const size_t size = (size_t)s->filters * nt_conv_positions(s);
    const float *x = a->x + index * s->channels * nt_conv_area(s);
    if (a->padded)
        x = pad(s, x, a->padded + index * s->channels * nt_conv_padded_area(s));
    float *y = a->y + index * size;
    float *sums = a->linear ? a->linear + index * size : y;
    for (size_t line = 0; line < s->down.positions; ++line)
        sum_line(&(block){.shape = s,
                          .x = x + line * s->down.stride * nt_conv_padded_length(&s->across),
                          .offsets = a->offsets,
                          .turned = a->turned + first_filter,
                          .bias = a->bias ? a->bias + first_filter : NULL,
                          .sums = sums + line * s->across.positions});
    if (sums == y && a->activation == NT_LINEAR)
        return;
    for (size_t i = 0; i < size; i += NT_LANES)
        nt_vec_store_up_to(y + i, size - i,
                           nt_vec_unary(a->activation, nt_vec_load_up_to(sums + i, size - i)));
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
    if (blocks == 1 ||
        blocks * s->filters * nt_conv_positions(s) * nt_conv_depth(s) < NT_WORTH_THREADS)
        convolve_share(&(job){a, 1}, 0);
    else
        nt_parallel_for(target, convolve_share, &(job){a, nt_target_threads(target)});
}
