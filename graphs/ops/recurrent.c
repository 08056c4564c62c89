/* op: lstm, and op: gru. */
#include "graphs/ops/layer.h"
#include "kernels/dense/transpose.h"
#include "kernels/recurrent/gru.h"
#include "kernels/recurrent/lstm.h"

/* There is no time constant to go by: the gates decide anew at each tick what is forgotten. */
#define FADING_TICKS 256

/* From so many streams on, a CPU steps through a window sooner with w_rec transposed. */
#define MANY_STREAMS 4

extern const nt_op nt_lstm_op;

typedef struct config {
    nt_value from, units;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED, .help = "The cell's input."},
    {NT_KEY(config, units, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED, .min = 1, .max = 1 << 14,
     .help = "The width of its state."},
};

typedef struct cell_kind {
    uint32_t gates;
    bool has_c;
    const nt_kernel *step;
    const nt_kernel *step_back;
} cell_kind;

static const cell_kind lstm = {NT_LSTM_GATES, true, &nt_lstm_kernel, &nt_lstm_back_kernel};
static const cell_kind gru = {NT_GRU_GATES, false, &nt_gru_kernel, &nt_gru_back_kernel};

/* A port that is also state. A GRU's `c` is all NULL. */
typedef struct state {
    const nt_signal *port;
    const nt_past *past;
    float *carry;
} state;

/* kernels/recurrent/step.h describes the scratch. All but `product` and `turned` have every step.
 */
typedef struct cell_node {
    const cell_kind *kind;
    const nt_signal *x;
    uint32_t units;
    nt_layer input;
    nt_layer recurrent;
    state h;
    state c;
    float *product; /* w_rec h */
    float *turned;  /* w_rec transposed, or NULL */
    float *gates;
    float *previous;
    float *gated;
    float *recurrent_gradient; /* NULL where it equals that of the gates */
} cell_node;

static state declare_state(nt_node *node, const char *port_name, const char *tensor_name) {
    const cell_node *cell = node->data;
    nt_signal *port = nt_node_output(node, port_name, cell->units, cell->x->fingerprint);
    if (port)
        port->recurrent = true;
    return (state){.port = port, .past = nt_node_past(node, tensor_name, port, 1)};
}

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    cell_node *cell = node->data;
    const nt_signal *x = cell->x = nt_node_source(node, &c->from, failure);
    if (!x)
        return false;
    cell->kind = node->op == &nt_lstm_op ? &lstm : &gru;
    cell->units = (uint32_t)c->units.integer;
    uint64_t seed = nt_node_seed(node);
    const nt_layer_spec input = {.weight = "w_in",
                                 .bias = "bias",
                                 .inputs = x->size,
                                 .units = &c->units,
                                 .gates = cell->kind->gates,
                                 .fingerprint = x->fingerprint,
                                 .bound = 1 / sqrt(cell->units),
                                 .seed = &seed};
    nt_layer_spec recurrent = input;
    recurrent.weight = "w_rec";
    recurrent.bias = "bias_rec";
    recurrent.inputs = cell->units;
    if (!nt_node_check_values(node, (size_t)input.gates * cell->units, &c->units.place, failure) ||
        !nt_layer_describe(&cell->input, node, input, failure) ||
        !nt_layer_describe(&cell->recurrent, node, recurrent, failure))
        return false;
    nt_layer_offer_units(&cell->input, node, x, false);
    cell->h = declare_state(node, "h", "state");
    if (cell->kind->has_c)
        cell->c = declare_state(node, "c", "cell_state");
    node->cost.settle_ns = NT_WEIGHT_NS * cell->recurrent.outputs * cell->units;
    node->traits.fading_ticks = FADING_TICKS;
    nt_node_summarise(node, "%u -> %u", x->size, cell->units);
    return true;
}

static bool lay_out(nt_node *node) {
    cell_node *cell = node->data;
    const size_t rows = nt_node_rows(node);
    const size_t streams = node->pass->streams;
    const size_t width = cell->input.outputs;
    NT_ARENA_SCRATCH(&node->arena, cell->product, streams * width);
    NT_ARENA_SCRATCH(&node->arena, cell->gates, rows * width);
    if (!node->plan->target.cuda && node->pass->steps > 1 && streams >= MANY_STREAMS)
        NT_ARENA_SCRATCH(&node->arena, cell->turned, cell->recurrent.weight->count);
    if (!nt_node_goes_backward(node))
        return true;
    NT_ARENA_SCRATCH(&node->arena, cell->previous, rows * cell->units);
    NT_ARENA_SCRATCH(&node->arena, cell->gated, rows * cell->units);
    NT_ARENA_SCRATCH(&node->arena, cell->h.carry, streams * cell->units);
    if (cell->kind->has_c)
        NT_ARENA_SCRATCH(&node->arena, cell->c.carry, streams * cell->units);
    else
        NT_ARENA_SCRATCH(&node->arena, cell->recurrent_gradient, rows * width);
    nt_layer_lay_out(&cell->input, node);
    nt_layer_lay_out(&cell->recurrent, node);
    return true;
}

