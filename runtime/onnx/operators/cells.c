/* LSTM, GRU and RNN. One step of a plain cell, from the node's state, is our op of that name. Any
 * other is spelt out, step by step. */
#include "runtime/onnx/operators/operators.h"

enum {
    X,
    W,
    R,
    B,
    LENGTHS,
    FIRST_H,
    FIRST_C,
    PEEPHOLES
};
enum {
    FORWARD,
    REVERSE,
    BOTH_WAYS
};

/* One direction. Its gates are in the file's order. */
typedef struct cell {
    nt_lowering *l;
    size_t units;
    const nt_array *w_in, *w_rec, *bias, *bias_rec;
    const nt_array *peepholes; /* [3, units], or NULL */
    const nt_array *h, *c;     /* [batch, units] */
    nt_function functions[3];
    double clip;      /* or 0 */
    bool resets_late; /* a GRU's reset gate comes after its product */
} cell;

typedef struct cell_kind {
    size_t gates;
    size_t function_count;
    nt_function functions[3];
    void (*step)(cell *k, const nt_array *driven);
    nt_part_kind part;
    size_t our_order[4]; /* the file's gate for each of ours; all 0 if we have no such op */
} cell_kind;

static const nt_array *gate(const cell *k, const nt_array *sums, size_t first, size_t count) {
    return nt_array_slice(k->l, sums, 1, first * k->units, count * k->units);
}

static const nt_array *activate(const cell *k, size_t function, const nt_array *sum) {
    if (k->clip > 0)
        sum = nt_array_adjust(k->l, NT_MIN, nt_array_adjust(k->l, NT_MAX, sum, -k->clip), k->clip);
    return nt_array_apply(k->l, k->functions[function], sum);
}

/* The recurrent product of some gates. */
static const nt_array *recur(const cell *k, const nt_array *h, size_t first, size_t count) {
    return nt_array_linear(
        k->l, h, nt_array_slice(k->l, k->w_rec, 0, first * k->units, count * k->units),
        nt_array_slice(k->l, k->bias_rec, 0, first * k->units, count * k->units));
}

static const nt_array *add(const cell *k, const nt_array *a, const nt_array *b) {
    return nt_array_combine(k->l, NT_ADD, a, b);
}

static const nt_array *times(const cell *k, const nt_array *a, const nt_array *b) {
    return nt_array_combine(k->l, NT_MUL, a, b);
}

static void step_rnn(cell *k, const nt_array *driven) {
    k->h = activate(k, 0, add(k, driven, recur(k, k->h, 0, 1)));
}

static void step_gru(cell *k, const nt_array *driven) {
    const nt_array *gates = activate(k, 0, add(k, gate(k, driven, 0, 2), recur(k, k->h, 0, 2)));
    const nt_array *reset = gate(k, gates, 1, 1);
    const nt_array *recalled = k->resets_late ? times(k, reset, recur(k, k->h, 2, 1))
                                              : recur(k, times(k, reset, k->h), 2, 1);
    const nt_array *fresh = activate(k, 1, add(k, gate(k, driven, 2, 1), recalled));
    k->h =
        add(k, fresh, times(k, gate(k, gates, 0, 1), nt_array_combine(k->l, NT_SUB, k->h, fresh)));
}

static const nt_array *lstm_gate(const cell *k, const nt_array *sums, size_t which) {
    const nt_array *sum = gate(k, sums, which, 1);
    return activate(
        k, 0,
        k->peepholes ? add(k, sum, times(k, k->c, nt_array_row(k->l, k->peepholes, which))) : sum);
}

static void step_lstm(cell *k, const nt_array *driven) {
    enum {
        INPUT,
        OUTPUT,
        FORGET,
        FRESH
    };
    const nt_array *sums = add(k, driven, recur(k, k->h, 0, 4));
    const nt_array *fresh = activate(k, 1, gate(k, sums, FRESH, 1));
    const nt_array *added = times(k, lstm_gate(k, sums, INPUT), fresh);
    k->c = add(k, added, times(k, lstm_gate(k, sums, FORGET), k->c));
    const nt_array *shown = nt_array_apply(k->l, k->functions[2], k->c);
    k->h = times(k, lstm_gate(k, sums, OUTPUT), shown);
}

static bool is_state(nt_lowering *l, const nt_array *a) {
    const nt_source *source = nt_array_sole_source(l, a);
    return source && source->part && source->part->kind == NT_PART_STATE;
}

