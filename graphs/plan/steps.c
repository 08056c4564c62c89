/* Turns a routine of a plan into steps. */
#include "graphs/plan/steps.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/copy/copy.h"
#include "kernels/copy/ship_spikes.h"
#include "kernels/replay/replay.h"

void *nt_emit(nt_emitter *emitter, const nt_kernel *kernel, const void *arguments) {
    nt_steps *steps = emitter->steps;
    void *copy = nt_pool_take(&steps->arguments, 1, kernel->argument_size);
    if (!copy ||
        !nt_reserve(&steps->items, &steps->capacity, steps->count + 1, sizeof(nt_kernel_step))) {
        emitter->tables->exhausted = true;
        return NULL;
    }
    steps->items[steps->count++] = (nt_kernel_step){kernel, copy, emitter->node, false, 0};
    return memcpy(copy, arguments, kernel->argument_size);
}

void nt_emit_side_by_side(nt_emitter *emitter, size_t first) {
    for (size_t i = first + 1; i < emitter->steps->count; ++i)
        emitter->steps->items[i].beside = true;
}

void nt_emit_in_background(nt_emitter *emitter, size_t first, size_t end) {
    for (size_t i = first; i < end; ++i)
        emitter->steps->items[i].slack = emitter->steps->count - 1 - i;
}

/* A port that only the host reads is written straight into the frame. */
static bool lives_in_frame(const nt_signal *signal) {
    return signal->node && signal->published && !signal->consumed;
}

static char *inputs_of(const nt_emitter *emitter) {
    return emitter->frame.across_bus ? emitter->plan->staged_inputs : emitter->frame.inputs;
}

const nt_clock *nt_emit_clock(const nt_emitter *emitter) {
    const nt_node *node = emitter->node;
    if (node && node->pass->clock)
        return node->pass->clock;
    return (const nt_clock *)(inputs_of(emitter) +
                              (node && node->beat ? node->beat->clock_offset : 0));
}

const float *nt_emit_input(const nt_emitter *emitter, size_t offset) {
    return (const float *)(inputs_of(emitter) + offset);
}

void *nt_emit_address(const nt_emitter *emitter, const nt_signal *signal) {
    if (!signal)
        return NULL;
    if (nt_plan_ships(emitter->plan, signal))
        return signal->staged;
    if (signal->node)
        return lives_in_frame(signal) ? emitter->frame.outputs + signal->output_offset
                                      : signal->storage;
    return inputs_of(emitter) + signal->input_offset;
}

void *nt_emit_echo(const nt_emitter *emitter, const nt_signal *signal) {
    return signal->echoed && !signal->bounded_by && signal->published && !lives_in_frame(signal)
               ? emitter->frame.outputs + signal->output_offset
               : NULL;
}

uint32_t *nt_emit_steps(const nt_emitter *emitter, const nt_signal *signal) {
    uint32_t *bits = nt_plan_ships(emitter->plan, signal)
                         ? signal->staged
                         : (uint32_t *)(emitter->frame.outputs + signal->output_offset);
    return bits + nt_steps_start((size_t)signal->size * emitter->plan->model->batch);
}

void nt_emit_copy(nt_emitter *emitter, void *to, const void *from, size_t bytes) {
    nt_emit(emitter, &nt_copy_kernel,
            &(nt_copy_arguments){.from = from, .to = to, .words = bytes / sizeof(uint32_t)});
}

/* Reads across the bus are slow, and those of one address queue up. So one copy serves them all. */
static void stage_inputs(nt_emitter *emitter) {
    const nt_plan *plan = emitter->plan;
    if (emitter->frame.across_bus)
        nt_emit_copy(emitter, plan->staged_inputs, emitter->frame.inputs, plan->input_bytes);
}

/* Whether it is a slow node, and these steps are for the ticks between its runs. */
static bool rests(const nt_emitter *emitter, const nt_node *node) {
    return node && !node->pass->replays && !nt_beat_is_due(node->beat, emitter->frame.due);
}

