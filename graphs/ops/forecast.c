/* op: forecast. A learner with nothing to tune, for each stream and horizon. */
#include "kernels/forecast/forecast.h"

#include <stdlib.h>

#include "graphs/ops/bank.h"
#include "graphs/plan/leakage.h"
#include "graphs/plan/scoring.h"
#include "kernels/forecast/importance.h"
#include "kernels/forecast/sizes.h"
#include "kernels/support/random.h"

#define MAX_CHANNELS 1024
#define MAX_HORIZONS 64
#define WIDEST 4 /* the breadth that a budget can buy */
#define NARROWEST (1.0 / 64)
#define BREADTH_STEP 0.875
#define WARP_SLOWNESS 30 /* of one forecaster's act on an H200, beside a core */

/* A gap or a stand-in that lies further back is averaged with its neighbours, and spoils little. */
#define SHARP_TICKS 16

typedef struct config {
    nt_value from, target, horizon, budget, memory, per_channel;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED,
     .help = "The inputs, as they are now. It keeps their past itself."},
    {NT_KEY(config, target, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED | NT_KEY_LABELS,
     .help = "The labels."},
    {NT_KEY(config, horizon, NT_KEY_TICKS), .flags = NT_KEY_HORIZON | NT_KEY_LIST,
     .default_text = "0s", .max = 3600,
     .help = "How long after an answer its label arrives. With several, the ports have the targets "
             "of one after another."},
    {NT_KEY(config, budget, NT_KEY_DURATION), .min = 1e-6, .max = 1,
     .help = "Roughly what each stream, horizon and learner may take of a core in a tick. By "
             "default 10 to "
             "25us, for up to 16 inputs."},
    {NT_KEY(config, memory, NT_KEY_TICKS), .flags = NT_KEY_ABOVE_MIN, .max = 1e7,
     .help = "For a plant that drifts: the time after which a sample is out of date. By default "
             "100,000 ticks."},
    NT_PER_CHANNEL_KEY(config),
};

typedef struct forecast_node {
    const nt_signal *x;
    const nt_signal *labels;
    nt_forecast_layout layout;
    const nt_tensor *learned;
    const nt_tensor *monitors;
    const nt_tensor *run_scores;
    const nt_tensor *latest;
    const nt_tally *outliers;
    const nt_tally *lone_labels;
    nt_scoring scoring;
    nt_forecast_arguments arguments;
} forecast_node;

static bool check_size(const nt_signal *signal, uint32_t members, const nt_value *key,
                       nt_failure *failure) {
    return signal->size / members <= MAX_CHANNELS ||
           nt_fail_model(failure, &key->place,
                         "'%s' has %u channels, and a forecast takes at most %d", key->text,
                         signal->size, MAX_CHANNELS);
}

static bool check_times(const config *c, nt_failure *failure) {
    if (!c->horizon.count || c->horizon.count > MAX_HORIZONS)
        return nt_fail_model(failure, &c->horizon.place, "a forecast has between 1 and %d horizons",
                             MAX_HORIZONS);
    for (size_t i = 0; i < c->horizon.count; ++i) {
        if (!nt_check_past_ticks(&c->horizon.items[i], failure))
            return false;
    }
    return !c->memory.given || c->memory.integer >= NT_QUICK_MEMORY ||
           nt_fail_model(failure, &c->memory.place, "'memory' must be at least %d ticks",
                         NT_QUICK_MEMORY);
}

/* The budget goes by a formula and not by a clock, so that a model is the same on every machine. */
static bool fit_budget(const nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    const nt_value *budget = &c->budget;
    forecast_node *forecast = node->data;
    const uint32_t members = forecast->arguments.members;
    const uint32_t inputs = forecast->x->size / members;
    const uint32_t targets = forecast->labels->size / members;
    double breadth = budget->given ? WIDEST : 1;
    for (;; breadth *= BREADTH_STEP) {
        nt_forecast_lay_out(&forecast->layout, inputs, targets, breadth,
                            node->pass->streams * c->horizon.count * members);
        const double cost_ns = nt_forecast_cost_ns(&forecast->layout);
        if (!budget->given || cost_ns <= (double)budget->integer)
            return true;
        if (breadth < NARROWEST)
            return nt_fail_model(failure, &budget->place,
                                 "%u inputs and %u targets need a 'budget' of %.0fus or more",
                                 inputs, targets, ceil(cost_ns / 1000));
    }
}