/* One step of an array that is [steps, streams, width]; NULL for NULL. */
static float *at_step(const nt_node *node, float *values, size_t step, size_t width) {
    return values ? values + step * node->pass->streams * width : NULL;
}

static float *state_after(const nt_emitter *emitter, const state *s, size_t step) {
    return s->port ? at_step(emitter->node, nt_emit_address(emitter, s->port), step, s->port->size)
                   : NULL;
}

static const float *state_before(const nt_emitter *emitter, const state *s, size_t step) {
    if (step)
        return state_after(emitter, s, step - 1);
    return s->past ? s->past->ring.values : NULL;
}

static const float *state_gradient(const nt_node *node, const state *s, size_t step) {
    return s->port ? at_step(node, s->port->gradient, step, s->port->size) : NULL;
}

/* The step adds bias_rec itself, since a stream that is reset drops this product. */
static void emit_recurrence(const nt_node *node, nt_emitter *emitter, size_t step) {
    const cell_node *cell = node->data;
    nt_product_arguments product =
        nt_layer_forward(&cell->recurrent, node->pass->streams,
                         state_before(emitter, &cell->h, step), cell->product);
    product.bias = NULL;
    if (cell->turned) {
        product.form = NT_PRODUCT_BACK;
        product.right = cell->turned;
    }
    nt_emit(emitter, &nt_product_kernel, &product);
}

static void emit_step(const nt_node *node, nt_emitter *emitter, size_t step) {
    const cell_node *cell = node->data;
    const nt_recurrent_arguments a = {
        .streams = node->pass->streams,
        .units = cell->units,
        .clocks = step ? NULL : nt_clock_streams(nt_emit_clock(emitter)),
        .h_before = state_before(emitter, &cell->h, step),
        .c_before = state_before(emitter, &cell->c, step),
        .recurrent = cell->product,
        .bias_rec = nt_tensor_data(cell->recurrent.bias),
        .gates = at_step(node, cell->gates, step, cell->input.outputs),
        .h = state_after(emitter, &cell->h, step),
        .c = state_after(emitter, &cell->c, step),
        .previous = at_step(node, cell->previous, step, cell->units),
        .gated = at_step(node, cell->gated, step, cell->units)};
    nt_emit(emitter, cell->kind->step, &a);
}

/* A tick's w_rec h does not depend on its inputs, so outside a window settle has prepared it. */
static void emit_forward(const nt_node *node, nt_emitter *emitter) {
    const cell_node *cell = node->data;
    const nt_product_arguments drive = nt_layer_forward(
        &cell->input, nt_node_rows(node), nt_emit_address(emitter, cell->x), cell->gates);
    nt_emit(emitter, &nt_product_kernel, &drive);
    if (cell->turned)
        nt_emit(emitter, &nt_transpose_kernel,
                &(nt_transpose_arguments){cell->units, cell->recurrent.outputs,
                                          nt_tensor_data(cell->recurrent.weight), cell->turned});
    for (size_t step = 0; step < node->pass->steps; ++step) {
        if (node->pass->replays)
            emit_recurrence(node, emitter, step);
        emit_step(node, emitter, step);
    }
}

static float *recurrent_gradient(const cell_node *cell) {
    return cell->recurrent_gradient ? cell->recurrent_gradient : cell->gates;
}

static void emit_step_back(const nt_node *node, nt_emitter *emitter, size_t step) {
    const cell_node *cell = node->data;
    const nt_recurrent_back_arguments a = {
        .streams = node->pass->streams,
        .units = cell->units,
        .last = step + 1 == node->pass->steps,
        .previous = at_step(node, cell->previous, step, cell->units),
        .gated = at_step(node, cell->gated, step, cell->units),
        .h_gradient = state_gradient(node, &cell->h, step),
        .c_gradient = state_gradient(node, &cell->c, step),
        .gates = at_step(node, cell->gates, step, cell->input.outputs),
        .recurrent_gradient = at_step(node, recurrent_gradient(cell), step, cell->input.outputs),
        .h_carry = cell->h.carry,
        .c_carry = cell->c.carry};
    nt_emit(emitter, cell->kind->step_back, &a);
    const nt_product_arguments carry = nt_layer_back(
        &cell->recurrent, a.streams, a.recurrent_gradient, (nt_sink){a.h_carry, true});
    if (step)
        nt_emit(emitter, &nt_product_kernel, &carry);
}

