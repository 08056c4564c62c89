/* op: rls. A linear readout that fits itself by recursive least squares. */
#include "kernels/rls/rls.h"

#include "graphs/scoring.h"
#include "kernels/support/random.h"

#define MOST_FEATURES 16384

typedef struct config {
    nt_value from, target, horizon, forgetting, prior;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED,
     .help = "The features. A constant 1 is added."},
    {NT_KEY(config, target, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED | NT_KEY_LABELS,
     .help = "The labels, which also give the output's size."},
    {NT_KEY(config, horizon, NT_KEY_TICKS), .flags = NT_KEY_HORIZON, .fallback = "0s", .most = 3600,
     .help = "How long after an output its label arrives."},
    {NT_KEY(config, forgetting, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .fallback = "0.9995",
     .least = 0.5, .most = 1, .help = "The weight that older samples keep with each new one."},
    {NT_KEY(config, prior, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .fallback = "100", .least = 1e-12,
     .most = 1e12,
     .help = "The variance of each weight at first, and at most. Lower is more cautious."},
};

typedef struct rls_node {
    const nt_signal *x;
    const nt_tensor *weight;
    const nt_tensor *root;
    const nt_past *features;
    nt_scoring scoring;
    nt_rls_sample_arguments sample;
} rls_node;

static void declare(nt_node *node, uint32_t outputs, uint64_t meaning) {
    const config *c = node->config;
    rls_node *rls = node->data;
    const size_t n = rls->x->size + 1;
    nt_signal *y = nt_node_output(node, "y", outputs, meaning);
    if (y)
        y->consumed = true;
    rls->weight =
        nt_node_steady(node, nt_node_declare(node, (nt_tensor_spec){.name = "weight",
                                                                    .element = NT_ELEMENT_F64,
                                                                    .role = NT_TENSOR_PARAMETER,
                                                                    .shape = {outputs, n},
                                                                    .meaning = meaning}));
    rls->root = nt_node_declare(node, (nt_tensor_spec){.name = "root",
                                                       .element = NT_ELEMENT_F64,
                                                       .role = NT_TENSOR_LEARNING,
                                                       .shape = {n, n},
                                                       .meaning = meaning});
    double *root = nt_node_image(node, rls->root);
    for (size_t i = 0; root && i < n; ++i)
        root[i * n + i] = sqrt(c->prior.number);
}

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    rls_node *rls = node->data;
    const bool in_window = node->pass->kind == NT_PASS_WINDOW;
    const nt_signal *x = rls->x = nt_node_source(node, &c->from, failure);
    /* A window only reads out, so it need not recall the labels. */
    const nt_signal *labels = !x          ? NULL
                              : in_window ? nt_plan_source(node->plan, &c->target, failure)
                                          : nt_node_data(node, &c->target, 0, failure);
    if (!labels || !nt_check_past_ticks(&c->horizon, failure))
        return false;
    if (x->size > MOST_FEATURES)
        return nt_fail_model(failure, &c->from.place,
                             "'%s' has %u channels, and an rls takes at most %d, since its work "
                             "goes with their square",
                             c->from.text, x->size, MOST_FEATURES);
    declare(node, labels->size, nt_mix(x->meaning) + labels->live->meaning);
    rls->scoring = (nt_scoring){.function = {NT_LOSS_MSE, labels->size, labels->size, 0},
                                .horizon = (uint32_t)c->horizon.integer,
                                .output = node->main_port,
                                .labels = labels};
    node->adapts = true;
    node->settle_ns = node == node->live ? 0.5 * x->size * x->size : 0;
    node->work_ns = 0.5 * x->size * labels->size + node->settle_ns;
    nt_node_summarise(node, "%u -> %u", x->size, labels->size);
    return true;
}

static bool derive(const nt_node *node, const void *keys_given, nt_arena *arena,
                   nt_failure *failure) {
    (void)failure;
    const config *c = keys_given;
    const nt_rls_settings settings = {c->prior.number, 1 / sqrt(c->forgetting.number)};
    NT_ARENA_COPY(arena, ((rls_node *)node->data)->sample.settings, &settings, 1);
    return true;
}

static bool lay_out(nt_node *node) {
    rls_node *rls = node->data;
    if (!nt_node_is_taught(node))
        return true;
    nt_rls_sample_arguments *a = &rls->sample;
    *a = (nt_rls_sample_arguments){
        .size = rls->x->size, .outputs = node->main_port->size, .horizon = rls->scoring.horizon};
    NT_ARENA_SCRATCH(&node->arena, a->projected, a->size + 1);
    NT_ARENA_SCRATCH(&node->arena, a->errors, a->outputs);
    if (a->horizon)
        rls->features = nt_node_past(node, "features", rls->x, a->horizon);
    nt_scoring_declare(&rls->scoring, node);
    return true;
}

static void emit_samples(const nt_node *node, nt_emitter *emitter) {
    const rls_node *rls = node->data;
    nt_scoring_emit(&rls->scoring, emitter);
    nt_rls_sample_arguments a = rls->sample;
    a.clock = nt_emit_clock(emitter);
    a.features = nt_emit_ring(emitter, rls->features, rls->x);
    a.labels = nt_emit_address(emitter, rls->scoring.labels);
    a.weight = nt_tensor_data(rls->weight);
    a.root = nt_tensor_data(rls->root);
    for (a.stream = 0; a.stream < node->pass->streams; ++a.stream) {
        nt_emit(emitter, &nt_rls_project_kernel, &a);
        nt_emit(emitter, &nt_rls_update_kernel, &a);
    }
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const rls_node *rls = node->data;
    nt_rls_arguments a = {.rows = nt_node_rows(node),
                          .size = rls->x->size,
                          .outputs = node->main_port->size,
                          .weight = nt_tensor_data(rls->weight),
                          .x = nt_emit_address(emitter, rls->x),
                          .y = nt_emit_address(emitter, node->main_port),
                          .gradient = node->gradient,
                          .x_gradient = nt_node_sink(node, 0)};
    if (emitter->phase == NT_PHASE_ACT)
        nt_emit(emitter, &nt_rls_kernel, &a);
    else if (emitter->phase == NT_PHASE_BACKWARD)
        nt_emit(emitter, &nt_rls_back_kernel, &a);
    else if (emitter->phase == NT_PHASE_SETTLE && nt_node_is_taught(node))
        emit_samples(node, emitter);
}

const nt_op nt_rls_op = {
    .name = "rls",
    .help = "A linear readout that fits itself to each new label, by recursive least squares. It "
            "needs no `learn` section.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(rls_node),
    .replayable = true,
    .mixes = true,
    .describe = describe,
    .derive = derive,
    .lay_out = lay_out,
    .emit = emit,
};
