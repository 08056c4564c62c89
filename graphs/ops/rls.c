/* op: rls. A linear readout that fits itself by recursive least squares. */
#include "graphs/ops/bank.h"
#include "graphs/plan/leakage.h"
#include "graphs/plan/rollout/rollout.h"
#include "graphs/plan/scoring.h"
#include "graphs/plan/upstream.h"
#include "kernels/rls/bank.h"
#include "kernels/support/random.h"

#define MAX_FEATURES 16384

typedef struct config {
    nt_value from, target, horizon, forgetting, prior, per_channel;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED,
     .help = "The features. A constant 1 is added."},
    {NT_KEY(config, target, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED | NT_KEY_LABELS,
     .help = "The labels, which also give the output's size."},
    {NT_KEY(config, horizon, NT_KEY_TICKS), .flags = NT_KEY_HORIZON, .default_text = "0s",
     .max = 3600, .help = "How long after an output its label arrives."},
    {NT_KEY(config, forgetting, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .default_text = "0.9995",
     .min = 0.5, .max = 1,
     .help = "The weight that older samples keep with each new one that replaces them."},
    {NT_KEY(config, prior, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .min = 1e-12, .max = 1e12,
     .help = "The greatest variance of a feature's weight, in the feature's own units. Lower is "
             "more cautious. By default it follows each feature's size."},
    NT_PER_CHANNEL_KEY(config),
};

typedef struct rls_node {
    const nt_signal *x;
    uint32_t members; /* above 1 for a bank, each of whose members has one output and one group */
    uint32_t size;    /* of a member's features */
    float *dealt;     /* a bank's `own` */
    const nt_tensor *weight;
    const nt_tensor *range;
    const nt_past *features;
    nt_scoring scoring;
    const nt_tally *clipped;
    const nt_tally *outliers;
    nt_upstream upstream;
    /* The live node's has what all its copies share: the settings, and what is learned. */
    nt_rls_sample_arguments sample;
    nt_rls_weighing weighing;
} rls_node;

#define DOUBLES(pointer) (sizeof *(pointer) / sizeof(double))

static void declare_memory(nt_node *node, uint32_t outputs, uint64_t fingerprint) {
    rls_node *rls = node->data;
    nt_rls_sample_arguments *a = &rls->sample;
    nt_rls_weighing *w = &rls->weighing;
    const size_t n = rls->size + 1;
    const size_t members = rls->members;
    const size_t groups = members * nt_rls_max_groups(n, outputs / members);
    nt_tensor_spec specs[] = {
        {"factors", .shape = {groups, nt_factor_column(n)}, .binding = &a->factors},
        {"directions", .shape = {groups, NT_RLS_DIRECTION_ROWS, n}, .binding = &w->directions},
        {"groups", .shape = {groups, DOUBLES(w->groups)}, .binding = &w->groups},
        {"channels", .shape = {outputs, DOUBLES(a->channels)}, .binding = &a->channels},
        {"pulls", .shape = {outputs, n}, .binding = &w->pulls},
        {"screens", .shape = {members * (n - 1), DOUBLES(w->screens)}, .binding = &w->screens},
        {"status", .shape = {members * DOUBLES(a->status)}, .binding = &a->status}};
    for (size_t i = 0; i < NT_COUNT(specs); ++i) {
        specs[i].element = NT_ELEMENT_F64;
        specs[i].role = NT_TENSOR_LEARNING;
        specs[i].fingerprint = fingerprint;
        nt_tensor *tensor = nt_node_declare(node, specs[i]);
        if (!tensor)
            return;
        /* An upgraded checkpoint has only the first two. */
        tensor->flags |= i >= 2 ? NT_TENSOR_OPTIONAL : 0U;
        tensor->flags |= NT_TENSOR_FOLLOWS_WEIGHTS;
        for (size_t j = 0; i == 0 && j < members * n; ++j)
            ((double *)tensor
                 ->initial_values)[j / n * nt_factor_column(n) + nt_factor_column(j % n) + j % n] =
                1;
    }
}

/* It is a parameter, so that it comes along with `weights`. */
static const nt_tensor *declare_range(nt_node *node, uint32_t channels, uint64_t fingerprint) {
    nt_tensor *tensor = nt_node_declare(node, (nt_tensor_spec){.name = "range",
                                                               .element = NT_ELEMENT_F64,
                                                               .role = NT_TENSOR_PARAMETER,
                                                               .shape = {channels, 2},
                                                               .fingerprint = fingerprint});
    nt_label_range *ranges = nt_node_initial_values(node, tensor);
    for (size_t i = 0; ranges && i < channels; ++i)
        ranges[i] = (nt_label_range)NT_UNKNOWN_RANGE;
    if (tensor)
        tensor->flags |= NT_TENSOR_OPTIONAL;
    return tensor;
}

static void declare(nt_node *node, const nt_signal *labels, uint64_t fingerprint) {
    rls_node *rls = node->data;
    const uint32_t outputs = labels->size;
    nt_signal *y = nt_node_output_like(node, labels, fingerprint);
    if (y)
        y->consumed = true;
    rls->weight = nt_node_steady(
        node, nt_node_declare(node, (nt_tensor_spec){.name = "weight",
                                                     .element = NT_ELEMENT_F64,
                                                     .role = NT_TENSOR_PARAMETER,
                                                     .shape = {outputs, rls->size + 1},
                                                     .fingerprint = fingerprint}));
    rls->range = nt_node_steady(node, declare_range(node, outputs, fingerprint));
    if (node == node->live)
        declare_memory(node, outputs, fingerprint);
}

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    rls_node *rls = node->data;
    const bool in_window = node->pass->replays;
    const nt_signal *x = rls->x = nt_node_source(node, &c->from, failure);
    /* A window only reads out, so it needs no recording of the labels. */
    const nt_signal *labels = !x          ? NULL
                              : in_window ? nt_plan_source(node->plan, &c->target, failure)
                                          : nt_node_data(node, &c->target, 0, failure);
    if (!labels || !nt_check_past_ticks(&c->horizon, failure))
        return false;
    rls->members = nt_bank_members(&c->per_channel, x, labels, failure);
    if (!rls->members)
        return false;
    const uint32_t size = rls->size = x->size / rls->members;
    if (size > MAX_FEATURES)
        return nt_fail_model(failure, &c->from.place,
                             "'%s' has %u channels, and an rls takes at most %d, since its work "
                             "goes with their square",
                             c->from.text, x->size, MAX_FEATURES);
    declare(node, labels, nt_mix(x->fingerprint + rls->members - 1) + labels->live->fingerprint);
    rls->scoring = (nt_scoring){.function = {NT_LOSS_MSE, labels->size, labels->size, 0},
                                .horizon = (uint32_t)c->horizon.integer,
                                .output = node->main_port,
                                .labels = labels};
    node->traits.adapts = true;
    node->traits.has_positions = rls->members > 1;
    node->cost.settle_ns =
        node == node->live ? (0.2 * size + 15) * x->size + 100.0 * (rls->members - 1) : 0;
    node->cost.tick_ns = 0.5 * size * labels->size + node->cost.settle_ns;
    if (rls->members > 1)
        nt_node_summarise(node, "%u learners, each %u -> 1", rls->members, size);
    else
        nt_node_summarise(node, "%u -> %u", size, labels->size);
    return true;
}

static bool derive(const nt_node *node, const void *keys_given, nt_arena *arena,
                   nt_failure *failure) {
    (void)failure;
    const config *c = keys_given;
    const nt_rls_settings settings = {c->prior.given ? 1 / c->prior.number : 0,
                                      1 - c->forgetting.number};
    if (node == node->live)
        NT_ARENA_COPY(arena, ((rls_node *)node->data)->weighing.settings, &settings, 1);
    return true;
}

static size_t innovation_count(const nt_rls_sample_arguments *a) {
    return (a->max_groups + 1) * nt_round_up(a->size + 1, NT_FACTOR_ALIGN);
}

static size_t change_count(const nt_rls_sample_arguments *a) {
    return (size_t)a->max_groups * (a->size + 1) * NT_RLS_OBSERVATIONS;
}

/* For a live node that only answers, while a copy learns from other inputs. */
static void lay_out_easing(nt_node *node) {
    rls_node *rls = node->data;
    nt_rls_asked *asked = &rls->weighing.asked;
    const size_t streams = node->pass->streams;
    const size_t members = rls->members;
    asked->easing_stride = node->main_port->size;
    nt_tensor *easing = nt_node_declare(
        node, (nt_tensor_spec){"easing",
                               NT_ELEMENT_F64,
                               NT_TENSOR_LEARNING,
                               {streams, asked->easing_stride, DOUBLES(asked->easing)},
                               rls->weight->fingerprint,
                               &asked->easing});
    if (easing)
        easing->flags |= NT_TENSOR_OPTIONAL;
    NT_ARENA_SCRATCH(&node->arena, asked->innovations, members * innovation_count(&rls->sample));
    NT_ARENA_SCRATCH(&node->arena, asked->lessons, asked->easing_stride);
    if (members > 1)
        NT_ARENA_SCRATCH(&node->arena, asked->features, streams * rls->x->size);
}

static bool lay_out(nt_node *node) {
    rls_node *rls = node->data;
    rls_node *live = node->live->data;
    nt_rls_sample_arguments *a = &live->sample;
    const size_t n = rls->size + 1;
    const size_t members = rls->members;
    a->size = rls->size;
    a->outputs = node->main_port->size / rls->members;
    a->max_groups = (uint32_t)nt_rls_max_groups(n, a->outputs);
    if (!nt_node_adapts_here(node)) {
        if (node == node->live)
            lay_out_easing(node);
        return true;
    }
    a->horizon = rls->scoring.horizon;
    NT_ARENA_SCRATCH(&node->arena, a->innovations, members * innovation_count(a));
    NT_ARENA_SCRATCH(&node->arena, a->changes, members * change_count(a));
    NT_ARENA_SCRATCH(&node->arena, live->weighing.excesses, members * a->size);
    NT_ARENA_SCRATCH(&node->arena, live->weighing.sizes, members * n);
    NT_ARENA_SCRATCH(&node->arena, live->weighing.urges, members * n);
    NT_ARENA_SCRATCH(&node->arena, a->lessons, members * a->outputs);
    NT_ARENA_SCRATCH(&node->arena, a->orders, members * a->max_groups);
    if (members > 1)
        NT_ARENA_SCRATCH(&node->arena, rls->dealt,
                         members * nt_rls_bank_own_floats(node->pass->streams, a->size));
    if (a->horizon)
        rls->features = nt_node_past(node, "features", rls->x, a->horizon);
    nt_scoring_declare(&rls->scoring, node);
    rls->clipped = nt_tally_declare(node, NT_TALLY_CLIPPED, members);
    rls->outliers = nt_tally_declare(node, NT_TALLY_OUTLIERS, members * node->pass->streams);
    return nt_upstream_survey(&rls->upstream, node) &&
           nt_plan_check_leakage(
               node->plan,
               (nt_leakage_check){node->name, rls->x, rls->scoring.labels, a->horizon, false});
}

/* What the live node was asked, or NULL if this is that node. */
static float *questions_of(const nt_node *node, const nt_emitter *emitter) {
    const rls_node *live = node->live->data;
    return node == node->live ? NULL : nt_emit_address(emitter, live->x);
}

/* Gives the sample its table for `rls_weigh`, which is returned; NULL when out of memory. */
static nt_rls_weighing *add_weighing(const nt_node *node, nt_emitter *emitter,
                                     nt_rls_sample_arguments *sample) {
    const rls_node *rls = node->data;
    const nt_upstream *upstream = &rls->upstream;
    nt_rls_weighing *w = sample ? NT_ARENA_ADD(emitter->tables, sample->weighing, 1) : NULL;
    if (!w)
        return NULL;
    *w = ((const rls_node *)node->live->data)->weighing;
    w->streams = node->pass->streams;
    w->filling = upstream->longest_lag + 2;
    w->drift_count = upstream->drift_count;
    w->sent = nt_emit_address(emitter, node->live->main_port);
    w->ranges = nt_tensor_data(rls->range);
    w->clipped = nt_emit_tally(emitter, rls->clipped);
    w->outliers = nt_emit_tally(emitter, rls->outliers);
    if (rls->members == 1)
        w->asked.features = questions_of(node, emitter);
    nt_rls_drift *drifts =
        w->drift_count ? NT_ARENA_ADD(emitter->tables, w->drifts, w->drift_count) : NULL;
    for (size_t i = 0; drifts && i < w->drift_count; ++i)
        drifts[i] = (nt_rls_drift){nt_tensor_data(upstream->drifts[i]), upstream->drifts[i]->count};
    return w;
}

/* Turns the first member's arguments into those of member `m`. */
static void move_to_member(nt_rls_sample_arguments *a, nt_rls_weighing *w, float *dealt, size_t m) {
    const size_t n = a->size + 1;
    float *own = dealt + m * nt_rls_bank_own_floats(w->streams, a->size);
    a->features = (nt_ring){own, 1, 0};
    a->labels = own + (size_t)w->streams * a->size;
    a->weight += m * n;
    a->factors += m * nt_factor_column(n);
    a->channels += m;
    a->status += m;
    a->innovations += m * innovation_count(a);
    a->changes += m * change_count(a);
    a->lessons += m;
    a->orders += m;
    w->sent = a->labels + w->streams;
    w->ranges += m;
    w->directions += m * NT_RLS_DIRECTION_ROWS * n;
    w->groups += m;
    w->pulls += m * n;
    w->screens += m * a->size;
    w->excesses += m * a->size;
    w->sizes += m * n;
    w->urges += m * n;
    w->clipped += m;
    w->outliers += m * w->streams;
    if (!w->asked.easing)
        return;
    w->asked.easing += m;
    w->asked.features += m * w->streams * a->size;
    w->asked.innovations += m * innovation_count(a);
    w->asked.lessons += m;
}

static void emit_bank(const nt_node *node, nt_emitter *emitter, const nt_rls_sample_arguments *a) {
    const rls_node *rls = node->data;
    nt_rls_bank_arguments *bank =
        nt_emit(emitter, &nt_rls_bank_kernel,
                &(nt_rls_bank_arguments){rls->members, node->pass->streams, a->size, a->horizon,
                                         NULL, a->clock, a->features, a->labels,
                                         nt_emit_address(emitter, node->live->main_port),
                                         questions_of(node, emitter), rls->dealt});
    nt_rls_sample_arguments *samples =
        bank ? NT_ARENA_ADD(emitter->tables, bank->samples, rls->members) : NULL;
    for (size_t m = 0; samples && m < rls->members; ++m) {
        samples[m] = *a;
        nt_rls_weighing *w = add_weighing(node, emitter, &samples[m]);
        if (w)
            move_to_member(&samples[m], w, rls->dealt, m);
    }
}

static void emit_samples(const nt_node *node, nt_emitter *emitter) {
    const rls_node *rls = node->data;
    nt_rls_sample_arguments a = ((const rls_node *)node->live->data)->sample;
    a.clock = nt_emit_clock(emitter);
    a.features = nt_emit_ring(emitter, rls->features, rls->x);
    a.labels = nt_emit_address(emitter, rls->scoring.labels);
    a.weight = nt_tensor_data(rls->weight);
    const size_t first = emitter->steps->count;
    nt_scoring_emit(&rls->scoring, emitter);
    if (rls->members > 1) {
        emit_bank(node, emitter, &a);
        return;
    }
    nt_rls_asked asked = ((const rls_node *)node->live->data)->weighing.asked;
    asked.features = questions_of(node, emitter);
    for (a.stream = 0; a.stream < node->pass->streams; ++a.stream) {
        const nt_rls_sample_arguments question = nt_rls_question(&a, &asked);
        nt_emit(emitter, &nt_rls_project_kernel, &a);
        if (asked.easing)
            nt_emit(emitter, &nt_rls_project_kernel, &question);
        if (a.stream == 0)
            nt_emit_side_by_side(emitter, first);
        add_weighing(node, emitter, nt_emit(emitter, &nt_rls_weigh_kernel, &a));
        nt_emit(emitter, &nt_rls_update_kernel, &a);
    }
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const rls_node *rls = node->data;
    nt_rls_arguments a = {.rows = nt_node_rows(node),
                          .size = rls->size,
                          .outputs = node->main_port->size,
                          .per_channel = rls->members > 1,
                          .weight = nt_tensor_data(rls->weight),
                          .ranges = nt_tensor_data(rls->range),
                          .easing = rls->weighing.asked.easing,
                          .x = nt_emit_address(emitter, rls->x),
                          .y = nt_emit_address(emitter, node->main_port),
                          .gradient = node->main_port->gradient,
                          .x_gradient = nt_node_sink(node, 0)};
    if (emitter->phase == NT_PHASE_ACT)
        nt_emit(emitter, &nt_rls_kernel, &a);
    else if (emitter->phase == NT_PHASE_BACKWARD)
        nt_emit(emitter, &nt_rls_back_kernel, &a);
    else if (emitter->phase == NT_PHASE_SETTLE && nt_node_adapts_here(node))
        emit_samples(node, emitter);
}

/* Each member has a product of its own. */
static nt_slots lower_bank(const rls_node *rls, nt_rollout *r, nt_slots x) {
    nt_slots y = {0};
    for (uint32_t member = 0; member < rls->members; ++member) {
        nt_slots own = {0};
        for (uint32_t i = 0; i < rls->size; ++i)
            own = nt_rollout_join(r, own, nt_slots_part(x, i * rls->members + member, 1));
        const nt_rollout_layer layer = {rls->weight, .first_row = member, .outputs = 1};
        y = nt_rollout_join(r, y, nt_rollout_product(r, layer, own));
    }
    return y;
}

static void lower(const nt_node *node, nt_rollout *r) {
    const rls_node *rls = node->data;
    const nt_slots x = nt_rollout_source(r, rls->x);
    const nt_rollout_layer layer = {rls->weight, .outputs = node->main_port->size};
    const nt_slots y = rls->members > 1 ? lower_bank(rls, r, x) : nt_rollout_product(r, layer, x);
    nt_rollout_set_port(r, node->main_port, nt_rollout_bound(r, rls->range, y));
}

const nt_op nt_rls_op = {
    .name = "rls",
    .help = "A linear readout that fits itself to each new label, by recursive least squares. It "
            "needs no `learn` section.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(rls_node),
    .can = NT_OP_LAYER | NT_OP_MIXES_CHANNELS,
    .describe = describe,
    .derive = derive,
    .lay_out = lay_out,
    .emit = emit,
    .lower = lower,
};
