/* The report's predictions: each label beside the answer that was given a horizon before it, and
 * that answer's spread. Of a batch, it has the first stream's. */
#include <math.h>
#include <string.h>

#include "graphs/plan/channel_names.h"
#include "graphs/plan/declare.h"
#include "runtime/engine/engine.h"
#include "tools/neurotick/report/section.h"

#define MAX_PREDICTIONS 16
#define NO_SPREAD_YET 1e29F /* a forecast says 1e30 */

/* A prediction's series. */
enum {
    TRUTH,
    ANSWER,
    SPREAD,
    ERROR,
    WITHIN,
    SERIES
};

typedef struct answer {
    float value;
    float spread;
} answer;

typedef struct prediction {
    const char *learner;
    const char *target;
    nt_port answers; /* these three are taps */
    nt_port spreads; /* or NT_NO_PORT */
    nt_port labels;
    size_t answer_channel;
    size_t label_channel;
    size_t horizon; /* in ticks */
    answer *given;  /* [horizon + 1], a ring */
    size_t first_series;
    double squared_error;
    bool on_other_inputs;
} prediction;

typedef struct predictions {
    prediction items[MAX_PREDICTIONS];
    size_t count;
    size_t left_out;
} predictions;

/* What a node or a learner is taught. */
typedef struct lesson {
    const nt_node *node;
    const nt_signal *answers;
    const nt_signal *labels;
    const nt_value *horizons;
    size_t horizon_count;
    bool on_other_inputs; /* than those that it answers, by `learn.inputs` */
} lesson;

/* A loss on logits compares no values. */
static bool compares_values(const nt_node *node) {
    const nt_key_table *table = &node->op->keys;
    for (const nt_key *key = table->keys; key < table->keys + table->count; ++key) {
        const nt_value *value = (const nt_value *)((const char *)node->config + key->offset);
        if (strcmp(key->name, "loss") == 0)
            return strcmp(value->text, "mse") == 0 || strcmp(value->text, "huber") == 0;
    }
    return true;
}

/* False if it has no labels that are like its answers. */
static bool find_lesson(const nt_node *node, lesson *l) {
    const nt_value *labels = nt_flagged_value(&node->op->keys, node->config, NT_KEY_LABELS);
    const nt_value *horizon = nt_flagged_value(&node->op->keys, node->config, NT_KEY_HORIZON);
    if (!labels || !labels->given || !horizon || !compares_values(node))
        return false;
    const bool is_learner = nt_node_is_learner(node);
    const nt_signal *taught = is_learner ? nt_node_learner(node)->output : node->main_port;
    *l = (lesson){.node = node,
                  .answers = taught->live,
                  .labels = nt_plan_find_signal(node->plan, labels->text),
                  .horizons = horizon->items ? horizon->items : horizon,
                  .horizon_count = horizon->items ? horizon->count : 1,
                  .on_other_inputs =
                      is_learner ? taught != taught->live : !nt_node_adapts_here(node)};
    return l->labels && l->answers->size == l->labels->size * l->horizon_count;
}

static const nt_signal *spread_of(const lesson *l) {
    const nt_signal *port = nt_node_is_learner(l->node) ? NULL : l->answers;
    while (port && strcmp(strrchr(port->name, '.'), ".spread") != 0)
        port = port->next_port;
    return port;
}

static const char *target_name(const nt_signal *labels, size_t channel, nt_pool *pool) {
    if (labels->names)
        return nt_pool_format(pool, "%s", labels->names[channel]);
    return labels->size == 1
               ? nt_pool_format(pool, "%s", nt_signal_short_name(labels))
               : nt_pool_format(pool, "%s.%zu", nt_signal_short_name(labels), channel);
}

