/* op: previous. A source or an output as it was at the tick before, which may close a loop. */
#include "kernels/glue/previous.h"

#include <string.h>

#include "graphs/model/suggest.h"
#include "graphs/plan/rollout/rollout.h"
#include "kernels/support/random.h"

typedef struct config {
    nt_value from, output, size, start;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .help = "The signal. It may depend on this node."},
    {NT_KEY(config, output, NT_KEY_TEXT),
     .help = "In place of `from`: one of the model's outputs, as it was sent after its guard."},
    {NT_KEY(config, size, NT_KEY_INTEGER), .min = 1, .max = NT_MAX_CHANNELS,
     .help =
         "A loop needs it, unless `names`, a list in `start` or the output's `columns` give it."},
    {NT_KEY(config, start, NT_KEY_NUMBER), .flags = NT_KEY_LIST, .default_text = "0",
     .help = "The value at a stream's start, and in place of one that is not finite."},
};

typedef struct previous_node {
    const nt_signal *x; /* NULL for an output, and until a loop is closed */
    const nt_model_output *output;
    const nt_sent_output *sent;
    const float *start;
    float *before;
} previous_node;

static const nt_model_output *find_output(const nt_model *model, const nt_value *name,
                                          nt_failure *failure) {
    nt_suggestion suggestion = {.unknown = name->text};
    for (size_t i = 0; i < model->output_count; ++i) {
        if (strcmp(model->outputs[i].name, name->text) == 0)
            return &model->outputs[i];
        nt_suggestion_offer(&suggestion, model->outputs[i].name);
    }
    (void)nt_fail_suggesting(failure, NT_FAILED_MODEL, &name->place, &suggestion,
                             "the model has no output '%.80s'", name->text);
    return NULL;
}

/* 0 if nothing but the source says it. */
static size_t declared_size(const nt_node *node) {
    const config *c = node->config;
    const nt_model_output *output = ((const previous_node *)node->data)->output;
    if (c->size.given)
        return (size_t)c->size.integer;
    if (nt_node_given_names(node))
        return nt_node_given_names(node)->count;
    if (output && output->column_count)
        return output->column_count;
    return c->start.count > 1 ? c->start.count : 0;
}

/* What an output sent is a fact, whatever led to it, so that is no source of the node. */
static const nt_signal *connect(nt_node *node, nt_failure *failure) {
    previous_node *previous = node->data;
    if (previous->output)
        return nt_plan_source(node->plan, previous->output->source, failure);
    return previous->x = nt_node_data(node, &((const config *)node->config)->from, 0, failure);
}

/* No fingerprint can follow a loop round, so the port's has the source's name and not its wiring.
 */
static bool declare(nt_node *node, uint32_t size, const nt_signal *x, nt_failure *failure) {
    const config *c = node->config;
    previous_node *previous = node->data;
    const nt_model_output *output = previous->output;
    const nt_value *names = nt_node_given_names(node);
    uint64_t fingerprint =
        nt_hash_text(x ? x->fingerprint : 0, (output ? c->output : c->from).text);
    for (size_t i = 0; names && i < names->count; ++i)
        fingerprint = nt_hash_text(fingerprint, names->items[i].text);
    nt_signal *y = nt_node_output(node, "y", size, fingerprint);
    float *start = NT_ARENA_ADD(&node->arena, previous->start, size);
    if (!nt_read_per_channel(&c->start, size, start, failure))
        return false;
    if (!y || !start)
        return true;
    y->names = output && output->column_count == size ? output->columns : x ? x->names : NULL;
    if (output) {
        previous->sent =
            nt_node_sent_output(node, (size_t)(output - node->plan->model->outputs), size);
        return true;
    }
    float *before = nt_node_tensor(node, (nt_tensor_spec){"value",
                                                          NT_ELEMENT_F32,
                                                          NT_TENSOR_STATE,
                                                          {node->pass->streams, size},
                                                          fingerprint,
                                                          &previous->before});
    for (size_t stream = 0; before && stream < node->pass->streams; ++stream)
        memcpy(before + stream * size, start, size * sizeof *start);
    return true;
}

static bool describe(nt_node *node, nt_failure *failure) {
    static const nt_value lag = {.integer = 1};
    static const nt_value one_tick = {.items = &lag, .count = 1};
    const config *c = node->config;
    previous_node *previous = node->data;
    if (c->from.given == c->output.given)
        return nt_fail_model(failure, &node->place, "node '%s' needs either 'from' or 'output'",
                             node->name);
    previous->output = c->output.given ? find_output(node->plan->model, &c->output, failure) : NULL;
    if (c->output.given && !previous->output)
        return false;
    size_t size = declared_size(node);
    const nt_signal *x = size ? NULL : connect(node, failure);
    if (!size && !x)
        return false;
    size = x ? x->size : size;
    node->traits.lags = &one_tick;
    node->cost.tick_ns = 0.5 * (double)size;
    nt_node_summarise(node, "%zu wide, %s'%s'", size, previous->output ? "as sent to " : "of ",
                      (previous->output ? c->output : c->from).text);
    return nt_node_check_values(node, size, &node->place, failure) &&
           declare(node, (uint32_t)size, x, failure);
}

static bool close_loop(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    const previous_node *previous = node->data;
    const nt_value *key = previous->output ? &c->output : &c->from;
    const nt_signal *x = previous->x ? previous->x : connect(node, failure);
    if (!x)
        return false;
    node->traits.repeats = x;
    if (x->size != node->main_port->size)
        return nt_fail_model(failure, &key->place, "'%s' has size %u, and node '%s' has size %u",
                             key->text, x->size, node->name, node->main_port->size);
    return nt_signals_check_order(node->main_port, x, &key->place, failure);
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const previous_node *previous = node->data;
    const nt_signal *y = node->main_port;
    if (emitter->phase == NT_PHASE_ACT)
        nt_emit(
            emitter, &nt_previous_kernel,
            &(nt_previous_arguments){
                node->pass->streams, y->size, nt_emit_clock(emitter), previous->start,
                previous->sent ? nt_emit_input(emitter, previous->sent->offset) : previous->before,
                nt_emit_address(emitter, y)});
    else if (emitter->phase == NT_PHASE_SETTLE && previous->x)
        nt_emit_copy(emitter, previous->before, nt_emit_address(emitter, previous->x), y->bytes);
}

const nt_op nt_previous_op = {
    .name = "previous",
    .help = "A signal, or an output after its guard, as it was at the tick before. It may close a "
            "loop. No gradient passes through it.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(previous_node),
    .can = NT_OP_BATCHES | NT_OP_RESETS_BY_CLOCK | NT_OP_RUNS_TWICE,
    .describe = describe,
    .close_loop = close_loop,
    .emit = emit,
    .lower = nt_rollout_repeat,
};
