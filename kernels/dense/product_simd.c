/* The products on vectors. An output's arithmetic does not depend on which thread has it. */
#include "kernels/dense/product.h"

#include "kernels/elementwise/functions_simd.h"

/* A tile of `out` stays in registers while a panel of `right`, in the L1 cache, goes by. */
#define TILE_ROWS 6
#define PANEL_WIDTH ((size_t)2 * NT_LANES)
#define PANEL_DEPTH 128
#define ROWS_PER_PANEL 384

/* Below this many rows, dot products beat turning `right` round into panels. */
#define FEW_ROWS 6
#define DOTS_TOGETHER ((size_t)4)

/* Runs of columns may all fall in one set of the L1 cache, which on Arm can have just two ways. */
#define DOTS_IN_RUNS (NT_LANES > 4)

typedef struct range {
    size_t begin;
    size_t end;
} range;

typedef struct panel {
    const float *values;
    size_t stride;
    size_t column;
    size_t width;
    range depth;
} panel;

/* One row of `left`, against the columns of `right`. */
typedef struct dots {
    nt_vec rest; /* what is left of `x` after its whole vectors */
    const float *x;
    const float *right;
    size_t depth;
    const float *start; /* what each column's sum is added to, or NULL */
    float *out;
} dots;

/* Leaves each column's products in the lanes of `terms[i * stride]`. */
NT_ALWAYS_INLINE void multiply_columns(const dots *d, const size_t *columns, nt_vec *terms,
                                       size_t stride) {
    const size_t rest = d->depth % NT_LANES;
    const size_t whole = d->depth - rest;
    const float *weights[DOTS_TOGETHER];
    nt_vec sums[DOTS_TOGETHER];
    for (size_t i = 0; i < DOTS_TOGETHER; ++i) {
        weights[i] = d->right + columns[i] * d->depth;
        sums[i] = rest ? nt_vec_load_first(weights[i] + whole, rest) * d->rest : d->rest;
    }
    for (size_t k = 0; k < whole; k += NT_LANES) {
        for (size_t i = 0; i < DOTS_TOGETHER; ++i)
            sums[i] = nt_vec_fma(nt_vec_load(weights[i] + k), nt_vec_load(d->x + k), sums[i]);
    }
    for (size_t i = 0; i < DOTS_TOGETHER; ++i)
        terms[i * stride] = sums[i];
}

/* Writes up to NT_LANES outputs, from `first` on. */
NT_ALWAYS_INLINE void put_sums(const dots *d, const nt_vec *terms, size_t first, size_t left) {
    const nt_vec start = d->start ? nt_vec_load_up_to(d->start + first, left) : nt_vec_splat(0);
    nt_vec_store_up_to(d->out + first, left, nt_vec_sums(terms) + start);
}

/* Works through DOTS_TOGETHER runs of `length` columns side by side. Each run's weights are one
 * long stream, which the prefetcher follows better than it does neighbouring columns. */
NT_ALWAYS_INLINE void dot_runs(const dots *d, size_t first, size_t length) {
    for (size_t block = first; block < first + length; block += NT_LANES) {
        nt_vec terms[DOTS_TOGETHER * NT_LANES];
        for (size_t lane = 0; lane < NT_LANES; ++lane) {
            size_t columns[DOTS_TOGETHER];
            for (size_t run = 0; run < DOTS_TOGETHER; ++run)
                columns[run] = block + run * length + lane;
            multiply_columns(d, columns, terms + lane, NT_LANES);
        }
        for (size_t run = 0; run < DOTS_TOGETHER; ++run)
            put_sums(d, terms + run * NT_LANES, block + run * length, NT_LANES);
    }
}

NT_ALWAYS_INLINE void dot_neighbours(const dots *d, range all) {
    for (size_t block = all.begin; block < all.end; block += NT_LANES) {
        nt_vec terms[NT_LANES];
#pragma GCC unroll 4
        for (size_t lane = 0; lane < NT_LANES; lane += DOTS_TOGETHER) {
            size_t columns[DOTS_TOGETHER];
            for (size_t i = 0; i < DOTS_TOGETHER; ++i) {
                columns[i] = nt_min_size(block + lane + i, all.end - 1);
                terms[lane + i] = nt_vec_splat(0);
            }
            if (block + lane < all.end)
                multiply_columns(d, columns, terms + lane, 1);
        }
        put_sums(d, terms, block, all.end - block);
    }
}

