/* op: sparse. A wide first layer over lists of active features. */
#include "kernels/sparse/sparse.h"

#include "graphs/plan/declare.h"
#include "kernels/sparse/pairwise.h"
#include "kernels/support/random.h"

typedef struct config {
    nt_value from, units, activation, factors, quantize, lazy, spread;
} config;

enum {
    LINEAR,
    CRELU,
    PAIRWISE
};
static const char *const activations[] = {"linear", "crelu", "pairwise", NULL};

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED | NT_KEY_LIST,
     .help = "The views: inputs with `indices`, or `NODE.spikes`."},
    {NT_KEY(config, units, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED, .min = 1,
     .max = NT_MAX_CHANNELS, .help = "The width of a row of the table."},
    {NT_KEY(config, activation, NT_KEY_CHOICE), .default_text = "linear", .choices = activations,
     .help = "`pairwise` multiplies the `crelu` of the two halves, which halves the width."},
    {NT_KEY(config, factors, NT_KEY_INTEGER), .min = 1, .max = NT_MAX_NEURONS,
     .help = "Adds so many shared rows. Feature f also gets row f mod this."},
    {NT_KEY(config, quantize, NT_KEY_NUMBER), .min = 1e-6, .max = 1e9,
     .help = "Reads each row, with its shared one, rounded to a multiple of 1 over this."},
    {NT_KEY(config, lazy, NT_KEY_FLAG), .default_text = "true",
     .help = "Whether an update steps only the rows that it used."},
    {NT_KEY(config, spread, NT_KEY_NUMBER), .flags = NT_KEY_INITIAL, .max = 1e6,
     .help =
         "The table starts within this of 0. By default 0.5 over the root of the longest list."},
};

/* With so many entries for each row of the table, a GPU gains by folding it first. */
#define ENTRIES_WORTH_FOLDING 4
#define SAMPLES_A_BIAS_PART 32
#define MAX_BIAS_PARTS 512

/* The table or the factorizer, and where its gradient goes. */
typedef struct matrix {
    nt_tensor *tensor;
    const nt_partials *gradient;
} matrix;

typedef struct sparse_node {
    const nt_signal **views;
    matrix table;
    matrix shared;
    nt_tensor *bias;
    const nt_partials *bias_gradients;
    uint64_t table_fingerprint; /* the order of the views does not show in it */
    uint64_t fingerprint;
    double entries; /* about, for one row */
    nt_sparse_arguments arguments;
} sparse_node;

static uint32_t features_of(const nt_signal *view) {
    return view->indices ? view->indices : view->size;
}

static bool wire(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    sparse_node *sparse = node->data;
    nt_sparse_arguments *a = &sparse->arguments;
    if (!c->from.count)
        return nt_fail_model(failure, &c->from.place, "'from' needs at least one view");
    sparse->views = nt_pool_take(&node->plan->pool, c->from.count, sizeof(nt_signal *));
    if (!sparse->views)
        return nt_fail_memory(failure);
    for (size_t i = 0; i < c->from.count; ++i) {
        const nt_signal *view = sparse->views[i] = nt_node_list(node, &c->from.items[i], failure);
        if (!view)
            return false;
        if (!view->indices && node->plan->model->batch > 1)
            return nt_fail_model(failure, &c->from.items[i].place,
                                 "'%s' cannot read the spikes '%s' in a batch; give the network "
                                 "`rates: {neurons: GROUP}`, and read its port 'neuron_rates'",
                                 node->name, view->name);
        a->table.rows = (uint32_t)nt_max_size(a->table.rows, features_of(view));
        a->lists.max = (uint32_t)nt_max_size(a->lists.max, view->size);
        sparse->table_fingerprint += nt_mix(view->fingerprint);
        sparse->fingerprint = nt_mix(sparse->fingerprint + view->fingerprint);
        sparse->entries += view->indices ? view->size : view->size / 100.0;
    }
    return true;
}