static void publish(nt_emitter *emitter) {
    char *outputs = emitter->frame.outputs;
    const size_t first = emitter->steps->count;
    for (const nt_signal *signal = emitter->plan->signals; signal; signal = signal->next) {
        const bool written = lives_in_frame(signal) || signal->echoed || signal->bounded_by;
        if (signal->published && !nt_plan_ships(emitter->plan, signal) &&
            (!written || rests(emitter, signal->node)))
            nt_emit_copy(emitter, outputs + signal->output_offset, nt_emit_address(emitter, signal),
                         signal->bytes);
    }
    for (const nt_export *export = emitter->plan->exports; export; export = export->next) {
        const nt_tensor *tensor = export->tensor;
        if (tensor)
            nt_emit_copy(emitter, outputs + export->offset,
                         nt_bound_address(rests(emitter, tensor->node) ? tensor->binding
                                                                       : tensor->after_act),
                         tensor->bytes);
    }
    nt_emit_side_by_side(emitter, first);
}

static void ship_spikes(nt_emitter *emitter) {
    const nt_plan *plan = emitter->plan;
    for (const nt_signal *signal = plan->signals; signal; signal = signal->next) {
        if (nt_plan_ships(plan, signal))
            nt_emit(emitter, &nt_ship_spikes_kernel,
                    &(nt_ship_spikes_arguments){
                        .neurons = signal->size * plan->model->batch,
                        .steps = signal->steps,
                        .from = signal->staged,
                        .to = (uint32_t *)(emitter->frame.outputs + signal->output_offset)});
    }
}

static void emit_stage(nt_emitter *emitter, const nt_node *learner, nt_learner_stage stage) {
    nt_emitter own = *emitter;
    own.node = learner;
    learner->op->learner->emit(learner, &own, stage);
}

void nt_emit_node(nt_emitter *emitter, const nt_node *node, nt_phase phase) {
    if (rests(emitter, node))
        return;
    nt_emitter own = *emitter;
    own.node = node;
    own.phase = phase;
    if (node->op->emit)
        node->op->emit(node, &own);
    for (const nt_signal *port = node->main_port; port; port = port->next_port) {
        if (phase == NT_PHASE_ACT && port->bounded_by)
            emit_stage(&own, port->bounded_by, NT_STAGE_BOUND);
    }
}

void nt_emit_pass(nt_emitter *emitter, const nt_pass *pass, nt_phase phase) {
    for (const nt_node *node = emitter->plan->first; node; node = node->next) {
        if (node->pass == pass)
            nt_emit_node(emitter, node, phase);
    }
}

void nt_emit_ahead(nt_emitter *emitter) {
    for (const nt_signal *signal = emitter->plan->signals; signal; signal = signal->next) {
        if (signal->late)
            nt_emit_node(emitter, signal->node, NT_PHASE_AHEAD);
    }
}

void nt_emit_answer(nt_emitter *emitter) {
    nt_emit_pass(emitter, &emitter->plan->live_pass, NT_PHASE_ACT);
    publish(emitter);
    ship_spikes(emitter);
}

/* Each pass from `first` on that runs at every tick. */
static void emit_ticking(nt_emitter *emitter, const nt_pass *first, nt_phase phase) {
    for (const nt_pass *pass = first; pass; pass = pass->next) {
        if (!pass->replays)
            nt_emit_pass(emitter, pass, phase);
    }
}

/* `scheduled` says it of the updater. */
static bool takes_turn(const nt_emitter *emitter, const nt_learner *learner, bool scheduled) {
    return learner->every &&
           (learner->beat ? nt_beat_is_due(learner->beat, emitter->frame.due) : scheduled);
}

static void emit_learners(nt_emitter *emitter, nt_learner_stage stage, bool starts) {
    const nt_plan *plan = emitter->plan;
    for (const nt_learner *l = plan->learners; l < plan->learners + plan->learner_count; ++l) {
        emitter->starts_update = takes_turn(emitter, l, starts);
        if (!rests(emitter, l->node))
            emit_stage(emitter, l->node, stage);
    }
}