static bool can_be_own(const cell *k, const cell_kind *kind) {
    nt_lowering *l = k->l;
    const bool plain = !k->peepholes && k->clip == 0 &&
                       memcmp(k->functions, kind->functions, sizeof k->functions) == 0;
    const bool fixed = nt_array_is_constant(l, k->w_in) && nt_array_is_constant(l, k->w_rec) &&
                       nt_array_is_constant(l, k->bias);
    const bool fits = kind->gates == 4 ? is_state(l, k->c) : kind->gates == 3 && k->resets_late;
    return !l->spells_out_cells && plain && fixed && fits && nt_array_is_constant(l, k->bias_rec) &&
           is_state(l, k->h);
}

static const nt_array *in_our_order(const cell *k, const cell_kind *kind, const nt_array *a) {
    const nt_array *gates =
        nt_array_reshape(k->l, a, NT_SHAPE(kind->gates, a->count / kind->gates));
    return nt_array_take(k->l, gates, 0, kind->our_order, kind->gates, NULL);
}

static const nt_array *own_state(nt_lowering *l, const nt_array *before, const nt_source *port) {
    nt_cell_state *state = nt_lowering_take(l, 1, sizeof *state);
    *state = (nt_cell_state){l->cell_states, before, port};
    l->cell_states = state;
    return nt_array_of(l, port, before->type, before->shape);
}

static void add_own(cell *k, const cell_kind *kind, const nt_array *x) {
    nt_lowering *l = k->l;
    nt_part *part = nt_part_add_on(l, kind->part, k->units, x);
    nt_part_set(l, part, "units", (double)k->units);
    nt_part_put(part->tensors, "w_in", in_our_order(k, kind, k->w_in));
    nt_part_put(part->tensors, "w_rec", in_our_order(k, kind, k->w_rec));
    nt_part_put(part->tensors, "bias", in_our_order(k, kind, k->bias));
    nt_part_put(part->tensors, "bias_rec", in_our_order(k, kind, k->bias_rec));
    k->h = own_state(l, k->h, part->ports[0]);
    if (kind->part != NT_PART_LSTM)
        return;
    part->ports[1] = nt_lowering_add_source(l, k->units);
    part->ports[1]->part = part;
    part->ports[1]->port = "c";
    k->c = own_state(l, k->c, part->ports[1]);
}

/* Returns [steps, batch, units]. */
static const nt_array *run(cell *k, const cell_kind *kind, const nt_array *x, bool backward) {
    const size_t steps = x->shape.dims[0];
    const nt_array **each = nt_lowering_take(k->l, steps, sizeof(nt_array *));
    if (steps == 1 && x->shape.dims[1] == 1 && can_be_own(k, kind)) {
        add_own(k, kind, x);
        return nt_array_stack(k->l, &k->h, 1);
    }
    const nt_array *driven = nt_array_linear(k->l, x, k->w_in, k->bias);
    for (size_t i = 0; i < steps; ++i) {
        const size_t step = backward ? steps - 1 - i : i;
        kind->step(k, nt_array_row(k->l, driven, step));
        each[step] = k->h;
    }
    return nt_array_stack(k->l, each, steps);
}

static nt_function find_function(nt_lowering *l, const char *name) {
    static const nt_function known[] = {NT_SIGMOID, NT_TANH, NT_RELU, NT_SOFTSIGN, NT_SOFTPLUS};
    for (size_t i = 0; i < NT_COUNT(known); ++i) {
        if (nt_same_ignoring_case(name, nt_function_names[known[i]]))
            return known[i];
    }
    nt_lowering_refuse(l, "the activation '%.40s' does not work in a cell", name);
}

/* An input of that shape, or zeros if it is left out. */
static const nt_array *shaped(const nt_call *c, size_t input, nt_shape shape) {
    const nt_array *a = nt_call_optional(c, input);
    if (!a && input > R)
        return nt_array_filled(c->l, nt_call_input(c, X)->type, shape, 0);
    a = nt_call_input(c, input);
    nt_lowering_require(c->l, nt_shape_equal(&a->shape, &shape),
                        "its input %zu has the shape %s, and needs %s", input + 1,
                        nt_shape_text(c->l, &a->shape), nt_shape_text(c->l, &shape));
    return a;
}

