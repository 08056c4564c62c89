/* op: conv1d and op: conv2d, of a source that is [channels, length] or [channels, height, width].
 */
#include "kernels/conv/conv.h"
#include "graphs/ops/axes.h"
#include "graphs/ops/layer.h"
#include "kernels/conv/patches.h"
#include "kernels/dense/transpose.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/support/random.h"

/* Going backward, each group has steps of its own. */
#define MAX_GROUPS 4096

typedef struct config {
    nt_value from, channels, height, filters, kernel, stride, dilation, padding, groups, activation,
        bias;
} config;

/* The last keys of both tables. */
// clang-format off
#define LAYER_KEYS                                                                                 \
    {NT_KEY(config, groups, NT_KEY_INTEGER), .default_text = "1", .min = 1, .max = MAX_GROUPS,     \
     .help = "Splits the channels and the filters into so many separate convolutions."},           \
    {NT_KEY(config, activation, NT_KEY_CHOICE), .default_text = "linear",                          \
     .choices = nt_unary_names, .help = "Applied to each output."},                                \
    {NT_KEY(config, bias, NT_KEY_FLAG), .default_text = "true", .help = "Whether there is a bias."}
// clang-format on

static const nt_key conv1d_keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED,
     .help = "The layer's input, as [channels, length]."},
    {NT_KEY(config, channels, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED, .min = 1,
     .max = NT_MAX_CHANNELS, .help = "How many sequences lie end to end in it."},
    {NT_KEY(config, filters, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED, .min = 1,
     .max = NT_MAX_CHANNELS, .help = "How many the output has."},
    {NT_KEY(config, kernel, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED, .min = 1,
     .max = NT_MAX_CHANNELS, .help = "How many values of each channel a filter reads at once."},
    {NT_KEY(config, stride, NT_KEY_INTEGER), .default_text = "1", .min = 1, .max = NT_MAX_CHANNELS,
     .help = "How far a filter moves from one output to the next."},
    {NT_KEY(config, dilation, NT_KEY_INTEGER), .default_text = "1", .min = 1,
     .max = NT_MAX_CHANNELS, .help = "How far apart the values are that it reads."},
    {NT_KEY(config, padding, NT_KEY_INTEGER), .flags = NT_KEY_LIST, .default_text = "0",
     .max = NT_MAX_CHANNELS, .help = "The zeros at each end of a channel, or [before, after]."},
    LAYER_KEYS,
};

static const nt_key conv2d_keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED,
     .help = "The layer's input, as [channels, height, width]."},
    {NT_KEY(config, channels, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED, .min = 1,
     .max = NT_MAX_CHANNELS, .help = "How many images lie end to end in it."},
    {NT_KEY(config, height, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED, .min = 1,
     .max = NT_MAX_CHANNELS,
     .help = "The lines of each. The width follows from the source's size."},
    {NT_KEY(config, filters, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED, .min = 1,
     .max = NT_MAX_CHANNELS, .help = "How many images the output has."},
    {NT_KEY(config, kernel, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED | NT_KEY_LIST, .min = 1,
     .max = NT_MAX_CHANNELS,
     .help = "A filter's size: one number for both axes, or [down, across]."},
    {NT_KEY(config, stride, NT_KEY_INTEGER), .flags = NT_KEY_LIST, .default_text = "1", .min = 1,
     .max = NT_MAX_CHANNELS,
     .help = "How far a filter moves from one output to the next, in either form."},
    {NT_KEY(config, dilation, NT_KEY_INTEGER), .flags = NT_KEY_LIST, .default_text = "1", .min = 1,
     .max = NT_MAX_CHANNELS, .help = "How far apart the values are that it reads, in either form."},
    {NT_KEY(config, padding, NT_KEY_INTEGER), .flags = NT_KEY_LIST, .default_text = "0",
     .max = NT_MAX_CHANNELS,
     .help = "The zeros at each edge, in either form or as [top, bottom, left, right]."},
    LAYER_KEYS,
};

enum {
    DOWN,
    ACROSS
};

typedef struct conv_node {
    const nt_signal *x;
    nt_conv_shape shape;
    nt_layer layer; /* it has the sizes of one group, and the tensors of all */
    float *linear;  /* before the activation, if there is one to go back through */
    float *turned;  /* kernels/conv describes these five */
    const uint32_t *offsets;
    float *padded;
    float *by_position;
    float *patches;
} conv_node;

static bool has_two_axes(const config *c) {
    return c->height.given;
}

static bool check_pairs(const config *c, nt_failure *failure) {
    const nt_value *pairs[] = {&c->kernel, &c->stride, &c->dilation};
    for (size_t i = 0; i < NT_COUNT(pairs); ++i) {
        if (pairs[i]->count != 1 && pairs[i]->count != 2)
            return nt_fail_model(failure, &pairs[i]->place,
                                 "this has %zu numbers; give one for both axes, or [down, across]",
                                 pairs[i]->count);
    }
    return true;
}

static bool check_keys(const config *c, nt_failure *failure) {
    const size_t pads = c->padding.count;
    if (has_two_axes(c) && !check_pairs(c, failure))
        return false;
    if (pads != 1 && pads != 2 && !(has_two_axes(c) && pads == 4))
        return nt_fail_model(
            failure, &c->padding.place, "'padding' has %zu numbers; give one for %s", pads,
            has_two_axes(c) ? "all edges, [down, across] or [top, bottom, left, right]"
                            : "both ends, or [before, after]");
    if (c->channels.integer % c->groups.integer || c->filters.integer % c->groups.integer)
        return nt_fail_model(failure, &c->groups.place,
                             "'groups' (%u) must divide both 'channels' (%u) and 'filters' (%u)",
                             (uint32_t)c->groups.integer, (uint32_t)c->channels.integer,
                             (uint32_t)c->filters.integer);
    return true;
}

static int64_t on_axis(const nt_value *key, size_t axis) {
    return key->count ? key->items[axis % key->count].integer : key->integer;
}

/* `end` is 0 for the zeros before the axis, and 1 for those after. */
static int64_t padding_at(const config *c, size_t axis, size_t end) {
    if (!has_two_axes(c))
        return on_axis(&c->padding, end);
    return on_axis(&c->padding, c->padding.count == 4 ? 2 * axis + end : axis);
}

/* Completes an axis of which the length is known. */
static bool find_axis(nt_node *node, size_t axis, nt_conv_axis *found, nt_failure *failure) {
    const config *c = node->config;
    const int64_t padded = padding_at(c, axis, 0) + found->length + padding_at(c, axis, 1);
    found->taps = (uint32_t)on_axis(&c->kernel, axis);
    found->stride = (uint32_t)on_axis(&c->stride, axis);
    found->dilation = (uint32_t)on_axis(&c->dilation, axis);
    found->padding = (uint32_t)padding_at(c, axis, 0);
    const int64_t span = (int64_t)(found->taps - 1) * found->dilation + 1;
    const char *part = axis == DOWN ? "column" : "line";
    if (span > padded)
        return nt_fail_model(
            failure, &c->kernel.place,
            "the kernel spans %zu values, and a %s of '%s' has only %zu with its padding",
            (size_t)span, has_two_axes(c) ? part : "channel",
            ((const conv_node *)node->data)->x->name, (size_t)padded);
    found->positions = (uint32_t)((padded - span) / found->stride + 1);
    return true;
}

static bool find_shape(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    conv_node *conv = node->data;
    const uint32_t area = nt_inner_size(conv->x, "channels", &c->channels, failure);
    if (!area)
        return false;
    const uint32_t height = has_two_axes(c) ? (uint32_t)c->height.integer : 1;
    if (area % height)
        return nt_fail_model(failure, &c->height.place,
                             "'height' (%u) must divide the %u values of each channel of '%s'",
                             height, area, conv->x->name);
    conv->shape = (nt_conv_shape){
        .rows = nt_node_rows(node),
        .groups = (uint32_t)c->groups.integer,
        .channels = (uint32_t)(c->channels.integer / c->groups.integer),
        .filters = (uint32_t)(c->filters.integer / c->groups.integer),
        .down = {.length = height, .positions = 1, .taps = 1, .stride = 1, .dilation = 0},
        .across = {.length = area / height}};
    return (!has_two_axes(c) || find_axis(node, DOWN, &conv->shape.down, failure)) &&
           find_axis(node, ACROSS, &conv->shape.across, failure);
}

/* Each check keeps the product in the next one from overflowing. */
static bool check_sizes(const nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    const nt_conv_shape *s = &((const conv_node *)node->data)->shape;
    const size_t filters = (size_t)c->filters.integer;
    const size_t positions = (size_t)s->down.positions * s->across.positions;
    const size_t taps = (size_t)s->down.taps * s->across.taps;
    if (positions > NT_MAX_CHANNELS / filters)
        return nt_fail_model(
            failure, &c->filters.place,
            "%zu filters at %zu positions are more than the 2^24 channels that a port can have",
            filters, positions);
    if (taps > NT_MAX_WEIGHTS / filters / s->channels)
        return nt_fail_model(
            failure, &c->filters.place,
            "%zu filters of %.0f weights are more than the 2^31 weights that a layer can have",
            filters, (double)taps * s->channels);
    const size_t channels = (size_t)c->channels.integer;
    return nt_node_check_values(node, channels * taps * positions, &c->kernel.place, failure) &&
           nt_node_check_values(node, nt_conv_padded_area(s), &c->padding.place, failure) &&
           nt_node_check_values(node, nt_conv_padded_area(s) * channels, &c->padding.place,
                                failure);
}

static void declare_layer(nt_node *node, uint64_t fingerprint) {
    const config *c = node->config;
    conv_node *conv = node->data;
    const nt_conv_shape *s = &conv->shape;
    const size_t filters = (size_t)c->filters.integer;
    nt_layer *layer = &conv->layer;
    *layer = (nt_layer){.inputs = nt_conv_depth(s), .outputs = s->filters};
    nt_tensor_spec weight = {.name = "weight",
                             .element = NT_ELEMENT_F32,
                             .role = NT_TENSOR_PARAMETER,
                             .shape = {filters, s->channels, s->down.taps},
                             .fingerprint = fingerprint};
    weight.shape[has_two_axes(c) ? 3 : 2] = s->across.taps;
    layer->weight = nt_node_declare(node, weight);
    if (layer->weight)
        layer->weight->flags |= NT_TENSOR_TRAINABLE;
    if (c->bias.integer)
        layer->bias = nt_node_weights(node, "bias", filters, 0, fingerprint);
    uint64_t seed = nt_node_seed(node);
    nt_node_fill_uniform(node, layer->weight, 1 / sqrt(layer->inputs), &seed);
    nt_node_fill_uniform(node, layer->bias, 1 / sqrt(layer->inputs), &seed);
}

static uint64_t placing_of(const nt_conv_axis *axis) {
    return nt_mix(nt_mix(nt_mix(nt_mix(axis->taps) + axis->stride) + axis->padding) +
                  axis->positions);
}

static void summarise(nt_node *node) {
    const config *c = node->config;
    const nt_conv_shape *s = &((const conv_node *)node->data)->shape;
    const uint32_t channels = s->groups * s->channels;
    const uint32_t filters = s->groups * s->filters;
    if (has_two_axes(c))
        nt_node_summarise(node, "%u x %u x %u -> %u x %u x %u, kernel %u x %u, %s", channels,
                          s->down.length, s->across.length, filters, s->down.positions,
                          s->across.positions, s->down.taps, s->across.taps, c->activation.text);
    else
        nt_node_summarise(node, "%u x %u -> %u x %u, kernel %u, %s", channels, s->across.length,
                          filters, s->across.positions, s->across.taps, c->activation.text);
}

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    conv_node *conv = node->data;
    if (!check_keys(c, failure))
        return false;
    conv->x = nt_node_source(node, &c->from, failure);
    if (!conv->x || !find_shape(node, failure) || !check_sizes(node, failure))
        return false;
    const nt_conv_shape *s = &conv->shape;
    /* A filter keeps its meaning wherever it is applied, but the port's channels do not. */
    const uint64_t dilations = (uint64_t)s->down.dilation << 32 | s->across.dilation;
    const uint64_t fingerprint =
        conv->x->fingerprint + nt_mix(nt_mix(nt_mix(s->groups) + s->channels) + dilations);
    const uint64_t placing =
        placing_of(&s->across) + (has_two_axes(c) ? nt_mix(placing_of(&s->down)) : 0);
    declare_layer(node, fingerprint);
    const uint32_t size = s->groups * s->filters * nt_conv_positions(s);
    nt_node_output(node, "y", size, fingerprint + placing);
    node->traits.has_positions = nt_conv_positions(s) > 1 || s->groups > 1;
    node->cost.tick_ns = NT_WEIGHT_NS * size * nt_conv_depth(s);
    summarise(node);
    return true;
}

static void lay_out_for_vectors(nt_node *node) {
    conv_node *conv = node->data;
    const nt_conv_shape *s = &conv->shape;
    const size_t area = nt_conv_padded_area(s);
    NT_ARENA_SCRATCH(&node->arena, conv->turned, conv->layer.weight->count + NT_CONV_SLACK);
    if (area > nt_conv_area(s))
        NT_ARENA_SCRATCH(&node->arena, conv->padded, area * s->rows * s->groups * s->channels);
    uint32_t *offsets = NT_ARENA_ADD(&node->arena, conv->offsets, nt_conv_depth(s));
    for (size_t k = 0; offsets && k < nt_conv_depth(s); ++k) {
        const size_t down = k / s->across.taps % s->down.taps * s->down.dilation;
        offsets[k] =
            (uint32_t)(k / nt_conv_taps(s) * area + down * nt_conv_padded_length(&s->across) +
                       k % s->across.taps * s->across.dilation);
    }
}

static bool lay_out(nt_node *node) {
    conv_node *conv = node->data;
    const nt_conv_shape *s = &conv->shape;
    const nt_target *target = &node->plan->target;
    if (!target->cuda)
        lay_out_for_vectors(node);
    if (!nt_node_goes_backward(node))
        return true;
    if (((const config *)node->config)->activation.integer != NT_LINEAR)
        nt_arena_scratch(&node->arena, &conv->linear, node->main_port->bytes, 1);
    nt_arena_scratch(&node->arena, &conv->by_position, node->main_port->bytes, 1);
    const uint32_t rows = s->rows * nt_conv_positions(s);
    NT_ARENA_SCRATCH(&node->arena, conv->patches, (size_t)s->groups * rows * nt_conv_depth(s));
    /* A product's parts lie end to end, which leaves no room for other groups between them. */
    const uint32_t parts =
        s->groups > 1 ? 1 : nt_product_parts(s->filters, nt_conv_depth(s), rows, target);
    nt_layer_lay_out_parts(&conv->layer, node, parts);
    return true;
}

static void emit_parameter_gradients(const conv_node *conv, nt_emitter *emitter) {
    const nt_layer *layer = &conv->layer;
    const uint32_t rows = conv->shape.rows * nt_conv_positions(&conv->shape);
    const size_t first = emitter->steps->count;
    for (size_t group = 0; group < conv->shape.groups; ++group) {
        nt_product_arguments product =
            nt_layer_gradients(layer, rows, conv->patches + group * rows * layer->inputs,
                               conv->by_position + group * rows * layer->outputs);
        product.out += group * layer->outputs * layer->inputs;
        if (product.left_sums)
            product.left_sums += group * layer->outputs;
        nt_emit(emitter, &nt_product_kernel, &product);
    }
    nt_emit_side_by_side(emitter, first);
}

/* The patches' gradients take the place of the patches. */
static void emit_patch_gradients(const conv_node *conv, nt_emitter *emitter) {
    const nt_layer *layer = &conv->layer;
    const uint32_t rows = conv->shape.rows * nt_conv_positions(&conv->shape);
    const size_t first = emitter->steps->count;
    for (size_t group = 0; group < conv->shape.groups; ++group) {
        nt_product_arguments product =
            nt_layer_back(layer, rows, conv->by_position + group * rows * layer->outputs,
                          (nt_sink){conv->patches + group * rows * layer->inputs, false});
        product.right += group * layer->outputs * layer->inputs;
        nt_emit(emitter, &nt_product_kernel, &product);
    }
    nt_emit_side_by_side(emitter, first);
}

static void emit_backward(const nt_node *node, nt_emitter *emitter, nt_function activation) {
    const conv_node *conv = node->data;
    if (conv->linear)
        nt_emit(emitter, &nt_elementwise_kernel,
                &(nt_elementwise_arguments){.count = conv->shape.rows * node->main_port->size,
                                            .function = activation,
                                            .x = conv->linear,
                                            .gradient = node->main_port->gradient,
                                            .to = {conv->linear}});
    const bool trained = conv->layer.weight_gradients;
    const nt_patches_arguments a = {.shape = conv->shape,
                                    .x = trained ? nt_emit_address(emitter, conv->x) : NULL,
                                    .gradient =
                                        conv->linear ? conv->linear : node->main_port->gradient,
                                    .by_position = conv->by_position,
                                    .patches = conv->patches,
                                    .x_gradient = nt_node_sink(node, 0)};
    nt_emit(emitter, &nt_unfold_kernel, &a);
    if (trained)
        emit_parameter_gradients(conv, emitter);
    if (!a.x_gradient.values)
        return;
    emit_patch_gradients(conv, emitter);
    nt_emit(emitter, &nt_fold_kernel, &a);
}

/* When the turned weight must be made anew: for each window, after each tick that may have
 * trained it, or else only once it is written from outside. */
static nt_phase turning_phase(const nt_node *node) {
    if (node->pass->replays)
        return NT_PHASE_ACT;
    return ((const conv_node *)node->data)->layer.weight->claim ? NT_PHASE_PREPARE
                                                                : NT_PHASE_REFRESH;
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const conv_node *conv = node->data;
    const nt_function activation = (nt_function)((const config *)node->config)->activation.integer;
    if (conv->turned && emitter->phase == turning_phase(node))
        nt_emit(emitter, &nt_transpose_kernel,
                &(nt_transpose_arguments){conv->layer.inputs,
                                          conv->shape.groups * conv->shape.filters,
                                          nt_tensor_data(conv->layer.weight), conv->turned});
    if (emitter->phase == NT_PHASE_ACT)
        nt_emit(emitter, &nt_conv_kernel,
                &(nt_conv_arguments){.shape = conv->shape,
                                     .activation = activation,
                                     .x = nt_emit_address(emitter, conv->x),
                                     .weight = nt_tensor_data(conv->layer.weight),
                                     .bias = nt_tensor_data(conv->layer.bias),
                                     .y = nt_emit_address(emitter, node->main_port),
                                     .linear = conv->linear,
                                     .turned = conv->turned,
                                     .offsets = conv->offsets,
                                     .padded = conv->padded});
    else if (emitter->phase == NT_PHASE_BACKWARD)
        emit_backward(node, emitter, activation);
}

#define CONVOLUTION(op_keys)                                                                       \
    .keys = {NT_KEY_TABLE(config, op_keys)}, .data_size = sizeof(conv_node),                       \
    .can = NT_OP_LAYER | NT_OP_MIXES_CHANNELS, .describe = describe, .lay_out = lay_out,           \
    .emit = emit

const nt_op nt_conv1d_op = {
    .name = "conv1d",
    .help = "A convolution in one dimension, as PyTorch has it. Its port is [filters, positions].",
    CONVOLUTION(conv1d_keys),
};

const nt_op nt_conv2d_op = {
    .name = "conv2d",
    .help =
        "A convolution in two dimensions, as PyTorch has it. Its port is [filters, height, width].",
    CONVOLUTION(conv2d_keys),
};
