/* Rollouts on vectors: each lane is one, and a slot is a pair of vectors. Threads take groups of
 * them in turn, so their number changes no result. */
#include "kernels/elementwise/functions_simd.h"
#include "kernels/mppi/mppi.h"

#define WIDTH 2
#define ROLLOUTS (WIDTH * NT_LANES)
_Static_assert(ROLLOUTS <= NT_MPPI_CPU_ROLLOUTS, "the workspace has room for them");

typedef struct slot {
    nt_vec v[WIDTH];
} slot;

static void run_term(const nt_instruction *in, slot *slots, slot *cost) {
    for (uint32_t i = 0; i < in->size; ++i) {
        const slot *a = &slots[nt_operand_slot(in, 0, i)];
        const slot *b = &slots[nt_operand_slot(in, 1, i)];
        const slot *c = &slots[nt_operand_slot(in, 2, i)];
        const slot *d = &slots[nt_operand_slot(in, 3, i)];
        for (int w = 0; w < WIDTH; ++w) {
            const nt_vec term = a->v[w] * b->v[w] * c->v[w] + d->v[w];
            if (in->kind == NT_DO_COST)
                cost->v[w] += term;
            else
                slots[in->to + i].v[w] = term;
        }
    }
}

/* The commonest has a loop of its own, in which the compiler keeps its constants at hand. */
static void apply(nt_function function, const nt_vec *from, nt_vec *to, size_t count) {
    if (function == NT_TANH) {
        for (size_t i = 0; i < count; ++i)
            to[i] = nt_vec_unary(NT_TANH, from[i]);
    } else if (function != NT_LINEAR || from != to) {
        for (size_t i = 0; i < count; ++i)
            to[i] = nt_vec_function(function, from[i]);
    }
}

static nt_vec combine(const nt_instruction *in, nt_vec x, nt_vec y) {
    return nt_vec_binary((nt_binary_function)in->function, x, y);
}

static void run_binary(const nt_instruction *in, slot *slots) {
    for (uint32_t i = 0; i < in->size; ++i) {
        for (int w = 0; w < WIDTH; ++w)
            slots[in->to + i].v[w] = combine(in, slots[nt_operand_slot(in, 0, i)].v[w],
                                             slots[nt_operand_slot(in, 1, i)].v[w]);
    }
}

static void run_fold(const nt_instruction *in, slot *slots) {
    const slot *x = slots + in->operands[0];
    for (uint32_t i = 0; i < in->size; ++i) {
        slot result = *x++;
        for (uint32_t k = 1; k < in->operands[1]; ++k, ++x) {
            for (int w = 0; w < WIDTH; ++w)
                result.v[w] = combine(in, result.v[w], x->v[w]);
        }
        slots[in->to + i] = result;
    }
}

static void run_product(const nt_instruction *in, const float *packed, slot *slots) {
    const slot *inputs = slots + in->operands[0];
    const float *weights = packed + in->weights;
    for (uint32_t first = 0; first < in->size; first += NT_PACKED_GROUP) {
        nt_vec sums[NT_PACKED_GROUP][WIDTH];
        for (int i = 0; i < NT_PACKED_GROUP * WIDTH; ++i)
            sums[i / WIDTH][i % WIDTH] = nt_vec_splat(weights[i / WIDTH]);
        weights += NT_PACKED_GROUP;
        for (const slot *x = inputs; x < inputs + in->operands[1];
             ++x, weights += NT_PACKED_GROUP) {
#pragma GCC unroll 8
            for (int i = 0; i < NT_PACKED_GROUP * WIDTH; ++i)
                sums[i / WIDTH][i % WIDTH] = nt_vec_fma(
                    nt_vec_splat(weights[i / WIDTH]), x->v[i % WIDTH], sums[i / WIDTH][i % WIDTH]);
        }
#pragma GCC unroll 8
        for (uint32_t i = 0; i < NT_PACKED_GROUP * WIDTH; ++i) {
            if (first + i / WIDTH < in->size)
                slots[in->to + first + i / WIDTH].v[i % WIDTH] = sums[i / WIDTH][i % WIDTH];
        }
    }
    apply((nt_function)in->function, slots[in->to].v, slots[in->to].v, (size_t)in->size * WIDTH);
}

static void run(const nt_rollout_program *p, nt_stretch stretch, slot *slots, slot *cost) {
    for (const nt_instruction *in = p->instructions + stretch.begin;
         in < p->instructions + stretch.end; ++in) {
        if (in->kind == NT_DO_PRODUCT)
            run_product(in, p->packed, slots);
        else if (in->kind == NT_DO_UNARY)
            apply((nt_function)in->function, slots[in->operands[0]].v, slots[in->to].v,
                  (size_t)in->size * WIDTH);
        else if (in->kind == NT_DO_BINARY)
            run_binary(in, slots);
        else if (in->kind == NT_DO_FOLD)
            run_fold(in, slots);
        else
            run_term(in, slots, cost);
    }
}

static void take_actions(const nt_mppi_arguments *a, uint32_t step, uint32_t first, slot *slots) {
    for (uint32_t i = 0; i < a->actions; ++i) {
        const nt_mppi_draw draw = nt_mppi_limited_draw_at(a, step, i);
        float actions[ROLLOUTS];
        for (uint32_t lane = 0; lane < ROLLOUTS; ++lane)
            actions[lane] = nt_mppi_action(draw, first + lane);
        memcpy(&slots[a->action_slot + i], actions, sizeof actions);
    }
}

static void roll_out(const nt_mppi_arguments *a, uint32_t first, slot *slots) {
    const nt_rollout_program *p = &a->program;
    for (const nt_slot_load *load = p->loads; load < p->loads + p->load_count; ++load) {
        for (int w = 0; w < WIDTH; ++w)
            slots[load->slot].v[w] = nt_vec_splat(nt_slot_load_value(*load, a->clock));
    }
    slot cost = slots[NT_SLOT_ZERO];
    for (uint32_t part = 0; part <= a->steps + 1; ++part) {
        const bool is_step = part - 1 < a->steps;
        if (is_step)
            take_actions(a, part - 1, first, slots);
        run(p, nt_stretch_at(p, part, a->steps), slots, &cost);
        for (size_t i = 0; is_step && !first && i < a->states; ++i)
            a->path[(size_t)(part - 1) * a->states + i] = slots[a->next_slot + i].v[0][0];
    }
    memcpy(a->costs + first, &cost, sizeof cost);
}

typedef struct job {
    const nt_mppi_arguments *a;
    unsigned threads;
} job;

static void roll_out_share(const void *context, unsigned thread) {
    const job *j = context;
    const nt_mppi_arguments *a = j->a;
    slot *slots = (slot *)(a->workspace + (size_t)thread * a->program.slots * NT_MPPI_CPU_ROLLOUTS);
    for (uint32_t first = thread * ROLLOUTS; first < a->rollouts; first += j->threads * ROLLOUTS)
        roll_out(a, first, slots);
}

void NT_SIMD_NAME(nt_mppi_rollouts)(const void *arguments, const nt_target *target) {
    nt_parallel_for(target, roll_out_share, &(job){arguments, nt_target_threads(target)});
}
