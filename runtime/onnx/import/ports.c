/* Checks `from` and `state` against a graph. */
#include "runtime/onnx/import/ports.h"

#include "graphs/model/suggest.h"
#include "runtime/onnx/arrays/compute.h"
#include "runtime/onnx/arrays/stored.h"
#include "runtime/onnx/import/graph.h"

#define refuse_key(l, place, ...)                                                                  \
    (nt_failure_set((l)->failure, NT_FAILED_MODEL, place, __VA_ARGS__), nt_lowering_leave(l))

static const nt_onnx_config *config_of(const nt_lowering *l) {
    return l->node->config;
}

nt_graph_ports nt_graph_list_inputs(nt_lowering *l) {
    const nt_onnx_graph *graph = l->model->graph;
    nt_graph_check_operators(l);
    nt_graph_ports ports = {.inputs = nt_lowering_take(l, graph->n_input, sizeof *ports.inputs)};
    for (size_t i = 0; i < graph->n_input; ++i) {
        const char *name = nt_onnx_text(graph->input[i]->name);
        nt_graph_input input = {.name = name, .port = graph->input[i]};
        if (nt_graph_has_weight(l, name))
            continue;
        if (nt_onnx_port_shape(input.port, &input.shape))
            ports.inputs[ports.input_count++] = input;
        else
            nt_graph_set_input(l, name, nt_array_scalar(l, NT_ONNX_NO_TYPE, 0));
    }
    nt_lowering_require(
        l, graph->n_output && nt_max_size(ports.input_count, graph->n_output) <= NT_ONNX_MAX_PORTS,
        "a graph needs an output, and can have at most %d each of inputs and outputs",
        NT_ONNX_MAX_PORTS);
    return ports;
}

static nt_graph_input *find_input(nt_lowering *l, const nt_graph_ports *ports,
                                  const nt_value *item) {
    nt_suggestion suggestion = {.unknown = item->name};
    for (nt_graph_input *input = ports->inputs; input < ports->inputs + ports->input_count;
         ++input) {
        if (strcmp(input->name, item->name) == 0)
            return input;
        nt_suggestion_offer(&suggestion, input->name);
    }
    (void)nt_fail_suggesting(l->failure, NT_FAILED_MODEL, &item->name_place, &suggestion,
                             "%s has no input '%.200s'", l->file->path, item->name);
    nt_lowering_leave(l);
}

static size_t find_output(nt_lowering *l, const nt_value *item) {
    nt_suggestion suggestion = {.unknown = item->text};
    for (size_t i = 0; i < l->model->graph->n_output; ++i) {
        const char *name = nt_onnx_text(l->model->graph->output[i]->name);
        if (strcmp(name, item->text) == 0)
            return i;
        nt_suggestion_offer(&suggestion, name);
    }
    (void)nt_fail_suggesting(l->failure, NT_FAILED_MODEL, &item->place, &suggestion,
                             "%s has no output '%.200s'", l->file->path, item->text);
    nt_lowering_leave(l);
}

static nt_graph_input *next_free_input(nt_lowering *l, const nt_graph_ports *ports,
                                       const nt_value *item) {
    for (nt_graph_input *input = ports->inputs; input < ports->inputs + ports->input_count;
         ++input) {
        if (!input->state && !input->fed_by)
            return input;
    }
    refuse_key(l, &item->place, "%s has no input left for '%.80s'", l->file->path, item->text);
}

static void read_keys(nt_lowering *l, const nt_graph_ports *ports) {
    const nt_onnx_config *c = config_of(l);
    for (size_t i = 0; i < c->state.count; ++i) {
        nt_graph_input *input = find_input(l, ports, &c->state.items[i]);
        input->state = &c->state.items[i];
        input->output = find_output(l, input->state);
    }
    for (size_t i = 0; i < c->from.count; ++i) {
        const nt_value *item = &c->from.items[i];
        nt_graph_input *input = (item->name ? find_input : next_free_input)(l, ports, item);
        if (input->state)
            refuse_key(l, &item->name_place, "'%.200s' is state, so it cannot have a source too",
                       input->name);
        input->fed_by = item;
    }
}

/* Every signal is f32, so a flag or a count is first made one. */
static void start_input(nt_lowering *l, nt_graph_input *input) {
    const size_t size = nt_shape_count(l, &input->shape);
    const int type = input->port->type->tensor_type->elem_type;
    input->signal = input->state ? nt_part_add(l, NT_PART_STATE, size, NULL, 0)->ports[0]
                                 : nt_lowering_add_source(l, size);
    input->signal->fed_by = input->fed_by;
    if (input->state)
        input->signal->part->label = input->name;
    const nt_array *x = nt_array_of(l, input->signal, NT_ONNX_F32, input->shape);
    if (!nt_onnx_is_float(type))
        x = nt_array_cast(l, x, type == NT_ONNX_BOOL ? type : NT_ONNX_I64);
    nt_graph_set_input(l, input->name, nt_array_retype(l, x, type));
}

static bool is_fed_back(const nt_graph_ports *ports, const nt_array *const *outputs,
                        const nt_cell_state *state) {
    const nt_graph_input *input = ports->inputs;
    while (input->signal->id != state->before->items[0].source)
        ++input;
    bool fed = true;
    for (uint32_t i = 0; i < state->before->count; ++i)
        fed &= nt_item_equal(outputs[input->output]->items[state->before->items[i].index],
                             (nt_item){state->port->id, i});
    return fed;
}

static void check_state(nt_lowering *l, const nt_graph_input *input, const nt_array *output) {
    if (output->count != input->signal->size)
        refuse_key(l, &input->state->place,
                   "the output '%.200s' is %s, so it cannot feed the input '%.200s', which is %s",
                   input->state->text, nt_shape_text(l, &output->shape), input->name,
                   nt_shape_text(l, &input->shape));
}

static void check_fed(nt_lowering *l, const nt_graph_ports *ports) {
    nt_failure list = {0};
    for (const nt_graph_input *input = ports->inputs; input < ports->inputs + ports->input_count;
         ++input) {
        if (input->signal->readers && !input->state && !input->fed_by)
            nt_failure_append(&list, "%s'%.100s' %s", *list.message ? ", " : "", input->name,
                              nt_shape_text(l, &input->shape));
    }
    if (*list.message)
        refuse_key(l, &l->node->place,
                   "node '%s' needs a source in 'from', or an output in 'state', for these inputs "
                   "of %s: %s",
                   l->node->name, l->file->path, list.message);
}

bool nt_graph_lower(nt_lowering *l, nt_graph_ports *ports) {
    *ports = nt_graph_list_inputs(l);
    read_keys(l, ports);
    for (size_t i = 0; i < ports->input_count; ++i)
        start_input(l, &ports->inputs[i]);
    const nt_array *const *outputs = nt_graph_run(l);
    for (size_t i = 0; i < ports->input_count; ++i) {
        if (ports->inputs[i].state)
            check_state(l, &ports->inputs[i], outputs[ports->inputs[i].output]);
    }
    for (const nt_cell_state *state = l->cell_states; state; state = state->next) {
        if (!is_fed_back(ports, outputs, state))
            return false;
    }
    ports->output_count = l->model->graph->n_output;
    ports->outputs = nt_lowering_take(l, ports->output_count, sizeof(nt_source *));
    for (size_t i = 0; i < ports->output_count; ++i)
        ports->outputs[i] = nt_array_signal(l, outputs[i]);
    nt_parts_count_readers(l, ports->outputs, ports->output_count);
    check_fed(l, ports);
    return true;
}
