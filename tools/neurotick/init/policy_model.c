/* The model for an ONNX file: the one that the library opens it as, with the user's period and
 * state, a path that holds from the model's folder, and comments. */
#include <ctype.h>
#include <string.h>

#include "graphs/model/suggest.h"
#include "graphs/ops/onnx.h"
#include "runtime/engine/engine.h"
#include "runtime/onnx/import/onnx.h"
#include "tools/neurotick/init/starter.h"

typedef struct policy {
    starter *s;
    const nt_model *model; /* the library's */
    const nt_onnx_config *config;
    const char **fed_by; /* for each of its inputs: the output that --state names, or NULL */
    bool *feeds;         /* for each of its outputs */
} policy;

static const char *graph_input(const policy *p, size_t input) {
    return p->config->from.items[input].name;
}

static const char *output_port(const policy *p, size_t output) {
    return strchr(p->model->outputs[output].source->text, '.') + 1;
}

static size_t output_size(const policy *p, const nt_engine *engine, size_t output) {
    return nt_plan_find_signal(&engine->instance->plan, p->model->outputs[output].source->text)
        ->size;
}

/* A port has its output's name, in letters, digits and '_'. */
static bool is_port_of(const char *port, const char *name) {
    port += isdigit((unsigned char)*name) && *port == '_';
    for (; *name && *port == (isalnum((unsigned char)*name) ? *name : '_'); ++name)
        ++port;
    return !*name && !*port;
}

static bool is_guessed(const policy *p, const char *input) {
    for (size_t i = 0; i < p->config->state.count; ++i) {
        if (strcmp(p->config->state.items[i].name, input) == 0)
            return true;
    }
    return false;
}

/* An output that the graph lacks is refused when the model is tried. */
static bool take_state(policy *p, const char *pair) {
    starter *s = p->s;
    const char *equals = strchr(pair, '=');
    if (!equals)
        return nt_fail(&s->failure, NT_FAILED_ARGUMENT, "--state needs IN=OUT, not '%s'", pair);
    const char *input = nt_pool_text(&s->pool, pair, (size_t)(equals - pair));
    if (!input)
        return nt_fail_memory(&s->failure);
    for (size_t i = 0; i < p->model->output_count; ++i)
        p->feeds[i] |= is_port_of(output_port(p, i), equals + 1);
    nt_suggestion suggestion = {.unknown = input};
    for (size_t i = 0; i < p->config->from.count; ++i) {
        if (strcmp(graph_input(p, i), input) == 0) {
            p->fed_by[i] = equals + 1;
            return true;
        }
        nt_suggestion_offer(&suggestion, graph_input(p, i));
    }
    return is_guessed(p, input) ||
           nt_fail_suggesting(&s->failure, NT_FAILED_DATA, &(nt_place){.file = s->source},
                              &suggestion, "the graph has no input '%.80s'", input);
}

/* Sizes alone do not show state, and a wrong guess would feed a robot nonsense. */
static void doubt_state(const policy *p, const nt_engine *engine, size_t input) {
    if (!input || p->model->inputs[input].size == 1 || p->config->state.count)
        return;
    for (size_t i = 1; i < p->model->output_count; ++i) {
        if (p->feeds[i] || output_size(p, engine, i) != p->model->inputs[input].size)
            continue;
        starter_doubt(p->s, 2,
                      "Input '%.80s' has the size of output '%.80s'. If it is state, give --state "
                      "IN=OUT.",
                      graph_input(p, input), output_port(p, i));
        return;
    }
}

static void write_inputs(const policy *p, const nt_engine *engine) {
    starter *s = p->s;
    const int64_t period_ns = s->r->init.period_ns;
    fputs("version: 1\n\n", s->to);
    if (period_ns <= 0)
        starter_doubt(s, 0,
                      "ONNX does not state a period, so 20ms is assumed; give --period the "
                      "one that it was trained at.");
    fprintf(s->to, "period: %s\n\n",
            spell_duration(period_ns > 0 ? period_ns : p->model->period_ns).text);
    starter_comment(
        s, 0,
        "The graph's inputs, each flat. In a log, input `x` reads the columns x.0, x.1 and so on,");
    starter_comment(s, 0, "unless you give it `columns: [...]` in place of its size.");
    fputs("inputs:\n", s->to);
    for (size_t i = 0; i < p->model->input_count; ++i) {
        if (p->fed_by[i])
            continue;
        doubt_state(p, engine, i);
        fputs("  ", s->to);
        put_scalar(s->to, p->model->inputs[i].name);
        fprintf(s->to, ": {size: %u}\n", p->model->inputs[i].size);
    }
}