static void take_dots(const nt_product_arguments *a, size_t row, range columns) {
    const float *x = a->left + row * a->depth;
    float *out = a->out + row * a->columns;
    const size_t rest = a->depth % NT_LANES;
    const dots d = {.rest = nt_vec_load_first(x + a->depth - rest, rest),
                    .x = x,
                    .right = a->right,
                    .depth = a->depth,
                    .start = a->adds ? out : a->bias,
                    .out = out};
    const size_t length =
        DOTS_IN_RUNS ? (columns.end - columns.begin) / NT_LANES / DOTS_TOGETHER * NT_LANES : 0;
    dot_runs(&d, columns.begin, length);
    dot_neighbours(&d, (range){columns.begin + DOTS_TOGETHER * length, columns.end});
}

static void pack(const nt_product_arguments *a, panel *p, float *packed) {
    nt_strides strides = nt_right_strides(a);
    const float *first = a->right + p->column * strides.outer + p->depth.begin * strides.depth;
    size_t depth = p->depth.end - p->depth.begin;
    /* Rows far apart would crowd into a few cache sets. */
    bool in_place = strides.outer == 1 && p->width == PANEL_WIDTH &&
                    (strides.depth <= 64 || a->rows <= 3 * TILE_ROWS);
    p->values = in_place ? first : packed;
    p->stride = in_place ? strides.depth : PANEL_WIDTH;
    if (in_place)
        return;
    if (p->width < PANEL_WIDTH)
        memset(packed, 0, depth * PANEL_WIDTH * sizeof *packed);
    for (size_t k = 0; strides.outer == 1 && k < depth; ++k) {
        for (size_t i = 0; i < p->width; i += NT_LANES)
            nt_vec_store(packed + k * PANEL_WIDTH + i,
                         nt_vec_load_up_to(first + k * strides.depth + i, p->width - i));
    }
    for (size_t i = 0; strides.outer != 1 && i < p->width; ++i) {
        for (size_t k = 0; k < depth; ++k)
            packed[k * PANEL_WIDTH + i] = first[i * strides.outer + k];
    }
}

/* `height` and `vectors` are constants, so that the sums are registers. */
NT_ALWAYS_INLINE void multiply_tile(const nt_product_arguments *a, const panel *p, range rows,
                                    size_t height, size_t vectors) {
    const nt_strides strides = nt_left_strides(a);
    const float *left[TILE_ROWS];
    nt_vec sums[TILE_ROWS][2];
    for (size_t r = 0; r < height; ++r) {
        left[r] = a->left + nt_min_size(rows.begin + r, rows.end - 1) * strides.outer;
        sums[r][0] = sums[r][1] = nt_vec_splat(0);
    }
    const float *right = p->values;
    for (size_t at = p->depth.begin * strides.depth; at < p->depth.end * strides.depth;
         at += strides.depth, right += p->stride) {
#pragma GCC unroll 6
        for (size_t r = 0; r < height; ++r) {
            for (size_t v = 0; v < vectors; ++v)
                sums[r][v] = nt_vec_fma(nt_vec_splat(left[r][at]),
                                        nt_vec_load(right + v * NT_LANES), sums[r][v]);
        }
    }
    const bool adds = a->adds || p->depth.begin;
    const size_t columns = a->columns;
    const size_t width = p->width;
    const float *bias = a->bias ? a->bias + p->column : NULL;
    float *first = a->out + rows.begin * columns + p->column;
#pragma GCC unroll 6
    for (size_t r = 0; r < height; ++r) {
#pragma GCC unroll 2
        for (size_t v = 0; v < vectors; ++v) {
            if (rows.begin + r >= rows.end)
                break;
            size_t i = v * NT_LANES;
            float *out = first + r * columns + i;
            if (adds || bias)
                sums[r][v] += nt_vec_load_up_to(adds ? out : bias + i, width - i);
            nt_vec_store_up_to(out, width - i, sums[r][v]);
        }
    }
}

