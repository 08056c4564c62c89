/* Writes the model that an ONNX file is opened as, and that `check` prints to start from. */
#include <stdio.h>
#include <stdlib.h>

#include "runtime/onnx/arrays/stored.h"
#include "runtime/onnx/import/naming.h"
#include "runtime/onnx/import/onnx.h"
#include "runtime/onnx/import/ports.h"

#define NODE "policy"
#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

static void print_text(FILE *to, const char *text) {
    if (*text && !text[strspn(text, PLAIN)] && !nt_same_ignoring_case(text, "null")) {
        fputs(text, to);
        return;
    }
    fputc('"', to);
    for (const unsigned char *c = (const unsigned char *)text; *c; ++c)
        fprintf(to, *c < ' ' || *c == 127 || *c == '"' || *c == '\\' ? "\\x%02x" : "%c", *c);
    fputc('"', to);
}

/* Whether `name` is `start`, then `length` bytes of `stem`, and then `end`. */
static bool is_made_of(const char *name, const char *start, const char *stem, size_t length,
                       const char *end) {
    const size_t first = strlen(start);
    return strncmp(name, start, first) == 0 && strncmp(name + first, stem, length) == 0 &&
           strcmp(name + first + length, end) == 0;
}

/* How exporters and their users name an input that is state, and the output that feeds it. */
static bool feeds(const char *output, const char *input) {
    static const struct {
        const char *input_start, *input_end, *output_start, *output_end;
    } habits[] = {{"", "_in", "", "_out"}, {"in_", "", "out_", ""}, {"", "", "next_", ""},
                  {"", "", "", "_next"},   {"", "", "new_", ""},    {"", "", "", "_out"},
                  {"", "", "out_", ""},    {"", "0", "", "n"},      {"", "", "('next', '", "')"}};
    const size_t length = strlen(input);
    bool found = false;
    for (size_t i = 0; !found && i < NT_COUNT(habits); ++i) {
        const size_t start = strlen(habits[i].input_start);
        const size_t ends = start + strlen(habits[i].input_end);
        found = length > ends &&
                is_made_of(input, habits[i].input_start, input + start, length - ends,
                           habits[i].input_end) &&
                is_made_of(output, habits[i].output_start, input + start, length - ends,
                           habits[i].output_end);
    }
    return found;
}

/* The output that seems to feed an input, or NULL. */
static const nt_onnx_port *guess_state(const nt_onnx_graph *graph, const nt_graph_input *input) {
    for (size_t i = 1; i < graph->n_output; ++i) {
        nt_shape shape = input->shape;
        nt_onnx_port_shape(graph->output[i], &shape);
        const bool fits = shape.rank == input->shape.rank;
        if (fits && feeds(nt_onnx_text(graph->output[i]->name), input->name))
            return graph->output[i];
    }
    return NULL;
}

static void print_pair(FILE *to, const char *key, size_t *count, const char *name,
                       const char *value) {
    if (!(*count)++)
        fprintf(to, "    %s:\n", key);
    fputs("      ", to);
    print_text(to, name);
    fputs(": ", to);
    print_text(to, value);
    fputc('\n', to);
}

/* A name for an input or an output of the model. */
static const char *port_name(nt_lowering *l, const char *given) {
    const char *name = nt_lowering_name(l, NT_NAMES_OF_INPUTS, given);
    return nt_same_ignoring_case(name, "tick") || nt_same_ignoring_case(name, "null")
               ? nt_lowering_name(l, NT_NAMES_OF_INPUTS, given)
               : name;
}

static void print_model(nt_lowering *l, FILE *to) {
    const nt_onnx_graph *graph = l->model->graph;
    const nt_graph_ports ports = nt_graph_list_inputs(l);
    const char **sources = nt_lowering_take(l, ports.input_count, sizeof(char *));
    const nt_onnx_port **states = nt_lowering_take(l, ports.input_count, sizeof(nt_onnx_port *));
    nt_lowering_name(l, NT_NAMES_OF_INPUTS, NODE);
    fputs("version: 1\nperiod: 20ms # the file does not say; give the one that it was trained "
          "for\n\ninputs:\n",
          to);
    for (size_t i = 0; i < ports.input_count; ++i) {
        const nt_graph_input *input = &ports.inputs[i];
        const size_t size = nt_shape_count(l, &input->shape);
        states[i] = guess_state(graph, input);
        sources[i] = size && !states[i] ? port_name(l, input->name) : NULL;
        if (sources[i])
            fprintf(to, "  %s: %zu\n", sources[i], size);
    }
    const char *slash = strrchr(l->file->path, '/');
    fputs("\nnodes:\n  " NODE ":\n    op: onnx\n    file: ", to);
    print_text(to, slash ? slash + 1 : l->file->path);
    fputc('\n', to);
    for (size_t i = 0, count = 0; i < ports.input_count; ++i) {
        if (sources[i])
            print_pair(to, "from", &count, ports.inputs[i].name, sources[i]);
    }
    for (size_t i = 0, count = 0; i < ports.input_count; ++i) {
        if (states[i])
            print_pair(to, "state", &count, ports.inputs[i].name, states[i]->name);
    }
    fputs("\noutputs:\n", to);
    for (size_t i = 0; i < graph->n_output; ++i) {
        const char *name = nt_onnx_text(graph->output[i]->name);
        const char *port = nt_lowering_name(l, NT_NAMES_OF_PORTS, name);
        bool is_state = false;
        for (size_t k = 0; k < ports.input_count; ++k)
            is_state |= states[k] == graph->output[i];
        if (!is_state)
            fprintf(to, "  %s: " NODE ".%s\n", port_name(l, name), port);
    }
}

static bool try_printing(nt_lowering *l, FILE *to) {
    if (setjmp(l->escape))
        return false;
    print_model(l, to);
    return true;
}

const char *nt_onnx_starter_model(const char *path, size_t *length, nt_pool *pool,
                                  nt_failure *failure) {
    nt_onnx_file *file = nt_onnx_file_read(path, NULL, failure);
    const nt_model_node node = {.name = NODE, .config = &(nt_onnx_config){.file.place.file = path}};
    nt_lowering *l = file ? nt_lowering_start(file, &node, failure) : NULL;
    char *printed = NULL;
    FILE *to = l ? open_memstream(&printed, length) : NULL;
    const bool refused = !l || (to && !try_printing(l, to));
    const char *text =
        to && fclose(to) == 0 && !refused ? nt_pool_text(pool, printed, *length) : NULL;
    if (!text && !refused)
        (void)nt_fail_memory(failure);
    free(printed);
    if (l)
        nt_lowering_end(l);
    nt_onnx_file_drop(file);
    return text;
}