/* Returns a fingerprint of them. */
static uint64_t declare_tables(nt_node *node) {
    const config *c = node->config;
    forecast_node *forecast = node->data;
    nt_forecast_arguments *a = &forecast->arguments;
    a->streams = node->pass->streams;
    a->horizon_count = (uint32_t)c->horizon.count;
    a->longest_memory = c->memory.given ? (double)c->memory.integer : NT_FORECAST_OLDEST;
    NT_ARENA_COPY(&node->arena, a->layout, &forecast->layout, 1);
    nt_forecast_unit *units = NT_ARENA_ADD(&node->arena, a->units, forecast->layout.unit_count + 1);
    if (units)
        nt_forecast_draw_units(&forecast->layout, units);
    nt_forecast_horizon *horizons = NT_ARENA_ADD(&node->arena, a->horizons, a->horizon_count);
    uint64_t fingerprint = forecast->layout.unit_count + ((uint64_t)(a->members - 1) << 32);
    for (size_t i = 0; horizons && i < a->horizon_count; ++i) {
        horizons[i] =
            (nt_forecast_horizon){(uint32_t)c->horizon.items[i].integer, (uint32_t)a->record_count};
        a->record_count += horizons[i].ticks;
        fingerprint = nt_mix(fingerprint + horizons[i].ticks);
    }
    NT_ARENA_SCRATCH(&node->arena, a->scratch,
                     nt_forecast_tasks(a) * forecast->layout.scratch_size);
    return fingerprint;
}

/* A struct of doubles for each target of each forecaster. */
static const nt_tensor *declare_for_targets(nt_node *node, const char *name, size_t bytes,
                                            uint64_t fingerprint, unsigned flags) {
    const forecast_node *forecast = node->data;
    const nt_forecast_arguments *a = &forecast->arguments;
    nt_tensor *tensor =
        nt_node_declare(node, (nt_tensor_spec){name,
                                               NT_ELEMENT_F64,
                                               NT_TENSOR_LEARNING,
                                               {a->streams, (size_t)a->horizon_count * a->members,
                                                forecast->layout.targets, bytes / sizeof(double)},
                                               fingerprint,
                                               NULL});
    if (tensor)
        tensor->flags |= flags;
    return tensor;
}

static void declare_tensors(nt_node *node, uint64_t fingerprint) {
    forecast_node *forecast = node->data;
    nt_forecast_arguments *a = &forecast->arguments;
    const nt_forecast_layout *l = &forecast->layout;
    forecast->learned = nt_node_declare(
        node, (nt_tensor_spec){"fit",
                               NT_ELEMENT_F64,
                               NT_TENSOR_PARAMETER,
                               {a->streams, (size_t)a->horizon_count * a->members, l->learned_size},
                               fingerprint,
                               NULL});
    double *learned = nt_node_initial_values(node, forecast->learned);
    for (size_t i = 0; learned && i < nt_forecast_tasks(a); ++i)
        nt_forecast_start(l, learned + i * l->learned_size);
    forecast->monitors = declare_for_targets(node, "monitors", sizeof(nt_forecast_monitor),
                                             fingerprint, NT_TENSOR_FOLLOWS_WEIGHTS);
    forecast->run_scores = declare_for_targets(node, "run_scores", sizeof(nt_forecast_run_score),
                                               fingerprint, NT_TENSOR_UNSAVED);
    forecast->latest = nt_node_declare(
        node, (nt_tensor_spec){"latest",
                               NT_ELEMENT_F64,
                               NT_TENSOR_LEARNING,
                               {a->streams, (size_t)a->horizon_count * a->members, l->inputs},
                               fingerprint,
                               NULL});
    nt_node_declare(
        node, (nt_tensor_spec){"past",
                               NT_ELEMENT_F64,
                               NT_TENSOR_STATE,
                               {a->streams, (size_t)a->horizon_count * a->members, l->past_size},
                               fingerprint,
                               &a->pasts});
}

