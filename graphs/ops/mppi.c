/* op: mppi. Plans by rolling the model's own nodes out, under many noisy sequences of actions. */
#include "kernels/mppi/mppi.h"

#include "graphs/plan/rollout/rollout.h"

#define KNOTS 12 /* over a horizon, by default */
#define OPERATION_NS 0.05
#define GPU_STEP_NS 2000

typedef struct config {
    nt_value from, next, cost, final_cost, min, max, horizon, rollouts, noise, smoothing,
        temperature, explore, precision;
} config;

static const char *const precisions[] = {"f16", "f32", NULL};

#define MPPI(field, type) NT_KEY(config, field, type)
#define BOUND (NT_KEY_REQUIRED | NT_KEY_LIST | NT_KEY_LIVE)

static const nt_key keys[] = {
    {MPPI(from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED, .help = "The state."},
    {MPPI(next, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED,
     .help =
         "The state a tick later, as other nodes work it out from `from` and this node's action."},
    {MPPI(cost, NT_KEY_SOURCE), .flags = NT_KEY_LIST,
     .help = "Signals whose channels are added up at each step."},
    {MPPI(final_cost, NT_KEY_SOURCE), .flags = NT_KEY_LIST,
     .help = "Those that are added at the last step alone."},
    {MPPI(min, NT_KEY_NUMBER), .flags = BOUND, .min = -1e30, .max = 1e30,
     .help = "The least action. The action has a channel for each of `min`, `max` or `names`."},
    {MPPI(max, NT_KEY_NUMBER), .flags = BOUND, .min = -1e30, .max = 1e30, .help = "The greatest."},
    {MPPI(horizon, NT_KEY_TICKS), .flags = NT_KEY_ABOVE_MIN, .default_text = "48ticks", .max = 1e7,
     .help = "How far it looks ahead: up to 1,000 ticks."},
    {MPPI(rollouts, NT_KEY_INTEGER), .default_text = "256", .min = 2, .max = NT_MPPI_MAX_ROLLOUTS,
     .help = "How many futures it tries at each tick."},
    {MPPI(noise, NT_KEY_NUMBER), .flags = NT_KEY_LIVE | NT_KEY_LIST, .default_text = "0.5",
     .max = 10,
     .help = "The standard deviation of the boldest rollouts, as a share of the action's range."},
    {MPPI(smoothing, NT_KEY_TICKS), .flags = NT_KEY_ABOVE_MIN, .max = 1e7,
     .help = "The time from one draw of noise to the next. By default a twelfth of `horizon`."},
    {MPPI(temperature, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .default_text = "0.05", .min = 1e-6,
     .max = 1e6, .help = "As a share of the costs' spread. Higher averages more rollouts."},
    {MPPI(explore, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .default_text = "1", .max = 10,
     .help = "How much of `noise` it adds to its action while a model that starts untrained knows "
             "nothing."},
    {MPPI(precision, NT_KEY_CHOICE), .default_text = "f32", .choices = precisions,
     .help = "Of the factors in a GPU's layers. `f16` uses tensor cores, and suits values near "
             "unit size."},
};

typedef struct mppi_node {
    const nt_signal *state;
    const nt_signal *next;
    const nt_action *action;
    nt_rollout *rollout;
    nt_mppi_arguments arguments;
} mppi_node;

static bool size_up(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    mppi_node *mppi = node->data;
    const nt_value *names = nt_node_given_names(node);
    const size_t actions =
        nt_max_size(nt_max_size(c->min.count, c->max.count), names ? names->count : 0);
    if (!actions || actions > NT_MPPI_MAX_ACTIONS)
        return nt_fail_model(failure, &c->min.place, "an action has between 1 and %d channels",
                             NT_MPPI_MAX_ACTIONS);
    if (c->horizon.integer > NT_MPPI_MAX_STEPS)
        return nt_fail_model(failure, &c->horizon.place,
                             "'horizon' is %lld steps, and can be at most %d; give the planner and "
                             "its nodes a longer 'every'",
                             (long long)c->horizon.integer, NT_MPPI_MAX_STEPS);
    if (!c->cost.count && !c->final_cost.count)
        return nt_fail_model(failure, &node->place, "node '%s' needs a 'cost' or a 'final_cost'",
                             node->name);
    const size_t steps = (size_t)c->horizon.integer;
    if (steps * mppi->state->size > NT_MAX_CHANNELS)
        return nt_fail_model(failure, &c->horizon.place,
                             "its path would have more than 2^24 values");
    const size_t knot_steps =
        c->smoothing.given ? (size_t)c->smoothing.integer : nt_divide_up(steps, KNOTS);
    mppi->arguments = (nt_mppi_arguments){.rollouts = (uint32_t)c->rollouts.integer,
                                          .steps = (uint32_t)steps,
                                          .knot_steps = (uint32_t)nt_min_size(knot_steps, steps),
                                          .actions = (uint32_t)actions,
                                          .states = mppi->state->size,
                                          .seed = (uint32_t)nt_node_seed(node)};
    return true;
}

/* The action means the same whatever the costs, so what was learned of it outlasts their edits. */
static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    mppi_node *mppi = node->data;
    nt_mppi_arguments *a = &mppi->arguments;
    mppi->state = nt_node_data(node, &c->from, 0, failure);
    if (!mppi->state || !size_up(node, failure))
        return false;
    nt_node_output(node, "y", a->actions, 0);
    nt_signal *path = nt_node_output(node, "path", a->steps * a->states, mppi->state->fingerprint);
    if (path) {
        path->consumed = true;
        path->path_of = mppi->state;
    }
    nt_node_output(node, "cost", 1, 0);
    nt_node_output(node, "samples", 1, 0);
    nt_node_declare(
        node,
        (nt_tensor_spec){
            "plans", NT_ELEMENT_F32, NT_TENSOR_STATE, {2, a->steps, a->actions}, 0, &a->plans});
    return true;
}

static bool derive(const nt_node *node, const void *keys_given, nt_arena *arena,
                   nt_failure *failure) {
    const config *c = keys_given;
    nt_mppi_arguments *a = &((mppi_node *)node->data)->arguments;
    float min[NT_MPPI_MAX_ACTIONS];
    float max[NT_MPPI_MAX_ACTIONS];
    float noise[NT_MPPI_MAX_ACTIONS];
    if (!nt_read_per_channel(&c->min, a->actions, min, failure) ||
        !nt_read_per_channel(&c->max, a->actions, max, failure) ||
        !nt_read_per_channel(&c->noise, a->actions, noise, failure))
        return false;
    nt_mppi_channel *channels = NT_ARENA_ADD(arena, a->channels, a->actions);
    for (uint32_t i = 0; channels && i < a->actions; ++i) {
        if (min[i] > max[i])
            return nt_fail_model(failure, &c->max.place, "'min' is above 'max' for channel %u", i);
        channels[i] = (nt_mppi_channel){min[i], max[i], noise[i] * (max[i] - min[i])};
    }
    const nt_mppi_settings settings = {(float)c->temperature.number, (float)c->explore.number};
    NT_ARENA_COPY(arena, a->settings, &settings, 1);
    return true;
}

static bool close_loop(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    mppi_node *mppi = node->data;
    nt_mppi_arguments *a = &mppi->arguments;
    nt_signal *next = nt_plan_source(node->plan, &c->next, failure);
    if (!next || !nt_signals_check_order(mppi->state, next, &c->next.place, failure))
        return false;
    if (next->size != a->states)
        return nt_fail_model(failure, &c->next.place,
                             "'%s' has size %u, and the state '%s' has size %u", c->next.text,
                             next->size, c->from.text, a->states);
    next->consumed = true;
    mppi->next = next;
    mppi->action = nt_node_action(node);
    if (!mppi->action)
        return nt_fail_memory(failure);
    nt_rollout_summary summary;
    mppi->rollout = nt_rollout_lower(
        &(nt_rollout_request){node, mppi->action, mppi->state, next, &c->cost, &c->final_cost},
        &summary, failure);
    if (!mppi->rollout)
        return false;
    a->action_slot = summary.action_slot;
    a->next_slot = summary.next_slot;
    node->cost.tick_ns =
        OPERATION_NS * (summary.operations + 50.0 * a->actions) * a->rollouts * a->steps;
    node->cost.gpu_act_ns = (GPU_STEP_NS + 0.2 * summary.operations) * a->steps;
    return true;
}

/* They are there whether or not it explores, so that a checkpoint fits with and without `weights`.
 */
static void declare_doubts(nt_node *node) {
    mppi_node *mppi = node->data;
    nt_mppi_arguments *a = &mppi->arguments;
    const uint64_t fingerprint = mppi->next->fingerprint;
    float *ignorance = nt_node_tensor(
        node,
        (nt_tensor_spec){
            "ignorance", NT_ELEMENT_F32, NT_TENSOR_LEARNING, {1}, fingerprint, &a->ignorance});
    if (ignorance)
        *ignorance = nt_rollout_starts_untrained(mppi->rollout);
    nt_node_declare(
        node,
        (nt_tensor_spec){
            "doubts", NT_ELEMENT_F32, NT_TENSOR_LEARNING, {a->states, 2}, fingerprint, &a->doubts});
    float *expected = nt_node_tensor(node, (nt_tensor_spec){"expected",
                                                            NT_ELEMENT_F32,
                                                            NT_TENSOR_STATE,
                                                            {2, a->states},
                                                            fingerprint,
                                                            &a->expected});
    for (size_t i = 0; expected && i < 2 * (size_t)a->states; ++i)
        expected[i] = NAN;
}

static size_t workspace_floats(const nt_mppi_arguments *a, const nt_target *target) {
    if (!target->cuda)
        return (size_t)nt_target_threads(target) * a->program.slots * NT_MPPI_CPU_ROLLOUTS;
    const size_t warps = nt_divide_up(a->rollouts, NT_MPPI_WARP_ROLLOUTS);
    return nt_mppi_fits_on_chip(a, target) ? 1 : warps * nt_mppi_warp_bytes(a) / sizeof(float);
}

static bool lay_out(nt_node *node) {
    const config *c = node->config;
    const nt_target *target = &node->plan->target;
    mppi_node *mppi = node->data;
    nt_mppi_arguments *a = &mppi->arguments;
    const bool halves =
        nt_rollout_lay_out(mppi->rollout, target->cuda && !c->precision.integer, &a->program);
    NT_ARENA_SCRATCH(&node->arena, a->costs, nt_round_up(a->rollouts, NT_MPPI_CPU_ROLLOUTS));
    NT_ARENA_SCRATCH(&node->arena, a->weights, a->rollouts + 1);
    NT_ARENA_SCRATCH(&node->arena, a->workspace, workspace_floats(a, target));
    declare_doubts(node);
    const char *path = !target->cuda ? "across a CPU's vectors"
                       : nt_mppi_fits_on_chip(a, target)
                           ? "fused in shared memory"
                           : "too large for shared memory, so in global memory";
    return nt_node_summarise(
        node, "%u rollouts of %u steps%s, each of %u instructions, %s, %s", a->rollouts, a->steps,
        mppi->action->has_rate ? " within 'max_rate'" : "",
        a->program.starts[NT_SECTION_FINAL] - a->program.starts[NT_SECTION_STEP], path,
        a->program.network.tiles ? "on tensor cores, with a network in registers"
        : halves                 ? "on tensor cores"
                                 : "in f32");
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    const mppi_node *mppi = node->data;
    const nt_signal *y = node->main_port;
    nt_mppi_arguments a = mppi->arguments;
    a.clock = nt_emit_clock(emitter);
    a.limits = nt_emit_input(emitter, mppi->action->limits_offset);
    a.y = nt_emit_address(emitter, y);
    a.path = nt_emit_address(emitter, y->next_port);
    a.cost = nt_emit_address(emitter, y->next_port->next_port);
    a.samples = nt_emit_address(emitter, y->next_port->next_port->next_port);
    a.state = nt_emit_address(emitter, mppi->state);
    a.next = nt_emit_address(emitter, mppi->next);
    if (emitter->phase == NT_PHASE_ACT) {
        nt_mppi_arguments *own = nt_emit(emitter, &nt_mppi_rollouts_kernel, &a);
        if (own)
            nt_rollout_emit_loads(mppi->rollout, emitter, &own->program);
        nt_emit(emitter, &nt_mppi_choose_kernel, &a);
    } else if (emitter->phase == NT_PHASE_SETTLE) {
        nt_emit(emitter, &nt_mppi_shift_kernel, &a);
    } else if (emitter->phase == NT_PHASE_PREPARE && a.program.packing_count) {
        nt_mppi_arguments *own = nt_emit(emitter, &nt_mppi_pack_kernel, &a);
        if (own)
            nt_rollout_emit_packings(mppi->rollout, emitter, &own->program);
    }
}

const nt_op nt_mppi_op = {
    .name = "mppi",
    .help =
        "Predictive control through other nodes of the model. Its ports are the action `y`, the "
        "planned `path`, that one's `cost`, and the effective number of `samples`.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(mppi_node),
    .can = NT_OP_RESETS_BY_CLOCK | NT_OP_CLOSES_LAST,
    .describe = describe,
    .close_loop = close_loop,
    .derive = derive,
    .lay_out = lay_out,
    .emit = emit,
};
