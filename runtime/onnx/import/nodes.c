/* Writes each part as a node of the model, with the record that its keys would have given. */

#include <stdio.h>

#include "graphs/model/suggest.h"
#include "graphs/registry/registry.h"
#include "kernels/elementwise/functions.h"
#include "runtime/formats/number.h"
#include "runtime/onnx/import/naming.h"
#include "runtime/onnx/import/onnx.h"
#include "runtime/onnx/import/stages.h"

/* Copying nodes for a learner recurses through them. */
#define MAX_PARTS 4096

static const char *const reductions[] = {"sum", "mean", "max", "min", "product"};

static const struct {
    const char *op;
    const char *function_key; /* or NULL */
    const char *const *function_names;
} kinds[] = {
    [NT_PART_CONSTANT] = {.op = "constant"},
    [NT_PART_SLICE] = {.op = "slice"},
    [NT_PART_CONCAT] = {.op = "concat"},
    [NT_PART_GATHER] = {.op = "gather"},
    [NT_PART_ACTIVATION] = {"activation", "function", nt_function_names},
    [NT_PART_COMBINE] = {"combine", "function", nt_binary_names},
    [NT_PART_REDUCE] = {"reduce", "function", reductions},
    [NT_PART_SCALE] = {.op = "scale"},
    [NT_PART_LOOKUP] = {"dense", "activation", nt_function_names},
    [NT_PART_DENSE] = {"dense", "activation", nt_function_names},
    [NT_PART_CONV] = {"conv1d", "activation", nt_function_names},
    [NT_PART_LAYER_NORM] = {.op = "layer_norm"},
    [NT_PART_RMS_NORM] = {.op = "rms_norm"},
    [NT_PART_LSTM] = {.op = "lstm"},
    [NT_PART_GRU] = {.op = "gru"},
};

typedef struct writer {
    nt_lowering *l;
    nt_pool *pool; /* the model's */
    nt_onnx_lowered *lowered;
} writer;

static void *keep(const writer *w, size_t count, size_t size) {
    nt_lowering_check(w->l, nt_onnx_budget_spend(&w->l->budget, count, size));
    return nt_lowering_got(w->l, nt_pool_take(w->pool, count, size));
}

#define keep_text(w, ...) ((char *)nt_lowering_got((w)->l, nt_pool_format((w)->pool, __VA_ARGS__)))

/* A summary goes to terminals and into JSON. */
static const char *keep_printable(const writer *w, const char *given) {
    char *text = keep_text(w, "%.400s", given);
    for (char *c = text; *c; ++c)
        *c = (char)(*c >= ' ' && *c <= '~' ? *c : '?');
    return text;
}

static nt_value source_value(const writer *w, const nt_source *signal) {
    if (!signal->part)
        return *signal->fed_by;
    return (nt_value){.place = w->l->node->place,
                      .given = true,
                      .text = keep_text(w, "%s%s%s", signal->part->name, signal->port ? "." : "",
                                        signal->port ? signal->port : "")};
}

static nt_value number_value(const writer *w, const nt_key *key, double number) {
    const bool in_range =
        (key->min == 0 && key->max == 0) || (number >= key->min && number <= key->max);
    nt_lowering_require(w->l, in_range, "one of its layers has a '%s' of %g, and the limit is %g",
                        key->name, number, key->max);
    return (nt_value){.place = w->l->node->place,
                      .given = true,
                      .text = "",
                      .number = number,
                      .integer = key->type == NT_KEY_NUMBER ? 0 : (int64_t)number};
}

static nt_value choice_value(const writer *w, const nt_key *key, const char *text) {
    return (nt_value){.place = w->l->node->place,
                      .given = true,
                      .text = text,
                      .integer =
                          nt_suggestion_find(&(nt_suggestion){.unknown = text}, key->choices)};
}

static nt_value list_value(const writer *w, const nt_value *items, size_t count) {
    return (nt_value){.place = w->l->node->place, .given = true, .items = items, .count = count};
}

