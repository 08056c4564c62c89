/* op: cfc. A leaky closed-form cell. */
#include "kernels/cfc/cfc.h"

#include "graphs/ops/layer.h"
#include "graphs/plan/reach.h"
#include "kernels/dense/transpose.h"

typedef struct config {
    nt_value from, units, dt, tau_min, tau_max, input_gain, recurrent_gain;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED, .help = "The cell's input."},
    {NT_KEY(config, units, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED, .min = 1, .max = 1 << 15,
     .help = "The width of its state."},
    {NT_KEY(config, dt, NT_KEY_SOURCE),
     .help = "The seconds since the last sample, in place of the period. 0 holds the state."},
    {NT_KEY(config, tau_min, NT_KEY_DURATION), .flags = NT_KEY_INITIAL, .default_text = "2ms",
     .min = 2e-6, .max = 3600, .help = "The shortest time constant at first."},
    {NT_KEY(config, tau_max, NT_KEY_DURATION), .flags = NT_KEY_INITIAL, .default_text = "200ms",
     .min = 2e-6, .max = 3600, .help = "The longest. Those between are log-spaced."},
    {NT_KEY(config, input_gain, NT_KEY_NUMBER), .flags = NT_KEY_INITIAL, .default_text = "1",
     .max = 1e6, .help = "`w_in` and `bias` start within this over sqrt(inputs) of 0."},
    {NT_KEY(config, recurrent_gain, NT_KEY_NUMBER), .flags = NT_KEY_INITIAL, .default_text = "1",
     .max = 1e6, .help = "`w_rec` starts within this over sqrt(units) of 0."},
};

typedef struct cfc_node {
    const nt_signal *x;
    const nt_signal *dt;
    const nt_past *state;
    nt_layer input;
    nt_layer recurrent;
    nt_tensor *tau;
    const nt_partials *tau_gradients;
    bool whole_window; /* one kernel does all the steps */
    float *turned;     /* w_rec transposed, which suits a CPU that steps through a window */
    nt_cfc_arguments arguments;
} cfc_node;

static void declare_tau(nt_node *node, uint32_t units, uint64_t fingerprint) {
    const config *c = node->config;
    cfc_node *cfc = node->data;
    cfc->tau = nt_node_weights(node, "tau", units, 0, fingerprint);
    float *tau = nt_node_initial_values(node, cfc->tau);
    if (!tau)
        return;
    cfc->tau->flags |= NT_TENSOR_LOGARITHMIC;
    for (uint32_t i = 0; i < units; ++i)
        tau[i] = (float)(c->tau_min.number * pow(c->tau_max.number / c->tau_min.number,
                                                 units > 1 ? i / (units - 1.0) : 0.5));
}

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    cfc_node *cfc = node->data;
    if (c->tau_min.integer > c->tau_max.integer)
        return nt_fail_model(failure, c->tau_min.given ? &c->tau_min.place : &c->tau_max.place,
                             "'tau_min' (%s) is above 'tau_max' (%s)", c->tau_min.text,
                             c->tau_max.text);
    const nt_signal *x = cfc->x = nt_node_source(node, &c->from, failure);
    if (x && c->dt.given)
        cfc->dt = nt_node_data(node, &c->dt, 1, failure);
    if (!x || (c->dt.given && !cfc->dt))
        return false;
    const uint32_t units = (uint32_t)c->units.integer;
    uint64_t seed = nt_node_seed(node);
    nt_layer_spec input = {.weight = "w_in",
                           .bias = "bias",
                           .inputs = x->size,
                           .units = &c->units,
                           .fingerprint = x->fingerprint,
                           .bound = c->input_gain.number / sqrt(x->size),
                           .seed = &seed};
    nt_layer_spec recurrent = {.weight = "w_rec",
                               .inputs = units,
                               .units = &c->units,
                               .fingerprint = x->fingerprint,
                               .bound = c->recurrent_gain.number / sqrt(units),
                               .seed = &seed};
    if (!nt_layer_describe(&cfc->input, node, input, failure) ||
        !nt_layer_describe(&cfc->recurrent, node, recurrent, failure))
        return false;
    nt_layer_offer_units(&cfc->input, node, x, false);
    node->cost.settle_ns = NT_WEIGHT_NS * units * units;
    declare_tau(node, units, x->fingerprint);
    nt_signal *h = nt_node_output(node, "h", units, x->fingerprint);
    if (h)
        h->recurrent = true;
    cfc->state = nt_node_past(node, "state", h, 1);
    nt_node_summarise(node, "%u -> %u, tau from %s to %s", x->size, units, c->tau_min.text,
                      c->tau_max.text);
    return true;
}

