/* Checks the `learn` section, and sets up its labels, windows and recordings. */
#include "graphs/learning/gradient/learner.h"
#include "graphs/learning/gradient/passes.h"

#define MAX_WINDOW_TICKS 4096

static uint32_t ticks_or_one(const nt_value *ticks) {
    return ticks->given ? (uint32_t)ticks->integer : 1;
}

/* With no replay, a shorter one would pass over labels. */
static uint32_t window_ticks(const nt_learn_config *c) {
    return c->window.given || c->replay.given ? ticks_or_one(&c->window) : ticks_or_one(&c->every);
}

static bool has_only_inputs(const nt_learn_config *c) {
    const nt_value *values = (const nt_value *)c;
    size_t given = 0;
    for (size_t i = 0; i < nt_learner_op.keys.count; ++i)
        given += values[i].given;
    return given == 1 && c->inputs.count;
}

static bool check_goal(const nt_node *node, const nt_learn_config *c, nt_failure *failure) {
    if (c->target.given && c->gradient.given)
        return nt_fail_model(failure, &c->gradient.place, "give 'target' or 'gradient', not both");
    if (!c->output.given || !(c->target.given || c->gradient.given))
        return nt_fail_model(failure, &node->place,
                             "'learn' needs an 'output', and a 'target' or 'gradient' for it");
    if (c->gradient.given && (c->replay.given || c->loss.given))
        return nt_fail_model(failure, &c->gradient.place,
                             c->replay.given
                                 ? "a gradient holds only for the weights that it came from, so it "
                                   "cannot go with 'replay'"
                                 : "'gradient' stands for the loss, so it cannot go with 'loss'");
    const nt_value *stray = c->optimizer.integer == NT_OPTIMIZER_ADAMW ? &c->momentum
                            : c->beta1.given                           ? &c->beta1
                            : c->beta2.given                           ? &c->beta2
                                                                       : &c->epsilon;
    return !stray->given ||
           nt_fail_model(failure, &stray->place, "optimizer '%s' does not have this key",
                         c->optimizer.text);
}

static bool check_times(const nt_learn_config *c, nt_failure *failure) {
    const nt_replay_config *replay = c->replay.data;
    if (!nt_check_past_ticks(&c->horizon, failure) || !nt_check_past_ticks(&c->every, failure) ||
        (replay && !nt_check_past_ticks(&replay->length, failure)))
        return false;
    if (c->window.integer > MAX_WINDOW_TICKS || window_ticks(c) > MAX_WINDOW_TICKS)
        return nt_fail_model(failure, c->window.given ? &c->window.place : &c->every.place,
                             "a window can have at most %d ticks", MAX_WINDOW_TICKS);
    if (c->burn_in.integer >= window_ticks(c))
        return nt_fail_model(
            failure, &c->burn_in.place,
            "'burn_in' must be shorter than 'window', or nothing would be learned");
    if (c->delay.integer > ticks_or_one(&c->every))
        return nt_fail_model(
            failure, &c->delay.place,
            "'delay' cannot be longer than 'every', since one update runs at a time");
    if (c->latest.given && !c->latest.integer && !replay)
        return nt_fail_model(failure, &c->latest.place,
                             "with neither 'latest' nor 'replay' there is nothing to learn from");
    return true;
}

static void size_windows(nt_node *node) {
    const nt_learn_config *c = node->config;
    const nt_replay_config *replay = c->replay.data;
    nt_plan *plan = node->plan;
    nt_learner *learner = node->data;
    plan->update_every = ticks_or_one(&c->every);
    plan->update_delay = (uint32_t)c->delay.integer;
    nt_pick_arguments *pick = &learner->pick;
    *pick = (nt_pick_arguments){.latest = !replay || c->latest.integer ? plan->model->batch : 0,
                                .streams = plan->model->batch,
                                .steps = window_ticks(c),
                                .horizon = (uint32_t)c->horizon.integer,
                                .choices = replay ? (uint32_t)replay->length.integer : 1,
                                .seed = nt_node_seed(node)};
    pick->count = pick->latest + (replay ? (uint32_t)replay->windows.integer : 0);
    plan->passes[NT_PASS_WINDOW] = (nt_pass){NT_PASS_WINDOW, pick->steps, pick->count};
    learner->direct = pick->steps == 1 && !pick->horizon && !replay && !plan->update_delay;
    learner->scored = c->gradient.given && !c->burn_in.given
                          ? (uint32_t)nt_min_size(pick->steps, plan->update_every)
                          : pick->steps - (uint32_t)c->burn_in.integer;
}

