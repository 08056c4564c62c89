/* op: cfc_gated. The CfC cell of ncps: a backbone and heads over the input and the state. */
#include <stdio.h>

#include "graphs/ops/layer.h"
#include "kernels/cfc/gated.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/glue/map.h"

#define MAX_BACKBONE_LAYERS 16
#define MAX_UNITS (1 << 15)
/* It has no time constant: its state goes through the weights anew at each tick. */
#define FADING_TICKS 256

typedef struct config {
    nt_value from, units, mode, backbone_layers, backbone_units, activation, timespan, time_unit,
        masked;
} config;

/* In the order of nt_gated_mode. */
static const char *const modes[] = {"default", "no_gate", "pure", NULL};

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED, .help = "The cell's input."},
    {NT_KEY(config, units, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED, .min = 1, .max = MAX_UNITS,
     .help = "The width of its state."},
    {NT_KEY(config, mode, NT_KEY_CHOICE), .default_text = "default", .choices = modes,
     .help = "How the heads make the state."},
    {NT_KEY(config, backbone_layers, NT_KEY_INTEGER), .default_text = "1",
     .max = MAX_BACKBONE_LAYERS, .help = "The dense layers before the heads."},
    {NT_KEY(config, backbone_units, NT_KEY_INTEGER), .default_text = "128", .min = 1,
     .max = MAX_UNITS, .help = "The width of each."},
    {NT_KEY(config, activation, NT_KEY_CHOICE), .default_text = "lecun_tanh",
     .choices = nt_unary_names, .help = "Theirs."},
    {NT_KEY(config, timespan, NT_KEY_SOURCE),
     .help = "One value: the time since the last sample. Without it, a tick counts as 1."},
    {NT_KEY(config, time_unit, NT_KEY_DURATION), .min = 1e-9, .max = 1e6,
     .help = "What counted as 1 in training. Then `timespan` is in seconds, and by default the "
             "period."},
    {NT_KEY(config, masked, NT_KEY_FLAG), .default_text = "false",
     .help = "Adds the parameter `mask`, whose zeros keep weights of the first two heads at 0."},
};

/* A layer of the backbone, or the heads. Its values are [rows, width]. */
typedef struct stage {
    nt_layer layer;
    uint32_t width;
    float *out;
    float *linear; /* the backbone's `out` before the activation, and going back its gradient */
} stage;

/* A parameter of the pure mode. */
typedef struct vector {
    nt_tensor *tensor;
    const nt_partials *gradients;
} vector;

typedef struct gated_node {
    const nt_signal *x;
    const nt_signal *timespan;
    const nt_past *state;
    uint32_t units;
    uint32_t depth; /* the number of the heads' stage */
    stage stages[MAX_BACKBONE_LAYERS + 1];
    vector w_tau;
    vector level;
    nt_tensor *mask;
    float *joined; /* [rows, inputs + units] */
    float *joined_gradient;
    float *passed_back; /* one step's gradient of a backbone layer's output */
} gated_node;

static nt_gated_mode mode_of(const nt_node *node) {
    return (nt_gated_mode)((const config *)node->config)->mode.integer;
}

static bool declare_stage(nt_node *node, uint32_t index, uint64_t *seed, nt_failure *failure) {
    const config *c = node->config;
    gated_node *gated = node->data;
    stage *own = &gated->stages[index];
    const bool heads = index == gated->depth;
    const uint32_t inputs = index ? own[-1].width : gated->x->size + gated->units;
    const nt_value *units = heads ? &c->units : &c->backbone_units;
    char weight[32] = "heads_weight";
    char bias[32] = "heads_bias";
    if (!heads) {
        snprintf(weight, sizeof weight, "backbone%u_weight", index);
        snprintf(bias, sizeof bias, "backbone%u_bias", index);
    }
    const nt_layer_spec spec = {.weight = weight,
                                .bias = bias,
                                .inputs = inputs,
                                .units = units,
                                .fingerprint = gated->x->fingerprint + mode_of(node),
                                .bound = 1 / sqrt(inputs),
                                .seed = seed,
                                .variants = heads ? nt_gated_heads(mode_of(node)) : 0};
    if (!nt_layer_describe(&own->layer, node, spec, failure))
        return false;
    if (heads)
        nt_layer_stack(&own->layer, node);
    own->width = own->layer.outputs;
    return nt_node_check_values(node, nt_max_size(inputs, own->width), &units->place, failure);
}

