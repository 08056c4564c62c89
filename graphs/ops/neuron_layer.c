/* op: spiking_layer and op: voltage_layer. A neuron for each channel, as NIR defines them. */
#include "graphs/plan/declare.h"
#include "graphs/plan/reach.h"
#include "kernels/neurons/neurons.h"
#include "kernels/support/processor.h"

typedef struct config {
    nt_value from, model, dt, r, tau_mem, v_leak, tau_syn, w_in, size, reset, v_threshold, v_reset;
} config;

/* Each model has the terms of the one before. */
typedef enum neuron_model {
    INTEGRATES,
    LEAKS,
    HAS_CURRENT
} neuron_model;
static const char *const spiking_models[] = {"if", "lif", "cuba_lif", NULL};
static const char *const voltage_models[] = {"i", "li", "cuba_li", NULL};

enum {
    TO_VALUE,
    BY_SUBTRACTION
};
static const char *const resets[] = {"value", "subtract", NULL};

#define MIN_TIME 1e-30
#define MAX_VALUE 1e30

// clang-format off
#define FROM                                                                                       \
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED, .help = "Each neuron's input."}
#define PARAMETER(field, text, least)                                                              \
    NT_KEY(config, field, NT_KEY_NUMBER), .flags = NT_KEY_LIST | NT_KEY_INITIAL,                   \
    .default_text = (text), .min = (least), .max = MAX_VALUE
