/* op: formula. Arithmetic on signals and constants, channel by channel, in one kernel. */
#include "graphs/model/formula.h"

#include <string.h>

#include "graphs/plan/rollout/rollout.h"
#include "kernels/glue/map.h"
#include "kernels/support/random.h"

typedef struct constant_config {
    nt_value values;
} constant_config;

typedef struct config {
    nt_value of, constants;
} config;

static const nt_key constant_keys[] = {
    {NT_KEY(constant_config, values, NT_KEY_NUMBER),
     .flags = NT_KEY_REQUIRED | NT_KEY_LIST | NT_KEY_LIVE,
     .help = "One number, or one for each channel."},
};

static const nt_key_table constant = {NT_KEY_TABLE(constant_config, constant_keys),
                                      .short_form = true};

static const nt_key keys[] = {
    {NT_KEY(config, of, NT_KEY_FORMULA), .flags = NT_KEY_REQUIRED,
     .help = "Such as `pose + 0.5 * action`. Each name is a source, or one of `constants`."},
    {NT_KEY(config, constants, NT_KEY_RECORD), .flags = NT_KEY_NAMED | NT_KEY_LIVE | NT_KEY_PLANNED,
     .table = &constant, .help = "Numbers or lists, for names in the formula."},
};

typedef struct operand {
    const nt_signal *signal; /* or NULL for a constant */
    const nt_edge *edge;
    const float *constant;
    uint32_t first; /* the channel that it starts at */
    uint32_t size;
} operand;

typedef struct formula_node {
    const nt_formula *formula;
    operand *operands;
    bool has_rare;
} formula_node;

/* NULL if the name is a source's. `pi` is known unless the model has one of its own. */
static const nt_value *find_constant(const nt_node *node, const config *c, const char *name) {
    static const nt_value pi = {.number = M_PI};
    static const nt_value only_pi = {.items = &pi, .count = 1};
    const nt_value *constants = &c->constants;
    for (size_t i = 0; i < constants->count; ++i) {
        if (strcmp(constants->items[i].name, name) == 0)
            return &((const constant_config *)constants->items[i].data)->values;
    }
    const bool is_pi = strcmp(name, "pi") == 0 && !nt_plan_find_signal(node->plan, name) &&
                       !nt_plan_find_node(node->plan, name, strlen(name));
    return is_pi ? &only_pi : NULL;
}

static bool take_constant(const nt_formula_operand *given, const nt_value *list, operand *to,
                          nt_failure *failure) {
    if (!list->count || list->count > NT_MAX_CHANNELS)
        return nt_fail_model(failure, &list->place, "a constant has between 1 and 2^24 values");
    nt_signal whole = {.name = given->name.text, .live = &whole, .size = (uint32_t)list->count};
    to->size = given->channel.given ? 1 : whole.size;
    return !given->channel.given ||
           nt_signal_find_channel(&whole, &given->channel, &to->first, failure);
}

static bool take_operand(nt_node *node, const nt_formula_operand *given, operand *to,
                         uint64_t *fingerprint, nt_failure *failure) {
    const nt_value *list = find_constant(node, node->config, given->name.text);
    if (list)
        return take_constant(given, list, to, failure);
    to->signal = nt_node_source(node, &given->name, failure);
    if (!to->signal || (given->channel.given &&
                        !nt_signal_find_channel(to->signal, &given->channel, &to->first, failure)))
        return false;
    to->edge = node->edges->last;
    to->size = given->channel.given ? 1 : to->signal->size;
    *fingerprint = nt_mix(nt_mix(*fingerprint + to->signal->fingerprint) + to->first);
    return true;
}

