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
    s->frames = nt_frames_for(plan, NT_SLOTS);
    s->frames.across_bus = true;
    nt_frames bank = nt_frames_for(plan, span_ticks(plan));
    size_t bank_bytes = nt_frames_bytes(&bank);
    char *memory = s->mapped = nt_device_map(nt_frames_bytes(&s->frames) + NT_BANKS * bank_bytes +
                                                 (size_t)NT_SLOTS * NT_CACHE_LINE,
                                             failure);
    if (!memory)
        return false;
    for (nt_slot *slot = s->slots; slot < s->slots + NT_SLOTS; ++slot)
        slot->done = carve(&memory, NT_CACHE_LINE);
    s->frames.memory = carve(&memory, nt_frames_bytes(&s->frames));
    for (nt_span *span = s->spans; span < s->spans + NT_BANKS; ++span) {
        span->host = span->device = bank;
        span->host.memory = carve(&memory, bank_bytes);
        NT_ARENA_ADD(&s->scratch, span->device.memory, bank_bytes);
        if (!nt_cuda_check(cudaStreamCreateWithFlags(&span->copies, cudaStreamNonBlocking),
                           "create a stream", failure) ||
            !nt_cuda_check(cudaEventCreateWithFlags(&span->handed_over, cudaEventDisableTiming),
                           "create an event", failure))
            return false;
    }
    NT_ARENA_ADD(&s->scratch, s->arrived, 1);
    return (nt_output_words_list(&s->output_words, plan) || nt_fail_memory(failure)) &&
           nt_device_place(device, &s->scratch, failure);
}

static bool make_programs(nt_schedule *s, nt_device *device, const nt_plan *plan,
                          nt_failure *failure) {
    for (unsigned i = 0; i < NT_SLOTS; ++i) {
        nt_plan_emit(plan, NT_PHASE_ACT, nt_frames_at(&s->frames, i), &s->slots[i].act.steps,
                     &s->tables);
        nt_plan_emit(plan, NT_PHASE_SETTLE, nt_frames_at(&s->frames, i), &s->slots[i].settle.steps,
                     &s->tables);
    }
    for (nt_span *span = s->spans; span < s->spans + NT_BANKS; ++span) {
        for (size_t tick = 0; tick < span->device.count; ++tick) {
            nt_plan_emit(plan, NT_PHASE_ACT, nt_frames_at(&span->device, tick), &span->ticks.steps,
                         &s->tables);
            nt_plan_emit(plan, NT_PHASE_SETTLE, nt_frames_at(&span->device, tick),
                         &span->ticks.steps, &s->tables);
        }
    }
    nt_plan_emit(plan, NT_PHASE_REBUILD, nt_frames_at(&s->frames, 0), &s->rebuild.steps,
                 &s->tables);

    const nt_target *target = &plan->target;
    const nt_gate silent = {0};
    bool built = nt_device_place(device, &s->tables, failure) &&
                 nt_program_build(&s->rebuild, device, target, silent, failure);
    for (nt_slot *slot = s->slots; built && slot < s->slots + NT_SLOTS; ++slot) {
        built = nt_program_build(&slot->act, device, target, (nt_gate){slot->done, s->arrived},
                                 failure) &&
                nt_program_build(&slot->settle, device, target, silent, failure);
    }
    for (nt_span *span = s->spans; built && span < s->spans + NT_BANKS; ++span)
        built = nt_program_build(&span->ticks, device, target, silent, failure);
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
    for (nt_slot *slot = schedule->slots; slot < schedule->slots + NT_SLOTS; ++slot) {
        nt_program_release(&slot->act);
        nt_program_release(&slot->settle);
    }
    for (nt_span *span = schedule->spans; span < schedule->spans + NT_BANKS; ++span) {
        nt_program_release(&span->ticks);
        if (span->copies)
            cudaStreamDestroy(span->copies);
        if (span->handed_over)
            cudaEventDestroy(span->handed_over);
    }
    free(schedule->output_words.ranges);
    nt_program_release(&schedule->rebuild);
    cudaFree(schedule->scratch.memory);
    cudaFree(schedule->tables.memory);
    cudaFreeHost(schedule->mapped);
    nt_arena_release(&schedule->scratch);
    nt_arena_release(&schedule->tables);
    free(schedule);
}
