/* Gathers the explanations as JSON, with the names of their channels, and prints from that. */
#include "tools/neurotick/explanations.h"

#include <math.h>
#include <stdlib.h>

#include "graphs/plan/channel_names.h"
#include "kernels/forecast/layout.h"
#include "runtime/engine/engine.h"
#include "runtime/formats/json.h"

#define PRINTED_CHANNELS 24
#define PRINTED_INPUTS 4
#define LEAST_PRINTED 0.01 /* of the greatest share */

/* A source's channel, as a log names its column. */
static json_t *channel_name(const nt_signal *signal, size_t channel) {
    const char *name = nt_signal_short_name(signal);
    if (signal->names)
        return nt_json_text(signal->names[channel]);
    return signal->size == 1 ? json_string(name) : json_sprintf("%s.%zu", name, channel);
}

static json_t *number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

/* Those of the first stream come first. NULL if they cannot be read; otherwise the caller frees
 * them. */
static nt_forecast_run_score *read_scores(nt_engine *engine, const nt_node *node) {
    nt_pool pool = {0};
    const char *name = nt_pool_format(&pool, "%s.run_scores", node->name);
    const nt_tensor_info *tensor = name ? nt_tensor_find(engine, name) : NULL;
    nt_forecast_run_score *scores = tensor ? malloc(tensor->bytes) : NULL;
    const bool read = scores && nt_tensor_read(engine, name, scores, tensor->bytes) == NT_OK;
    nt_pool_release(&pool);
    if (read)
        return scores;
    free(scores);
    return NULL;
}

static json_t *explain_channel(nt_engine *engine, const nt_node *node, size_t channel,
                               nt_forecast_score score, float *shares) {
    const nt_signal *x = node->edges->signal;
    const nt_signal *labels = node->edges->next->signal;
    nt_explanation e = {.size = sizeof e};
    if (nt_explain(engine, node->name, 0, channel, &e, shares, x->size) != NT_OK)
        return json_null();
    json_t *inputs = json_array();
    bool whole = true;
    for (size_t i = 0; i < x->size; ++i)
        whole &= json_array_append_new(inputs, json_pack("{soso}", "name", channel_name(x, i),
                                                         "share", number(shares[i]))) == 0;
    if (!whole) {
        json_decref(inputs);
        return NULL;
    }
    return json_pack("{sssIsosIsosososososo}", "node", node->name, "channel", (json_int_t)channel,
                     "target", channel_name(labels, channel % labels->size), "labels",
                     (json_int_t)score.labels, "error", number(score.error / score.labels),
                     "trivial_error", number(fmin(score.unchanged, score.scatter) / score.labels),
                     "last_label_error", number(score.unchanged / score.labels), "label_variance",
                     number(score.scatter / score.labels), "coverage",
                     number(score.covered / score.labels), "inputs", inputs);
}

/* NULL when out of memory. It has a null for a channel that could not be read. */
static json_t *explain_all(nt_engine *engine, size_t most_channels) {
    json_t *all = json_array();
    const nt_plan *plan = &engine->instance->plan;
    bool whole = all;
    for (const nt_node *node = plan->nodes; node < plan->nodes + plan->node_count; ++node) {
        if (!node->op->explain)
            continue;
        float *shares = calloc(node->edges->signal->size, sizeof *shares);
        whole &= shares != NULL;
        nt_forecast_run_score *scores = read_scores(engine, node);
        for (size_t i = 0; whole && i < nt_min_size(node->main_port->size, most_channels); ++i) {
            json_t *each =
                scores ? explain_channel(engine, node, i, scores[i].score, shares) : json_null();
            whole = json_array_append_new(all, each) == 0;
        }
        free(scores);
        free(shares);
    }
    if (whole)
        return all;
    json_decref(all);
    return NULL;
}

static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

/* It takes them out of `inputs` as it goes. */
static void print_greatest(json_t *inputs, FILE *to) {
    double least = 0;
    for (size_t printed = 0; printed < PRINTED_INPUTS && json_array_size(inputs); ++printed) {
        size_t best = 0;
        for (size_t i = 1; i < json_array_size(inputs); ++i)
            best = number_at(json_array_get(inputs, i), "share") >
                           number_at(json_array_get(inputs, best), "share")
                       ? i
                       : best;
        const json_t *input = json_array_get(inputs, best);
        const double share = number_at(input, "share");
        if (share <= least)
            break;
        fprintf(to, "%s%s %.3g %%",
                printed ? ", " : "; owed to one input alone: ", text_at(input, "name"),
                100 * share);
        least = printed ? least : LEAST_PRINTED * share;
        json_array_remove(inputs, best);
    }
}

static void print_root(const char *before, const json_t *object, const char *key, FILE *to) {
    if (json_is_number(json_object_get(object, key)))
        fprintf(to, "%s%.3g", before, sqrt(number_at(object, key)));
    else
        fprintf(to, "%sunknown", before);
}

void print_explanations(nt_engine *engine, FILE *to) {
    json_t *all = explain_all(engine, PRINTED_CHANNELS);
    for (size_t i = 0; i < json_array_size(all); ++i) {
        const json_t *each = json_array_get(all, i);
        if (number_at(each, "labels") == 0)
            continue;
        fprintf(to, "%s.%.0f, for %s", text_at(each, "node"), number_at(each, "channel"),
                text_at(each, "target"));
        print_root(": rms error ", each, "error", to);
        print_root(", against ", each, "last_label_error", to);
        print_root(" for repeating the last label and ", each, "label_variance", to);
        fprintf(to, " for the labels' mean; %.1f %% within two spreads",
                100 * number_at(each, "coverage"));
        print_greatest(json_object_get(each, "inputs"), to);
        fputc('\n', to);
    }
    json_decref(all);
}

bool add_explanations(nt_engine *engine, json_t *all) {
    json_t *forecasts = explain_all(engine, SIZE_MAX);
    if (json_array_size(forecasts) || !forecasts)
        return json_object_set_new(all, "forecasts", forecasts) == 0;
    json_decref(forecasts);
    return true;
}
