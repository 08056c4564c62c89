/* The CUDA back end. Each routine is a graph. I/O crosses mapped host memory, and the host spins
 * until the outputs are there, so that act needs no synchronising call. */
#include <stdlib.h>

#include "graphs/backends/cuda/schedule.h"
#include "graphs/backends/cuda/staging.h"

typedef struct cuda_backend {
    nt_backend base;
    nt_device device;
    nt_act_protocol_device protocol_device;
    nt_schedule *schedule;
    nt_staging staging;
    size_t placed_bytes;
    const uint32_t *idle; /* set once the latest launch on the ticks' stream is over; or NULL */
} cuda_backend;

static cuda_backend *owner_of(nt_act_protocol_device *device) {
    return (cuda_backend *)((char *)device - offsetof(cuda_backend, protocol_device));
}

/* Anything that waits for the device comes through here first. */
static bool disarm(cuda_backend *cuda, nt_failure *failure) {
    return !cuda->schedule || nt_act_protocol_disarm(&cuda->schedule->protocol, failure);
}

static bool drain(cuda_backend *cuda, nt_failure *failure) {
    return disarm(cuda, failure) && nt_device_drain(&cuda->device, failure);
}

static bool place(nt_backend *backend, nt_arena *arena, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    nt_thread_state host = nt_device_enter(&cuda->device);
    bool placed = nt_device_place(&cuda->device, arena, failure);
    nt_device_leave(&cuda->device, host);

    cuda->placed_bytes += arena->bytes;
    return placed;
}

static void release(nt_backend *backend, nt_arena *arena) {
    cuda_backend *cuda = (cuda_backend *)backend;
    nt_failure ignored;
    /* Freeing waits for running kernels, so a hung GPU keeps its memory. */
    if (!arena->memory || cuda->device.settings.shared->hung ||
        (!drain(cuda, &ignored) && cuda->device.settings.shared->hung))
        return;
    nt_thread_state host = nt_device_enter(&cuda->device);
    cudaFree(arena->memory);
    nt_device_leave(&cuda->device, host);
    cuda->placed_bytes -= arena->bytes;
}

static bool compile(nt_backend *backend, const nt_plan *plan, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    nt_thread_state host = nt_device_enter(&cuda->device);
    nt_schedule *schedule = nt_schedule_build(&cuda->device, plan, failure);
    if (schedule) {
        nt_schedule_free(cuda->schedule, &cuda->device);
        cuda->idle = NULL;
        cuda->schedule = schedule;
        schedule->protocol.device = &cuda->protocol_device;
        schedule->protocol.counts = &backend->arming;
        backend->slots = schedule->protocol.frames;
        for (unsigned bank = 0; bank < NT_BANKS; ++bank)
            backend->banks[bank] = schedule->spans[bank].host;
        const nt_program_set *fullest = &schedule->sets[schedule->set_count - 1];
        backend->act_launches = (unsigned)fullest->routines[NT_ROUTINE_ACT][0].call_count;
        backend->settle_launches = (unsigned)fullest->routines[nt_usual_settle(plan)][0].call_count;
        backend->device_bytes =
            cuda->placed_bytes + schedule->scratch.bytes + schedule->tables.bytes;
    }
    nt_device_leave(&cuda->device, host);
    return schedule;
}

static bool launch(cuda_backend *cuda, nt_routine routine, unsigned slot, nt_failure *failure) {
    const nt_program *program =
        &cuda->schedule->sets[nt_routine_set(routine, cuda->base.due)].routines[routine][slot];
    if (program->done)
        __atomic_store_n(program->done, 0, __ATOMIC_RELEASE);
    if (routine == NT_ROUTINE_JOB)
        return nt_program_launch(program, cuda->device.job_stream, failure);
    cuda->idle = program->done;
    return nt_program_launch(program, cuda->device.stream, failure);
}

static bool launch_act(nt_act_protocol_device *device, unsigned slot, bool armed,
                       nt_failure *failure) {
    cuda_backend *cuda = owner_of(device);
    const nt_program_set *set = &cuda->schedule->sets[cuda->base.due];
    const nt_program *program =
        armed ? &set->armed_acts[slot] : &set->routines[NT_ROUTINE_ACT][slot];
    cuda->idle = program->done;
    nt_thread_state host = nt_device_enter(&cuda->device);
    bool launched = nt_program_launch(program, cuda->device.stream, failure);
    nt_device_leave(&cuda->device, host);
    return launched;
}

static bool await_act(nt_act_protocol_device *device, bool (*ready)(void *context), void *context,
                      nt_failure *failure) {
    return nt_device_await(&owner_of(device)->device, ready, context, failure);
}