static void declare_mask(nt_node *node) {
    gated_node *gated = node->data;
    gated->mask = nt_node_declare(
        node, (nt_tensor_spec){.name = "mask",
                               .element = NT_ELEMENT_F32,
                               .role = NT_TENSOR_PARAMETER,
                               .shape = {gated->units, gated->stages[gated->depth].layer.inputs},
                               .fingerprint = gated->x->fingerprint});
    if (nt_node_initial_values(node, gated->mask))
        gated->mask->random_init.centre = 1;
}

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    gated_node *gated = node->data;
    const nt_signal *x = gated->x = nt_node_source(node, &c->from, failure);
    gated->timespan = x && c->timespan.given ? nt_node_data(node, &c->timespan, 1, failure) : NULL;
    if (!x || (c->timespan.given && !gated->timespan))
        return false;
    gated->units = (uint32_t)c->units.integer;
    gated->depth = (uint32_t)c->backbone_layers.integer;
    uint64_t seed = nt_node_seed(node);
    for (uint32_t index = 0; index <= gated->depth; ++index) {
        if (!declare_stage(node, index, &seed, failure))
            return false;
    }
    if (mode_of(node) == NT_GATED_PURE) {
        gated->w_tau.tensor = nt_node_weights(node, "w_tau", gated->units, 0, x->fingerprint);
        gated->level.tensor = nt_node_weights(node, "A", gated->units, 0, x->fingerprint);
        nt_node_fill_uniform(node, gated->w_tau.tensor, 0.5, &seed);
        nt_node_fill_uniform(node, gated->level.tensor, 0.5, &seed);
    }
    if (c->masked.integer)
        declare_mask(node);
    nt_signal *h = nt_node_output(node, "h", gated->units, x->fingerprint);
    if (h)
        h->recurrent = true;
    gated->state = nt_node_past(node, "state", h, 1);
    node->traits.fading_ticks = FADING_TICKS;
    nt_node_summarise(node, "%u -> %u, %s mode, a backbone %u deep%s", x->size, gated->units,
                      c->mode.text, gated->depth, gated->mask ? ", masked" : "");
    return true;
}

static bool lay_out(nt_node *node) {
    gated_node *gated = node->data;
    const size_t rows = nt_node_rows(node);
    const uint32_t streams = node->pass->streams;
    NT_ARENA_SCRATCH(&node->arena, gated->joined, rows * gated->stages[0].layer.inputs);
    for (stage *s = gated->stages; s <= gated->stages + gated->depth; ++s) {
        NT_ARENA_SCRATCH(&node->arena, s->out, rows * s->width);
        if (nt_node_goes_backward(node) && s < gated->stages + gated->depth)
            NT_ARENA_SCRATCH(&node->arena, s->linear, rows * s->width);
        nt_layer_lay_out(&s->layer, node);
    }
    if (!nt_node_goes_backward(node))
        return true;
    NT_ARENA_SCRATCH(&node->arena, gated->joined_gradient, rows * gated->stages[0].layer.inputs);
    NT_ARENA_SCRATCH(&node->arena, gated->passed_back, (size_t)streams * gated->stages[0].width);
    gated->w_tau.gradients = nt_node_partials(node, gated->w_tau.tensor, streams);
    gated->level.gradients = nt_node_partials(node, gated->level.tensor, streams);
    return true;
}

static float *input_of(const gated_node *gated, const stage *s) {
    return s == gated->stages ? gated->joined : s[-1].out;
}

/* The gradient of a stage's sums. */
static float *gradient_of(const stage *s) {
    return s->linear ? s->linear : s->out;
}

static float time_scale(const nt_node *node) {
    const config *c = node->config;
    const double given_ns = (double)(c->timespan.given ? 1000000000 : nt_node_period_ns(node));
    return c->time_unit.given ? (float)(given_ns / (double)c->time_unit.integer) : 1;
}