static bool wire(nt_node *node, nt_failure *failure) {
    const nt_learn_config *c = node->config;
    const nt_value *label_key = c->target.given ? &c->target : &c->gradient;
    nt_plan *plan = node->plan;
    nt_learner *learner = node->data;
    nt_signal *output = nt_plan_source(plan, &c->output, failure);
    nt_signal *labels = output ? nt_plan_source(plan, label_key, failure) : NULL;
    if (!labels)
        return false;
    nt_loss_function function = {c->target.given ? (nt_loss_kind)c->loss.integer : NT_LOSS_GIVEN,
                                 output->size, labels->size, (float)c->huber_delta.number};
    if (function.kind == NT_LOSS_CROSS_ENTROPY && output->size < 2)
        return nt_fail_model(failure, &c->loss.place,
                             "'cross_entropy' needs an output for each of two or more classes");
    if (labels->size != output->size &&
        (function.kind != NT_LOSS_CROSS_ENTROPY || labels->size != 1))
        return nt_fail_model(failure, &label_key->place,
                             "'%s' has size %u, and the output '%s' has size %u", label_key->text,
                             labels->size, c->output.text, output->size);
    nt_signal *taught_output = nt_pass_signal(plan, NT_PASS_SHADOW, output, failure);
    nt_signal *taught_labels =
        taught_output ? nt_pass_signal(plan, NT_PASS_SHADOW, labels, failure) : NULL;
    if (!taught_labels)
        return false;
    taught_output->consumed = taught_labels->consumed = true;
    learner->scoring = (nt_scoring){.function = function,
                                    .horizon = learner->pick.horizon,
                                    .output = taught_output,
                                    .labels = taught_labels};
    if (c->target.given)
        nt_scoring_declare(&learner->scoring, node);
    if (!learner->direct)
        nt_window_add_input(node, NT_GATHER_LABELS, learner->pick.steps, labels, &learner->labels);
    learner->output =
        learner->direct ? taught_output : nt_pass_signal(plan, NT_PASS_WINDOW, output, failure);
    return learner->output;
}

/* A signal is recorded once, however many things are gathered from it. */
static const nt_past *record(nt_node *node, const nt_signal *signal, uint32_t depth) {
    const nt_learner *learner = node->data;
    for (const nt_window_input *gathered = learner->window_inputs; gathered && gathered->recording;
         gathered = gathered->next) {
        if (gathered->recording->signal == signal)
            return gathered->recording;
    }
    const char *name = nt_pool_format(
        &node->plan->pool, "learn.replay.%s%s",
        signal->node && signal->node != signal->node->live ? "shadow." : "", signal->name);
    node->arena.exhausted |= !name;
    return name ? nt_node_past(node, name, signal, depth) : NULL;
}

static bool start_recordings(nt_node *node, nt_failure *failure) {
    nt_learner *learner = node->data;
    nt_pick_arguments *pick = &learner->pick;
    uint32_t before = 0;
    for (const nt_window_input *gathered = learner->window_inputs; gathered;
         gathered = gathered->next)
        before = gathered->kind == NT_GATHER_BEFORE && gathered->steps > before ? gathered->steps
                                                                                : before;
    const uint32_t depth = pick->horizon + pick->choices + pick->steps - 1 + before;
    for (nt_window_input *gathered = learner->window_inputs; gathered; gathered = gathered->next) {
        const nt_signal *taught =
            nt_pass_signal(node->plan, NT_PASS_SHADOW, gathered->live, failure);
        if (!taught)
            return false;
        gathered->recording = record(node, taught, depth);
    }
    /* It is recorded whole, at the head of the frame's inputs, as if it were one stream. */
    learner->clock =
        (nt_signal){.name = "clock",
                    .element = NT_ELEMENT_U32,
                    .size = (uint32_t)(nt_clock_bytes(pick->streams) / sizeof(uint32_t))};
    learner->clocks = nt_node_past_of_rows(node, "clocks", &learner->clock, depth, 1);
    NT_ARENA_SCRATCH(&node->arena, pick->windows, pick->count);
    nt_arena_scratch(&node->arena, &learner->window_clock, nt_clock_bytes(pick->count), 1);
    return true;
}

bool nt_learner_describe(nt_node *node, nt_failure *failure) {
    const nt_learn_config *c = node->config;
    const nt_learner *learner = node->data;
    if (!nt_pass_replace_inputs(node->plan, &c->inputs, failure))
        return false;
    if (has_only_inputs(c)) {
        nt_node_summarise(node, "other inputs for the nodes that adapt by themselves");
        return true;
    }
    if (!check_goal(node, c, failure) || !check_times(c, failure))
        return false;
    size_windows(node);
    return wire(node, failure) && (learner->direct || start_recordings(node, failure)) &&
           nt_learner_choose_trained(node, failure);
}

static nt_optimizer_settings settings_of(const nt_learn_config *c) {
    bool adam = c->optimizer.integer == NT_OPTIMIZER_ADAMW;
    return (nt_optimizer_settings){.adam = adam,

                                   .rate = (float)c->learning_rate.number,
                                   .beta1 = (float)(adam ? c->beta1.number : c->momentum.number),
                                   .beta2 = (float)c->beta2.number,
                                   .rest1 = (float)(1 - c->beta1.number),
                                   .rest2 = (float)(1 - c->beta2.number),
                                   .log_beta1 = (float)log(c->beta1.number),
                                   .log_beta2 = (float)log(c->beta2.number),
                                   .epsilon = (float)c->epsilon.number,
                                   .weight_decay = (float)c->weight_decay.number,
                                   .clip = c->clip.given ? (float)c->clip.number : INFINITY,
                                   .clamp = c->clamp.given ? (float)c->clamp.number : INFINITY,
                                   .rollback_interval = (uint32_t)nt_divide_up(
                                       (size_t)c->rollback.integer, ticks_or_one(&c->every))};
}

bool nt_learner_derive(const nt_node *node, const void *config, nt_arena *arena,
                       nt_failure *failure) {
    if (has_only_inputs(config))
        return true;
    nt_optimizer_settings settings = settings_of(config);
    nt_learner_set_safeguards(node, config, &settings);
    NT_ARENA_COPY(arena, ((nt_learner *)node->data)->optimizer.settings, &settings, 1);
    return check_goal(node, config, failure);
}
