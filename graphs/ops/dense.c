/* op: dense. A fully connected layer. */
#include "graphs/ops/axes.h"
#include "graphs/ops/layer.h"
#include "graphs/plan/scoring.h"
#include "kernels/dense/variant.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/support/random.h"

typedef struct config {
    nt_value from, units, activation, bias, init, variants, variant, quantize, positions;
} config;

enum {
    INIT_UNIFORM,
    INIT_ZERO
};
static const char *const inits[] = {"uniform", "zero", NULL};

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED, .help = "The layer's input."},
    {NT_KEY(config, units, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED, .min = 1,
     .max = NT_MAX_CHANNELS, .help = "The number of outputs."},
    {NT_KEY(config, activation, NT_KEY_CHOICE), .default_text = "linear", .choices = nt_unary_names,
     .help = "Applied to each output. `crelu` clamps to [0, 1]."},
    {NT_KEY(config, bias, NT_KEY_FLAG), .default_text = "true", .help = "Whether there is a bias."},
    {NT_KEY(config, init, NT_KEY_CHOICE), .flags = NT_KEY_INITIAL, .default_text = "uniform",
     .choices = inits,
     .help =
         "First weights: within 1/sqrt(inputs) of 0, or 0 so that a fresh model commands nothing."},
    {NT_KEY(config, variants, NT_KEY_INTEGER), .min = 1, .max = NT_MAX_STREAMS,
     .help = "Keeps so many sets of weights."},
    {NT_KEY(config, variant, NT_KEY_SOURCE),
     .help = "One value, from 0: which of those to use and train."},
    {NT_KEY(config, quantize, NT_KEY_NUMBER), .min = 1e-6, .max = 1e9,
     .help = "Reads each weight rounded to a multiple of 1 over this."},
    {NT_POSITIONS_KEY(config)},
};

typedef struct dense_node {
    const nt_signal *x;
    const nt_signal *picks;
    const nt_tally *bad_picks;
    nt_layer layer;
    float *linear; /* before the activation, if there is one to go back through */
    bool rounds_first;
    bool by_products; /* or else by the kernels for variants */
    nt_tensor rounded;
    float *rounded_values;
} dense_node;

static bool check_keys(const config *c, nt_failure *failure) {
    if (c->variants.given != c->variant.given)
        return nt_fail_model(
            failure, c->variant.given ? &c->variant.place : &c->variants.place,
            "'variants' says how many there are and 'variant' which to use, so give both");
    if (c->variants.given && c->positions.integer > 1)
        return nt_fail_model(failure, &c->positions.place,
                             "a layer cannot have both 'variants' and several 'positions'");
    if (c->positions.integer * c->units.integer > NT_MAX_CHANNELS)
        return nt_fail_model(
            failure, &c->positions.place,
            "%u units at %u positions are more than the 2^24 channels that a port can have",
            (uint32_t)c->units.integer, (uint32_t)c->positions.integer);
    return true;
}

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    dense_node *dense = node->data;
    if (!check_keys(c, failure))
        return false;
    const nt_signal *x = dense->x = nt_node_source(node, &c->from, failure);
    dense->picks = x && c->variant.given ? nt_node_data(node, &c->variant, 1, failure) : NULL;
    if (!x || (c->variant.given && !dense->picks))
        return false;
    const uint32_t positions = (uint32_t)c->positions.integer;
    const uint32_t inputs = nt_inner_size(x, "positions", &c->positions, failure);
    if (!inputs)
        return false;
    uint64_t seed = nt_node_seed(node);
    const nt_layer_spec spec = {
        .weight = "weight",
        .bias = c->bias.integer ? "bias" : NULL,
        .inputs = inputs,
        .units = &c->units,
        .fingerprint = x->fingerprint + (dense->picks ? nt_mix(dense->picks->fingerprint) : 0),
        .bound = c->init.integer == INIT_ZERO ? 0 : 1 / sqrt(inputs),
        .seed = &seed,
        .variants = (uint32_t)c->variants.integer};
    if (!nt_layer_describe(&dense->layer, node, spec, failure))
        return false;
    if (dense->layer.weight)
        dense->layer.weight->use.quantum_scale = (float)c->quantize.number;
    /* A learner has units for each channel of the source, and positions share their weights. */
    if (!dense->picks && !c->quantize.given && positions == 1)
        nt_layer_offer_units(&dense->layer, node, x, c->activation.integer == NT_LINEAR);
    nt_node_output(node, "y", positions * dense->layer.outputs,
                   spec.fingerprint + (positions > 1 ? nt_mix(positions) : 0));
    node->traits.has_positions = positions > 1;
    node->cost.tick_ns *= positions;
    nt_node_summarise(node, "%u -> %u, %s%s%s", inputs, dense->layer.outputs, c->activation.text,
                      dense->picks ? ", in variants" : "", c->quantize.given ? ", quantised" : "");
    nt_summarise_positions(node, positions);
    return true;
}

static nt_variant_arguments shape_of(const nt_node *node) {
    const config *c = node->config;
    const nt_layer *layer = &((const dense_node *)node->data)->layer;
    return (nt_variant_arguments){.rows = nt_node_rows(node) * (uint32_t)c->positions.integer,
                                  .inputs = layer->inputs,
                                  .outputs = layer->outputs,
                                  .variants = layer->variants ? layer->variants : 1,
                                  .activation = (nt_function)c->activation.integer};
}

