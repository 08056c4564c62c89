/* Builds a plan's frames and CUDA programs. Each frame has programs of its own, with its addresses
 * in their arguments, so that no kernel has to look its frame up first. */
#include "graphs/backends/cuda/schedule.h"

#include <stdlib.h>

#include "kernels/chain/chain.h"

#define SPAN_MAX_TICKS 32
#define SPAN_MAX_BYTES ((size_t)8 << 20)
/* Little of a frame with shipped spikes is ever touched, so only the memory limits these. */
#define IN_PLACE_SPAN_MAX_BYTES ((size_t)72 << 20)

static size_t span_ticks(const nt_plan *plan) {
    if (!nt_plan_runs_ahead(plan))
        return 0;
    nt_frames one = nt_frames_for(plan, 1);
    const size_t max_bytes = nt_plan_ships_any(plan) ? IN_PLACE_SPAN_MAX_BYTES : SPAN_MAX_BYTES;
    return nt_max_size(1, nt_min_size(SPAN_MAX_TICKS, max_bytes / nt_frames_bytes(&one)));
}

static void *carve(char **memory, size_t bytes) {
    *memory += bytes;
    return *memory - bytes;
}

/* Each shared word has a cache line of its own. */
static void carve_words(nt_schedule *s, char **memory) {
    s->protocol.gave_up = carve(memory, NT_CACHE_LINE);
    for (unsigned slot = 0; slot < NT_SLOTS; ++slot) {
        s->protocol.done[slot][false] = carve(memory, NT_CACHE_LINE);
        s->protocol.done[slot][true] = carve(memory, NT_CACHE_LINE);
        s->slots[slot].settled = carve(memory, NT_CACHE_LINE);
        s->slots[slot].job_done = carve(memory, NT_CACHE_LINE);
        *s->slots[slot].job_done = 1;
    }
}

static bool make_frames(nt_schedule *s, nt_device *device, const nt_plan *plan,
                        nt_failure *failure) {
    nt_frames *frames = &s->protocol.frames;
    *frames = nt_frames_for(plan, NT_SLOTS);
    frames->across_bus = true;
    nt_frames bank = nt_frames_for(plan, span_ticks(plan));
    const size_t bank_bytes = nt_frames_bytes(&bank);
    const size_t mail_bytes = frames->input_stride + NT_CACHE_LINE;
    const size_t word_bytes = (size_t)(1 + 4 * NT_SLOTS) * NT_CACHE_LINE;
    s->mapped = nt_pinned_take(
        device->settings.shared,
        mail_bytes + word_bytes + nt_frames_bytes(frames) + NT_BANKS * bank_bytes, failure);
    if (!s->mapped)
        return false;
    char *memory = s->mapped->memory;
    s->protocol.input_bytes = plan->input_bytes;
    s->protocol.mailbox = carve(&memory, mail_bytes);
    carve_words(s, &memory);
    frames->memory = carve(&memory, nt_frames_bytes(frames));
    NT_ARENA_SCRATCH(&s->scratch, s->rehearsed_outputs, frames->output_stride);
    for (nt_span *span = s->spans; span < s->spans + NT_BANKS; ++span) {
        span->host = span->device = bank;
        span->host.memory = carve(&memory, bank_bytes);
        span->outputs_in_place = nt_plan_ships_any(plan);
        NT_ARENA_SCRATCH(&s->scratch, span->device.memory,
                         span->outputs_in_place ? bank.count * bank.input_stride : bank_bytes);
        if (!nt_cuda_check(cudaStreamCreateWithFlags(&span->copies, cudaStreamNonBlocking),
                           "create a stream", failure) ||
            !nt_cuda_make_event(&span->handed_over, failure))
            return false;
    }
    NT_ARENA_SCRATCH(&s->scratch, s->arrived, 2);
    return nt_cuda_make_event(&s->job_may_start, failure) &&
           nt_cuda_make_event(&s->job_ended, failure) &&
           (nt_output_words_list(&s->protocol.output_words, plan) || nt_fail_memory(failure)) &&
           nt_device_place(device, &s->scratch, failure);
}

static void emit_spans(nt_schedule *s, const nt_plan *plan) {
    for (nt_span *span = s->spans; span < s->spans + NT_BANKS; ++span) {
        for (size_t tick = 0; tick < span->device.count; ++tick) {
            nt_frame frame = nt_frames_at(&span->device, tick);
            if (span->outputs_in_place)
                frame.outputs = nt_frames_at(&span->host, tick).outputs;
            nt_plan_emit(plan, NT_ROUTINE_ACT, frame, &span->ticks.steps, &s->tables);
            nt_plan_emit(plan, NT_ROUTINE_SETTLE, frame, &span->ticks.steps, &s->tables);
        }
    }
}

/* An answer that fits a chain twice first runs on the old inputs, which leaves its code and weights
 * in that multiprocessor's caches. In a longer one, the second kernel starts early and loads what
 * it can. */
static void emit_rehearsal(const nt_schedule *s, nt_emitter emitter) {
    nt_steps *steps = emitter.steps;
    const size_t first = steps->count;
    emitter.frame.outputs = s->rehearsed_outputs;
    nt_emit_answer(&emitter);
    bool fits = 2 * (steps->count - first) < NT_CHAIN_LINKS;
    for (size_t i = first; fits && i < steps->count; ++i)
        fits = steps->items[i].kernel->cuda(steps->items[i].arguments, &emitter.plan->target).link;
    steps->count = fits ? steps->count : first;
}

