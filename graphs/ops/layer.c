/* Declares a layer's parameters, and lowers it to products. */
#include "graphs/ops/layer.h"

#include "kernels/support/random.h"

#define MOST_WEIGHTS (UINT64_C(1) << 31)

static nt_tensor *declare(nt_node *node, const char *name, uint32_t columns, nt_layer_spec spec) {
    nt_tensor *tensor =
        name ? nt_node_weights(node, name, (size_t)spec.units->integer, columns, spec.meaning)
             : NULL;
    float *values = nt_node_image(node, tensor);
    for (size_t i = 0; values && spec.bound != 0 && i < tensor->count; ++i)
        values[i] = (float)((2 * nt_random_unit(spec.seed) - 1) * spec.bound);
    return tensor;
}

bool nt_layer_describe(nt_layer *layer, nt_node *node, nt_layer_spec spec, nt_failure *failure) {
    *layer = (nt_layer){.inputs = spec.inputs, .outputs = (uint32_t)spec.units->integer};
    size_t weights = (size_t)layer->inputs * layer->outputs;
    if (weights > MOST_WEIGHTS)
        return nt_fail_model(
            failure, &spec.units->place,
            "%u units on %u inputs are more than the 2^31 weights that a layer can have",
            layer->outputs, layer->inputs);
    layer->weight = declare(node, spec.weight, layer->inputs, spec);
    layer->bias = declare(node, spec.bias, 0, spec);
    node->work_ns += 0.1 * (double)weights;
    return true;
}

void nt_layer_lay_out(nt_layer *layer, nt_node *node) {
    if (!node->trains || !(layer->weight->gradient || (layer->bias && layer->bias->gradient)))
        return;
    uint32_t parts =
        nt_product_parts(layer->outputs, layer->inputs, nt_node_rows(node), &node->plan->target);
    layer->weight_gradients = nt_node_partials(node, layer->weight, parts);
    layer->bias_gradients = nt_node_partials(node, layer->bias, parts);
}

nt_product_arguments nt_layer_forward(const nt_layer *layer, uint32_t rows, const float *x,
                                      float *y) {
    return (nt_product_arguments){.form = NT_PRODUCT_FORWARD,
                                  .rows = rows,
                                  .columns = layer->outputs,
                                  .depth = layer->inputs,
                                  .parts = 1,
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