static bool add_prediction(predictions *self, const lesson *l, size_t channel,
                           report_context *context, nt_failure *failure) {
    prediction *p = &self->items[self->count++];
    const nt_signal *spread = spread_of(l);
    p->answers = nt_tap(context->engine, l->answers->name);
    p->labels = nt_tap(context->engine, l->labels->name);
    p->spreads = spread ? nt_tap(context->engine, spread->name) : NT_NO_PORT;
    if (p->answers == NT_NO_PORT || p->labels == NT_NO_PORT || (spread && p->spreads == NT_NO_PORT))
        return nt_fail(failure, NT_FAILED_MODEL, "--report: %s", nt_last_error(context->engine));
    p->on_other_inputs = l->on_other_inputs;
    p->answer_channel = channel;
    p->label_channel = channel % l->labels->size;
    p->horizon =
        (size_t)l->horizons[channel / l->labels->size].integer * nt_beat_every(l->node->beat);
    p->learner = nt_pool_format(&context->pool, "%s", l->node->name);
    p->target = target_name(l->labels, p->label_channel, &context->pool);
    p->given = nt_pool_take(&context->pool, p->horizon + 1, sizeof *p->given);
    for (size_t i = 0; p->given && i <= p->horizon; ++i)
        p->given[i] = (answer){NAN, NAN};
    p->first_series = timeline_reserve(&context->timeline, SERIES);
    return (p->learner && p->target && p->given) || nt_fail_memory(failure);
}

static bool open_predictions(void *state, report_context *context, nt_failure *failure) {
    predictions *self = state;
    const nt_plan *plan = &context->engine->instance->plan;
    for (size_t i = 0; i < plan->node_count + plan->learner_count; ++i) {
        lesson l;
        if (!find_lesson(&plan->nodes[i], &l))
            continue;
        const size_t count = nt_min_size(l.answers->size, MAX_PREDICTIONS - self->count);
        self->left_out += l.answers->size - count;
        for (size_t channel = 0; channel < count; ++channel) {
            if (!add_prediction(self, &l, channel, context, failure))
                return false;
        }
    }
    return true;
}

static float tapped(nt_engine *engine, nt_port port, size_t channel) {
    const float *values = port == NT_NO_PORT ? NULL : nt_view(engine, port);
    return values ? values[channel] : NAN;
}

static void take_prediction(prediction *p, report_context *context) {
    const uint64_t now = context->timeline.ticks;
    const answer latest = {tapped(context->engine, p->answers, p->answer_channel),
                           tapped(context->engine, p->spreads, p->answer_channel)};
    p->given[now % (p->horizon + 1)] = latest.spread > NO_SPREAD_YET ? (answer){NAN, NAN} : latest;
    const answer due = p->given[(now + 1) % (p->horizon + 1)];
    float *row = context->timeline.row + p->first_series;
    row[TRUTH] = tapped(context->engine, p->labels, p->label_channel);
    row[ANSWER] = due.value;
    row[SPREAD] = due.spread;
    row[ERROR] = fabsf(due.value - row[TRUTH]);
    if (!isfinite(row[ERROR]))
        return;
    p->squared_error += (double)row[ERROR] * row[ERROR];
    if (isfinite(due.spread))
        row[WITHIN] = row[ERROR] <= 2 * due.spread ? 1 : 0;
}

static void take_predictions(void *state, report_context *context) {
    predictions *self = state;
    for (size_t i = 0; i < self->count; ++i)
        take_prediction(&self->items[i], context);
}

static json_t *prediction_json(const prediction *p, const timeline *t) {
    const double labels = (double)timeline_total(t, p->first_series + ERROR).count;
    const tally within = timeline_total(t, p->first_series + WITHIN);
    return json_pack("{sssbsosIsIsosososososo}", "learner", p->learner, "on_other_inputs",
                     p->on_other_inputs, "target", nt_json_text(p->target), "horizon",
                     (json_int_t)p->horizon, "labels", (json_int_t)labels, "rms_error",
                     nt_json_number(sqrt(p->squared_error / labels)), "coverage",
                     nt_json_number(within.sum / (double)within.count), "truth",
                     timeline_series_json(t, p->first_series + TRUTH), "answer",
                     timeline_series_json(t, p->first_series + ANSWER), "spread",
                     timeline_series_json(t, p->first_series + SPREAD), "error",
                     timeline_series_json(t, p->first_series + ERROR));
}

static json_t *predictions_json(const void *state, report_context *context) {
    const predictions *self = state;
    json_t *channels = json_array();
    for (size_t i = 0; i < self->count; ++i)
        channels = appended(channels, prediction_json(&self->items[i], &context->timeline));
    return json_pack("{sosI}", "channels", channels, "left_out", (json_int_t)self->left_out);
}

const report_section predictions_section = {"predictions", sizeof(predictions), open_predictions,
                                            take_predictions, predictions_json};
