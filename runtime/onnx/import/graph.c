/* Keeps the named values of each scope, and calls the operators. */
#include "runtime/onnx/import/graph.h"

#include <inttypes.h>

#include "kernels/support/random.h"
#include "runtime/onnx/arrays/stored.h"
#include "runtime/onnx/import/onnx.h"
#include "runtime/onnx/operators/operators.h"

#define NEWEST_OPSET 24
#define MAX_DEPTH 32

/* The kinds of what is remembered. */
enum {
    VALUE = 'v',
    WEIGHT = 'w',
    FUNCTION = 'f',
    CHECKED = 'c',
    LACKING = 'l'
};

/* The main graph, a branch, or one call of a function. */
typedef struct scope scope;
struct scope {
    uint64_t number;    /* 0 for the main graph */
    const scope *outer; /* whose values a branch sees */
    unsigned depth;
    int64_t opset;
    const nt_onnx_function *function;
    const nt_call *call; /* of that function */
};

static bool is_standard(const char *domain) {
    return !*nt_onnx_text(domain) || strcmp(domain, "ai.onnx") == 0;
}

static bool is_branch(const nt_onnx_node *node) {
    return is_standard(node->domain) && strcmp(nt_onnx_text(node->op_type), "If") == 0;
}

static int64_t standard_opset(nt_onnx_opset *const *opsets, size_t count, int64_t otherwise) {
    for (size_t i = 0; i < count; ++i) {
        if (is_standard(opsets[i]->domain))
            return opsets[i]->version;
    }
    return otherwise;
}

static uint64_t function_group(const char *domain, const char *overload) {
    return nt_hash_text(nt_hash_text(0, nt_onnx_text(domain)), nt_onnx_text(overload));
}

static const nt_onnx_function *find_function(nt_lowering *l, const nt_onnx_node *node) {
    return l->model->n_functions
               ? nt_lowering_recall(l, FUNCTION, function_group(node->domain, node->overload),
                                    nt_onnx_text(node->op_type))
               : NULL;
}

static const nt_operator *find_operator(const nt_onnx_node *node) {
    return is_standard(node->domain) ? nt_operator_find(nt_onnx_text(node->op_type)) : NULL;
}

const char *nt_onnx_operator_name(size_t index) {
    return nt_operator_at(index) ? nt_operator_at(index)->name : NULL;
}

static void check_depth(nt_lowering *l, unsigned depth) {
    nt_lowering_require(l, depth <= MAX_DEPTH, "its functions or branches are more than %d deep",
                        MAX_DEPTH);
}

static const nt_onnx_graph *decode_branch(nt_lowering *l, const nt_onnx_attribute *attribute) {
    nt_lowering_require(l, attribute, "it lacks a branch");
    const nt_onnx_graph *graph = nt_onnx_decode(&nt_onnx__graph__descriptor, attribute->g.data,
                                                attribute->g.len, &l->budget);
    nt_lowering_check(l, !l->budget.overdrawn && !l->budget.exhausted);
    nt_lowering_require(l, graph, "one of its branches is damaged");
    return graph;
}

static void note_lacking(nt_lowering *l, const nt_onnx_node *node, nt_failure *list) {
    const char *domain = is_standard(node->domain) ? "" : node->domain;
    const char *name = nt_onnx_text(node->op_type);
    if (nt_lowering_recall(l, LACKING, function_group(domain, NULL), name))
        return;
    nt_lowering_remember(l, LACKING, function_group(domain, NULL), name, node);
    nt_failure_append(list, "%s%.40s%s%.40s", *list->message ? ", " : "", domain,
                      *domain ? "." : "", *name ? name : "one with no name");
}

static void list_lacking(nt_lowering *l, nt_onnx_node *const *nodes, size_t count, unsigned depth,
                         nt_failure *list) {
    check_depth(l, depth);
    for (size_t i = 0; i < count; ++i) {
        const nt_onnx_node *node = nodes[i];
        const nt_onnx_function *function = find_function(l, node);
        if (!function && !find_operator(node))
            note_lacking(l, node, list);
        if (function && !nt_lowering_recall(l, CHECKED, (uintptr_t)function, "")) {
            nt_lowering_remember(l, CHECKED, (uintptr_t)function, "", function);
            list_lacking(l, function->node, function->n_node, depth + 1, list);
        }
        for (size_t k = 0; k < node->n_attribute; ++k) {
            const nt_onnx_graph *branch =
                node->attribute[k]->has_g ? decode_branch(l, node->attribute[k]) : NULL;
            if (branch)
                list_lacking(l, branch->node, branch->n_node, depth + 1, list);
        }
    }
}

