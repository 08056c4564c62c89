/* Lists what a window needs, records that at each tick, and gathers it for an update. */
#include "graphs/learning/window.h"

bool nt_window_add_input(nt_window_pass *window, nt_node *node, nt_gather_kind kind, uint32_t steps,
                         nt_signal *live, void *binding) {
    nt_window_input *input = nt_pool_take(&node->plan->pool, 1, sizeof *input);
    const size_t rows = (size_t)steps * window->pass.streams;
    node->arena.exhausted |= !input || rows > NT_MAX_VALUES / nt_signal_words(live);
    if (node->arena.exhausted)
        return false;
    *input = (nt_window_input){.kind = kind, .steps = steps, .live = live, .binding = binding};
    NT_APPEND(nt_window_input, window->inputs, input);
    nt_arena_scratch(&node->arena, binding, rows * nt_signal_words(live), sizeof(float));
    return true;
}

/* A window's steps are its owner's runs, and its job must read nothing that another learner writes.
 */
static bool can_copy(const nt_node *node, const nt_node *owner) {
    bool can = node->op->can & NT_OP_COPYABLE && node->beat == owner->beat;
    for (const nt_tensor *tensor = node->tensors.first; tensor; tensor = tensor->next_of_node)
        can &= !tensor->claim;
    return can;
}

/* An input, or the port of a node that cannot be copied, is gathered as a port of the owner. */
static nt_signal *window_signal(nt_pass *pass, nt_signal *live, nt_failure *failure) {
    if (live->node && can_copy(live->node, pass->owner))
        return nt_pass_copy(pass, live, failure);
    nt_node *owner = pass->owner;
    nt_signal *signal = nt_pool_take(&owner->plan->pool, 1, sizeof *signal);
    if (signal)
        *signal = (nt_signal){.name = live->name,
                              .node = owner,
                              .element = live->element,
                              .size = live->size,
                              .indices = live->indices,
                              .fingerprint = live->fingerprint,
                              .names = live->names,
                              .live = live};
    if (signal && nt_window_add_input((nt_window_pass *)pass, owner, NT_GATHER_STEPS, pass->steps,
                                      live, &signal->storage))
        return signal;
    nt_failure_set(failure, NT_FAILED_MEMORY, &owner->place,
                   "out of memory for the windows of '%s'", live->name);
    return NULL;
}

static bool window_past(nt_node *copy, nt_past *past) {
    return nt_window_add_input((nt_window_pass *)copy->pass, copy, NT_GATHER_BEFORE,
                               past->ring.depth, past->signal->live, &past->ring.values);
}

static const nt_tensor *window_steady(nt_node *copy, const nt_tensor *tensor) {
    nt_tensor_copy *copied = nt_pool_take(&copy->plan->pool, 1, sizeof *copied);
    copy->arena.exhausted |= !copied;
    if (!copied)
        return NULL;
    *copied = (nt_tensor_copy){.from = tensor, .copy = {.binding = &copied->data}};
    nt_arena_scratch(&copy->arena, &copied->data, tensor->bytes, 1);
    NT_APPEND(nt_tensor_copy, ((nt_window_pass *)copy->pass)->tensor_copies, copied);
    return &copied->copy;
}

bool nt_window_open(nt_window_pass *window, nt_node *owner, nt_failure *failure) {
    static const nt_pass_calls calls = {window_signal, window_past, window_steady};
    window->pass = (nt_pass){.owner = owner,
                             .calls = &calls,
                             .steps = window->pick.steps,
                             .streams = window->pick.count,
                             .replays = true,
                             .state_prefix = "shadow_"};
    return nt_pass_open(&window->pass, failure);
}

/* A signal is recorded once, however many things are gathered from it. */
static const nt_past *record(const nt_window_pass *window, const nt_signal *signal,
                             uint32_t depth) {
    for (const nt_window_input *input = window->inputs; input && input->recording;
         input = input->next) {
        if (input->recording->signal == signal)
            return input->recording;
    }
    nt_node *owner = window->pass.owner;
    const bool is_copy = signal->node && signal->node != signal->node->live;
    const char *name = nt_pool_format(&owner->plan->pool, "%s.replay.%s%s", owner->name,
                                      is_copy ? "shadow." : "", signal->name);
    owner->arena.exhausted |= !name;
    return name ? nt_node_past(owner, name, signal, depth) : NULL;
}

