/* Turns a routine of a plan into steps. */
#include "graphs/plan/steps.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/copy/copy.h"
#include "kernels/replay/replay.h"

void *nt_emit(nt_emitter *emitter, const nt_kernel *kernel, const void *arguments) {
    nt_steps *steps = emitter->steps;
    void *copy = nt_pool_take(&steps->arguments, 1, kernel->argument_size);
    if (!copy ||
        !nt_reserve(&steps->items, &steps->capacity, steps->count + 1, sizeof(nt_kernel_step))) {
        emitter->tables->exhausted = true;
        return NULL;
    }
    steps->items[steps->count++] = (nt_kernel_step){kernel, copy, emitter->node, false};
    return memcpy(copy, arguments, kernel->argument_size);
}

void nt_emit_side_by_side(nt_emitter *emitter, size_t first) {
    for (size_t i = first + 1; i < emitter->steps->count; ++i)
        emitter->steps->items[i].beside = true;
}

/* A port that only the host reads is written straight into the frame. */
static bool lives_in_frame(const nt_signal *signal) {
    return signal->node && signal->published && !signal->consumed;
}

static char *inputs_of(const nt_emitter *emitter) {
    return emitter->frame.across_bus ? emitter->plan->staged_inputs : emitter->frame.inputs;
}

const nt_clock *nt_emit_clock(const nt_emitter *emitter) {
    if (emitter->node && emitter->node->pass->clock)
        return emitter->node->pass->clock;
    return (const nt_clock *)inputs_of(emitter);
}

void *nt_emit_address(const nt_emitter *emitter, const nt_signal *signal) {
    if (!signal)
        return NULL;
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
    return (uint32_t *)(emitter->frame.outputs + signal->output_offset) +
           nt_steps_start(signal->size);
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

static void publish(nt_emitter *emitter) {
    char *outputs = emitter->frame.outputs;
    const size_t first = emitter->steps->count;
    for (const nt_signal *signal = emitter->plan->signals; signal; signal = signal->next) {
        if (signal->published && !lives_in_frame(signal) && !signal->echoed && !signal->bounded_by)
            nt_emit_copy(emitter, outputs + signal->output_offset, nt_emit_address(emitter, signal),
                         signal->bytes);
    }
    for (const nt_export *export = emitter->plan->exports; export; export = export->next) {
        if (export->tensor)
            nt_emit_copy(emitter, outputs + export->offset,
                         nt_bound_address(export->tensor->after_act), export->tensor->bytes);
    }
    nt_emit_side_by_side(emitter, first);
}

static void emit_stage(nt_emitter *emitter, const nt_node *learner, nt_learner_stage stage) {
    learner->op->learner->emit(learner, emitter, stage);
}

void nt_emit_node(nt_emitter *emitter, const nt_node *node, nt_phase phase) {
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

void nt_emit_answer(nt_emitter *emitter) {
    nt_emit_pass(emitter, &emitter->plan->live_pass, NT_PHASE_ACT);
    publish(emitter);
}

/* Each pass from `first` on that runs at every tick. */
static void emit_ticking(nt_emitter *emitter, const nt_pass *first, nt_phase phase) {
    for (const nt_pass *pass = first; pass; pass = pass->next) {
        if (!pass->replays)
            nt_emit_pass(emitter, pass, phase);
    }
}

static void emit_learners(nt_emitter *emitter, nt_learner_stage stage) {
    for (size_t i = 0; i < emitter->plan->learner_count; ++i)
        emit_stage(emitter, emitter->plan->learners[i].node, stage);
}

static void record_pasts(nt_emitter *emitter) {
    const size_t first = emitter->steps->count;
    for (const nt_past *past = emitter->plan->pasts; past; past = past->next)
        nt_emit(emitter, &nt_record_kernel,
                &(nt_record_arguments){nt_emit_clock(emitter),
                                       nt_emit_address(emitter, past->signal), past->ring,
                                       past->signal->recurrent});
    nt_emit_side_by_side(emitter, first);
}

/* Pasts move on after the ops have settled, and before an update starts from them. */
static void emit_settle(nt_emitter *emitter, bool applies, bool starts) {
    const nt_plan *plan = emitter->plan;
    const bool runs_job = starts && !plan->update_delay;
    emitter->starts_update = starts;
    emit_ticking(emitter, plan->live_pass.next, NT_PHASE_ACT);
    emit_learners(emitter, NT_STAGE_BEFORE_SETTLE);
    emit_ticking(emitter, &plan->live_pass, NT_PHASE_SETTLE);
    emit_learners(emitter, NT_STAGE_AFTER_SETTLE);
    record_pasts(emitter);
    if (starts)
        emit_stage(emitter, plan->updater, NT_STAGE_START);
    if (runs_job)
        emit_stage(emitter, plan->updater, NT_STAGE_JOB);
    if (applies || runs_job)
        emit_stage(emitter, plan->updater, NT_STAGE_APPLY);
    emit_ticking(emitter, &plan->live_pass, NT_PHASE_PREPARE);
}

void nt_plan_emit(const nt_plan *plan, nt_routine routine, nt_frame frame, nt_steps *steps,
                  nt_arena *tables) {
    nt_emitter emitter = {.plan = plan, .frame = frame, .steps = steps, .tables = tables};
    if ((nt_routine_starts(routine) && !plan->update_every) ||
        ((nt_routine_applies(routine) || routine == NT_ROUTINE_JOB) && !plan->update_delay))
        return;
    if (routine == NT_ROUTINE_ACT) {
        stage_inputs(&emitter);
        nt_emit_answer(&emitter);
    } else if (routine == NT_ROUTINE_JOB) {
        emit_stage(&emitter, plan->updater, NT_STAGE_JOB);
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
