/* op: low_pass, op: integrator and op: derivative. Each channel remembers one value. */
#include "kernels/glue/filter.h"

#include <float.h>

#include "graphs/plan/declare.h"
#include "graphs/plan/reach.h"

extern const nt_op nt_low_pass_op, nt_integrator_op;

typedef struct config {
    nt_value from, tau, cutoff, gain, min, max;
} config;

#define FROM                                                                                       \
    { NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED, .help = "The signal." }

static const nt_key low_pass_keys[] = {
    FROM,
    {NT_KEY(config, tau, NT_KEY_DURATION), .flags = NT_KEY_LIVE | NT_KEY_ABOVE_MIN, .max = 3600,
     .help = "The time constant."},
    {NT_KEY(config, cutoff, NT_KEY_DURATION), .flags = NT_KEY_LIVE | NT_KEY_ABOVE_MIN, .max = 3600,
     .help = "In place of `tau`: the corner frequency, such as `20Hz`."},
};

static const nt_key integrator_keys[] = {
    FROM,
    {NT_KEY(config, gain, NT_KEY_NUMBER), .flags = NT_KEY_LIVE | NT_KEY_LIST, .default_text = "1",
     .help = "For each second: one value, or one for each channel."},
    {NT_KEY(config, min, NT_KEY_NUMBER),
     .flags = NT_KEY_REQUIRED | NT_KEY_LIVE | NT_KEY_LIST | NT_KEY_LIMIT,
     .help = "The least that the sum reaches, so that it cannot wind up."},
    {NT_KEY(config, max, NT_KEY_NUMBER),
     .flags = NT_KEY_REQUIRED | NT_KEY_LIVE | NT_KEY_LIST | NT_KEY_LIMIT, .help = "The most."},
};

static const nt_key derivative_keys[] = {FROM};

typedef struct filter_node {
    nt_filter_kind kind;
    const nt_signal *x;
    const nt_past *past;
    const nt_filter_channel *channels;
} filter_node;

static double tau_seconds(const config *c) {
    return c->tau.given ? c->tau.number : c->cutoff.number / (2 * M_PI);
}

static bool describe(nt_node *node, nt_failure *failure) {
    static const nt_value lags[] = {{.integer = 0}, {.integer = 1}};
    static const nt_value last_two = {.items = lags, .count = NT_COUNT(lags)};
    const config *c = node->config;
    filter_node *filter = node->data;
    filter->kind = node->op == &nt_low_pass_op     ? NT_LOW_PASS
                   : node->op == &nt_integrator_op ? NT_INTEGRATOR
                                                   : NT_DERIVATIVE;
    const nt_signal *x = filter->x = nt_node_source(node, &c->from, failure);
    if (!x || !nt_node_check_values(node, x->size, &node->place, failure))
        return false;
    nt_signal *y = nt_node_output_like(node, x, x->fingerprint + filter->kind);
    if (y && filter->kind != NT_DERIVATIVE)
        y->consumed = true;
    filter->past = nt_node_past(node, "past", filter->kind == NT_DERIVATIVE ? x : y, 1);
    /* A filter that an edit adds has no memory, though its stream has an age. */
    const nt_tensor *past = filter->past && !node->pass->replays ? node->tensors.last : NULL;
    for (size_t i = 0; past && i < past->count; ++i)
        ((float *)past->initial_values)[i] = NAN;
    node->traits.lags = filter->kind == NT_DERIVATIVE ? &last_two : NULL;
    node->traits.fading_ticks = nt_fading_ticks(node->plan, tau_seconds(c));
    node->cost.tick_ns = 2.0 * x->size;
    nt_node_summarise(node, "%u wide", x->size);
    return true;
}

static float value_for(const nt_value *list, size_t channel) {
    return (float)list->items[list->count == 1 ? 0 : channel].number;
}

static bool derive_integrator(const config *c, double period, nt_filter_channel *channels,
                              uint32_t size, nt_failure *failure) {
    if (!nt_read_per_channel(&c->gain, size, NULL, failure) ||
        !nt_read_per_channel(&c->min, size, NULL, failure) ||
        !nt_read_per_channel(&c->max, size, NULL, failure))
        return false;
    for (uint32_t i = 0; i < size; ++i) {
        const double gain = fmin(fmax(value_for(&c->gain, i) * period, -FLT_MAX), FLT_MAX);
        channels[i] = (nt_filter_channel){(float)gain, fmaxf(value_for(&c->min, i), -FLT_MAX),
                                          fminf(value_for(&c->max, i), FLT_MAX)};
        if (channels[i].min > channels[i].max)
            return nt_fail_model(failure, &c->max.place, "'min' is above 'max' for channel %u", i);
    }
    return true;
}

static bool derive(const nt_node *node, const void *keys_given, nt_arena *arena,
                   nt_failure *failure) {
    const config *c = keys_given;
    filter_node *filter = node->data;
    const double period = (double)nt_node_period_ns(node) / 1e9;
    if (filter->kind == NT_LOW_PASS && c->tau.given == c->cutoff.given)
        return nt_fail_model(failure, &c->from.place, "node '%s' needs either 'tau' or 'cutoff'",
                             node->name);
    nt_filter_channel *channels = NT_ARENA_ADD(arena, filter->channels, filter->x->size);
    if (channels && filter->kind == NT_INTEGRATOR)
        return derive_integrator(c, period, channels, filter->x->size, failure);
    const double gain = filter->kind == NT_LOW_PASS ? -expm1(-period / tau_seconds(c)) : 1 / period;
    for (uint32_t i = 0; channels && i < filter->x->size; ++i)
        channels[i].gain = (float)gain;
    return true;
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const filter_node *filter = node->data;
    const nt_filter_arguments a = {.kind = filter->kind,
                                   .steps = node->pass->steps,
                                   .streams = node->pass->streams,
                                   .size = filter->x->size,
                                   .channels = filter->channels,
                                   .clock = nt_emit_clock(emitter),
                                   .before = filter->past->ring.values,
                                   .x = nt_emit_address(emitter, filter->x),
                                   .y = nt_emit_address(emitter, node->main_port),
                                   .gradient = node->main_port->gradient,
                                   .x_gradient = nt_node_sink(node, 0)};
    if (emitter->phase == NT_PHASE_ACT)
        nt_emit(emitter, &nt_filter_kernel, &a);
    else if (emitter->phase == NT_PHASE_BACKWARD)
        nt_emit(emitter, &nt_filter_back_kernel, &a);
}

#define FILTER(op_keys)                                                                            \
    .keys = {NT_KEY_TABLE(config, op_keys)}, .data_size = sizeof(filter_node), .can = NT_OP_LAYER, \
    .describe = describe, .derive = derive, .emit = emit

const nt_op nt_low_pass_op = {
    .name = "low_pass",
    .help = "A first-order low-pass filter, which starts from the first sample.",
    FILTER(low_pass_keys),
};

const nt_op nt_integrator_op = {
    .name = "integrator",
    .help = "The integral over time, from 0 and within limits.",
    FILTER(integrator_keys),
};

const nt_op nt_derivative_op = {
    .name = "derivative",
    .help = "The change since the tick before, for each second. It is 0 at the first.",
    FILTER(derivative_keys),
};