static bool check_sizes(const nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    const nt_sparse_arguments *a = &((const sparse_node *)node->data)->arguments;
    const size_t units = (size_t)c->units.integer;
    if (c->activation.integer == PAIRWISE && units % 2)
        return nt_fail_model(failure, &c->units.place, "'pairwise' needs an even number of units");
    if (c->factors.integer > a->table.rows)
        return nt_fail_model(failure, &c->factors.place,
                             "'factors' cannot be more than the %u features", a->table.rows);
    if (units * a->table.rows > NT_MAX_WEIGHTS)
        return nt_fail_model(
            failure, &c->units.place,
            "%zu units on %u features are more than the 2^31 weights that a layer can have", units,
            a->table.rows);
    return nt_node_check_values(node, c->from.count * nt_max_size(units, a->lists.max),
                                &node->place, failure);
}

static void declare_parameters(nt_node *node) {
    const config *c = node->config;
    sparse_node *sparse = node->data;
    const nt_sparse_arguments *a = &sparse->arguments;
    nt_tensor *table = sparse->table.tensor =
        nt_node_weights(node, "table", a->table.rows, a->width, sparse->table_fingerprint);
    if (a->shared.rows)
        sparse->shared.tensor =
            nt_node_weights(node, "shared", a->shared.rows, a->width, sparse->table_fingerprint);
    sparse->bias = nt_node_weights(node, "bias", a->width, 0, sparse->table_fingerprint);
    if (node->arena.exhausted || node != node->live)
        return;
    table->flags |= NT_TENSOR_BY_ROWS;
    table->use.quantum_scale = a->scale;
    table->use.folds_in = sparse->shared.tensor;
    if (sparse->shared.tensor)
        sparse->shared.tensor->flags |= NT_TENSOR_BY_ROWS;
    uint64_t seed = nt_node_seed(node);
    nt_node_fill_uniform(node, table, c->spread.given ? c->spread.number : 0.5 / sqrt(a->lists.max),
                         &seed);
    for (size_t i = 0; c->activation.integer != LINEAR && i < a->width; ++i)
        ((float *)sparse->bias->initial_values)[i] = 0.5F;
}

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    sparse_node *sparse = node->data;
    nt_sparse_arguments *a = &sparse->arguments;
    if (!wire(node, failure) || !check_sizes(node, failure))
        return false;
    a->width = (uint32_t)c->units.integer;
    a->scale = (float)c->quantize.number;
    a->lazy = c->lazy.integer;
    a->shared.rows = (uint32_t)c->factors.integer;
    a->lists.samples = (uint32_t)c->from.count * nt_node_rows(node);
    declare_parameters(node);
    const uint32_t outputs =
        (uint32_t)c->from.count * a->width >> (c->activation.integer == PAIRWISE);
    nt_node_output(node, "y", outputs, sparse->fingerprint);
    node->cost.tick_ns = 0.25 * sparse->entries * a->width;
    nt_node_summarise(node, "%u features -> %u, %s%s", a->table.rows, outputs, c->activation.text,
                      c->quantize.given ? ", quantised" : "");
    return true;
}

/* The factorizer's gradient follows from the table's, so a frozen one still has its own, as
 * scratch. */
static void lay_out_gradient(nt_node *node, matrix *m, nt_sparse_table *table) {
    if (!m->tensor)
        return;
    m->gradient = nt_node_partials(node, m->tensor, 1);
    NT_ARENA_SCRATCH(&node->arena, table->counts, table->rows);
    if (!nt_tensor_used_rows(m->tensor))
        NT_ARENA_SCRATCH(&node->arena, table->used, (size_t)table->rows + 1);
    if (node->plan->target.cuda)
        NT_ARENA_SCRATCH(&node->arena, table->starts, (size_t)table->rows + 1);
}

static bool folds(const nt_node *node) {
    const sparse_node *sparse = node->data;
    const nt_sparse_arguments *a = &sparse->arguments;
    return node->plan->target.cuda && (a->scale != 0 || a->shared.rows) &&
           sparse->entries * nt_node_rows(node) >= (double)ENTRIES_WORTH_FOLDING * a->table.rows;
}