/* By now `weights` may have replaced the time constants that the keys gave. */
static double longest_tau(const nt_node *node) {
    const nt_tensor *tau = ((const cfc_node *)node->data)->tau;
    double longest = ((const config *)node->config)->tau_max.number;
    for (size_t i = 0; i < tau->count; ++i)
        longest = nt_greater(((const float *)tau->initial_values)[i], longest);
    return longest;
}

static bool lay_out(nt_node *node) {
    cfc_node *cfc = node->data;
    const nt_pass *pass = node->pass;
    const bool cuda = node->plan->target.cuda;
    nt_cfc_arguments *a = &cfc->arguments;
    *a = (nt_cfc_arguments){.steps = pass->steps,
                            .streams = pass->streams,
                            .units = cfc->input.outputs,
                            .period = (float)((double)nt_node_period_ns(node) / 1e9)};
    node->traits.fading_ticks = nt_fading_ticks(node->plan, longest_tau(node));
    const size_t step_size = (size_t)a->streams * a->units;
    cfc->whole_window = cuda && a->steps > 1 && a->units <= NT_CFC_WINDOW_UNITS;
    NT_ARENA_SCRATCH(&node->arena, a->carry, step_size);
    NT_ARENA_SCRATCH(&node->arena, a->drive, a->steps * step_size);
    if (!cuda && a->steps > 1)
        NT_ARENA_SCRATCH(&node->arena, cfc->turned, cfc->recurrent.weight->count);
    if (!nt_node_goes_backward(node))
        return true;
    NT_ARENA_SCRATCH(&node->arena, a->previous, a->steps * step_size);
    nt_layer_lay_out(&cfc->input, node);
    nt_layer_lay_out(&cfc->recurrent, node);
    cfc->tau_gradients = nt_node_partials(node, cfc->tau, a->streams);
    return true;
}

static nt_cfc_arguments one_step(nt_cfc_arguments a, size_t step) {
    const size_t step_size = (size_t)a.streams * a.units;
    a.last = step + 1 == a.steps;
    a.steps = 1;
    if (step == 0)
        return a;
    a.clocks = NULL;
    a.state = a.h + (step - 1) * step_size;
    a.h += step * step_size;
    a.drive += step * step_size;
    a.dt = a.dt ? a.dt + step * a.streams : NULL;
    a.previous = a.previous ? a.previous + step * step_size : NULL;
    a.gradient = a.gradient ? a.gradient + step * step_size : NULL;
    return a;
}

static void emit_recurrence(const cfc_node *cfc, nt_emitter *emitter, const nt_cfc_arguments *a) {
    nt_product_arguments product =
        nt_layer_forward(&cfc->recurrent, a->streams, a->state, a->carry);
    if (cfc->turned) {
        product.form = NT_PRODUCT_BACK;
        product.right = cfc->turned;
    }
    nt_emit(emitter, &nt_product_kernel, &product);
}

/* A tick's w_rec h does not depend on its inputs, so outside a window it was prepared beforehand.
 */
static void emit_forward(const nt_node *node, nt_emitter *emitter, const nt_cfc_arguments *a) {
    const cfc_node *cfc = node->data;
    nt_product_arguments drive = nt_layer_forward(&cfc->input, nt_node_rows(node),
                                                  nt_emit_address(emitter, cfc->x), a->drive);
    nt_emit(emitter, &nt_product_kernel, &drive);
    if (cfc->whole_window)
        nt_emit(emitter, &nt_cfc_window_kernel, a);
    if (cfc->turned)
        nt_emit(emitter, &nt_transpose_kernel,
                &(nt_transpose_arguments){a->units, a->units, a->w_rec, cfc->turned});
    for (size_t step = 0; !cfc->whole_window && step < a->steps; ++step) {
        nt_cfc_arguments cell = one_step(*a, step);
        if (node->pass->replays)
            emit_recurrence(cfc, emitter, &cell);
        nt_emit(emitter, &nt_cell_kernel, &cell);
    }
}

