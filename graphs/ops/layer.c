/* Declares a layer's parameters, and lowers it to products. */
#include "graphs/ops/layer.h"

#include <string.h>

static uint32_t outputs_of(nt_layer_spec spec) {
    return (uint32_t)spec.units->integer * (spec.gates ? spec.gates : 1);
}

static nt_tensor *declare(nt_node *node, const char *name, uint32_t columns, nt_layer_spec spec) {
    const size_t axes[] = {spec.variants, outputs_of(spec), columns, 0};
    nt_tensor_spec own = {name, NT_ELEMENT_F32, NT_TENSOR_PARAMETER,
                          .fingerprint = spec.fingerprint};
    memcpy(own.shape, axes + !spec.variants, 3 * sizeof *axes);
    nt_tensor *tensor = name ? nt_node_declare(node, own) : NULL;
    if (tensor)
        tensor->flags |= NT_TENSOR_TRAINABLE;
    nt_node_fill_uniform(node, tensor, spec.bound, spec.seed);
    return tensor;
}

bool nt_layer_describe(nt_layer *layer, nt_node *node, nt_layer_spec spec, nt_failure *failure) {
    *layer =
        (nt_layer){.inputs = spec.inputs, .outputs = outputs_of(spec), .variants = spec.variants};
    size_t weights = (size_t)layer->inputs * layer->outputs;
    if (weights > NT_MAX_WEIGHTS / nt_max_size(spec.variants, 1))
        return nt_fail_model(
            failure, &spec.units->place,
            "%u units on %u inputs%s are more than the 2^31 weights that a layer can have",
            (uint32_t)spec.units->integer, layer->inputs,
            spec.variants ? ", in all variants," : "");
    layer->weight = declare(node, spec.weight, layer->inputs, spec);
    layer->bias = declare(node, spec.bias, 0, spec);
    node->cost.tick_ns += NT_WEIGHT_NS * (double)weights;
    return true;
}

void nt_layer_offer_units(nt_layer *layer, const nt_node *node, const nt_signal *x, bool is_port) {
    layer->affine = (nt_affine){x, layer->bias, is_port};
    if (layer->weight && node == node->live)
        layer->weight->use.affine = &layer->affine;
}

void nt_layer_stack(nt_layer *layer, nt_node *node) {
    node->cost.tick_ns += NT_WEIGHT_NS * layer->inputs * layer->outputs * (layer->variants - 1);
    layer->outputs *= layer->variants;
    layer->variants = 0;
}

void nt_layer_lay_out_parts(nt_layer *layer, nt_node *node, uint32_t parts) {
    if (!nt_node_goes_backward(node) ||
        !(nt_tensor_gradient(layer->weight) || nt_tensor_gradient(layer->bias)))
        return;
    layer->weight_gradients = nt_node_partials(node, layer->weight, parts);
    layer->bias_gradients = nt_node_partials(node, layer->bias, parts);
}

void nt_layer_lay_out(nt_layer *layer, nt_node *node) {
    nt_layer_lay_out_parts(
        layer, node,
        nt_product_parts(layer->outputs, layer->inputs, nt_node_rows(node), &node->plan->target));
}

nt_product_arguments nt_layer_forward(const nt_layer *layer, uint32_t rows, const float *x,
                                      float *y) {
    return (nt_product_arguments){.form = NT_PRODUCT_FORWARD,
                                  .rows = rows,
                                  .columns = layer->outputs,
                                  .depth = layer->inputs,
                                  .parts = 1,
                                  .fixed = true,
                                  .left = x,
                                  .right = nt_tensor_data(layer->weight),
                                  .bias = nt_tensor_data(layer->bias),
                                  .out = y};
}

nt_product_arguments nt_layer_back(const nt_layer *layer, uint32_t rows, const float *gradient,
                                   nt_sink sink) {
    return (nt_product_arguments){.form = NT_PRODUCT_BACK,
                                  .rows = rows,
                                  .columns = layer->inputs,
                                  .depth = layer->outputs,
                                  .parts = 1,
                                  .adds = sink.adds,
                                  .left = gradient,
                                  .right = nt_tensor_data(layer->weight),
                                  .out = sink.values};
}

nt_product_arguments nt_layer_gradients(const nt_layer *layer, uint32_t rows, const float *x,
                                        const float *gradient) {
    return (nt_product_arguments){.form = NT_PRODUCT_WEIGHTS,
                                  .rows = layer->outputs,
                                  .columns = layer->inputs,
                                  .depth = rows,
                                  .parts =
                                      layer->weight_gradients ? layer->weight_gradients->parts : 0,
                                  .left = gradient,
                                  .right = x,
                                  .out = nt_partials_data(layer->weight_gradients),
                                  .left_sums = nt_partials_data(layer->bias_gradients)};
}

void nt_layer_emit_backward(nt_emitter *emitter, nt_products_arguments products) {
    const size_t first = emitter->steps->count;
    nt_products_arguments tiled = {0};
    for (const nt_product_arguments *a = products.each; a < products.each + products.count; ++a) {
        if (a->out && emitter->plan->target.cuda && nt_product_is_tiled(a))
            tiled.each[tiled.count++] = *a;
        else if (a->out)
            nt_emit(emitter, &nt_product_kernel, a);
    }
    if (tiled.count)
        nt_emit(emitter, &nt_products_kernel, &tiled);
    nt_emit_side_by_side(emitter, first);
}

nt_slots nt_layer_lower(const nt_layer *layer, nt_rollout *r, nt_function activation, nt_slots x) {
    return nt_rollout_product(r,
                              (nt_rollout_layer){layer->weight, layer->bias,
                                                 .outputs = layer->outputs,
                                                 .activation = activation},
                              x);
}
