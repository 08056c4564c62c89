/* Turns a phase of a plan into steps. */
#include "graphs/steps.h"

#include <stdlib.h>
#include <string.h>

#include "graphs/op.h"
#include "kernels/copy/copy.h"

void *nt_emit(nt_emitter *emitter, const nt_kernel *kernel, const void *arguments) {
    nt_steps *steps = emitter->steps;
    void *copy = nt_pool_take(&steps->arguments, 1, kernel->argument_size);
    if (!copy ||
        !nt_reserve(&steps->items, &steps->capacity, steps->count + 1, sizeof(nt_kernel_step))) {
        emitter->tables->exhausted = true;
        return NULL;
    }
    steps->items[steps->count++] = (nt_kernel_step){kernel, copy, emitter->node};
    return memcpy(copy, arguments, kernel->argument_size);
}

/* A port that only the host reads is written straight into the frame. */
static bool lives_in_frame(const nt_signal *signal) {
    return signal->node && signal->published && !signal->consumed;
}

void *nt_emit_address(const nt_emitter *emitter, const nt_signal *signal) {
    if (!signal)
        return NULL;
    if (signal->node)
        return lives_in_frame(signal) ? emitter->frame.outputs + signal->output_offset
                                      : signal->storage;
    return (emitter->frame.across_bus ? emitter->plan->staged_inputs : emitter->frame.inputs) +
           signal->input_offset;
}

static void emit_copy(nt_emitter *emitter, void *to, const void *from, size_t bytes) {
    nt_emit(emitter, &nt_copy_kernel,
            &(nt_copy_arguments){.from = from, .to = to, .words = bytes / sizeof(uint32_t)});
}

/* Reads across the bus are slow, and those of one address queue up. So one copy serves them all. */
static void stage_inputs(nt_emitter *emitter) {
    const nt_plan *plan = emitter->plan;
    if (emitter->frame.across_bus && plan->input_bytes)
        emit_copy(emitter, plan->staged_inputs, emitter->frame.inputs, plan->input_bytes);
}

static void publish(nt_emitter *emitter) {
    char *outputs = emitter->frame.outputs;
    for (const nt_signal *signal = emitter->plan->signals; signal; signal = signal->next) {
        if (signal->published && !lives_in_frame(signal))
            emit_copy(emitter, outputs + signal->output_offset, nt_emit_address(emitter, signal),
                      signal->bytes);
    }
    for (const nt_export *export = emitter->plan->exports; export; export = export->next) {
        if (export->tensor)
            emit_copy(emitter, outputs + export->offset,
                      nt_bound_address(export->tensor->after_act), export->tensor->bytes);
    }
}

void nt_plan_emit(const nt_plan *plan, nt_phase phase, nt_frame frame, nt_steps *steps,
                  nt_arena *tables) {
    nt_emitter emitter = {
        .plan = plan, .phase = phase, .frame = frame, .steps = steps, .tables = tables};
    if (phase == NT_PHASE_ACT)
        stage_inputs(&emitter);
    for (size_t i = 0; i < plan->node_count; ++i) {
        emitter.node = plan->order[i];
        emitter.node->op->emit(emitter.node, &emitter);
    }
    emitter.node = NULL;
    if (phase == NT_PHASE_ACT)
        publish(&emitter);
}

void nt_steps_release(nt_steps *steps) {
    free(steps->items);
    nt_pool_release(&steps->arguments);
    *steps = (nt_steps){0};
}