static void check_lengths(const nt_call *c, size_t steps) {
    const nt_integers lengths = nt_call_optional(c, LENGTHS)
                                    ? nt_call_known(c, LENGTHS, "sequence_lens")
                                    : (nt_integers){0};
    for (size_t i = 0; i < lengths.count; ++i)
        nt_lowering_require(c->l, lengths.items[i] == (int64_t)steps,
                            "each sequence must have all %zu steps", steps);
}

static const nt_array *lower_cells(nt_call *c, const cell_kind *kind) {
    nt_lowering *l = c->l;
    const size_t batch_axis = !nt_call_integer(c, "layout", 0);
    const int direction = nt_call_choice(
        c, "direction", (const char *[]){"forward", "reverse", "bidirectional", NULL});
    const size_t ways = direction == BOTH_WAYS ? 2 : 1;
    const nt_array *x = nt_array_move_axis(l, nt_call_ranked(c, X, 3), batch_axis, 1);
    const size_t batch = x->shape.dims[1];
    const size_t units = nt_call_size(
        c, nt_call_integer(c, "hidden_size", (int64_t)nt_call_ranked(c, R, 3)->shape.dims[2]));
    const size_t sums = kind->gates * units;
    nt_lowering_require(l, x->count && units && x->shape.rank == 3,
                        "its input cannot have the shape %s", nt_shape_text(l, &x->shape));
    nt_lowering_require(l, !nt_call_integer(c, "input_forget", 0), "'input_forget' does not work");
    check_lengths(c, x->shape.dims[0]);
    const nt_onnx_attribute *names = nt_call_attribute(c, "activations");
    nt_lowering_require(l, !names || names->n_strings >= ways * kind->function_count,
                        "it has too few activations");
    const cell common = {l, units, .clip = nt_call_float(c, "clip", 0),
                         .resets_late = nt_call_integer(c, "linear_before_reset", 0)};
    const nt_shape state = batch_axis ? NT_SHAPE(ways, batch, units) : NT_SHAPE(batch, ways, units);
    const nt_array *results[3][2];
    for (size_t way = 0; way < ways; ++way) {
        cell k = common;
        const nt_array *biases = nt_array_row(l, shaped(c, B, NT_SHAPE(ways, 2 * sums)), way);
        k.w_in = nt_array_row(l, shaped(c, W, NT_SHAPE(ways, sums, x->shape.dims[2])), way);
        k.w_rec = nt_array_row(l, shaped(c, R, NT_SHAPE(ways, sums, units)), way);
        k.bias = nt_array_slice(l, biases, 0, 0, sums);
        k.bias_rec = nt_array_slice(l, biases, 0, sums, sums);
        k.h = nt_array_row(l, nt_array_move_axis(l, shaped(c, FIRST_H, state), batch_axis, 1), way);
        k.c = nt_array_row(l, nt_array_move_axis(l, shaped(c, FIRST_C, state), batch_axis, 1), way);
        if (nt_call_optional(c, PEEPHOLES))
            k.peepholes = nt_array_reshape(
                l, nt_array_row(l, shaped(c, PEEPHOLES, NT_SHAPE(ways, 3 * units)), way),
                NT_SHAPE(3, units));
        for (size_t i = 0; i < kind->function_count; ++i)
            k.functions[i] = names
                                 ? find_function(l, names->strings[way * kind->function_count + i])
                                 : kind->functions[i];
        results[0][way] = run(&k, kind, x, direction == REVERSE || way);
        results[1][way] = k.h;
        results[2][way] = k.c;
    }
    for (size_t i = 1; i < 3; ++i)
        c->outputs[i] = nt_array_move_axis(l, nt_array_stack(l, results[i], ways), 1, batch_axis);
    const nt_array *y = nt_array_move_axis(l, nt_array_stack(l, results[0], ways), 0, 1);
    return batch_axis ? y : nt_array_move_axis(l, y, 2, 0);
}

const nt_array *nt_lower_lstm(nt_call *c) {
    return lower_cells(
        c,
        &(cell_kind){4, 3, {NT_SIGMOID, NT_TANH, NT_TANH}, step_lstm, NT_PART_LSTM, {0, 2, 3, 1}});
}

const nt_array *nt_lower_gru(nt_call *c) {
    return lower_cells(c,
                       &(cell_kind){3, 2, {NT_SIGMOID, NT_TANH}, step_gru, NT_PART_GRU, {1, 0, 2}});
}

const nt_array *nt_lower_rnn(nt_call *c) {
    return lower_cells(c, &(cell_kind){1, 1, {NT_TANH}, .step = step_rnn});
}