static bool launch_settle(cuda_backend *cuda, unsigned slot, nt_routine routine,
                          nt_failure *failure) {
    nt_schedule *schedule = cuda->schedule;
    const nt_device *device = &cuda->device;
    if ((nt_routine_applies(routine) &&
         !nt_cuda_follow(schedule->job_ended, device->stream, failure)) ||
        !launch(cuda, routine, slot, failure))
        return false;
    if (!nt_routine_starts(routine) || !schedule->sets->routines[NT_ROUTINE_JOB][0].call_count)
        return true;

    schedule->job_slot = (schedule->job_slot + 1) % NT_SLOTS;
    return nt_cuda_hand_over(schedule->job_may_start, device->stream, device->job_stream,
                             failure) &&
           launch(cuda, NT_ROUTINE_JOB, schedule->job_slot, failure) &&
           nt_cuda_record(schedule->job_ended, device->job_stream, failure);
}

static bool act(nt_backend *backend, unsigned slot, nt_failure *failure) {
    nt_act_protocol *protocol = &((cuda_backend *)backend)->schedule->protocol;
    return nt_act_protocol_start(protocol, slot, failure) &&
           nt_act_protocol_await(protocol, slot, failure);
}

static bool queue_settle(cuda_backend *cuda, unsigned slot, nt_routine routine,
                         nt_failure *failure) {
    nt_thread_state host = nt_device_enter(&cuda->device);
    bool launched = launch_settle(cuda, slot, routine, failure);
    nt_device_leave(&cuda->device, host);
    return launched;
}

static bool settle(nt_backend *backend, unsigned slot, nt_routine routine, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    if (!queue_settle(cuda, slot, routine, failure))
        return false;
    nt_act_protocol_mark(&cuda->schedule->protocol, (slot + 1) % NT_SLOTS);
    return true;
}

/* An armed act may have to run again, so nothing can be queued behind it. */
static bool step(nt_backend *backend, unsigned slot, nt_routine routine, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    nt_act_protocol *protocol = &cuda->schedule->protocol;
    if (protocol->armed)
        return act(backend, slot, failure) && settle(backend, slot, routine, failure);
    if (!nt_act_protocol_start(protocol, slot, failure) ||
        !queue_settle(cuda, slot, routine, failure) ||
        !nt_act_protocol_await(protocol, slot, failure))
        return false;
    nt_act_protocol_mark(protocol, (slot + 1) % NT_SLOTS);
    return true;
}

static bool arm(nt_backend *backend, unsigned slot, nt_failure *failure) {
    return nt_act_protocol_arm(&((cuda_backend *)backend)->schedule->protocol, slot, failure);
}

static bool job_done(nt_backend *backend) {
    const nt_schedule *schedule = ((cuda_backend *)backend)->schedule;
    return __atomic_load_n(schedule->slots[schedule->job_slot].job_done, __ATOMIC_ACQUIRE);
}

static bool is_idle(void *context) {
    return __atomic_load_n(((cuda_backend *)context)->idle, __ATOMIC_ACQUIRE);
}

/* Where there is a word to spin on, that is microseconds quicker than asking the driver. A job's
 * word will not do: with the host running ahead, an earlier job may have set it. */
static bool finish(nt_backend *backend, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    if (!cuda->idle || cuda->schedule->sets->routines[NT_ROUTINE_JOB][0].call_count)
        return drain(cuda, failure);
    return disarm(cuda, failure) && nt_device_await(&cuda->device, is_idle, cuda, failure);
}

static bool span_start(nt_backend *backend, unsigned bank, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    const nt_span *span = &cuda->schedule->spans[bank];
    cuda->idle = NULL;
    cudaStream_t ticks = cuda->device.stream;
    nt_frame mapped = nt_frames_at(&span->host, 0);
    nt_frame device = nt_frames_at(&span->device, 0);
    size_t count = span->host.count;
    nt_thread_state host = nt_device_enter(&cuda->device);
    bool started =
        nt_cuda_check(cudaMemcpyAsync(device.inputs, mapped.inputs, count * span->host.input_stride,
                                      cudaMemcpyHostToDevice, span->copies),
                      "copy inputs", failure) &&
        nt_cuda_hand_over(span->handed_over, span->copies, ticks, failure) &&
        nt_program_launch(&span->ticks, ticks, failure) &&
        nt_cuda_hand_over(span->handed_over, ticks, span->copies, failure) &&
        (span->outputs_in_place ||
         nt_cuda_check(cudaMemcpyAsync(mapped.outputs, device.outputs,
                                       count * span->host.output_stride, cudaMemcpyDeviceToHost,
                                       span->copies),
                       "copy outputs", failure));
    nt_device_leave(&cuda->device, host);
    return started;
}

static bool span_wait(nt_backend *backend, unsigned bank, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    return nt_device_drain_stream(&cuda->device, cuda->schedule->spans[bank].copies, false,
                                  failure);
}

