/* Checks the `learn` section, and sets up its labels, windows and trained parameters. */
#include "graphs/learning/backward.h"
#include "graphs/learning/gradient/learner.h"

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
    for (size_t i = 0; i < nt_gradient_learner_op.keys.count; ++i)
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
    nt_gradient_learner *learner = node->data;
    nt_pick_arguments *pick = &learner->window.pick;
    *pick = (nt_pick_arguments){.latest = !replay || c->latest.integer ? plan->model->batch : 0,
                                .streams = plan->model->batch,
                                .steps = window_ticks(c),
                                .horizon = (uint32_t)c->horizon.integer,
                                .choices = replay ? (uint32_t)replay->length.integer : 1,
                                .seed = nt_node_seed(node)};
    pick->count = pick->latest + (replay ? (uint32_t)replay->windows.integer : 0);
    /* The live nodes have room for the gradients of one learner. */
    learner->direct = pick->steps == 1 && !pick->horizon && !replay && !c->delay.integer &&
                      learner->shadow->pass.owner == node;
    learner->window.scored = c->gradient.given && !c->burn_in.given
                                 ? (uint32_t)nt_min_size(pick->steps, ticks_or_one(&c->every))
                                 : pick->steps - (uint32_t)c->burn_in.integer;
}

static bool wire(nt_node *node, nt_failure *failure) {
    const nt_learn_config *c = node->config;
    const nt_value *label_key = c->target.given ? &c->target : &c->gradient;
    nt_plan *plan = node->plan;
    nt_gradient_learner *learner = node->data;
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
    if (!nt_signals_check_order(output, labels, &label_key->place, failure))
        return false;
    nt_signal *shadow_output = nt_pass_signal(&learner->shadow->pass, output, failure);
    nt_signal *shadow_labels =
        shadow_output ? nt_pass_signal(&learner->shadow->pass, labels, failure) : NULL;
    if (!shadow_labels)
        return false;
    shadow_output->consumed = shadow_labels->consumed = true;
    learner->scoring = (nt_scoring){.function = function,
                                    .horizon = learner->window.pick.horizon,
                                    .output = shadow_output,
                                    .labels = shadow_labels};
    nt_node_learner(node)->output = shadow_output;
    nt_node_learner(node)->labels = shadow_labels;
    nt_node_learner(node)->horizon = learner->scoring.horizon;
    if (c->target.given)
        nt_scoring_declare(&learner->scoring, node);
    if (!learner->direct)
        nt_window_add_input(&learner->window, node, NT_GATHER_LABELS, learner->window.pick.steps,
                            labels, &learner->labels);
    learner->output =
        learner->direct ? shadow_output : nt_pass_signal(&learner->window.pass, output, failure);
    return learner->output;
}

static bool has_imports(const nt_model *model) {
    return model->nodes[model->node_count - 1].import;
}

static bool fail_untrained(const nt_node *node, nt_failure *failure) {
    const nt_learn_config *c = node->config;
    const nt_plan *plan = node->plan;
    nt_failure_set(
        failure, NT_FAILED_MODEL, &c->output.place,
        "nothing can be trained: no gradient from '%s' reaches a parameter that is not frozen",
        c->output.text);
    if (nt_node_learner(node) != plan->learners)
        nt_failure_append(failure, ", or trained by an earlier learner");
    if (plan->beats.count)
        nt_failure_append(failure, "; gradients pass only between nodes with the same 'every'");
    if (has_imports(plan->model))
        nt_failure_append(failure,
                          "; an onnx node's weights are frozen unless its key 'train' names them");
    return false;
}

/* Another learner's job must not read what this one writes, nor write the same gradients. */
static bool check_unshared(const nt_node *node, const nt_node *trained, nt_failure *failure) {
    for (const nt_pass *pass = &node->plan->live_pass; pass; pass = pass->next) {
        const nt_node *copy = pass->owner ? nt_pass_copy_of(pass, trained) : trained->live;
        if (!copy || copy == trained || !(pass->replays || nt_node_goes_backward(copy)))
            continue;
        return nt_fail_model(failure, &node->place,
                             "'%s' would train node '%s', which an earlier learner runs; list this "
                             "one first",
                             node->name, trained->name);
    }
    return true;
}

