/* op: onnx. Its parts do the work. The node itself has the ports, and keeps the state. */
#include "graphs/ops/onnx.h"

#include <string.h>

#include "graphs/plan/rollout/rollout.h"
#include "kernels/glue/map.h"
#include "kernels/glue/previous.h"

#define ONNX(field, type) NT_KEY(nt_onnx_config, field, type)

static const nt_key keys[] = {
    {ONNX(file, NT_KEY_TEXT), .flags = NT_KEY_REQUIRED | NT_KEY_IMPORTS, .help = "The ONNX file."},
    {ONNX(from, NT_KEY_SOURCE), .flags = NT_KEY_NAMED | NT_KEY_LIST,
     .help = "A source for each of the graph's inputs that is not state."},
    {ONNX(state, NT_KEY_TEXT), .flags = NT_KEY_NAMED,
     .help = "For an input, the output that feeds it at the next tick. It starts at 0."},
    {ONNX(train, NT_KEY_TEXT), .flags = NT_KEY_LIST,
     .help = "The weights that `learn` may train, by their names in the file. `*` is any text."},
};

typedef struct state_node {
    const nt_past *past; /* the onnx node sets it, once the output is there */
    const float *zeros;
} state_node;

static bool describe_state(nt_node *node, nt_failure *failure) {
    (void)failure;
    const nt_onnx_state *c = node->config;
    state_node *state = node->data;
    nt_node_output(node, "y", c->size, 0);
    NT_ARENA_ADD(&node->arena, state->zeros, c->size);
    nt_node_summarise(node, "%u wide, from the tick before", c->size);
    return true;
}

static void emit_state(const nt_node *node, nt_emitter *emitter) {
    const state_node *state = node->data;
    if (emitter->phase == NT_PHASE_ACT)
        nt_emit(emitter, &nt_previous_kernel,
                &(nt_previous_arguments){node->pass->streams, node->main_port->size,
                                         nt_emit_clock(emitter), state->zeros,
                                         state->past->ring.values,
                                         nt_emit_address(emitter, node->main_port)});
}

const nt_op nt_onnx_state_op = {
    .name = "state",
    .keys = {.keys = keys, .count = 0},
    .data_size = sizeof(state_node),
    .can = NT_OP_BATCHES | NT_OP_RESETS_BY_CLOCK,
    .describe = describe_state,
    .emit = emit_state,
    .lower = nt_rollout_repeat,
};

static const nt_onnx_wiring *wiring_of(const nt_node *node) {
    return ((const nt_onnx_config *)node->config)->file.data;
}

static bool check_input(nt_node *node, const nt_onnx_input *input, nt_failure *failure) {
    const nt_signal *x = nt_plan_source(node->plan, input->source, failure);
    return x &&
           (x->size == input->size ||
            nt_fail_model(failure, &input->source->place,
                          "'%s' has size %u, and the graph's input '%s' is %s, which is %u",
                          input->source->text, x->size, input->name, input->shape, input->size));
}

/* The sizes come first, since a part's error would name neither the input nor the file. */
static bool describe_parts(nt_node *node, nt_failure *failure) {
    const nt_onnx_wiring *wiring = wiring_of(node);
    for (size_t i = 0; i < wiring->input_count; ++i) {
        if (!check_input(node, &wiring->inputs[i], failure))
            return false;
    }
    for (size_t i = 0; i < wiring->part_count; ++i) {
        const nt_value part = {.place = node->place,
                               .text = node->plan->nodes[wiring->first_part + i].name};
        if (!nt_plan_source(node->plan, &part, failure))
            return false;
    }
    return true;
}

static void keep_state(nt_node *node, nt_signal *port, const nt_onnx_state *state) {
    nt_node *part = nt_plan_find_node(node->plan, state->part, strlen(state->part));
    port->recurrent = true;
    part->traits.repeats = port;
    part->traits.has_one_state = true;
    ((state_node *)part->data)->past = nt_node_past(node, state->tensor, port, 1);
}

/* A port's fingerprint leaves the graph out, so that what reads it outlasts a new policy. */
static bool describe(nt_node *node, nt_failure *failure) {
    const nt_onnx_wiring *wiring = wiring_of(node);
    if (node == node->live && !describe_parts(node, failure))
        return false;
    for (size_t i = 0; i < wiring->output_count; ++i) {
        const nt_signal *y = nt_node_source(node, &wiring->outputs[i].source, failure);
        if (!y)
            return false;
        nt_signal *port = nt_node_output(node, wiring->outputs[i].port, y->size, 0);
        for (size_t k = 0; port && node == node->live && k < wiring->state_count; ++k) {
            if (wiring->states[k].output == i)
                keep_state(node, port, &wiring->states[k]);
        }
    }
    node->traits.summary = wiring->summary;
    return true;
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const size_t first = emitter->steps->count;
    const nt_signal *port = node->main_port;
    for (const nt_edge *edge = node->edges; edge; edge = edge->next, port = port->next_port) {
        nt_map_arguments map = {.rows = nt_node_rows(node),
                                .width = port->size,
                                .from_stride = port->size,
                                .to_stride = port->size};
        if (emitter->phase == NT_PHASE_ACT) {
            map.from = nt_emit_address(emitter, edge->signal);
            map.to.values = nt_emit_address(emitter, port);
        } else if (emitter->phase == NT_PHASE_BACKWARD) {
            map.from = port->gradient;
            map.to = (nt_sink){edge->signal->gradient, edge->adds};
        }
        if (map.to.values)
            nt_emit(emitter, &nt_map_kernel, &map);
    }
    if (emitter->phase == NT_PHASE_ACT)
        nt_emit_side_by_side(emitter, first);
}

static void lower(const nt_node *node, nt_rollout *r) {
    const nt_signal *port = node->main_port;
    for (const nt_edge *edge = node->edges; edge; edge = edge->next, port = port->next_port)
        nt_rollout_set_port(r, port, nt_rollout_source(r, edge->signal));
}

const nt_op nt_onnx_op = {
    .name = "onnx",
    .help = "A graph from an ONNX file. Its ports are the graph's outputs, in order.",
    .keys = {NT_KEY_TABLE(nt_onnx_config, keys)},
    .can = NT_OP_LAYER,
    .describe = describe,
    .emit = emit,
    .lower = lower,
};