/* `row` is the first of a step. */
static void emit_gate(nt_emitter *emitter, size_t row) {
    const nt_node *node = emitter->node;
    const gated_node *gated = node->data;
    const stage *heads = &gated->stages[gated->depth];
    const bool back = emitter->phase == NT_PHASE_BACKWARD;
    const uint32_t streams = node->pass->streams;
    const uint32_t width = gated->stages[0].layer.inputs;
    const float *timespans = nt_emit_address(emitter, gated->timespan);
    float *joined = back ? gated->joined_gradient : gated->joined;
    const nt_gated_arguments a = {
        .streams = streams,
        .units = gated->units,
        .joined_width = width,
        .mode = mode_of(node),
        .time_scale = time_scale(node),
        .timespans = timespans ? timespans + row : NULL,
        .w_tau = nt_tensor_data(gated->w_tau.tensor),
        .level = nt_tensor_data(gated->level.tensor),
        .heads = heads->out + row * heads->width,
        .h = (float *)nt_emit_address(emitter, node->main_port) + row * gated->units,
        .next = row + streams < nt_node_rows(node)
                    ? joined + (row + streams) * width + gated->x->size
                    : NULL,
        .gradient = back ? node->main_port->gradient + row * gated->units : NULL,
        .w_tau_gradients = nt_partials_data(gated->w_tau.gradients),
        .level_gradients = nt_partials_data(gated->level.gradients)};
    nt_emit(emitter, back ? &nt_gated_back_kernel : &nt_gated_kernel, &a);
}

static void emit_forward(const nt_node *node, nt_emitter *emitter) {
    const gated_node *gated = node->data;
    const uint32_t streams = node->pass->streams;
    nt_emit(emitter, &nt_gated_join_kernel,
            &(nt_gated_join_arguments){.rows = nt_node_rows(node),
                                       .streams = streams,
                                       .inputs = gated->x->size,
                                       .units = gated->units,
                                       .x = nt_emit_address(emitter, gated->x),
                                       .state = gated->state->ring.values,
                                       .clocks = nt_clock_streams(nt_emit_clock(emitter)),
                                       .joined = gated->joined});
    for (size_t row = 0; row < nt_node_rows(node); row += streams) {
        for (const stage *s = gated->stages; s <= gated->stages + gated->depth; ++s) {
            nt_product_arguments product =
                nt_layer_forward(&s->layer, streams, input_of(gated, s) + row * s->layer.inputs,
                                 s->out + row * s->width);
            if (s < gated->stages + gated->depth)
                product.activation =
                    (nt_function)((const config *)node->config)->activation.integer;
            product.linear = s->linear ? s->linear + row * s->width : NULL;
            nt_emit(emitter, &nt_product_kernel, &product);
        }
        emit_gate(emitter, row);
    }
}

static void emit_step_back(const nt_node *node, nt_emitter *emitter, size_t row) {
    const gated_node *gated = node->data;
    const uint32_t streams = node->pass->streams;
    emit_gate(emitter, row);
    for (uint32_t index = gated->depth + 1; index--;) {
        const stage *s = &gated->stages[index];
        float *gradient = gradient_of(s) + row * s->width;
        if (s->linear)
            nt_emit(emitter, &nt_elementwise_kernel,
                    &(nt_elementwise_arguments){
                        .count = streams * s->width,
                        .function = (nt_function)((const config *)node->config)->activation.integer,
                        .x = gradient,
                        .gradient = gated->passed_back,
                        .to = {gradient}});
        const nt_sink sink = {
            index ? gated->passed_back : gated->joined_gradient + row * s->layer.inputs, false};
        const nt_product_arguments product = nt_layer_back(&s->layer, streams, gradient, sink);
        if (index || row || nt_node_sink(node, 0).values)
            nt_emit(emitter, &nt_product_kernel, &product);
    }
}

/* Over the heads' weights, or the parts of their gradient. */
static void emit_mask(nt_emitter *emitter, float *values, uint32_t parts) {
    const gated_node *gated = emitter->node->data;
    if (gated->mask && values)
        nt_emit(emitter, &nt_mask_out_kernel,
                &(nt_mask_out_arguments){.parts = parts,
                                         .repeats = mode_of(emitter->node) == NT_GATED_PURE ? 1 : 2,
                                         .size = (uint32_t)gated->mask->count,
                                         .stride = gated->stages[gated->depth].layer.weight->count,
                                         .mask = nt_tensor_data(gated->mask),
                                         .values = values});
}