static void emit_armed_act(nt_schedule *s, const nt_plan *plan, nt_due due, unsigned slot,
                           int64_t wait_ns) {
    nt_emitter emitter = {.plan = plan,
                          .armed = true,
                          .frame = nt_frame_with(nt_frames_at(&s->protocol.frames, slot), due),
                          .steps = &s->sets[due].armed_acts[slot].steps,
                          .tables = &s->tables};
    nt_emit_ahead(&emitter);
    emit_rehearsal(s, emitter);
    nt_emit(&emitter, &nt_doorbell_kernel,
            &(nt_doorbell_arguments){s->protocol.mailbox, s->protocol.gave_up, plan->staged_inputs,
                                     plan->input_bytes, (uint64_t)wait_ns});
    nt_emit_answer(&emitter);
}

static void emit_set(nt_schedule *s, const nt_plan *plan, nt_due due, int64_t wait_ns) {
    for (nt_routine routine = 0; routine < NT_ROUTINES; ++routine) {
        for (unsigned slot = 0;
             nt_routine_has_set(plan, routine, due) && slot < nt_routine_slots(routine); ++slot)
            nt_plan_emit(plan, routine, nt_frame_with(nt_frames_at(&s->protocol.frames, slot), due),
                         &s->sets[due].routines[routine][slot].steps, &s->tables);
    }
    for (unsigned slot = 0; wait_ns && slot < NT_SLOTS; ++slot)
        emit_armed_act(s, plan, due, slot, wait_ns);
}

static nt_gate gate_of(const nt_schedule *s, const nt_plan *plan, const nt_program *program,
                       nt_routine routine, unsigned slot) {
    if (routine == NT_ROUTINE_ACT)
        return (nt_gate){s->protocol.done[slot][false], s->arrived};
    if (routine == NT_ROUTINE_REFRESH || !plan->update_every || !program->steps.count)
        return (nt_gate){0};
    return routine == NT_ROUTINE_JOB ? (nt_gate){s->slots[slot].job_done, s->arrived + 1}
                                     : (nt_gate){s->slots[slot].settled, s->arrived};
}

static nt_target with_changing_weights(nt_target target) {
    target.weights_change = true;
    return target;
}

static bool build_set(nt_schedule *s, nt_device *device, const nt_plan *plan, nt_due due,
                      nt_failure *failure) {
    nt_program_set *set = &s->sets[due];
    const nt_target changing = with_changing_weights(plan->target);
    bool built = true;
    for (unsigned slot = 0; built && device->settings.armed_wait_ns && slot < NT_SLOTS; ++slot)
        built = nt_program_build(&set->armed_acts[slot], device, &plan->target,
                                 (nt_gate){s->protocol.done[slot][true], s->arrived}, failure);
    for (nt_routine routine = 0; routine < NT_ROUTINES; ++routine) {
        for (unsigned slot = 0; built && slot < nt_routine_slots(routine); ++slot) {
            nt_program *program = &set->routines[routine][slot];
            built = nt_program_build(program, device,
                                     routine == NT_ROUTINE_ACT ? &plan->target : &changing,
                                     gate_of(s, plan, program, routine, slot), failure);
        }
    }
    return built;
}

static bool make_programs(nt_schedule *s, nt_device *device, const nt_plan *plan,
                          nt_failure *failure) {
    s->sets = nt_allocate(nt_beats_sets(&plan->beats), sizeof *s->sets);
    if (!s->sets)
        return nt_fail_memory(failure);
    s->set_count = nt_beats_sets(&plan->beats);
    for (nt_due due = 0; due < s->set_count; ++due) {
        if (nt_beats_can_be_due(&plan->beats, due))
            emit_set(s, plan, due, device->settings.armed_wait_ns);
    }
    emit_spans(s, plan);
    bool built = nt_device_place(device, &s->tables, failure);
    for (nt_due due = 0; built && due < s->set_count; ++due)
        built = !nt_beats_can_be_due(&plan->beats, due) || build_set(s, device, plan, due, failure);
    const nt_target changing = with_changing_weights(plan->target);
    for (nt_span *span = s->spans; built && span < s->spans + NT_BANKS; ++span)
        built = nt_program_build(&span->ticks, device, &changing, (nt_gate){0}, failure);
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
    /* Freeing would wait for a GPU that has hung. */
    if (!device->settings.shared->hung)
        nt_schedule_free(schedule, device);
    return NULL;
}

void nt_schedule_free(nt_schedule *schedule, const nt_device *device) {
    if (!schedule)
        return;
    for (nt_due due = 0; due < schedule->set_count; ++due) {
        nt_program_set *set = &schedule->sets[due];
        for (unsigned i = 0; i < NT_ROUTINES * NT_SLOTS; ++i)
            nt_program_release(&set->routines[i / NT_SLOTS][i % NT_SLOTS]);
        for (unsigned slot = 0; slot < NT_SLOTS; ++slot)
            nt_program_release(&set->armed_acts[slot]);
    }
    free(schedule->sets);
    if (schedule->job_may_start)
        cudaEventDestroy(schedule->job_may_start);
    if (schedule->job_ended)
        cudaEventDestroy(schedule->job_ended);
    for (nt_span *span = schedule->spans; span < schedule->spans + NT_BANKS; ++span) {
        nt_program_release(&span->ticks);
        if (span->copies)
            cudaStreamDestroy(span->copies);
        if (span->handed_over)
            cudaEventDestroy(span->handed_over);
    }
    free(schedule->protocol.output_words.ranges);

    cudaFree(schedule->scratch.memory);
    cudaFree(schedule->tables.memory);
    nt_pinned_give_back(device->settings.shared, schedule->mapped);
    nt_arena_release(&schedule->scratch);
    nt_arena_release(&schedule->tables);
    free(schedule);
}
