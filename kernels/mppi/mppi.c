/* The planner's kernels on a CPU, with the rollouts' scalar twin. */
#include "kernels/mppi/choose.h"

static float operand(const float *slots, const nt_instruction *in, unsigned which, uint32_t i) {
    return slots[nt_operand_slot(in, which, i)];
}

static float product(const nt_rollout_program *p, const float *slots, const nt_instruction *in,
                     uint32_t out) {
    const uint32_t depth = in->operands[1];
    const float *w = p->packed + in->weights +
                     (size_t)out / NT_PACKED_GROUP * (1 + depth) * NT_PACKED_GROUP +
                     out % NT_PACKED_GROUP;
    double sum = *w;
    for (size_t k = 0; k < depth; ++k)
        sum += (double)w[(1 + k) * NT_PACKED_GROUP] * slots[in->operands[0] + k];
    return nt_unary((nt_function)in->function, (float)sum);
}

static float fold(const float *slots, const nt_instruction *in, uint32_t i) {
    const float *x = slots + in->operands[0] + (size_t)i * in->operands[1];
    float result = *x;
    for (size_t k = 1; k < in->operands[1]; ++k)
        result = nt_binary((nt_binary_function)in->function, result, x[k]);
    return result;
}

static float value_of(const nt_rollout_program *p, const float *slots, const nt_instruction *in,
                      uint32_t i) {
    switch (in->kind) {
    case NT_DO_UNARY:
        return nt_formula_unary((nt_function)in->function, operand(slots, in, 0, i), true);
    case NT_DO_BINARY:
        return nt_binary((nt_binary_function)in->function, operand(slots, in, 0, i),
                         operand(slots, in, 1, i));
    case NT_DO_FOLD:
        return fold(slots, in, i);
    case NT_DO_PRODUCT:
        return product(p, slots, in, i);
    default:
        return operand(slots, in, 0, i) * operand(slots, in, 1, i) * operand(slots, in, 2, i) +
               operand(slots, in, 3, i);
    }
}

/* Returns what it adds to the cost. */
static double run(const nt_rollout_program *p, nt_stretch stretch, float *slots) {
    double cost = 0;
    for (const nt_instruction *in = p->instructions + stretch.begin;
         in < p->instructions + stretch.end; ++in) {
        for (uint32_t i = 0; i < in->size; ++i) {
            if (in->kind == NT_DO_COST)
                cost += value_of(p, slots, in, i);
            else
                slots[in->to + i] = value_of(p, slots, in, i);
        }
    }
    return cost;
}

static float roll_out(const nt_mppi_arguments *a, uint32_t rollout) {
    const nt_rollout_program *p = &a->program;
    float *slots = a->workspace;
    for (size_t i = 0; i < p->load_count; ++i)
        slots[p->loads[i].slot] = nt_slot_load_value(p->loads[i], a->clock);
    double cost = 0;
    for (uint32_t part = 0; part <= a->steps + 1; ++part) {
        const bool is_step = part - 1 < a->steps;
        for (uint32_t i = 0; is_step && i < a->actions; ++i)
            slots[a->action_slot + i] =
                nt_mppi_action(nt_mppi_limited_draw_at(a, part - 1, i), rollout);
        cost += run(p, nt_stretch_at(p, part, a->steps), slots);
        for (size_t i = 0; is_step && !rollout && i < a->states; ++i)
            a->path[(size_t)(part - 1) * a->states + i] = slots[a->next_slot + i];
    }
    return (float)cost;
}

void nt_mppi_rollouts_scalar(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_mppi_arguments *a = arguments;
    for (uint32_t rollout = 0; rollout < a->rollouts; ++rollout)
        a->costs[rollout] = roll_out(a, rollout);
}

static void choose(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_mppi_arguments *a = arguments;
    const nt_mppi_scale scale = nt_mppi_scale_of(a);
    for (uint32_t action = 0; action < a->actions; ++action)
        nt_mppi_choose(a, scale, action);
}

static void shift(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_mppi_arguments *a = arguments;
    for (uint32_t i = 0; i < a->steps * a->actions; ++i)
        nt_mppi_shift_one(a, i);
    nt_mppi_note_doubt(a);
}

static void pack(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_rollout_program *p = &((const nt_mppi_arguments *)arguments)->program;
    for (const nt_packing *each = p->packings; each < p->packings + p->packing_count; ++each) {
        const uint32_t count = (uint32_t)nt_packing_floats(each);
        for (uint32_t i = 0; i < count; ++i)
            p->packed[each->to + i] = nt_packed_float(each, i);
    }
}

NT_KERNEL(mppi_rollouts, NT_SIMD_BUILDS(nt_mppi_rollouts));
NT_KERNEL(mppi_choose, NT_SAME_BUILDS(choose));
NT_KERNEL(mppi_shift, NT_SAME_BUILDS(shift));
NT_KERNEL(mppi_pack, NT_SAME_BUILDS(pack));
