/* Builds a plan's frames and CUDA programs. Each frame has programs of its own, with its addresses
 * in their arguments, so that no kernel has to look its frame up first. */
#include "graphs/backends/cuda/schedule.h"

#include <stdlib.h>

#define SPAN_MOST_TICKS 32
#define SPAN_MOST_BYTES ((size_t)8 << 20)

static size_t span_ticks(const nt_plan *plan) {
    nt_frames one = nt_frames_for(plan, 1);
    return nt_max_size(1, nt_min_size(SPAN_MOST_TICKS, SPAN_MOST_BYTES / nt_frames_bytes(&one)));
}

static void *carve(char **memory, size_t bytes) {
    *memory += bytes;
    return *memory - bytes;
}

static bool make_frames(nt_schedule *s, nt_device *device, const nt_plan *plan,
                        nt_failure *failure) {
    s->slots = nt_frames_for(plan, NT_SLOTS);
    s->span_frames = nt_frames_for(plan, span_ticks(plan));
    size_t bank_bytes = nt_frames_bytes(&s->span_frames);
    char *memory = s->mapped = nt_device_map(nt_frames_bytes(&s->slots) + NT_BANKS * bank_bytes +
                                                 (size_t)(NT_SLOTS + NT_BANKS) * NT_CACHE_LINE,
                                             failure);
    if (!memory)
        return false;
    for (unsigned slot = 0; slot < NT_SLOTS; ++slot)
        s->act[slot].done = carve(&memory, NT_CACHE_LINE);
    s->slots.memory = carve(&memory, nt_frames_bytes(&s->slots));
    for (unsigned bank = 0; bank < NT_BANKS; ++bank) {
        s->spans[bank].done = carve(&memory, NT_CACHE_LINE);
        s->banks[bank] = s->span_frames;
        s->banks[bank].memory = carve(&memory, bank_bytes);
    }
    NT_ARENA_ADD(&s->scratch, s->span_frames.memory, bank_bytes);
    NT_ARENA_ADD(&s->scratch, s->arrived, 1);
    return nt_device_place(device, &s->scratch, failure);
}

static void emit_span(nt_schedule *s, const nt_plan *plan, unsigned bank) {
    nt_steps *steps = &s->spans[bank].program.steps;
    const nt_frames *frames = &s->span_frames;
    nt_frame host = nt_frames_at(&s->banks[bank], 0);
    nt_frame device = nt_frames_at(frames, 0);
    nt_steps_copy(steps, &s->tables, device.inputs, host.inputs,
                  frames->count * frames->input_stride);
    for (size_t tick = 0; tick < frames->count; ++tick) {
        nt_plan_emit(plan, NT_PHASE_ACT, nt_frames_at(frames, tick), steps, &s->tables);
        nt_plan_emit(plan, NT_PHASE_SETTLE, nt_frames_at(frames, tick), steps, &s->tables);
    }
    nt_steps_copy(steps, &s->tables, host.outputs, device.outputs,
                  frames->count * frames->output_stride);
}

static bool make_programs(nt_schedule *s, nt_device *device, const nt_plan *plan,
                          nt_failure *failure) {
    for (unsigned slot = 0; slot < NT_SLOTS; ++slot) {
        nt_frame frame = nt_frames_at(&s->slots, slot);
        nt_plan_emit(plan, NT_PHASE_ACT, frame, &s->act[slot].program.steps, &s->tables);
        nt_plan_emit(plan, NT_PHASE_SETTLE, frame, &s->settle[slot].steps, &s->tables);
    }
    for (unsigned bank = 0; bank < NT_BANKS; ++bank)
        emit_span(s, plan, bank);
    nt_plan_emit(plan, NT_PHASE_REBUILD, nt_frames_at(&s->slots, 0), &s->rebuild.steps, &s->tables);

    const nt_target *target = &plan->target;
    const nt_gate silent = {0};
    bool built = nt_device_place(device, &s->tables, failure) &&
                 nt_program_build(&s->rebuild, device, target, silent, failure);
    for (unsigned slot = 0; built && slot < NT_SLOTS; ++slot) {
        built = nt_program_build(&s->act[slot].program, device, target,
                                 (nt_gate){s->act[slot].done, s->arrived}, failure) &&
                nt_program_build(&s->settle[slot], device, target, silent, failure);
    }
    for (unsigned bank = 0; built && bank < NT_BANKS; ++bank)
        built = nt_program_build(&s->spans[bank].program, device, target,
                                 (nt_gate){s->spans[bank].done, s->arrived}, failure);
    return built;
}

nt_schedule *nt_schedule_build(nt_device *device, const nt_plan *plan, nt_failure *failure) {
    nt_schedule *schedule = nt_allocate(1, sizeof *schedule);
    if (!schedule) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    if (make_frames(schedule, device, plan, failure) &&
        make_programs(schedule, device, plan, failure))
        return schedule;
    nt_schedule_free(schedule);
    return NULL;
}

void nt_schedule_free(nt_schedule *schedule) {
    if (!schedule)
        return;
    for (unsigned slot = 0; slot < NT_SLOTS; ++slot) {
        nt_program_release(&schedule->act[slot].program);
        nt_program_release(&schedule->settle[slot]);
    }
    for (unsigned bank = 0; bank < NT_BANKS; ++bank)
        nt_program_release(&schedule->spans[bank].program);
    nt_program_release(&schedule->rebuild);
    cudaFree(schedule->scratch.memory);
    cudaFree(schedule->tables.memory);
    cudaFreeHost(schedule->mapped);
    nt_arena_release(&schedule->scratch);
    nt_arena_release(&schedule->tables);
    free(schedule);
}