/* Draining first keeps the copy, which can wait without bound, off a GPU that has hung. */
static bool copy(nt_backend *backend, void *to, const void *from, size_t bytes,
                 nt_failure *failure) {
    nt_device *device = &((cuda_backend *)backend)->device;
    nt_thread_state host = nt_device_enter(device);
    bool copied = drain((cuda_backend *)backend, failure) &&
                  nt_cuda_check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, device->stream),
                                "copy a tensor", failure) &&
                  nt_device_drain(device, failure);
    nt_device_leave(device, host);
    return copied;
}

static bool move(nt_backend *backend, nt_backend *source, bool after_job, const nt_move *moves,
                 size_t count, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    cuda_backend *from = (cuda_backend *)source;
    cudaStream_t stream = cuda->device.stream;
    nt_thread_state host = nt_device_enter(&cuda->device);
    bool queued = disarm(from, failure) &&
                  (from == cuda ||
                   nt_cuda_hand_over(from->staging.moved, from->device.stream, stream, failure)) &&
                  (!after_job || nt_cuda_follow(from->schedule->job_ended, stream, failure)) &&
                  nt_staging_move(&cuda->staging, &cuda->device, moves, count, failure);
    nt_device_leave(&cuda->device, host);
    cuda->idle = NULL;
    return queued;
}

static bool refresh(nt_backend *backend, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    nt_thread_state host = nt_device_enter(&cuda->device);
    bool launched = launch(cuda, NT_ROUTINE_REFRESH, 0, failure);
    nt_device_leave(&cuda->device, host);
    return launched;
}

static char *staging_memory(nt_backend *backend, size_t bytes, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    nt_thread_state host = nt_device_enter(&cuda->device);
    char *memory = nt_device_answers(&cuda->device, failure)
                       ? nt_staging_reserve(&cuda->staging, &cuda->device, &backend->staged_bytes,
                                            bytes, failure)
                       : NULL;
    nt_device_leave(&cuda->device, host);
    return memory;
}

static bool copy_staged(nt_backend *backend, nt_move one, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    nt_thread_state host = nt_device_enter(&cuda->device);
    bool copied = nt_staging_copy(&cuda->staging, &cuda->device, one, failure);
    nt_device_leave(&cuda->device, host);
    return copied;
}

static bool time_steps(nt_backend *backend, const nt_steps *steps, int64_t *times_ns, size_t count,
                       nt_failure *failure) {
    nt_device *device = &((cuda_backend *)backend)->device;
    nt_thread_state host = nt_device_enter(device);
    bool timed = drain((cuda_backend *)backend, failure) &&
                 nt_program_time(steps, device, &backend->target, times_ns, count, failure);
    nt_device_leave(device, host);
    return timed;
}

static void close_backend(nt_backend *backend) {
    cuda_backend *cuda = (cuda_backend *)backend;
    nt_device *device = &cuda->device;
    nt_failure ignored;
    if (device->job_stream && !device->settings.shared->hung)
        drain(cuda, &ignored);
    const bool last = !--device->settings.shared->backends;
    if (device->stream && !device->settings.shared->hung) {
        nt_thread_state host = nt_device_enter(device);
        nt_schedule_free(cuda->schedule, device);
        if (last)
            nt_pinned_free_spare(device->settings.shared);
        nt_staging_close(&cuda->staging);
        nt_device_close(device);
        nt_device_leave(device, host);
    }

    free(cuda);
}

static const nt_backend_calls calls = {
    .place = place,
    .release = release,
    .compile = compile,
    .act = act,
    .settle = settle,
    .step = step,
    .job_done = job_done,
    .arm = arm,
    .span_start = span_start,
    .span_wait = span_wait,
    .move = move,
    .refresh = refresh,
    .staging_memory = staging_memory,
    .copy_staged = copy_staged,
    .finish = finish,
    .read = copy,
    .write = copy,
    .time = time_steps,
    .close = close_backend,
};

static bool open_staging(cuda_backend *cuda, nt_failure *failure) {
    nt_thread_state host = nt_device_enter(&cuda->device);
    bool opened = nt_staging_open(&cuda->staging, failure);
    nt_device_leave(&cuda->device, host);
    return opened;
}

nt_backend *nt_cuda_backend_open(const nt_cuda_settings *settings, nt_failure *failure) {
    cuda_backend *cuda = nt_allocate(1, sizeof *cuda);
    if (!cuda) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    cuda->base.calls = &calls;
    cuda->device.settings = *settings;
    ++settings->shared->backends;
    cuda->protocol_device = (nt_act_protocol_device){launch_act, await_act};
    cuda->base.arms = settings->armed_wait_ns;
    if (nt_device_open(&cuda->device, &cuda->base, failure) && open_staging(cuda, failure))
        return &cuda->base;
    close_backend(&cuda->base);
    return NULL;
}