static void record_pasts(nt_emitter *emitter) {
    const size_t first = emitter->steps->count;
    for (const nt_past *past = emitter->plan->pasts; past; past = past->next) {
        nt_emitter own = *emitter;
        own.node = past->node;
        if (!rests(emitter, past->node))
            nt_emit(&own, &nt_record_kernel,
                    &(nt_record_arguments){nt_emit_clock(&own), nt_emit_address(&own, past->signal),
                                           past->ring, past->signal->recurrent});
    }
    nt_emit_side_by_side(emitter, first);
}

/* Returns whether it changes any parameter. */
static bool emit_update(nt_emitter *emitter, const nt_learner *learner, bool applies, bool starts) {
    starts = takes_turn(emitter, learner, starts);
    applies = learner->delay ? applies : starts;
    if (starts)
        emit_stage(emitter, learner->node, NT_STAGE_START);
    if (starts && !learner->delay)
        emit_stage(emitter, learner->node, NT_STAGE_JOB);
    if (applies)
        emit_stage(emitter, learner->node, NT_STAGE_APPLY);
    return applies;
}

/* Pasts move on after the ops have settled, and before an update starts from them. What a resting
 * node has prepared is out of date once an update lands. */
static void emit_settle(nt_emitter *emitter, bool applies, bool starts) {
    const nt_plan *plan = emitter->plan;
    emit_ticking(emitter, plan->live_pass.next, NT_PHASE_ACT);
    emit_learners(emitter, NT_STAGE_BEFORE_SETTLE, starts);
    emit_ticking(emitter, &plan->live_pass, NT_PHASE_SETTLE);
    emit_learners(emitter, NT_STAGE_AFTER_SETTLE, starts);
    record_pasts(emitter);
    bool lands = false;
    for (size_t i = 0; i < plan->learner_count; ++i)
        lands |= emit_update(emitter, &plan->learners[i], applies, starts);
    emitter->frame.due = lands ? NT_ALL_DUE : emitter->frame.due;
    emit_ticking(emitter, &plan->live_pass, NT_PHASE_PREPARE);
}

static void emit_jobs(nt_emitter *emitter) {
    const nt_plan *plan = emitter->plan;
    for (const nt_learner *l = plan->learners; l < plan->learners + plan->learner_count; ++l) {
        if (l->delay)
            emit_stage(emitter, l->node, NT_STAGE_JOB);
    }
}

void nt_plan_emit(const nt_plan *plan, nt_routine routine, nt_frame frame, nt_steps *steps,
                  nt_arena *tables) {
    frame.due = nt_routine_is_of_ticks(routine) ? frame.due : NT_ALL_DUE;
    nt_emitter emitter = {.plan = plan, .frame = frame, .steps = steps, .tables = tables};
    if ((nt_routine_starts(routine) && !plan->update_every) ||
        ((nt_routine_applies(routine) || routine == NT_ROUTINE_JOB) && !plan->update_delay))
        return;
    if (routine == NT_ROUTINE_ACT) {
        stage_inputs(&emitter);
        nt_emit_answer(&emitter);
    } else if (routine == NT_ROUTINE_JOB) {
        emit_jobs(&emitter);
    } else if (routine == NT_ROUTINE_UNPACK) {
        emit_ticking(&emitter, &plan->live_pass, NT_PHASE_UNPACK);
    } else if (routine == NT_ROUTINE_REFRESH) {
        emit_ticking(&emitter, &plan->live_pass, NT_PHASE_REFRESH);
        emit_ticking(&emitter, &plan->live_pass, NT_PHASE_PREPARE);
    } else {
        emit_settle(&emitter, nt_routine_applies(routine), nt_routine_starts(routine));
    }
}

void nt_steps_release(nt_steps *steps) {
    free(steps->items);
    nt_pool_release(&steps->arguments);
    *steps = (nt_steps){0};
}