static bool choose_trained(nt_node *node, nt_failure *failure) {
    const nt_learn_config *c = node->config;
    nt_gradient_learner *learner = node->data;
    nt_optimizer *optimizer = &learner->optimizer;
    if (!nt_backward_check_frozen(node->plan, &c->frozen, failure))
        return false;
    if (!nt_backward_mark(learner->output, &c->frozen))
        return fail_untrained(node, failure);
    *optimizer = (nt_optimizer){.owner = node, .adam = c->optimizer.integer == NT_OPTIMIZER_ADAMW};
    for (const nt_node *each = node->plan->first; each; each = each->next) {
        nt_tensor *tensor =
            nt_backward_passes(each, learner->output) ? each->live->tensors.first : NULL;
        for (; tensor; tensor = tensor->next_of_node) {
            if (nt_backward_trains(&c->frozen, tensor) &&
                !(check_unshared(node, each, failure) &&
                  nt_optimizer_add(optimizer, tensor, failure)))
                return false;
        }
    }
    nt_plan_mark_learned(node->plan);
    nt_optimizer_declare(optimizer, nt_node_rows(learner->output->node));
    return true;
}

static bool open_shadow(nt_node *node, nt_failure *failure) {
    const nt_value *inputs = &((const nt_learn_config *)node->config)->inputs;
    nt_gradient_learner *learner = node->data;
    const nt_learner *first = node->plan->learners;
    while (first->node->op != node->op)
        ++first;
    if (first->node != node) {
        learner->shadow = ((nt_gradient_learner *)first->node->data)->shadow;
        return !inputs->given ||
               nt_fail_model(failure, &inputs->place,
                             "'inputs' holds for all learners, so it belongs in the first");
    }
    learner->shadow = nt_pool_take(&node->plan->pool, 1, sizeof *learner->shadow);
    return learner->shadow ? nt_shadow_open(learner->shadow, node, inputs, failure)
                           : nt_fail_memory(failure);
}

bool nt_gradient_describe(nt_node *node, nt_failure *failure) {
    const nt_learn_config *c = node->config;
    nt_gradient_learner *learner = node->data;
    nt_window_pass *window = &learner->window;
    if (!open_shadow(node, failure))
        return false;
    if (has_only_inputs(c)) {
        nt_node_summarise(node, "other inputs for the nodes that adapt by themselves");
        return true;
    }
    if (!check_goal(node, c, failure) || !check_times(c, failure))
        return false;
    nt_learner_ask_for_updates(node, ticks_or_one(&c->every), (uint32_t)c->delay.integer);
    size_windows(node);
    if (!learner->direct && !nt_window_open(window, node, failure))
        return false;
    if (!wire(node, failure) ||
        (!learner->direct && !nt_window_record(window, &learner->shadow->pass, failure)) ||
        !choose_trained(node, failure))
        return false;
    nt_safeguards_declare(node);
    nt_node_summarise(node, "%s on %zu values, %u windows of %u ticks every %u", c->optimizer.text,
                      learner->optimizer.values, window->pick.count, window->pick.steps,
                      ticks_or_one(&c->every));
    return true;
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

bool nt_gradient_derive(const nt_node *node, const void *config, nt_arena *arena,
                        nt_failure *failure) {
    if (has_only_inputs(config))
        return true;
    nt_optimizer_settings settings = settings_of(config);
    nt_safeguards_set(node, config, &settings);
    NT_ARENA_COPY(arena, ((nt_gradient_learner *)node->data)->optimizer.arguments.settings,
                  &settings, 1);
    return check_goal(node, config, failure);
}
