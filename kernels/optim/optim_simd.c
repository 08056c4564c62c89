/* The optimizer on vectors. */
#include "kernels/optim/rows.h"

#include "kernels/support/vector_math.h"

#define SUMS 4

static inline float total(const nt_vec *sums) {
    return nt_vec_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static nt_squares squares_of(nt_chunk chunk) {
    nt_vec sums[SUMS] = {0};
    nt_vec sizes[SUMS] = {0};
    for (size_t first = 0; first < chunk.count; first += (size_t)SUMS * NT_LANES) {
#pragma GCC unroll 4
        for (size_t k = 0; k < SUMS; ++k) {
            size_t i = first + k * NT_LANES;
            if (i >= chunk.count)
                break;
            nt_vec g = nt_vec_load_up_to(chunk.gradient + i, chunk.count - i);
            const nt_vec value = nt_vec_load_up_to(chunk.values + i, chunk.count - i);
            if (chunk.logarithmic)
                g *= value;
            else
                sizes[k] = nt_vec_fma(value, value, sizes[k]);
            sums[k] = nt_vec_fma(g, g, sums[k]);
        }
    }
    return (nt_squares){total(sums), total(sizes)};
}

void NT_SIMD_NAME(nt_measure)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_optimizer_arguments *a = arguments;
    for (size_t index = 0; index < a->chunk_count; ++index)
        a->squares[index] = squares_of(a->chunks[index]);
    for (uint32_t index = 0; index < nt_loss_sum_count(a); ++index)
        nt_measure_losses(a, index);
}

/* All goes into the first of the sums, and the others stay 0. */
void NT_SIMD_NAME(nt_measure_rows)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_rows_arguments *a = arguments;
    const uint32_t used = nt_used_count(a->used, a->rows);
    nt_lane_squares sums = {0, 0};
    for (uint32_t i = 0; i < used; ++i) {
        const nt_squares row = squares_of(nt_row_chunk(a, nt_used_row(a->used, a->rows, i)));
        sums.gradient += row.gradient;
        sums.values += row.values;
    }
    nt_squares_store(a->squares, sums, nt_used_scale(used, a->rows));
}

NT_ALWAYS_INLINE void step(const nt_optimizer_settings *s, nt_decision d, const nt_chunk *chunk,
                           size_t i, size_t left) {
    nt_vec value = nt_vec_load_up_to(chunk->values + i, left);
    nt_vec momentum = nt_vec_load_up_to(chunk->momentum + i, left);
    nt_vec g = nt_vec_load_up_to(chunk->gradient + i, left) * d.gradient_scale;
    nt_vec decay = chunk->logarithmic ? nt_vec_splat(0) : s->weight_decay * value;
    g = chunk->logarithmic ? g * value : g;
    nt_vec change;
    if (s->adam) {
        momentum = nt_vec_fma(g - momentum, nt_vec_splat(s->rest1), momentum);
        nt_vec variance =
            nt_vec_fma(s->rest2 * g, g, s->beta2 * nt_vec_load_up_to(chunk->variance + i, left));
        nt_vec_store_up_to(chunk->variance + i, left, variance);
        nt_vec spread = nt_vec_fma(nt_vec_sqrt(variance), nt_vec_splat(d.spread_scale),
                                   nt_vec_splat(s->epsilon));
        change = nt_vec_fma(nt_vec_splat(s->rate), decay, d.step_size * momentum / spread);
    } else {
        momentum = nt_vec_fma(nt_vec_splat(s->beta1), momentum, g + decay);
        change = d.step_size * momentum;
    }
    nt_vec_store_up_to(chunk->momentum + i, left, momentum);
    value = chunk->logarithmic ? nt_vec_clamp(nt_vec_fma(value, nt_vec_expm1(-change), value),
                                              1 / NT_LOG_SPACE_RANGE, NT_LOG_SPACE_RANGE)
                               : nt_vec_clamp(value - change, -s->clamp, s->clamp);
    nt_vec_store_up_to(chunk->values + i, left, value);
}

/* The copies tell the compiler that no store changes them. */
static void step_chunk(const nt_optimizer_settings *s, nt_decision d, const nt_chunk *given) {
    const nt_optimizer_settings settings = *s;
    const nt_chunk chunk = *given;
    size_t i = 0;
    for (; i + NT_LANES <= chunk.count; i += NT_LANES)
        step(&settings, d, &chunk, i, NT_LANES);
    if (i < chunk.count)
        step(&settings, d, &chunk, i, chunk.count - i);
}

void NT_SIMD_NAME(nt_descend)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_optimizer_arguments *a = arguments;
    const nt_decision decision = *a->decision;
    for (size_t index = 0;
         (decision.verdict.keeps || decision.verdict.clears) && index < a->chunk_count; ++index)
        nt_chunk_obey(&a->chunks[index], decision.verdict, 0, 1);
    for (size_t index = 0; decision.steps && index < a->chunk_count; ++index)
        step_chunk(a->settings, decision, &a->chunks[index]);
}

void NT_SIMD_NAME(nt_descend_rows)(const void *arguments, const nt_target *target) {
    (void)target;
    nt_descend_rows_by(arguments, step_chunk);
}