static void emit_backward(const nt_node *node, nt_emitter *emitter, const nt_cfc_arguments *a) {
    const cfc_node *cfc = node->data;
    if (cfc->whole_window)
        nt_emit(emitter, &nt_cfc_window_back_kernel, a);
    for (size_t step = a->steps; !cfc->whole_window && step--;) {
        nt_cfc_arguments cell = one_step(*a, step);
        nt_emit(emitter, &nt_cell_back_kernel, &cell);
        nt_product_arguments carry =
            nt_layer_back(&cfc->recurrent, a->streams, cell.drive, (nt_sink){a->carry, true});
        if (step)
            nt_emit(emitter, &nt_product_kernel, &carry);
    }
    const uint32_t rows = nt_node_rows(node);
    nt_layer_emit_backward(
        emitter,
        (nt_products_arguments){
            3,
            {nt_layer_back(&cfc->input, rows, a->drive, nt_node_sink(node, 0)),
             nt_layer_gradients(&cfc->input, rows, nt_emit_address(emitter, cfc->x), a->drive),
             nt_layer_gradients(&cfc->recurrent, rows, a->previous, a->drive)}});
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const cfc_node *cfc = node->data;
    nt_cfc_arguments a = cfc->arguments;
    a.dt = nt_emit_address(emitter, cfc->dt);
    a.tau = nt_tensor_data(cfc->tau);
    a.w_rec = nt_tensor_data(cfc->recurrent.weight);
    a.clocks = nt_clock_streams(nt_emit_clock(emitter));
    a.state = cfc->state->ring.values;
    a.h = nt_emit_address(emitter, node->main_port);
    a.gradient = node->main_port->gradient;
    a.tau_gradients = nt_partials_data(cfc->tau_gradients);
    if (emitter->phase == NT_PHASE_ACT)
        emit_forward(node, emitter, &a);
    else if (emitter->phase == NT_PHASE_BACKWARD)
        emit_backward(node, emitter, &a);
    else if (emitter->phase == NT_PHASE_PREPARE)
        emit_recurrence(cfc, emitter, &a);
}

static void lower(const nt_node *node, nt_rollout *r) {
    const cfc_node *cfc = node->data;
    const nt_slots h = nt_rollout_state(r, cfc->state, node->main_port);
    nt_slots dt = nt_rollout_number(r, (float)((double)nt_node_period_ns(node) / 1e9));
    if (cfc->dt)
        dt = nt_rollout_positive(r, nt_rollout_source(r, cfc->dt));
    nt_slots decay = nt_rollout_tensor(r, cfc->tau);
    decay = nt_rollout_binary(r, NT_MAX, decay, nt_rollout_number(r, 1e-6F));
    decay = nt_rollout_unary(r, NT_EXP,
                             nt_rollout_unary(r, NT_NEG, nt_rollout_binary(r, NT_DIV, dt, decay)));
    nt_slots s = nt_layer_lower(&cfc->input, r, NT_LINEAR, nt_rollout_source(r, cfc->x));
    s = nt_rollout_binary(r, NT_ADD, s, nt_layer_lower(&cfc->recurrent, r, NT_LINEAR, h));
    nt_rollout_set_port(r, node->main_port,
                        nt_rollout_blend(r, nt_rollout_unary(r, NT_TANH, s), h, decay));
}

const nt_op nt_cfc_op = {
    .name = "cfc",
    .help = "A recurrent cell whose units each relax towards tanh(w_in x + w_rec h + bias), with a "
            "time constant that is learned.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(cfc_node),
    .can = NT_OP_LAYER | NT_OP_MIXES_CHANNELS,
    .describe = describe,
    .lay_out = lay_out,
    .emit = emit,
    .lower = lower,
};