bool nt_window_record(nt_window_pass *window, nt_pass *source, nt_failure *failure) {
    nt_node *owner = window->pass.owner;
    nt_pick_arguments *pick = &window->pick;
    uint32_t before = 0;
    for (const nt_window_input *input = window->inputs; input; input = input->next)
        before = input->kind == NT_GATHER_BEFORE && input->steps > before ? input->steps : before;
    const uint32_t depth = pick->horizon + pick->choices + pick->steps - 1 + before;
    for (nt_window_input *input = window->inputs; input; input = input->next) {
        const nt_signal *signal = nt_pass_signal(source, input->live, failure);
        if (!signal)
            return false;
        input->recording = record(window, signal, depth);
    }
    /* The owner's clock lies among the frame's inputs, and is recorded whole, as one stream. */
    window->clock =
        (nt_signal){.name = "clock",
                    .element = NT_ELEMENT_U32,
                    .input_offset = owner->beat ? owner->beat->clock_offset : 0,
                    .size = (uint32_t)(nt_clock_bytes(pick->streams) / sizeof(uint32_t))};
    window->clocks = nt_node_past_of_rows(owner, "clocks", &window->clock, depth, 1);
    NT_ARENA_SCRATCH(&owner->arena, pick->windows, pick->count);
    nt_arena_scratch(&owner->arena, &window->pass.clock, nt_clock_bytes(pick->count), 1);
    return true;
}

void nt_window_emit_start(const nt_window_pass *window, nt_emitter *emitter,
                          nt_survey_status *status) {
    nt_pick_arguments pick = window->pick;
    pick.clock = nt_emit_clock(emitter);
    pick.clocks = window->clocks->ring;
    pick.window_clock = window->pass.clock;
    nt_emit(emitter, &nt_pick_kernel, &pick);
    const size_t first = emitter->steps->count;
    for (const nt_tensor_copy *copied = window->tensor_copies; copied; copied = copied->next)
        nt_emit_copy(emitter, nt_tensor_data(&copied->copy), nt_tensor_data(copied->from),
                     copied->from->bytes);
    for (const nt_window_input *input = window->inputs; input; input = input->next) {
        nt_gather_arguments gather = {.kind = input->kind,
                                      .steps = input->steps,
                                      .count = pick.count,
                                      .size = nt_signal_words(input->live),
                                      .horizon = pick.horizon,
                                      .scored = window->scored,
                                      .windows = pick.windows,
                                      .from = input->recording->ring,
                                      .clocks = pick.clocks,
                                      .surveys = nt_tensor_data(input->survey),
                                      .survey_status = status,
                                      .to = nt_bound_address(input->binding)};
        nt_emit(emitter, &nt_gather_kernel, &gather);
    }
    nt_emit_side_by_side(emitter, first);
}

uint32_t nt_window_keep(const nt_window_pass *window, const nt_node *owner,
                        nt_tensor_matches *matches) {
    bool whole = true;
    for (const nt_tensor *tensor = owner->tensors.first; tensor; tensor = tensor->next_of_node)
        whole &= !(tensor->flags & NT_TENSOR_RING) || nt_matches_find(matches, tensor);
    /* The newest window reaches back less far than the replay that others are drawn from. */
    const size_t choices = window->pick.choices;
    size_t spoiled = 0;
    for (const nt_tensor *tensor = owner->tensors.first; !whole && tensor;
         tensor = tensor->next_of_node) {
        if (!(tensor->flags & NT_TENSOR_RING))
            continue;
        nt_matches_drop(matches, tensor);
        const size_t depth = tensor->shape[0];
        spoiled = nt_max_size(spoiled, depth >= choices && choices ? depth - choices + 1 : depth);
    }
    return (uint32_t)spoiled;
}