static void add_weights(nt_lowering *l, uint64_t scope_number, const nt_onnx_graph *graph) {
    nt_lowering_require(l, !graph->n_sparse_initializer,
                        "it has sparse weights, which are not read");
    for (size_t i = 0; i < graph->n_initializer; ++i)
        nt_lowering_remember(l, WEIGHT, scope_number, nt_onnx_text(graph->initializer[i]->name),
                             graph->initializer[i]);
}

void nt_graph_check_operators(nt_lowering *l) {
    const nt_onnx_model *model = l->model;
    for (size_t i = 0; i < model->n_functions; ++i) {
        const nt_onnx_function *function = model->functions[i];
        nt_lowering_remember(l, FUNCTION, function_group(function->domain, function->overload),
                             nt_onnx_text(function->name), function);
    }
    nt_failure list = {0};
    list_lacking(l, model->graph->node, model->graph->n_node, 0, &list);
    nt_lowering_require(l, !*list.message, "it uses operators that neurotick lacks: %s",
                        list.message);
    const int64_t opset = standard_opset(model->opset_import, model->n_opset_import, 0);
    nt_lowering_require(l, opset <= NEWEST_OPSET,
                        "it has opset %" PRId64
                        ", and neurotick reads up to %d; export it with an older one",
                        opset, NEWEST_OPSET);
    add_weights(l, 0, model->graph);
}

bool nt_graph_has_weight(nt_lowering *l, const char *name) {
    return nt_lowering_recall(l, WEIGHT, 0, name);
}

void nt_graph_set_input(nt_lowering *l, const char *name, const nt_array *array) {
    nt_lowering_remember(l, VALUE, 0, name, array);
}

/* What stands for a function's input that its caller left out. */
static const nt_array left_out;

/* NULL for a value that is left out. A weight is decoded when it is first used. */
static const nt_array *find_value(nt_lowering *l, const scope *s, const char *name) {
    for (; *name && s; s = s->outer) {
        const nt_array *array = nt_lowering_recall(l, VALUE, s->number, name);
        nt_onnx_tensor *weight = array ? NULL : nt_lowering_recall(l, WEIGHT, s->number, name);
        if (weight) {
            array = nt_stored_read(l, weight, s->number ? NULL : name);
            nt_lowering_remember(l, VALUE, s->number, name, array);
        }
        if (!array)
            continue;
        nt_lowering_require(l, array == &left_out || array->type,
                            "'%.200s' is not a tensor with a known number of axes", name);
        return array == &left_out ? NULL : array;
    }
    nt_lowering_require(l, !*name, "'%.200s' is used before any node computes it", name);
    return NULL;
}

static const nt_onnx_attribute *find_attribute(const nt_onnx_attribute *const *attributes,
                                               size_t count, const char *name) {
    for (size_t i = 0; i < count; ++i) {
        if (attributes[i] && strcmp(nt_onnx_text(attributes[i]->name), name) == 0)
            return attributes[i];
    }
    return NULL;
}

/* In a function, an attribute may stand for one of the call's. NULL if that was left out. */
static const nt_onnx_attribute *resolve(nt_lowering *l, const scope *s,
                                        const nt_onnx_attribute *attribute) {
    const char *name = nt_onnx_text(attribute->ref_attr_name);
    if (!*name || !s->function)
        return attribute;
    nt_lowering_spend(l, s->call->attribute_count + s->function->n_attribute_proto);
    const nt_onnx_attribute *given =
        find_attribute(s->call->attributes, s->call->attribute_count, name);
    if (!given)
        given = find_attribute((const nt_onnx_attribute *const *)s->function->attribute_proto,
                               s->function->n_attribute_proto, name);
    if (!given)
        return NULL;
    nt_onnx_attribute *renamed = nt_lowering_take(l, 1, sizeof *renamed);
    *renamed = *given;
    renamed->name = attribute->name;
    return renamed;
}