/* Finds the port's size, and the first source of that size whose channels have names. */
static bool match_operands(const nt_node *node, uint32_t *size, const nt_signal **named,
                           nt_failure *failure) {
    const formula_node *f = node->data;
    const nt_formula_operand *given = f->formula->operands;
    size_t widest = 0;
    for (size_t i = 0; i < f->formula->operand_count; ++i) {
        const operand *o = &f->operands[i];
        if (o->size > 1 && *size > 1 && o->size != *size)
            return nt_fail_model(
                failure, &given[i].name.place,
                "'%s' has size %u, and '%s' has size %u; they must be equal, or one must be 1",
                given[i].name.text, o->size, given[widest].name.text, *size);
        if (o->size > *size) {
            *size = o->size;
            widest = i;
            *named = NULL;
        }
        if (!o->signal || !o->signal->names || o->signal->size != *size || given[i].channel.given)
            continue;
        if (*named && !nt_signals_check_order(*named, o->signal, &given[i].name.place, failure))
            return false;
        *named = *named ? *named : o->signal;
    }
    return true;
}

static bool describe(nt_node *node, nt_failure *failure) {
    formula_node *f = node->data;
    const nt_formula *formula = f->formula = ((const config *)node->config)->of.data;
    f->operands = nt_pool_take(&node->plan->pool, formula->operand_count, sizeof *f->operands);
    if (!f->operands)
        return nt_fail_memory(failure);
    uint64_t fingerprint = 0;
    for (size_t i = 0; i < formula->operand_count; ++i) {
        if (!take_operand(node, &formula->operands[i], &f->operands[i], &fingerprint, failure))
            return false;
    }
    uint32_t size = 1;
    const nt_signal *named = NULL;
    if (!match_operands(node, &size, &named, failure))
        return false;
    /* A live edit may turn one value into a list. */
    for (size_t i = 0; i < formula->operand_count; ++i) {
        if (!f->operands[i].signal && !formula->operands[i].channel.given)
            f->operands[i].size = size;
    }
    for (const nt_formula_step *s = formula->steps; s < formula->steps + formula->step_count; ++s) {
        f->has_rare |= s->kind == NT_FORMULA_UNARY && s->function >= NT_FIRST_RARE;
        const uint64_t code = s->kind | (uint64_t)s->function << 8 | (uint64_t)s->operand << 16;
        fingerprint = nt_hash(nt_mix(fingerprint + code), &s->number, sizeof s->number);
    }
    if (named)
        nt_node_output_like(node, named, fingerprint);
    else
        nt_node_output(node, "y", size, fingerprint);
    node->cost.tick_ns = 0.3 * size * formula->step_count;
    nt_node_summarise(node, "%u wide, in %u steps", size, formula->step_count);
    return true;
}

static bool derive(const nt_node *node, const void *keys_given, nt_arena *arena,
                   nt_failure *failure) {
    const formula_node *f = node->data;
    for (size_t k = 0; k < f->formula->operand_count; ++k) {
        operand *o = &f->operands[k];
        const nt_formula_operand *given = &f->formula->operands[k];
        const nt_value *list = o->signal ? NULL : find_constant(node, keys_given, given->name.text);
        operand now = {0};
        if (!list)
            continue;
        if (!take_constant(given, list, &now, failure))
            return false;
        if (now.size != 1 && now.size != o->size)
            return nt_fail_model(failure, &list->place,
                                 "'%s' now has %u values, and the formula %u channels; to change "
                                 "those while it runs, give the constant a new name",
                                 given->name.text, now.size, o->size);
        float *values = NT_ARENA_ADD(arena, o->constant, o->size);
        for (uint32_t i = 0; values && i < o->size; ++i)
            values[i] = (float)list->items[now.first + (now.size > 1 ? i : 0)].number;
    }
    return true;
}

static nt_formula_step operand_step(const nt_emitter *emitter, uint16_t index) {
    const operand *o = &((const formula_node *)emitter->node->data)->operands[index];
    return (nt_formula_step){
        .values = o->signal ? (float *)nt_emit_address(emitter, o->signal) + o->first : o->constant,
        .row_stride = o->signal ? o->signal->size : 0,
        .channel_stride = o->size > 1,
        .kind = NT_FORMULA_OPERAND,
        .operand = index};
}