static void emit_backward(const nt_node *node, nt_emitter *emitter) {
    const cell_node *cell = node->data;
    for (size_t step = node->pass->steps; step--;)
        emit_step_back(node, emitter, step);
    const uint32_t rows = nt_node_rows(node);
    nt_layer_emit_backward(
        emitter,
        (nt_products_arguments){
            3,
            {nt_layer_back(&cell->input, rows, cell->gates, nt_node_sink(node, 0)),
             nt_layer_gradients(&cell->input, rows, nt_emit_address(emitter, cell->x), cell->gates),
             nt_layer_gradients(&cell->recurrent, rows, cell->previous,
                                recurrent_gradient(cell))}});
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    if (emitter->phase == NT_PHASE_ACT)
        emit_forward(node, emitter);
    else if (emitter->phase == NT_PHASE_BACKWARD)
        emit_backward(node, emitter);
    else if (emitter->phase == NT_PHASE_PREPARE)
        emit_recurrence(node, emitter, 0);
}

static nt_slots gate_of(const cell_node *cell, nt_slots gates, uint32_t which) {
    return nt_slots_part(gates, which * cell->units, cell->units);
}

static nt_slots lower_gate(const cell_node *cell, nt_rollout *r, nt_function function, nt_slots u,
                           nt_slots v, uint32_t which) {
    return nt_rollout_unary(
        r, function,
        nt_rollout_binary(r, NT_ADD, gate_of(cell, u, which), gate_of(cell, v, which)));
}

static nt_slots lower_gru(const cell_node *cell, nt_rollout *r, nt_slots u, nt_slots v,
                          nt_slots h) {
    const nt_slots reset = lower_gate(cell, r, NT_SIGMOID, u, v, 0);
    const nt_slots update = lower_gate(cell, r, NT_SIGMOID, u, v, 1);
    const nt_slots recalled = nt_rollout_binary(r, NT_MUL, reset, gate_of(cell, v, 2));
    const nt_slots sum = nt_rollout_binary(r, NT_ADD, gate_of(cell, u, 2), recalled);
    return nt_rollout_blend(r, nt_rollout_unary(r, NT_TANH, sum), h, update);
}

static nt_slots lower_lstm(const cell_node *cell, nt_rollout *r, nt_slots u, nt_slots v) {
    nt_slots gates[NT_LSTM_GATES];
    for (uint32_t i = 0; i < NT_LSTM_GATES; ++i)
        gates[i] = lower_gate(cell, r, i == 2 ? NT_TANH : NT_SIGMOID, u, v, i);
    nt_slots c =
        nt_rollout_binary(r, NT_MUL, gates[1], nt_rollout_state(r, cell->c.past, cell->c.port));
    c = nt_rollout_binary(r, NT_ADD, c, nt_rollout_binary(r, NT_MUL, gates[0], gates[2]));
    nt_rollout_set_port(r, cell->c.port, c);
    return nt_rollout_binary(r, NT_MUL, gates[3], nt_rollout_unary(r, NT_TANH, c));
}

static void lower(const nt_node *node, nt_rollout *r) {
    const cell_node *cell = node->data;
    const nt_slots h = nt_rollout_state(r, cell->h.past, cell->h.port);
    const nt_slots u = nt_layer_lower(&cell->input, r, NT_LINEAR, nt_rollout_source(r, cell->x));
    const nt_slots v = nt_layer_lower(&cell->recurrent, r, NT_LINEAR, h);
    nt_rollout_set_port(r, cell->h.port,
                        cell->kind->has_c ? lower_lstm(cell, r, u, v)
                                          : lower_gru(cell, r, u, v, h));
}

const nt_op nt_lstm_op = {
    .name = "lstm",
    .help = "A long short-term memory cell, as PyTorch has it. Its ports are `h` and `c`.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(cell_node),
    .can = NT_OP_LAYER | NT_OP_MIXES_CHANNELS,
    .describe = describe,
    .lay_out = lay_out,
    .emit = emit,
    .lower = lower,
};

const nt_op nt_gru_op = {
    .name = "gru",
    .help = "A gated recurrent unit, as PyTorch has it.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(cell_node),
    .can = NT_OP_LAYER | NT_OP_MIXES_CHANNELS,
    .describe = describe,
    .lay_out = lay_out,
    .emit = emit,
    .lower = lower,
};
