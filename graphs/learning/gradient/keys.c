/* The keys of the `learn` section. */
#include <float.h>

#include "graphs/learning/gradient/learner.h"

#define LEARN(field, type) NT_KEY(nt_learn_config, field, type)
#define POSITIVE .min = 0, .max = FLT_MAX
#define HOUR 3600

/* In the order of nt_loss_kind. */
static const char *const losses[] = {"mse", "huber", "cross_entropy", "sigmoid_mse", NULL};
static const char *const reductions[] = {"mean", "sum", NULL};
static const char *const optimizers[] = {"adamw", "sgd", NULL};

static const nt_key replay_keys[] = {
    {NT_KEY(nt_replay_config, length, NT_KEY_TICKS), .flags = NT_KEY_REQUIRED | NT_KEY_ABOVE_MIN,
     .max = 24 * HOUR, .help = "How far back windows are drawn from."},
    {NT_KEY(nt_replay_config, windows, NT_KEY_INTEGER), .default_text = "16", .min = 1,
     .max = NT_MAX_STREAMS, .help = "How many an update draws."},
};

static const nt_key_table replay = {NT_KEY_TABLE(nt_replay_config, replay_keys)};

static const nt_key keys[] = {
    {LEARN(output, NT_KEY_SOURCE), .flags = NT_KEY_TAUGHT, .help = "What should match the target."},
    {LEARN(target, NT_KEY_SOURCE), .flags = NT_KEY_LABELS,
     .help = "The labels. One that is not finite is no label."},
    {LEARN(gradient, NT_KEY_SOURCE),
     .help = "In place of `target`: the gradient of your own loss by `output`."},
    {LEARN(horizon, NT_KEY_TICKS), .flags = NT_KEY_HORIZON, .default_text = "0s", .max = HOUR,
     .help = "How long after an output its label arrives."},
    {LEARN(loss, NT_KEY_CHOICE), .default_text = "mse", .choices = losses,
     .help = "`cross_entropy` takes logits, and a class's number or each class's share. "
             "`sigmoid_mse` takes logits too."},
    {LEARN(reduction, NT_KEY_CHOICE), .default_text = "mean", .choices = reductions,
     .help = "How an update joins the losses of its channels, ticks and streams."},
    {LEARN(huber_delta, NT_KEY_NUMBER), .flags = NT_KEY_ABOVE_MIN, .default_text = "1", POSITIVE,
     .help = "The error at which `huber` turns linear."},
    {LEARN(inputs, NT_KEY_TEXT), .flags = NT_KEY_NAMED,
     .help = "For an input or node that the model acts on, the one to train on instead."},
    {LEARN(frozen, NT_KEY_TEXT), .flags = NT_KEY_LIST,
     .help = "Nodes or parameters that gradients leave alone."},
    {LEARN(window, NT_KEY_TICKS), .flags = NT_KEY_ABOVE_MIN, .max = HOUR,
     .help =
         "How far gradients go back through time. By default `every`, or with `replay` one tick."},
    {LEARN(burn_in, NT_KEY_TICKS), .max = HOUR,
     .help = "The start of a window, which has no loss. By default none, or with `gradient` all "
             "but the last `every`."},
    {LEARN(latest, NT_KEY_FLAG),
     .help =
         "Whether an update takes each stream's newest window. By default, only without `replay`."},
    {LEARN(replay, NT_KEY_RECORD), .table = &replay,
     .help = "Trains on windows drawn at random from the past."},
    {LEARN(every, NT_KEY_TICKS), .flags = NT_KEY_ABOVE_MIN, .max = HOUR,
     .help = "The time from one update to the next. By default one tick."},
    {LEARN(delay, NT_KEY_TICKS), .default_text = "0s", .max = HOUR,
     .help = "How long an update has, beside the ticks, up to `every`. With 0 it runs in settle."},
    {LEARN(optimizer, NT_KEY_CHOICE), .default_text = "adamw", .choices = optimizers,
     .help = "As PyTorch defines it."},
    {LEARN(learning_rate, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .default_text = "0.001", POSITIVE,
     .help = "The size of a step. Unless you give it, `weight_decay` or `clamp`, layers are "
             "trained in units that suit their signals."},
    {LEARN(momentum, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .default_text = "0", .max = 0.999999,
     .help = "For `sgd`."},
    {LEARN(beta1, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .default_text = "0.9", .max = 0.999999,
     .help = "For `adamw`: how slowly the mean gradient moves."},
    {LEARN(beta2, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .default_text = "0.999", .max = 0.999999,
     .help = "The same for its square."},
    {LEARN(epsilon, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .default_text = "1e-8", .min = 1e-18,
     .max = 1, .help = "For `adamw`: added to the gradient's spread."},
    {LEARN(weight_decay, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .default_text = "0", POSITIVE,
     .help = "For every trained parameter but `tau`."},
    {LEARN(clip, NT_KEY_NUMBER), .flags = NT_KEY_LIVE | NT_KEY_ABOVE_MIN, POSITIVE,
     .help = "The greatest norm of all gradients together."},
    {LEARN(clamp, NT_KEY_NUMBER), .flags = NT_KEY_LIVE | NT_KEY_ABOVE_MIN, POSITIVE,
     .help = "The greatest size of a trained value, `tau` aside."},
    {LEARN(rollback, NT_KEY_TICKS), .flags = NT_KEY_LIVE, .default_text = "1s", .max = HOUR,
     .help = "How often good parameters are kept, and how long learning pauses after going back to "
             "them. `0s` for never."},
};

static const nt_learner_calls calls = {nt_gradient_emit, nt_gradient_keep, nt_gradient_notice,
                                       nt_gradient_cost_ns};

const nt_op nt_gradient_learner_op = {
    .name = "learn",
    .help = "Trains the nodes behind one output by gradients.",
    .keys = {NT_KEY_TABLE(nt_learn_config, keys)},
    .data_size = sizeof(nt_gradient_learner),
    .can = NT_OP_BATCHES,
    .learner = &calls,
    .describe = nt_gradient_describe,
    .derive = nt_gradient_derive,
};