/* Its first values are written at once, so the plan's own check would come too late. */
static bool check_memory(const nt_node *node, nt_failure *failure) {
    const forecast_node *forecast = node->data;
    const double bytes = (double)nt_forecast_tasks(&forecast->arguments) *
                         (double)forecast->layout.learned_size * sizeof(double);
    return bytes <= (double)node->plan->max_bytes ||
           nt_fail_at(failure, NT_FAILED_MEMORY, &node->place,
                      "node '%s'" NT_NEEDS_MEMORY "; a smaller 'budget' takes less", node->name,
                      bytes / 1e9, (double)node->plan->max_bytes / 1e9);
}

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    forecast_node *forecast = node->data;
    const nt_signal *x = forecast->x = nt_node_data(node, &c->from, 0, failure);
    const nt_signal *labels = forecast->labels =
        x ? nt_node_data(node, &c->target, 0, failure) : NULL;
    const uint32_t members = forecast->arguments.members =
        labels ? nt_bank_members(&c->per_channel, x, labels, failure) : 0;
    if (!members || !check_size(x, members, &c->from, failure) ||
        !check_size(labels, 1, &c->target, failure) || !check_times(c, failure) ||
        !fit_budget(node, failure))
        return false;
    const uint64_t fingerprint =
        nt_mix(x->live->fingerprint + declare_tables(node)) + labels->live->fingerprint;
    if (!check_memory(node, failure))
        return false;
    const uint32_t size = labels->size * (uint32_t)c->horizon.count;
    nt_node_output(node, "y", size, fingerprint);
    nt_node_output(node, "spread", size, fingerprint);
    nt_node_output(node, "surprise", size, fingerprint);
    for (nt_signal *port = node->main_port; port; port = port->next_port) {
        port->consumed |= port == node->main_port;
        port->names = c->horizon.count == 1 ? labels->names : NULL;
    }
    declare_tensors(node, fingerprint);
    const nt_forecast_layout *l = &forecast->layout;
    const double cost_ns = nt_forecast_cost_ns(l) * (double)c->horizon.count * members;
    node->traits.adapts = true;
    node->traits.has_positions = members > 1;
    node->traits.fading_ticks = SHARP_TICKS * nt_beat_every(node->beat);
    node->cost.settle_ns = node == node->live ? 0.7 * cost_ns : 0;
    node->cost.gpu_act_ns = WARP_SLOWNESS * 0.3 * nt_forecast_cost_ns(l);
    node->cost.tick_ns = 0.3 * cost_ns + node->cost.settle_ns;
    nt_node_summarise(node, "%u -> %u, on %u, %u and %u features", x->size, size, l->stages[0].size,
                      l->stages[1].size, l->stages[2].size);
    return true;
}

/* For a live node that only answers, while a copy learns from other inputs. */
static void declare_easing(nt_node *node) {
    forecast_node *forecast = node->data;
    nt_forecast_arguments *a = &forecast->arguments;
    nt_tensor *easing = nt_node_declare(node, (nt_tensor_spec){"easing",
                                                               NT_ELEMENT_F64,
                                                               NT_TENSOR_LEARNING,
                                                               {a->streams, node->main_port->size,
                                                                sizeof(nt_easing) / sizeof(double)},
                                                               node->main_port->fingerprint,
                                                               &a->easing});
    if (easing)
        easing->flags |= NT_TENSOR_OPTIONAL;
}

