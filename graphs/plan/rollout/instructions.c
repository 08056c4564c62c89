/* Hands out slots, and lists the instructions that fill them. Each slot is written once in a step.
 */
#include "graphs/plan/rollout/parts.h"

#define MAX_SLOTS (1 << 20)

static const nt_slots zero = {NT_SLOT_ZERO, 1, false};
static const nt_slots one = {NT_SLOT_ONE, 1, false};

void *nt_rollout_take(nt_rollout *r, size_t count, size_t size) {
    void *memory = r->failed ? NULL : nt_pool_take(&r->planner->plan->pool, count, size);
    if (!memory && !r->failed)
        r->failed = !nt_fail_memory(r->failure);
    return memory;
}

void nt_rollout_refuse(nt_rollout *r, const char *what) {
    if (!r->failed)
        r->failed = !nt_fail_model(
            r->failure, &r->lowering->place, "planner '%s' cannot roll out node '%s' (op: %s): %s",
            r->planner->name, r->lowering->name, r->lowering->op->name, what);
}

nt_slots nt_rollout_new_slots(nt_rollout *r, size_t size, bool varies) {
    if (r->slots + size > MAX_SLOTS)
        nt_rollout_refuse(r, "a step can work out at most 2^20 values");
    if (r->failed)
        return zero;
    r->slots += (uint32_t)size;
    return (nt_slots){r->slots - (uint32_t)size, (uint32_t)size, varies};
}

nt_slots nt_rollout_load(nt_rollout *r, uint32_t size, nt_listed_load load) {
    load.to = nt_rollout_new_slots(r, size, false);
    load.next = r->loads;
    nt_listed_load *listed = nt_rollout_take(r, 1, sizeof *listed);
    if (listed) {
        *listed = load;
        r->loads = listed;
    }
    return load.to;
}

nt_slots nt_rollout_number(nt_rollout *r, float number) {
    return nt_rollout_load(r, 1, (nt_listed_load){.number = number});
}

nt_slots nt_rollout_floats(nt_rollout *r, const void *binding, uint32_t size) {
    return nt_rollout_load(r, size, (nt_listed_load){.binding = binding});
}

/* What does not vary is worked out once, before the first step. */
static nt_listed_instruction *add(nt_rollout *r, nt_instruction in, nt_slots to) {
    nt_listed_instruction *listed = nt_rollout_take(r, 1, sizeof *listed);
    if (!listed)
        return NULL;
    in.to = to.first;
    in.size = to.size;
    listed->instruction = in;
    const nt_section section = to.varies ? r->section : NT_SECTION_SETUP;
    NT_APPEND_LAST(r->sections[section].first, r->sections[section].last, next, listed);
    return listed;
}

static nt_instruction with_operands(nt_instruction_kind kind, int function,
                                    const nt_slots *operands, size_t count) {
    nt_instruction in = {.kind = (uint8_t)kind, .function = (uint8_t)function};
    for (size_t i = 0; i < count; ++i) {
        in.operands[i] = operands[i].first;
        in.broadcasts |= (uint16_t)((operands[i].size == 1) << i);
    }
    return in;
}

void nt_rollout_add_term(nt_rollout *r, nt_instruction_kind kind, nt_slots to, nt_slots x,
                         nt_slots y) {
    add(r, with_operands(kind, 0, (nt_slots[]){x, y, one, zero}, NT_OPERANDS), to);
}

static nt_slots work_out(nt_rollout *r, nt_instruction_kind kind, int function,
                         const nt_slots *operands, size_t count) {
    nt_slots to = {0};
    for (size_t i = 0; i < count; ++i) {
        to.size = (uint32_t)nt_max_size(to.size, operands[i].size);
        to.varies |= operands[i].varies;
    }
    to = nt_rollout_new_slots(r, to.size, to.varies);
    add(r, with_operands(kind, function, operands, count), to);
    return to;
}