static bool lay_out(nt_node *node) {
    sparse_node *sparse = node->data;
    nt_sparse_arguments *a = &sparse->arguments;
    const bool cuda = node->plan->target.cuda;
    const size_t entries = (size_t)a->lists.samples * a->lists.max;
    NT_ARENA_SCRATCH(&node->arena, a->lists.lengths, a->lists.samples);
    NT_ARENA_SCRATCH(&node->arena, a->lists.features, entries);
    NT_ARENA_SCRATCH(&node->arena, a->sums, (size_t)a->lists.samples * a->width);
    if (folds(node))
        nt_arena_scratch(&node->arena, &a->folded, sparse->table.tensor->count,
                         a->scale != 0 ? sizeof(int16_t) : sizeof(float));
    if (!nt_node_goes_backward(node))
        return true;
    lay_out_gradient(node, &sparse->table, &a->table);
    lay_out_gradient(node, &sparse->shared, &a->shared);
    a->bias_parts = cuda ? (uint32_t)nt_min_size(
                               nt_divide_up(a->lists.samples, SAMPLES_A_BIAS_PART), MAX_BIAS_PARTS)
                         : 1;
    sparse->bias_gradients = nt_node_partials(node, sparse->bias, a->bias_parts);
    if (cuda) {
        NT_ARENA_SCRATCH(&node->arena, a->places, entries);
        NT_ARENA_SCRATCH(&node->arena, a->grouped, entries);
    }
    return true;
}

static void bind_matrix(const matrix *m, nt_sparse_table *table) {
    table->values = nt_tensor_data(m->tensor);
    table->gradient = nt_partials_data(m->gradient);
    if (nt_tensor_used_rows(m->tensor))
        table->used = nt_tensor_data(nt_tensor_used_rows(m->tensor));
}

static void emit_stage(nt_emitter *emitter, nt_sparse_stage stage) {
    const sparse_node *sparse = emitter->node->data;
    nt_sparse_arguments a = sparse->arguments;
    a.stage = stage;
    bind_matrix(&sparse->table, &a.table);
    bind_matrix(&sparse->shared, &a.shared);
    a.bias = nt_tensor_data(sparse->bias);
    a.bias_gradients = nt_partials_data(sparse->bias_gradients);
    nt_emit(emitter, &nt_sparse_kernel, &a);
}

static void emit_lists(nt_emitter *emitter) {
    const sparse_node *sparse = emitter->node->data;
    const uint32_t views = (uint32_t)((const config *)emitter->node->config)->from.count;
    const size_t first = emitter->steps->count;
    for (uint32_t i = 0; i < views; ++i) {
        const nt_signal *view = sparse->views[i];
        nt_emit(emitter, &nt_list_kernel,
                &(nt_list_arguments){.view = i,
                                     .views = views,
                                     .words = nt_signal_words(view),
                                     .below = features_of(view),
                                     .spikes = !view->indices,
                                     .from = nt_emit_address(emitter, view),
                                     .to = sparse->arguments.lists});
    }
    nt_emit_side_by_side(emitter, first);
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const nt_sparse_arguments *a = &((const sparse_node *)node->data)->arguments;
    const int64_t activation = ((const config *)node->config)->activation.integer;
    const nt_pairwise_arguments pairwise = {.samples = a->lists.samples,
                                            .outputs = a->width >> (activation == PAIRWISE),
                                            .clips = activation != LINEAR,
                                            .pairs = activation == PAIRWISE,
                                            .sums = a->sums,
                                            .y = nt_emit_address(emitter, node->main_port),
                                            .gradient = node->main_port->gradient};
    if (emitter->phase == NT_PHASE_ACT) {
        emit_lists(emitter);
        if (a->folded)
            emit_stage(emitter, NT_SPARSE_FOLD);
        emit_stage(emitter, NT_SPARSE_SUM);
        nt_emit(emitter, &nt_pairwise_kernel, &pairwise);
    } else if (emitter->phase == NT_PHASE_BACKWARD) {
        nt_emit(emitter, &nt_pairwise_back_kernel, &pairwise);
        if (!node->plan->target.cuda)
            emit_stage(emitter, NT_SPARSE_BACK);
        for (nt_sparse_stage stage = NT_SPARSE_COUNT;
             node->plan->target.cuda && stage < NT_SPARSE_STAGES; ++stage) {
            if (stage != NT_SPARSE_FACTOR || a->shared.rows)
                emit_stage(emitter, stage);
        }
    }
}

const nt_op nt_sparse_op = {
    .name = "sparse",
    .help = "A wide layer that adds up one row of a table for each active feature or spike.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(sparse_node),
    .can = NT_OP_LAYER | NT_OP_MIXES_CHANNELS,
    .describe = describe,
    .lay_out = lay_out,
    .emit = emit,
};