static nt_value sources_value(const writer *w, const nt_part *part) {
    nt_value *items = keep(w, part->from_count, sizeof *items);
    for (size_t i = 0; i < part->from_count; ++i)
        items[i] = source_value(w, part->from[i]);
    return list_value(w, items, part->from_count);
}

static nt_value numbers_value(const writer *w, const nt_key *key, const nt_array *numbers) {
    nt_value *items = keep(w, numbers->count, sizeof *items);
    for (size_t i = 0; i < numbers->count; ++i)
        items[i] = number_value(w, key, nt_array_number(w->l, numbers, i));
    return key->flags & NT_KEY_LIST ? list_value(w, items, numbers->count) : items[0];
}

static bool is_key(const nt_key *key, const char *name) {
    return name && strcmp(key->name, name) == 0;
}

static nt_value key_value(const writer *w, const nt_part *part, const nt_key *key) {
    if (is_key(key, "from"))
        return key->flags & NT_KEY_LIST ? sources_value(w, part) : source_value(w, part->from[0]);
    if (is_key(key, "variant") && part->kind == NT_PART_LOOKUP)
        return source_value(w, part->from[1]);
    if (is_key(key, kinds[part->kind].function_key))
        return choice_value(w, key, kinds[part->kind].function_names[part->function]);
    if (is_key(key, "bias"))
        return number_value(w, key, nt_part_get(part->tensors, "bias") != NULL);
    const nt_array *numbers = nt_part_get(part->keys, key->name);
    if (numbers)
        return numbers_value(w, key, numbers);
    double otherwise = 0;
    if (!key->default_text || !nt_parse_number(key->default_text, &otherwise))
        return (nt_value){.place = w->l->node->place};
    nt_value value = numbers_value(w, key, nt_array_scalar(w->l, NT_ONNX_F64, otherwise));
    value.given = false;
    return value;
}

/* Parts with the same items get the same values. */
static const float *first_values(const writer *w, const nt_part *part, const nt_array *values) {
    nt_lowering *l = w->l;
    char count[24];
    snprintf(count, sizeof count, "%zu", values->count);
    float *numbers = nt_lowering_recall(l, 't', (uintptr_t)values->items, count);
    if (numbers)
        return numbers;
    numbers = keep(w, values->count, sizeof *numbers);
    for (size_t i = 0; i < values->count; ++i) {
        numbers[i] = (float)nt_array_number(l, values, i);
        nt_lowering_require(l, isfinite(numbers[i]) || !nt_part_has_parameters(part),
                            "the weights of '%s' have a value that is not finite", part->name);
    }
    nt_lowering_remember(l, 't', (uintptr_t)values->items, count, numbers);
    return numbers;
}

static const nt_import *import_of(const writer *w, const nt_part *part) {
    nt_import *import = keep(w, 1, sizeof *import);
    nt_imported_tensor *tensors = keep(w, NT_PART_ENTRIES, sizeof *tensors);
    *import = (nt_import){.digest = w->l->file->digest, .tensors = tensors};
    nt_failure note = {0};
    for (const nt_part_entry *entry = part->tensors; entry->name; ++entry) {
        const nt_array *values = entry->values;
        const nt_imported_use frozen =
            nt_part_has_parameters(part) ? NT_IMPORTED_FROZEN : NT_IMPORTED_CONSTANT;
        tensors[import->tensor_count++] =
            (nt_imported_tensor){entry->name, first_values(w, part, values), values->count,
                                 entry->trained ? NT_IMPORTED_TRAINABLE : frozen,
                                 entry->same_as ? keep_text(w, "%s", entry->same_as) : NULL};
        const nt_source *weight = nt_item_source(w->l, values->items[0]);
        if (weight->stored && nt_part_has_parameters(part))
            nt_failure_append(&note, "%s%.90s%s", *note.message ? ", " : "; from ", weight->name,
                              entry->trained ? " (trained)" : "");
    }
    import->note = keep_printable(w, note.message);
    return import;
}