static nt_slots term(nt_rollout *r, nt_slots a, nt_slots b, nt_slots addend) {
    return work_out(r, NT_DO_TERM, 0, (nt_slots[]){a, b, one, addend}, NT_OPERANDS);
}

nt_slots nt_rollout_unary(nt_rollout *r, nt_function function, nt_slots x) {
    if (function == NT_LINEAR)
        return x;
    if (function == NT_SQUARE || function == NT_NEG)
        return term(r, x, function == NT_NEG ? nt_rollout_number(r, -1) : x, zero);
    return work_out(r, NT_DO_UNARY, (int)function, &x, 1);
}

nt_slots nt_rollout_binary(nt_rollout *r, nt_binary_function function, nt_slots x, nt_slots y) {
    if (function == NT_MUL)
        return term(r, x, y, zero);
    if (function == NT_ADD || function == NT_SUB)
        return term(r, y, function == NT_SUB ? nt_rollout_number(r, -1) : one, x);
    return work_out(r, NT_DO_BINARY, (int)function, (nt_slots[]){x, y}, 2);
}

nt_slots nt_rollout_positive(nt_rollout *r, nt_slots x) {
    return nt_rollout_binary(r, NT_MASK, x, nt_rollout_binary(r, NT_LESS, zero, x));
}

nt_slots nt_rollout_blend(nt_rollout *r, nt_slots x, nt_slots y, nt_slots share) {
    return term(r, nt_rollout_binary(r, NT_SUB, y, x), share, x);
}

nt_slots nt_rollout_fold(nt_rollout *r, nt_binary_function function, nt_slots x, uint32_t parts) {
    const nt_slots to = nt_rollout_new_slots(r, parts, x.varies);
    add(r, (nt_instruction){NT_DO_FOLD, (uint8_t)function, .operands = {x.first, x.size / parts}},
        to);
    return to;
}

nt_slots nt_rollout_copy(nt_rollout *r, nt_slots x) {
    return term(r, x, one, zero);
}

/* Slots that are the newest can grow, so joining many parts copies each once. */
nt_slots nt_rollout_join(nt_rollout *r, nt_slots before, nt_slots more) {
    if (!before.size)
        return more;
    if (before.first + before.size != more.first) {
        before = before.first + before.size == r->slots ? before : nt_rollout_copy(r, before);
        nt_rollout_copy(r, more);
    }
    return (nt_slots){before.first, before.size + more.size, before.varies || more.varies};
}

static nt_listed_packing *add_packing(nt_rollout *r, nt_listed_packing packing) {
    nt_listed_packing *listed = nt_rollout_take(r, 1, sizeof *listed);
    if (!listed)
        return NULL;
    *listed = packing;
    listed->next = r->packings;
    return r->packings = listed;
}

nt_slots nt_rollout_product(nt_rollout *r, nt_rollout_layer layer, nt_slots x) {
    const nt_slots to = nt_rollout_new_slots(r, layer.outputs, x.varies);
    nt_listed_instruction *listed = add(
        r,
        (nt_instruction){NT_DO_PRODUCT, (uint8_t)layer.activation, .operands = {x.first, x.size}},
        to);
    if (listed)
        listed->packing = add_packing(
            r, (nt_listed_packing){.layer = layer,
                                   .packing = {.inputs = x.size, .outputs = layer.outputs}});
    return to;
}

nt_slots nt_rollout_bound(nt_rollout *r, const nt_tensor *ranges, nt_slots x) {
    const nt_listed_packing *packing =
        add_packing(r, (nt_listed_packing){.ranges = ranges, .packing.outputs = x.size});
    const nt_slots bounds = nt_rollout_load(r, 2 * x.size, (nt_listed_load){.packing = packing});
    const nt_slots above = nt_rollout_binary(r, NT_MAX, x, nt_slots_part(bounds, 0, x.size));
    return nt_rollout_binary(r, NT_MIN, above, nt_slots_part(bounds, x.size, x.size));
}