static void emit_backward(const nt_node *node, nt_emitter *emitter) {
    const gated_node *gated = node->data;
    const uint32_t rows = nt_node_rows(node);
    for (size_t step = node->pass->steps; step--;)
        emit_step_back(node, emitter, step * node->pass->streams);
    const nt_map_arguments to_x = {.rows = rows,
                                   .width = gated->x->size,
                                   .from_stride = gated->stages[0].layer.inputs,
                                   .to_stride = gated->x->size,
                                   .from = gated->joined_gradient,
                                   .to = nt_node_sink(node, 0)};
    if (to_x.to.values)
        nt_emit(emitter, &nt_map_kernel, &to_x);
    for (const stage *s = gated->stages; s <= gated->stages + gated->depth; ++s)
        nt_layer_emit_backward(
            emitter,
            (nt_products_arguments){
                1, {nt_layer_gradients(&s->layer, rows, input_of(gated, s), gradient_of(s))}});
    const nt_partials *heads = gated->stages[gated->depth].layer.weight_gradients;
    emit_mask(emitter, nt_partials_data(heads), heads ? heads->parts : 0);
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const gated_node *gated = node->data;
    if (emitter->phase == NT_PHASE_ACT)
        emit_forward(node, emitter);
    else if (emitter->phase == NT_PHASE_BACKWARD)
        emit_backward(node, emitter);
    else if (emitter->phase == NT_PHASE_REFRESH && node == node->live)
        emit_mask(emitter, nt_tensor_data(gated->stages[gated->depth].layer.weight), 1);
}

static nt_slots lower_pure(const gated_node *gated, nt_rollout *r, nt_slots head, nt_slots span) {
    const nt_slots level = nt_rollout_tensor(r, gated->level.tensor);
    nt_slots rate = nt_rollout_unary(r, NT_ABS, nt_rollout_tensor(r, gated->w_tau.tensor));
    rate = nt_rollout_binary(r, NT_ADD, rate, nt_rollout_unary(r, NT_ABS, head));
    rate = nt_rollout_binary(r, NT_MUL, rate, nt_rollout_unary(r, NT_NEG, span));
    const nt_slots rest = nt_rollout_binary(r, NT_MUL, head, nt_rollout_unary(r, NT_EXP, rate));
    return nt_rollout_binary(r, NT_SUB, level, nt_rollout_binary(r, NT_MUL, level, rest));
}

static nt_slots lower_gate(const nt_node *node, nt_rollout *r, nt_slots heads, nt_slots span) {
    const uint32_t units = node->main_port->size;
    const nt_slots both = nt_rollout_unary(r, NT_TANH, nt_slots_part(heads, 0, 2 * units));
    const nt_slots first = nt_slots_part(both, 0, units);
    const nt_slots second = nt_slots_part(both, units, units);
    nt_slots gate = nt_rollout_binary(r, NT_MUL, nt_slots_part(heads, 2 * units, units), span);
    gate = nt_rollout_binary(r, NT_ADD, gate, nt_slots_part(heads, 3 * units, units));
    gate = nt_rollout_unary(r, NT_SIGMOID, gate);
    if (mode_of(node) == NT_GATED_DEFAULT)
        return nt_rollout_blend(r, first, second, gate);
    return nt_rollout_binary(r, NT_ADD, first, nt_rollout_binary(r, NT_MUL, gate, second));
}

static void lower(const nt_node *node, nt_rollout *r) {
    const gated_node *gated = node->data;
    const nt_function activation = (nt_function)((const config *)node->config)->activation.integer;
    nt_slots span = nt_rollout_number(r, time_scale(node));
    if (gated->timespan)
        span = nt_rollout_binary(r, NT_MUL, span,
                                 nt_rollout_positive(r, nt_rollout_source(r, gated->timespan)));
    nt_slots y = nt_rollout_source(r, gated->x);
    y = nt_rollout_join(r, y, nt_rollout_state(r, gated->state, node->main_port));
    for (uint32_t i = 0; i <= gated->depth; ++i)
        y = nt_layer_lower(&gated->stages[i].layer, r, i < gated->depth ? activation : NT_LINEAR,
                           y);
    nt_rollout_set_port(r, node->main_port,
                        mode_of(node) == NT_GATED_PURE ? lower_pure(gated, r, y, span)
                                                       : lower_gate(node, r, y, span));
}

const nt_op nt_cfc_gated_op = {
    .name = "cfc_gated",
    .help = "The CfC cell of the ncps package. It has no mixed memory, and is no LTC.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(gated_node),
    .can = NT_OP_LAYER | NT_OP_MIXES_CHANNELS,
    .describe = describe,
    .lay_out = lay_out,
    .emit = emit,
    .lower = lower,
};
