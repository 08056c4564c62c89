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

static bool is_staged(const nt_plan *plan, const nt_signal *signal) {
    return signal->staged && plan->target.cuda;
}

void *nt_emit_address(const nt_emitter *emitter, const nt_signal *signal) {
    if (!signal)
        return NULL;
    if (signal->node)
        return lives_in_frame(signal) ? emitter->frame.outputs + signal->output_offset
                                      : signal->storage;
    const nt_plan *plan = emitter->plan;
    return (is_staged(plan, signal) ? plan->staged_inputs : emitter->frame.inputs) +
           signal->input_offset;
}

void nt_steps_copy(nt_steps *steps, nt_arena *tables, void *to, const void *from, size_t bytes) {
    nt_emitter emitter = {.steps = steps, .tables = tables};
    nt_emit(&emitter, &nt_copy_kernel,
            &(nt_copy_arguments){.from = from, .to = to, .words = bytes / sizeof(uint32_t)});
}

/* One copy serves all staged inputs, since each copy waits for the bus. */
static void stage_inputs(const nt_emitter *emitter) {
    const nt_plan *plan = emitter->plan;
    size_t begin = SIZE_MAX;
    size_t end = 0;
    for (const nt_signal *signal = plan->signals; signal; signal = signal->next) {
        if (is_staged(plan, signal)) {
            begin = nt_min_size(begin, signal->input_offset);
            end = signal->input_offset + signal->bytes;
        }
    }
    if (end)
        nt_steps_copy(emitter->steps, emitter->tables, plan->staged_inputs + begin,
                      emitter->frame.inputs + begin, end - begin);
}

static void publish(const nt_emitter *emitter) {
    char *outputs = emitter->frame.outputs;
    for (const nt_signal *signal = emitter->plan->signals; signal; signal = signal->next) {
        if (signal->published && !lives_in_frame(signal))
            nt_steps_copy(emitter->steps, emitter->tables, outputs + signal->output_offset,
                          nt_emit_address(emitter, signal), signal->bytes);
    }
    for (const nt_export *export = emitter->plan->exports; export; export = export->next) {
        if (export->tensor)
            nt_steps_copy(emitter->steps, emitter->tables, outputs + export->offset,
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
    if (phase == NT_PHASE_ACT)
        publish(&emitter);
}

void nt_steps_release(nt_steps *steps) {
    free(steps->items);
    nt_pool_release(&steps->arguments);
    *steps = (nt_steps){0};
}