static void multiply_panel(const nt_product_arguments *a, const panel *p, range rows) {
    for (; rows.begin < rows.end; rows.begin += TILE_ROWS) {
        if (p->width <= NT_LANES)
            multiply_tile(a, p, rows, TILE_ROWS, 1);
        else if (rows.end - rows.begin <= 4)
            multiply_tile(a, p, rows, 4, 2);
        else
            multiply_tile(a, p, rows, TILE_ROWS, 2);
    }
}

static void multiply_by_panels(const nt_product_arguments *a, range rows, range columns) {
    _Alignas(NT_CACHE_LINE) float packed[PANEL_DEPTH * PANEL_WIDTH];
    for (size_t row = rows.begin; row < rows.end; row += ROWS_PER_PANEL) {
        for (size_t k = 0; k < a->depth; k += PANEL_DEPTH) {
            for (size_t column = columns.begin; column < columns.end; column += PANEL_WIDTH) {
                panel p = {.column = column,
                           .width = nt_min_size(PANEL_WIDTH, columns.end - column),
                           .depth = {k, nt_min_size(k + PANEL_DEPTH, a->depth)}};
                pack(a, &p, packed);
                multiply_panel(a, &p, (range){row, nt_min_size(row + ROWS_PER_PANEL, rows.end)});
            }
        }
    }
}

static void activate(const nt_product_arguments *a, size_t begin, size_t end) {
    for (size_t i = begin; i < end; i += NT_LANES) {
        nt_vec sum = nt_vec_load_up_to(a->out + i, end - i);
        if (a->linear)
            nt_vec_store_up_to(a->linear + i, end - i, sum);
        nt_vec_store_up_to(a->out + i, end - i, nt_vec_unary(a->activation, sum));
    }
}

static void sum_left(const nt_product_arguments *a) {
    for (size_t row = 0; row < a->rows; row += NT_LANES) {
        nt_vec total = nt_vec_splat(0);
        for (size_t first = 0; first < a->depth; first += PANEL_DEPTH) {
            nt_vec sum = nt_vec_splat(0);
            for (size_t k = first; k < nt_min_size(first + PANEL_DEPTH, a->depth); ++k)
                sum += nt_vec_load_up_to(a->left + k * a->rows + row, a->rows - row);
            total += sum;
        }
        nt_vec_store_up_to(a->left_sums + row, a->rows - row, total);
    }
}

typedef struct job {
    const nt_product_arguments *a;
    size_t threads;
} job;

static void multiply_share(const void *context, unsigned thread) {
    const job *j = context;
    const nt_product_arguments *a = j->a;
    range rows = {0, a->rows};
    range columns = {0, a->columns};
    if (j->threads > 1) {
        range *split = a->rows > a->columns ? &rows : &columns;
        size_t share = nt_round_up(nt_divide_up(split->end, j->threads), PANEL_WIDTH);
        *split = (range){nt_min_size(thread * share, split->end),
                         nt_min_size((thread + 1) * share, split->end)};
    }
    bool by_dots = a->form == NT_PRODUCT_FORWARD && a->rows < FEW_ROWS;
    for (size_t row = rows.begin; by_dots && row < rows.end; ++row)
        take_dots(a, row, columns);
    if (!by_dots)
        multiply_by_panels(a, rows, columns);
    for (size_t row = rows.begin; (a->linear || a->activation != NT_LINEAR) && row < rows.end;
         ++row)
        activate(a, row * a->columns + columns.begin, row * a->columns + columns.end);
}

void NT_SIMD_NAME(nt_product)(const void *arguments, const nt_target *target) {
    const nt_product_arguments *a = arguments;
    if ((size_t)a->rows * a->columns * a->depth < NT_WORTH_THREADS)
        multiply_share(&(job){a, 1}, 0);
    else
        nt_parallel_for(target, multiply_share, &(job){a, nt_target_threads(target)});
    if (a->left_sums)
        sum_left(a);
}