static bool lay_out(nt_node *node) {
    const config *c = node->config;
    forecast_node *forecast = node->data;
    nt_forecast_arguments *a = &forecast->arguments;
    if (!nt_node_adapts_here(node)) {
        if (node == node->live)
            declare_easing(node);
        return true;
    }
    const nt_tensor_spec records = {
        "records",
        NT_ELEMENT_F64,
        NT_TENSOR_STATE,
        {a->streams, a->members * a->record_count, forecast->layout.record_size},
        node->main_port->fingerprint,
        &a->records};
    if (a->record_count &&
        (double)a->streams * (double)records.shape[1] * (double)records.shape[2] * sizeof(double) >
            (double)node->plan->max_bytes)
        return false;
    if (a->record_count)
        nt_node_declare(node, records);
    forecast->outliers = nt_tally_declare(node, NT_TALLY_OUTLIERS, nt_forecast_tasks(a));
    forecast->lone_labels = nt_tally_declare(node, NT_TALLY_LONE_LABELS, nt_forecast_tasks(a));
    uint32_t shortest = UINT32_MAX;
    for (size_t i = 0; i < c->horizon.count; ++i)
        shortest = (uint32_t)nt_min_size(shortest, (size_t)c->horizon.items[i].integer);
    const uint32_t size = forecast->labels->size;
    forecast->scoring = (nt_scoring){
        {NT_LOSS_MSE, size, size, 0}, shortest, node->main_port, .labels = forecast->labels};
    if (a->horizon_count == 1)
        nt_scoring_declare(&forecast->scoring, node);
    return nt_plan_check_leakage(
        node->plan, (nt_leakage_check){node->name, forecast->x, forecast->labels, shortest, false});
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const forecast_node *forecast = node->data;
    nt_forecast_arguments a = forecast->arguments;
    a.clock = nt_emit_clock(emitter);
    a.learned = nt_tensor_data(forecast->learned);
    a.monitors = nt_tensor_data(forecast->monitors);
    a.latest = nt_tensor_data(forecast->latest);
    a.only_answers = !nt_node_adapts_here(node);
    if (!a.only_answers) {
        const forecast_node *live = node->live->data;
        a.easing = live->arguments.easing;
        a.asked = live->arguments.scratch;
    }
    if (emitter->phase == NT_PHASE_ACT) {
        const nt_signal *y = node->main_port;
        a.x = nt_emit_address(emitter, forecast->x);
        a.y = nt_emit_address(emitter, y);
        a.spread = nt_emit_address(emitter, y->next_port);
        a.surprise = nt_emit_address(emitter, y->next_port->next_port);
        nt_emit(emitter, &nt_forecast_kernel, &a);
    } else if (emitter->phase == NT_PHASE_SETTLE) {
        a.labels = a.only_answers ? NULL : nt_emit_address(emitter, forecast->labels);
        a.run_scores = a.only_answers ? NULL : nt_tensor_data(forecast->run_scores);
        a.outliers = nt_emit_tally(emitter, forecast->outliers);
        a.lone_labels = nt_emit_tally(emitter, forecast->lone_labels);
        nt_scoring_emit(&forecast->scoring, emitter);
        nt_emit(emitter, &nt_forecast_settle_kernel, &a);
    }
}

/* A member's shares come first, and go to the channels that it sees. */
static void spread_shares(float *shares, size_t inputs, size_t members, size_t member) {
    for (size_t i = inputs * members; i--;)
        shares[i] = i % members == member ? shares[i / members] : 0;
}

static bool explain(const nt_node *node, size_t value, nt_memory_reader reader, nt_account *account,
                    nt_failure *failure) {
    const forecast_node *forecast = node->data;
    const nt_forecast_layout *l = &forecast->layout;
    nt_forecast_score score;
    if (!reader.read(reader.context, &score,
                     &((nt_forecast_monitor *)nt_tensor_data(forecast->monitors))[value].score,
                     sizeof score, failure))
        return false;
    const double labels = score.labels >= 1 && score.labels < 0x1p63 ? score.labels : NAN;
    *account = (nt_account){isnan(labels) ? 0 : (uint64_t)labels, score.error / labels,
                            nt_lesser(score.unchanged, score.scatter) / labels,
                            score.covered / labels, account->shares};
    if (!account->shares)
        return true;
    const double *placed =
        (double *)nt_tensor_data(forecast->learned) + value / l->targets * l->learned_size;
    double *learned = nt_allocate(l->learned_size, sizeof *learned);
    const bool read = learned ? reader.read(reader.context, learned, placed,
                                            l->learned_size * sizeof *learned, failure)
                              : nt_fail_memory(failure);
    const bool weighed =
        read &&
        (nt_forecast_weigh_inputs(l, learned, (uint32_t)(value % l->targets), account->shares) ||
         nt_fail_memory(failure));
    free(learned);
    const size_t members = forecast->arguments.members;
    if (weighed)
        spread_shares(account->shares, l->inputs, members, value % members);
    return weighed;
}

const nt_op nt_forecast_op = {
    .name = "forecast",
    .help = "Learns to predict its target from the past of its inputs, with nothing to tune. Its "
            "ports are `y`, `spread` and `surprise`. It needs no `learn` section.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(forecast_node),
    .can = NT_OP_BATCHES | NT_OP_RESETS_BY_CLOCK | NT_OP_MIXES_CHANNELS | NT_OP_RUNS_TWICE,
    .describe = describe,
    .lay_out = lay_out,
    .emit = emit,
    .explain = explain,
};