static nt_call start_call(nt_lowering *l, const scope *s, const nt_onnx_node *node) {
    nt_lowering_require(l, node->n_output, "it has no outputs");
    const nt_call c = {
        .l = l,
        .opset = s->opset,
        .in_main_graph = !s->number,
        .inputs = nt_lowering_take(l, node->n_input, sizeof(nt_array *)),
        .input_count = node->n_input,
        .outputs = nt_lowering_take(l, nt_max_size(node->n_output, 3), sizeof(nt_array *)),
        .output_count = node->n_output,
        .attributes = nt_lowering_take(l, node->n_attribute, sizeof(nt_onnx_attribute *)),
        .attribute_count = node->n_attribute};
    for (size_t i = 0; i < node->n_input; ++i)
        c.inputs[i] = find_value(l, s, node->input[i]);
    for (size_t i = 0; i < node->n_attribute; ++i)
        c.attributes[i] = resolve(l, s, node->attribute[i]);
    return c;
}

static void run_nodes(nt_lowering *l, const scope *s, nt_onnx_node *const *nodes, size_t count);

static scope open_scope(nt_lowering *l, const scope *s) {
    scope inner = *s;
    inner.number = ++l->scope_count;
    check_depth(l, ++inner.depth);
    return inner;
}

static void run_function(nt_call *c, const scope *s, const nt_onnx_function *function) {
    nt_lowering *l = c->l;
    scope inner = open_scope(l, s);
    inner.outer = NULL;
    inner.opset = standard_opset(function->opset_import, function->n_opset_import, s->opset);
    inner.function = function;
    inner.call = c;
    nt_lowering_spend(l, function->n_opset_import);
    for (size_t i = 0; i < function->n_input; ++i)
        nt_lowering_remember(l, VALUE, inner.number, function->input[i],
                             nt_call_optional(c, i) ? c->inputs[i] : &left_out);
    run_nodes(l, &inner, function->node, function->n_node);
    for (size_t i = 0; i < nt_min_size(function->n_output, c->output_count); ++i)
        c->outputs[i] = find_value(l, &inner, function->output[i]);
}

static void run_branch(nt_call *c, const scope *s) {
    nt_lowering *l = c->l;
    const bool holds = nt_call_number(c, 0, "condition") != 0;
    const nt_onnx_graph *branch =
        decode_branch(l, nt_call_attribute(c, holds ? "then_branch" : "else_branch"));
    scope inner = open_scope(l, s);
    inner.outer = s;
    add_weights(l, inner.number, branch);
    run_nodes(l, &inner, branch->node, branch->n_node);
    for (size_t i = 0; i < nt_min_size(branch->n_output, c->output_count); ++i)
        c->outputs[i] = find_value(l, &inner, nt_onnx_text(branch->output[i]->name));
}

static void run_operator(nt_call *c, const nt_operator *found) {
    nt_lowering_require(c->l, found, "neurotick lacks it");
    c->variant = found->variant;
    c->outputs[0] = found->lower(c);
    for (size_t i = 0; i < c->attribute_count; ++i) {
        if (c->attributes[i])
            nt_lowering_refuse(c->l, "its attribute '%.80s' does not work",
                               nt_onnx_text(c->attributes[i]->name));
    }
}

static void run_nodes(nt_lowering *l, const scope *s, nt_onnx_node *const *nodes, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        const nt_onnx_node *node = l->at = nodes[i];
        nt_call c = start_call(l, s, node);
        const nt_onnx_function *function = find_function(l, node);
        if (function)
            run_function(&c, s, function);
        else if (is_branch(node))
            run_branch(&c, s);
        else
            run_operator(&c, find_operator(node));
        l->at = node;
        for (size_t k = 0; k < node->n_output; ++k) {
            nt_lowering_require(l, c.outputs[k] || !*node->output[k],
                                "its output %zu cannot be computed", k + 1);
            nt_lowering_remember(l, VALUE, s->number, node->output[k], c.outputs[k]);
        }
    }
}

const nt_array *const *nt_graph_run(nt_lowering *l) {
    const nt_onnx_graph *graph = l->model->graph;
    const scope whole = {.opset =
                             standard_opset(l->model->opset_import, l->model->n_opset_import, 0)};
    run_nodes(l, &whole, graph->node, graph->n_node);
    l->at = NULL;
    const nt_array **outputs = nt_lowering_take(l, graph->n_output, sizeof(nt_array *));
    for (size_t i = 0; i < graph->n_output; ++i) {
        const char *name = nt_onnx_text(graph->output[i]->name);
        outputs[i] = find_value(l, &whole, name);
        nt_lowering_require(l, outputs[i] && outputs[i]->count, "its output '%.200s' has no values",
                            name);
    }
    return outputs;
}