static void write_pair(FILE *to, const char *heading, size_t *count, const char *key,
                       const char *value) {
    if (!(*count)++)
        fprintf(to, "    %s\n", heading);
    fputs("      ", to);
    put_scalar(to, key);
    fputs(": ", to);
    put_scalar(to, value);
    fputc('\n', to);
}

static void write_node(const policy *p, const char *path) {
    static const char from[] = "from: # the source of each of the graph's inputs";
    static const char state[] =
        "state: # each input gets that output of the tick before, at first 0";
    FILE *to = p->s->to;
    fputs("\nnodes:\n  policy:\n    op: onnx\n    file: ", to);
    put_scalar(to, path);
    fputc('\n', to);
    size_t sources = 0;
    for (size_t i = 0; i < p->config->from.count; ++i) {
        if (!p->fed_by[i])
            write_pair(to, from, &sources, graph_input(p, i), p->config->from.items[i].text);
    }
    size_t states = 0;
    for (size_t i = 0; i < p->config->state.count; ++i)
        write_pair(to, state, &states, p->config->state.items[i].name,
                   p->config->state.items[i].text);
    for (size_t i = 0; i < p->config->from.count; ++i) {
        if (p->fed_by[i])
            write_pair(to, state, &states, graph_input(p, i), p->fed_by[i]);
    }
    starter_comment(
        p->s, 4,
        "Its weights are frozen. To fine-tune some, name them in `train`, and add `learn`.");
}

static void write_outputs(const policy *p, const nt_engine *engine) {
    FILE *to = p->s->to;
    fputs("\n# Before a robot obeys an output, give it `min`, `max`, `max_rate` and `fallback`.\n"
          "outputs:\n",
          to);
    for (size_t i = 0; i < p->model->output_count; ++i) {
        if (p->feeds[i])
            continue;
        fputs("  ", to);
        put_scalar(to, p->model->outputs[i].name);
        fprintf(to, ": {from: %s} # size %zu\n", p->model->outputs[i].source->text,
                output_size(p, engine, i));
    }
}

static bool rewrite(starter *s, const nt_engine *engine, const char *path) {
    policy p = {.s = s, .model = engine->instance->plan.model};
    p.config = nt_plan_find_node(&engine->instance->plan, "policy", strlen("policy"))->config;
    p.fed_by = nt_pool_take(&s->pool, p.model->input_count + 1, sizeof *p.fed_by);
    p.feeds = nt_pool_take(&s->pool, p.model->output_count + 1, sizeof *p.feeds);
    if (!p.fed_by || !p.feeds)
        return nt_fail_memory(&s->failure);
    for (size_t i = 0; i < s->r->init.states.count; ++i) {
        if (!take_state(&p, s->r->init.states.items[i]))
            return false;
    }
    starter_comment(s, 0, "Runs %s. With no --input, its inputs are 0.", s->source);
    starter_suggest_run(s, (const char *[]){"--ticks", "100", "--report", "report.html", NULL});
    write_inputs(&p, engine);
    write_node(&p, path);
    write_outputs(&p, engine);
    return true;
}

static nt_engine *open_as_it_is(starter *s) {
    size_t length = 0;
    const char *text = nt_onnx_starter_model(s->source, &length, &s->pool, &s->failure);
    if (!text)
        return NULL;
    const char *slash = strrchr(s->source, '/');
    const char *beside = nt_pool_format(&s->pool, "%.*smodel.yaml",
                                        slash ? (int)(slash + 1 - s->source) : 0, s->source);
    if (!beside) {
        (void)nt_fail_memory(&s->failure);
        return NULL;
    }
    return starter_open_text(s, text, beside);
}

bool write_policy_model(starter *s) {
    const char *path = starter_path(s, s->source);
    nt_engine *engine = path ? open_as_it_is(s) : NULL;
    const bool written = engine && rewrite(s, engine, path);
    nt_close(engine);
    return written && starter_check(s);
}