/* An input's address depends on the frame, so each kernel has its own table of steps. */
static void emit_kernel(nt_emitter *emitter, const nt_kernel *kernel, nt_formula_arguments given) {
    const nt_formula *formula = ((const formula_node *)emitter->node->data)->formula;
    given.rows = nt_node_rows(emitter->node);
    given.width = emitter->node->main_port->size;
    given.step_count = formula->step_count;
    nt_formula_arguments *a = nt_emit(emitter, kernel, &given);
    nt_formula_step *steps = a ? NT_ARENA_ADD(emitter->tables, a->steps, a->step_count) : NULL;
    for (size_t i = 0; steps && i < formula->step_count; ++i) {
        const nt_formula_step step = formula->steps[i];
        steps[i] = step.kind == NT_FORMULA_OPERAND ? operand_step(emitter, step.operand) : step;
    }
}

/* Of a source that gives one channel, the others' gradient is 0, unless a reader has left one. */
static void emit_backward(const nt_node *node, nt_emitter *emitter, uint16_t index) {
    const operand *o = &((const formula_node *)node->data)->operands[index];
    if (!o->signal || !o->signal->gradient)
        return;
    const uint32_t width = o->signal->size;
    if (o->size < width && !o->edge->adds)
        nt_emit(emitter, &nt_map_kernel,
                &(nt_map_arguments){.rows = nt_node_rows(node),
                                    .width = width,
                                    .to_stride = width,
                                    .to = {o->signal->gradient, false}});
    emit_kernel(emitter, &nt_formula_back_kernel,
                (nt_formula_arguments){.to = {o->signal->gradient + o->first, o->edge->adds},
                                       .operand = operand_step(emitter, index),
                                       .gradient = node->main_port->gradient});
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const formula_node *f = node->data;
    if (emitter->phase == NT_PHASE_ACT)
        emit_kernel(emitter, f->has_rare ? &nt_formula_rare_kernel : &nt_formula_kernel,
                    (nt_formula_arguments){.to.values = nt_emit_address(emitter, node->main_port)});
    for (uint32_t i = 0; emitter->phase == NT_PHASE_BACKWARD && i < f->formula->operand_count; ++i)
        emit_backward(node, emitter, (uint16_t)i);
}

static nt_slots lower_leaf(const formula_node *f, nt_rollout *r, const nt_formula_step *step) {
    if (step->kind == NT_FORMULA_NUMBER)
        return nt_rollout_number(r, step->number);
    const operand *o = &f->operands[step->operand];
    return o->signal ? nt_slots_part(nt_rollout_source(r, o->signal), o->first, o->size)
                     : nt_rollout_floats(r, &o->constant, o->size);
}

/* All sources come first, so that its own instructions are neighbours, and can merge. */
static void lower(const nt_node *node, nt_rollout *r) {
    const formula_node *f = node->data;
    const nt_formula *formula = f->formula;
    for (const nt_edge *edge = node->edges; edge; edge = edge->next)
        nt_rollout_source(r, edge->signal);
    nt_slots stack[1 + NT_FORMULA_STACK] = {0};
    nt_slots *top = stack;
    for (const nt_formula_step *s = formula->steps; s < formula->steps + formula->step_count; ++s) {
        if (s->kind <= NT_FORMULA_OPERAND) {
            *++top = lower_leaf(f, r, s);
        } else if (s->kind == NT_FORMULA_UNARY) {
            *top = nt_rollout_unary(r, (nt_function)s->function, *top);
        } else if (top > stack) {
            const bool swapped = s->kind == NT_FORMULA_SWAPPED;
            --top;
            *top =
                nt_rollout_binary(r, (nt_binary_function)s->function, top[swapped], top[!swapped]);
        }
    }
    nt_rollout_set_port(r, node->main_port, *top);
}

const nt_op nt_formula_op = {
    .name = "formula",
    .help = "Arithmetic on signals and constants, channel by channel. A single value is broadcast.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(formula_node),
    .can = NT_OP_LAYER,
    .describe = describe,
    .derive = derive,
    .emit = emit,
    .lower = lower,
};