static bool lay_out(nt_node *node) {
    const config *c = node->config;
    dense_node *dense = node->data;
    const nt_variant_arguments shape = shape_of(node);
    dense->rounds_first = c->quantize.given && shape.rows >= NT_VARIANT_MANY_ROWS * shape.variants;
    dense->by_products = !dense->picks && (dense->rounds_first || !c->quantize.given);
    dense->rounded.binding = &dense->rounded_values;
    if (dense->rounds_first)
        nt_arena_scratch(&node->arena, &dense->rounded_values, dense->layer.weight->bytes, 1);
    const nt_target *target = &node->plan->target;
    nt_layer_lay_out_parts(&dense->layer, node,
                           dense->by_products
                               ? nt_product_parts(shape.outputs, shape.inputs, shape.rows, target)
                               : nt_variant_parts(&shape, target));
    const nt_product_arguments product = {
        .rows = shape.rows, .columns = shape.outputs, .depth = shape.inputs};
    node->main_port->echoed = target->cuda && dense->by_products && !nt_product_is_tiled(&product);
    if (dense->picks && node == node->live)
        dense->bad_picks =
            nt_tally_declare(node, NT_TALLY_BAD_VARIANTS, nt_count_parts(shape.rows));
    if (nt_node_goes_backward(node) && c->activation.integer != NT_LINEAR)
        nt_arena_scratch(&node->arena, &dense->linear, node->main_port->bytes, 1);
    return true;
}

static void emit_products(nt_emitter *emitter, const nt_layer *layer,
                          const nt_variant_arguments *a) {
    if (emitter->phase == NT_PHASE_ACT) {
        nt_product_arguments forward = nt_layer_forward(layer, a->rows, a->x, a->y);
        forward.activation = a->activation;
        forward.linear = a->linear;
        forward.fixed = !((const dense_node *)emitter->node->data)->rounds_first;
        forward.echo = nt_emit_echo(emitter, emitter->node->main_port);
        nt_emit(emitter, &nt_product_kernel, &forward);
        return;
    }
    nt_layer_emit_backward(
        emitter, (nt_products_arguments){2,
                                         {nt_layer_back(layer, a->rows, a->gradient, a->x_gradient),
                                          nt_layer_gradients(layer, a->rows, a->x, a->gradient)}});
}

static void emit_variants(nt_emitter *emitter, const nt_layer *layer, nt_variant_arguments a) {
    a.weight = nt_tensor_data(layer->weight);
    a.bias = nt_tensor_data(layer->bias);
    a.scale = layer->weight->use.quantum_scale;
    a.parts = layer->weight_gradients ? layer->weight_gradients->parts : 0;
    a.weight_gradients = nt_partials_data(layer->weight_gradients);
    a.bias_gradients = nt_partials_data(layer->bias_gradients);
    if (emitter->phase == NT_PHASE_ACT) {
        nt_emit(emitter, &nt_variant_kernel, &a);
        return;
    }
    const size_t first = emitter->steps->count;
    if (a.x_gradient.values)
        nt_emit(emitter, &nt_variant_back_kernel, &a);
    if (a.weight_gradients)
        nt_emit(emitter, &nt_variant_weights_kernel, &a);
    nt_emit_side_by_side(emitter, first);
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    dense_node *dense = node->data;
    if (emitter->phase == NT_PHASE_SETTLE)
        nt_emit_count(
            emitter, dense->bad_picks, dense->picks,
            (nt_count_arguments){NT_COUNT_NO_INDEX, .limit = (float)dense->layer.variants});
    if (emitter->phase != NT_PHASE_ACT && emitter->phase != NT_PHASE_BACKWARD)
        return;
    nt_variant_arguments a = shape_of(node);
    a.picks = nt_emit_address(emitter, dense->picks);
    a.x = nt_emit_address(emitter, dense->x);
    a.y = nt_emit_address(emitter, node->main_port);
    a.linear = dense->linear;
    a.gradient = dense->linear ? dense->linear : node->main_port->gradient;
    a.x_gradient = nt_node_sink(node, 0);
    nt_layer layer = dense->layer;
    if (emitter->phase == NT_PHASE_ACT && dense->rounds_first)
        nt_emit(emitter, &nt_quantize_kernel,
                &(nt_quantize_arguments){(uint32_t)layer.weight->count,
                                         layer.weight->use.quantum_scale,
                                         nt_tensor_data(layer.weight), dense->rounded_values});
    if (emitter->phase == NT_PHASE_BACKWARD && dense->linear)
        nt_emit(emitter, &nt_elementwise_kernel,
                &(nt_elementwise_arguments){.count = a.rows * a.outputs,
                                            .function = a.activation,
                                            .x = dense->linear,
                                            .gradient = node->main_port->gradient,
                                            .to = {dense->linear}});
    layer.weight = dense->rounds_first ? &dense->rounded : layer.weight;
    if (dense->by_products)
        emit_products(emitter, &layer, &a);
    else
        emit_variants(emitter, &layer, a);
}

static void lower(const nt_node *node, nt_rollout *r) {
    const config *c = node->config;
    const dense_node *dense = node->data;
    if (dense->picks || c->quantize.given || c->positions.integer > 1)
        nt_rollout_refuse(r, "it has 'variants', 'quantize' or several 'positions'");
    nt_rollout_set_port(r, node->main_port,
                        nt_layer_lower(&dense->layer, r, (nt_function)c->activation.integer,
                                       nt_rollout_source(r, dense->x)));
}

const nt_op nt_dense_op = {
    .name = "dense",
    .help = "A fully connected layer, y = activation(weight x + bias).",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(dense_node),
    .can = NT_OP_LAYER | NT_OP_MIXES_CHANNELS,
    .describe = describe,
    .lay_out = lay_out,
    .emit = emit,
    .lower = lower,
};