#define MEMBRANE_KEYS                                                                              \
    {NT_KEY(config, dt, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .min = MIN_TIME, .max = MAX_VALUE,   \
     .help = "A tick's step, in the unit of the time constants. By default the period, in s."},    \
    {PARAMETER(r, "1", -MAX_VALUE),                                                                \
     .help = "The resistance. Here and below: one value, or one for each neuron."},                \
    {PARAMETER(tau_mem, "0.02", MIN_TIME), .help = "With a leak: the voltage's time constant."},   \
    {PARAMETER(v_leak, "0", -MAX_VALUE), .help = "With a leak: the voltage at rest."},             \
    {PARAMETER(tau_syn, "0.005", MIN_TIME), .help = "With a current: its time constant."},         \
    {PARAMETER(w_in, "1", -MAX_VALUE), .help = "With a current: the weight of the input."}
// clang-format on

static const nt_key spiking_keys[] = {
    FROM,
    {NT_KEY(config, size, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED | NT_KEY_NEURONS, .min = 1,
     .max = NT_MAX_CHANNELS, .help = "The number of neurons, which is the size of `from`."},
    {NT_KEY(config, model, NT_KEY_CHOICE), .default_text = "lif", .choices = spiking_models,
     .help = "`lif` adds a leak to `if`, and `cuba_lif` a synaptic current to that."},
    {NT_KEY(config, reset, NT_KEY_CHOICE), .default_text = "value", .choices = resets,
     .help = "Whether a spike sets the voltage to `v_reset`, or takes `v_threshold` from it."},
    MEMBRANE_KEYS,
    {PARAMETER(v_threshold, "1", -MAX_VALUE), .help = "A neuron spikes above this voltage."},
    {PARAMETER(v_reset, "0", -MAX_VALUE), .help = "The voltage after a spike."},
};

static const nt_key voltage_keys[] = {
    FROM,
    {NT_KEY(config, model, NT_KEY_CHOICE), .default_text = "li", .choices = voltage_models,
     .help = "`li` adds a leak to `i`, and `cuba_li` a synaptic current to that."},
    MEMBRANE_KEYS,
};

/* A port, and the tensor of the same name that keeps it for the next tick. */
typedef struct kept_port {
    nt_signal *port;
    float *before;
} kept_port;

typedef struct layer_node {
    const nt_signal *x;
    nt_neuron_parameters parameters;
    const float *dt;
    kept_port v, i;
    const nt_signal *y;
    const nt_signal *spikes;
} layer_node;

static bool has_spikes(const config *c) {
    return c->size.given;
}

static double step_of(const nt_node *node, const config *c) {
    return c->dt.given ? c->dt.number : (double)nt_node_period_ns(node) / NT_SECOND_NS;
}

static bool declare_parameters(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    layer_node *layer = node->data;
    nt_neuron_parameters *p = &layer->parameters;
    const neuron_model model = (neuron_model)c->model.integer;
    const struct {
        const char *name;
        const nt_value *key;
        const float **binding;
        bool is_used;
    } all[] = {{"r", &c->r, &p->r, true},
               {"tau_mem", &c->tau_mem, &p->tau_mem, model >= LEAKS},
               {"v_leak", &c->v_leak, &p->v_leak, model >= LEAKS},
               {"tau_syn", &c->tau_syn, &p->tau_syn, model >= HAS_CURRENT},
               {"w_in", &c->w_in, &p->w_in, model >= HAS_CURRENT},
               {"v_threshold", &c->v_threshold, &p->v_threshold, has_spikes(c)},
               {"v_reset", &c->v_reset, &p->v_reset, has_spikes(c)}};
    for (size_t k = 0; k < NT_COUNT(all); ++k) {
        if (!all[k].is_used && all[k].key->given)
            return nt_fail_model(failure, &all[k].key->place, "the model '%s' has no '%s'",
                                 c->model.text, all[k].name);
        if (!all[k].is_used)
            continue;
        const nt_tensor *tensor =
            nt_node_declare(node, (nt_tensor_spec){.name = all[k].name,
                                                   .element = NT_ELEMENT_F32,
                                                   .role = NT_TENSOR_PARAMETER,
                                                   .shape = {layer->x->size},
                                                   .binding = all[k].binding});
        if (!nt_read_per_channel(all[k].key, layer->x->size, nt_node_initial_values(node, tensor),
                                 failure))
            return false;
    }
    return true;
}

static void declare_kept(nt_node *node, const char *name, kept_port *kept) {
    const nt_signal *x = ((const layer_node *)node->data)->x;
    const uint32_t size = x->size;
    kept->port = nt_node_output(node, name, size, has_spikes(node->config) ? 0 : x->fingerprint);
    if (kept->port)
        kept->port->consumed = true;
    nt_node_declare(node, (nt_tensor_spec){.name = name,
                                           .element = NT_ELEMENT_F32,
                                           .role = NT_TENSOR_STATE,
                                           .shape = {node->pass->streams, size},
                                           .binding = &kept->before});
}

/* By the keys alone, since `weights` come later. */
static uint32_t fading_ticks(const nt_node *node) {
    const config *c = node->config;
    double longest = 0;
    for (size_t k = 0; k < c->tau_mem.count; ++k)
        longest = fmax(longest, c->tau_mem.items[k].number);
    const double seconds_a_step = (double)nt_node_period_ns(node) / NT_SECOND_NS;
    return nt_fading_ticks(node->plan, longest / step_of(node, c) * seconds_a_step);
}

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    layer_node *layer = node->data;
    layer->x = nt_node_data(node, &c->from, (uint32_t)c->size.integer, failure);
    if (!layer->x || !declare_parameters(node, failure))
        return false;
    const uint32_t size = layer->x->size;
    if (has_spikes(c)) {
        layer->y = nt_node_output(node, "y", size, 0);
        layer->spikes = nt_node_port(node, "spikes", NT_ELEMENT_BIT, size, size, 0);
        node->traits.connectome = c->size.data;
    }
    declare_kept(node, "v", &layer->v);
    if (c->model.integer == HAS_CURRENT)
        declare_kept(node, "i", &layer->i);
    node->traits.fading_ticks = fading_ticks(node);
    node->cost.tick_ns = 0.5 * size;
    nt_node_summarise(node, "%u %s neurons%s", size, c->model.text,
                      c->reset.integer == BY_SUBTRACTION ? ", reset by subtraction" : "");
    return true;
}

static bool derive(const nt_node *node, const void *keys_given, nt_arena *arena,
                   nt_failure *failure) {
    (void)failure;
    layer_node *layer = node->data;
    float *dt = NT_ARENA_ADD(arena, layer->dt, 1);
    if (dt)
        *dt = (float)step_of(node, keys_given);
    return true;
}

static void emit_act(const nt_node *node, nt_emitter *emitter) {
    const layer_node *layer = node->data;
    nt_neurons_arguments a = {.streams = node->pass->streams,
                              .size = layer->x->size,
                              .p = layer->parameters,
                              .dt = layer->dt,
                              .clock = nt_emit_clock(emitter),
                              .x = nt_emit_address(emitter, layer->x),
                              .v_before = layer->v.before,
                              .i_before = layer->i.before,
                              .v = nt_emit_address(emitter, layer->v.port),
                              .i = nt_emit_address(emitter, layer->i.port),
                              .y = nt_emit_address(emitter, layer->y),
                              .spikes = nt_emit_address(emitter, layer->spikes)};
    if (((const config *)node->config)->reset.integer == BY_SUBTRACTION)
        a.p.v_reset = NULL;
    nt_emit(emitter, &nt_neurons_kernel, &a);
}

static void emit_keep(nt_emitter *emitter, const kept_port *kept) {
    if (kept->port)
        nt_emit_copy(emitter, kept->before, nt_emit_address(emitter, kept->port),
                     kept->port->bytes);
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const layer_node *layer = node->data;
    const size_t first = emitter->steps->count;
    if (emitter->phase == NT_PHASE_ACT) {
        emit_act(node, emitter);
    } else if (emitter->phase == NT_PHASE_SETTLE) {
        emit_keep(emitter, &layer->v);
        emit_keep(emitter, &layer->i);
        nt_emit_side_by_side(emitter, first);
    }
}

#define NEURON_LAYER(op_keys)                                                                      \
    .keys = {NT_KEY_TABLE(config, op_keys)}, .data_size = sizeof(layer_node),                      \
    .describe = describe, .derive = derive, .emit = emit

const nt_op nt_spiking_layer_op = {
    .name = "spiking_layer",
    .help = "An integrate-and-fire neuron for each channel. Its port `y` is 1 at a spike, and "
            "otherwise 0. It also has `spikes`, `v`, and with a current `i`.",
    .can = NT_OP_BATCHES | NT_OP_RESETS_BY_CLOCK | NT_OP_OWN_CHANNELS,
    NEURON_LAYER(spiking_keys),
};

const nt_op nt_voltage_layer_op = {
    .name = "voltage_layer",
    .help =
        "A neuron with no threshold for each channel. It has the port `v`, and with a current `i`.",
    .can = NT_OP_BATCHES | NT_OP_RESETS_BY_CLOCK,
    NEURON_LAYER(voltage_keys),
};
