/* A part takes in the one before it, where that has no other reader, and keeps its own port. */
#include "runtime/onnx/import/fuse.h"

#include <float.h>

#include "kernels/elementwise/functions.h"
#include "runtime/onnx/import/training.h"

static nt_part *sole_writer(const nt_source *signal) {
    return signal->readers == 1 ? signal->part : NULL;
}

static void take_in(nt_part *part, const nt_part *earlier) {
    nt_source *port = part->ports[0];
    *part = *earlier;
    part->ports[0] = port;
}

static bool is_linear_layer(const nt_part *part) {
    return part && (part->kind == NT_PART_DENSE || part->kind == NT_PART_CONV) &&
           part->function == NT_LINEAR;
}

/* A layer's value for each of its channels, if that is all that `values` has; or else NULL. */
static const nt_array *per_channel(nt_lowering *l, const nt_part *layer, const nt_array *values) {
    const size_t size = layer->ports[0]->size;
    const bool is_conv = layer->kind == NT_PART_CONV;
    const size_t channels =
        is_conv ? nt_part_size(l, layer, "filters") : size / nt_part_size(l, layer, "positions");
    if (!channels || size < channels || (values->count != size && channels != 1))
        return NULL;
    const size_t inner = is_conv ? size / channels : 1;
    nt_item *items = NULL;
    const nt_array *each = nt_array_new(l, values->type, NT_SHAPE(channels), &items);
    for (size_t i = 0; i < channels; ++i)
        items[i] = values->items[i * inner];
    bool repeats = true;
    for (size_t i = 0; i < values->count; ++i)
        repeats &= nt_item_equal(values->items[i], items[i / inner % channels]);
    return repeats ? each : NULL;
}

static bool join_layer(nt_lowering *l, nt_part *part, const nt_part *layer,
                       const nt_array *values) {
    if (!layer || nt_part_get(layer->tensors, "bias"))
        return false;
    const bool is_norm = layer->kind == NT_PART_LAYER_NORM || layer->kind == NT_PART_RMS_NORM;
    const bool is_bias =
        part->function == NT_ADD && (is_linear_layer(layer) || layer->kind == NT_PART_LAYER_NORM);
    const bool is_gain =
        part->function == NT_MUL && is_norm && !nt_part_get(layer->tensors, "gain");
    const nt_array *each = is_bias || is_gain ? per_channel(l, layer, values) : NULL;
    if (!each)
        return false;
    take_in(part, layer);
    nt_part_put(part->tensors, is_bias ? "bias" : "gain", each);
    return true;
}

/* A scale's steps, in its order. */
static const struct {
    nt_binary_function function;
    const char *key;
} scale_steps[] = {{NT_SUB, "centre"}, {NT_DIV, "spread"}, {NT_MUL, "by"}, {NT_ADD, "offset"}};

static bool can_scale(nt_lowering *l, const nt_array *values, int function) {
    bool can = true;
    for (size_t i = 0; can && i < values->count; ++i) {
        const double size = fabs(nt_array_number(l, values, i));
        can = size <= FLT_MAX && (size >= FLT_MIN || function != NT_DIV) &&
              !nt_training_names_exactly(l, nt_item_source(l, values->items[i]));
    }
    return can;
}

static void join_scale(nt_lowering *l, nt_part *part, nt_source *x, const nt_array *values) {
    size_t step = 0;
    while (step < NT_COUNT(scale_steps) && (int)scale_steps[step].function != part->function)
        ++step;
    if (step == NT_COUNT(scale_steps) || !can_scale(l, values, part->function))
        return;
    bool follows = sole_writer(x) && x->part->kind == NT_PART_SCALE;
    for (size_t later = step; follows && later < NT_COUNT(scale_steps); ++later)
        follows = !nt_part_get(x->part->keys, scale_steps[later].key);
    if (follows)
        take_in(part, x->part);
    else
        nt_part_become(part, NT_PART_SCALE, 0, x);
    nt_part_put(part->keys, scale_steps[step].key, values);
}

/* TensorFlow puts a gain of 1 and a bias of 0 within a layer norm. */
static bool changes_nothing(const nt_lowering *l, int function, const nt_array *values) {
    return values->count == 1 && ((function == NT_MUL && nt_array_number(l, values, 0) == 1) ||
                                  (function == NT_ADD && nt_array_number(l, values, 0) == 0));
}

static void join_constant(nt_lowering *l, nt_part *part) {
    const bool commutes = part->function == NT_ADD || part->function == NT_MUL;
    const size_t side = !(commutes && nt_signal_constant(part->from[0]));
    const nt_array *values = nt_signal_constant(part->from[side]);
    nt_source *x = part->from[!side];
    nt_lowering_spend(l, x->size);
    if (!values || x->size != part->ports[0]->size || join_layer(l, part, sole_writer(x), values))
        return;
    if (sole_writer(x) && x->part->kind == NT_PART_LAYER_NORM &&
        changes_nothing(l, part->function, values))
        take_in(part, x->part);
    else
        join_scale(l, part, x, values);
}

static void join_activation(nt_part *part) {
    const int function = part->function;
    if (function >= NT_FIRST_COMMON || !is_linear_layer(sole_writer(part->from[0])))
        return;
    take_in(part, part->from[0]->part);
    part->function = function;
}

/* A policy's last layer often gives a spread too, which is then dropped. */
static void join_slice(nt_lowering *l, nt_part *part) {
    const nt_part *layer = sole_writer(part->from[0]);
    if (!layer || layer->kind != NT_PART_DENSE || nt_part_size(l, layer, "positions") != 1)
        return;
    const size_t start = nt_part_size(l, part, "start");
    const size_t size = part->ports[0]->size;
    take_in(part, layer);
    nt_part_set(l, part, "units", (double)size);
    for (nt_part_entry *tensor = part->tensors; tensor->name; ++tensor)
        tensor->values = nt_array_slice(l, tensor->values, 0, start, size);
}

/* A norm's op always has these. */
static void complete_norm(nt_lowering *l, nt_part *part) {
    const nt_shape shape = NT_SHAPE(part->ports[0]->size / nt_part_size(l, part, "positions"));
    if (!nt_part_get(part->tensors, "gain"))
        nt_part_put(part->tensors, "gain", nt_array_filled(l, NT_ONNX_F32, shape, 1));
    if (part->kind == NT_PART_LAYER_NORM && !nt_part_get(part->tensors, "bias"))
        nt_part_put(part->tensors, "bias", nt_array_filled(l, NT_ONNX_F32, shape, 0));
}

void nt_parts_fuse(nt_lowering *l, nt_source *const *outputs, size_t output_count) {
    nt_parts_count_readers(l, outputs, output_count);
    for (size_t i = 0; i < l->part_count; ++i) {
        nt_part *part = l->parts[i];
        if (!nt_part_is_read(part))
            continue;
        if (part->kind == NT_PART_COMBINE)
            join_constant(l, part);
        else if (part->kind == NT_PART_ACTIVATION)
            join_activation(part);
        else if (part->kind == NT_PART_SLICE)
            join_slice(l, part);
    }
    for (size_t i = 0; i < l->part_count; ++i) {
        if (l->parts[i]->kind == NT_PART_LAYER_NORM || l->parts[i]->kind == NT_PART_RMS_NORM)
            complete_norm(l, l->parts[i]);
    }
    nt_parts_count_readers(l, outputs, output_count);
}