static nt_model_node node_of(const writer *w, const nt_part *part) {
    w->l->at = part->origin;
    const nt_op *const *op = nt_ops;
    while (strcmp((*op)->name, kinds[part->kind].op) != 0)
        ++op;
    const nt_key_table *table = &(*op)->keys;
    char *record = keep(w, 1, table->record_size);
    for (const nt_key *key = table->keys; key < table->keys + table->count; ++key)
        *(nt_value *)(record + key->offset) = key_value(w, part, key);
    return (nt_model_node){
        keep_text(w, "%s", part->name), w->l->node->place, *op, record, import_of(w, part),
        .every = w->l->node->every};
}

/* The inputs with a source, and the parts for those that are state. */
static void write_inputs(const writer *w, const nt_graph_ports *ports, nt_model_node *parts) {
    nt_lowering *l = w->l;
    nt_onnx_wiring *wiring = &w->lowered->wiring;
    nt_onnx_input *inputs = keep(w, ports->input_count, sizeof *inputs);
    nt_onnx_state *states = keep(w, ports->input_count, sizeof *states);
    wiring->inputs = inputs;
    wiring->states = states;
    for (const nt_graph_input *input = ports->inputs; input < ports->inputs + ports->input_count;
         ++input) {
        const nt_source *signal = input->signal;
        if (input->fed_by)
            inputs[wiring->input_count++] = (nt_onnx_input){
                keep_printable(w, input->name), keep_text(w, "%s", nt_shape_text(l, &input->shape)),
                input->fed_by, signal->size};
        if (!input->state || !signal->readers)
            continue;
        nt_onnx_state *state = &states[wiring->state_count++];
        *state = (nt_onnx_state){
            keep_text(w, "%s", signal->part->name),
            keep_text(w, "state_%s", nt_lowering_name(l, NT_NAMES_OF_STATES, input->name)),
            input->output, signal->size};
        parts[wiring->part_count++] = (nt_model_node){
            state->part, l->node->place, &nt_onnx_state_op, state, .every = l->node->every};
    }
}

static void write_outputs(const writer *w, const nt_graph_ports *ports) {
    nt_onnx_output *outputs = keep(w, ports->output_count, sizeof *outputs);
    nt_failure summary = {0};
    for (size_t i = 0; i < ports->output_count; ++i) {
        const char *name = nt_lowering_name(w->l, NT_NAMES_OF_PORTS,
                                            nt_onnx_text(w->l->model->graph->output[i]->name));
        outputs[i] = (nt_onnx_output){keep_text(w, "%s", name), source_value(w, ports->outputs[i])};
        nt_failure_append(&summary, "%s%s [%u]", i ? ", " : "ports ", name,
                          ports->outputs[i]->size);
    }
    w->lowered->wiring.outputs = outputs;
    w->lowered->wiring.output_count = ports->output_count;
    w->lowered->wiring.summary = keep_printable(w, summary.message);
}

static void write_nodes(nt_lowering *l, const nt_graph_ports *ports, void *context) {
    writer *w = context;
    w->l = l;
    size_t count = 0;
    for (size_t i = 0; i < l->part_count; ++i)
        count += nt_part_is_read(l->parts[i]);
    nt_lowering_require(l, count <= MAX_PARTS, "it lowers to %zu nodes, and the limit is %d", count,
                        MAX_PARTS);
    nt_model_node *parts = keep(w, count, sizeof *parts);
    *w->lowered = (nt_onnx_lowered){.parts = parts};
    write_inputs(w, ports, parts);
    for (size_t i = 0; i < l->part_count; ++i) {
        if (nt_part_is_read(l->parts[i]) && l->parts[i]->kind != NT_PART_STATE)
            parts[w->lowered->wiring.part_count++] = node_of(w, l->parts[i]);
    }
    l->at = NULL;
    write_outputs(w, ports);
}

bool nt_onnx_lower(nt_onnx_lowered *lowered, const nt_onnx_file *file, const nt_model_node *node,
                   nt_pool *pool, nt_failure *failure) {
    return nt_lowering_run(file, node, write_nodes, &(writer){.pool = pool, .lowered = lowered},
                           failure);
}
