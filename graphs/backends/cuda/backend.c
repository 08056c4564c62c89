/* The CUDA back end. Each phase is a graph launched on time; I/O crosses mapped host memory, and
 * the host spins on a word that the last kernel sets, so that act needs no synchronising call. */
#include <stdlib.h>

#include "graphs/backends/cuda/schedule.h"

typedef struct cuda_backend {
    nt_backend base;
    nt_device device;
    nt_schedule *schedule;
    size_t placed_bytes;
} cuda_backend;

static bool place(nt_backend *backend, nt_arena *arena, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    int host_device = nt_device_enter(&cuda->device);
    bool placed = nt_device_place(&cuda->device, arena, failure);
    nt_device_leave(&cuda->device, host_device);

    cuda->placed_bytes += arena->bytes;
    return placed;
}

static void release(nt_backend *backend, nt_arena *arena) {
    cuda_backend *cuda = (cuda_backend *)backend;
    nt_failure ignored;
    /* Freeing waits for running kernels, so a hung GPU keeps its memory. */
    if (!arena->memory || cuda->device.hung ||
        (!nt_device_drain(&cuda->device, &ignored) && cuda->device.hung))
        return;
    int host_device = nt_device_enter(&cuda->device);
    cudaFree(arena->memory);
    nt_device_leave(&cuda->device, host_device);
    cuda->placed_bytes -= arena->bytes;
}

static bool compile(nt_backend *backend, const nt_plan *plan, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    int host_device = nt_device_enter(&cuda->device);
    nt_schedule *schedule = nt_schedule_build(&cuda->device, plan, failure);
    if (schedule) {
        nt_schedule_free(cuda->schedule);
        cuda->schedule = schedule;
        backend->slots = schedule->frames;
        for (unsigned bank = 0; bank < NT_BANKS; ++bank)
            backend->banks[bank] = schedule->spans[bank].host;
        backend->act_launches = (unsigned)schedule->slots[0].act.call_count;
        backend->settle_launches = (unsigned)schedule->slots[0].settle.call_count;
        backend->device_bytes =
            cuda->placed_bytes + schedule->scratch.bytes + schedule->tables.bytes;
    }
    nt_device_leave(&cuda->device, host_device);
    return schedule;
}

static bool launch(cuda_backend *cuda, const nt_program *program, nt_failure *failure) {
    int host_device = nt_device_enter(&cuda->device);
    bool launched = nt_program_launch(program, &cuda->device, failure);
    nt_device_leave(&cuda->device, host_device);
    return launched;
}

static void mark(nt_schedule *schedule, unsigned index) {
    nt_slot *slot = &schedule->slots[index];
    if (slot->marked)
        return;
    nt_output_words_mark(&schedule->output_words, nt_frames_at(&schedule->frames, index).outputs);
    __atomic_store_n(slot->done, 0, __ATOMIC_RELEASE);
    slot->marked = true;
}

typedef struct act_wait {
    const nt_output_words *words;
    const char *outputs;
    const uint32_t *done;
    nt_arrival arrival;
} act_wait;

static bool act_is_readable(void *context) {
    act_wait *wait = context;
    return nt_output_words_arrived(wait->words, wait->outputs, &wait->arrival) ||
           __atomic_load_n(wait->done, __ATOMIC_ACQUIRE);
}

static bool act(nt_backend *backend, unsigned index, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    nt_schedule *schedule = cuda->schedule;
    nt_slot *slot = &schedule->slots[index];
    mark(schedule, index);
    slot->marked = false;
    act_wait wait = {.words = &schedule->output_words,
                     .outputs = nt_frames_at(&schedule->frames, index).outputs,
                     .done = slot->done};
    return launch(cuda, &slot->act, failure) &&
           nt_device_await(&cuda->device, act_is_readable, &wait, failure);
}

static bool settle(nt_backend *backend, unsigned index, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    if (!launch(cuda, &cuda->schedule->slots[index].settle, failure))
        return false;
    mark(cuda->schedule, (index + 1) % NT_SLOTS);
    return true;
}

/* Makes `to` wait for all that `from` has been given. */
static bool hand_over(const nt_span *span, cudaStream_t from, cudaStream_t to,
                      nt_failure *failure) {
    return nt_cuda_check(cudaEventRecord(span->handed_over, from), "record an event", failure) &&
           nt_cuda_check(cudaStreamWaitEvent(to, span->handed_over, 0), "order two streams",
                         failure);
}

static bool span_start(nt_backend *backend, unsigned bank, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    const nt_span *span = &cuda->schedule->spans[bank];
    cudaStream_t ticks = cuda->device.stream;
    nt_frame host = nt_frames_at(&span->host, 0);
    nt_frame device = nt_frames_at(&span->device, 0);
    size_t count = span->host.count;
    int host_device = nt_device_enter(&cuda->device);
    bool started =
        nt_cuda_check(cudaMemcpyAsync(device.inputs, host.inputs, count * span->host.input_stride,
                                      cudaMemcpyHostToDevice, span->copies),
                      "copy inputs", failure) &&
        hand_over(span, span->copies, ticks, failure) &&
        nt_program_launch(&span->ticks, &cuda->device, failure) &&
        hand_over(span, ticks, span->copies, failure) &&
        nt_cuda_check(cudaMemcpyAsync(host.outputs, device.outputs,
                                      count * span->host.output_stride, cudaMemcpyDeviceToHost,
                                      span->copies),
                      "copy outputs", failure);
    nt_device_leave(&cuda->device, host_device);
    return started;
}

static bool span_wait(nt_backend *backend, unsigned bank, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    return nt_device_drain_stream(&cuda->device, cuda->schedule->spans[bank].copies, failure);
}

/* Draining first keeps the copy, which can wait without bound, off a GPU that has hung. */
static bool copy(nt_backend *backend, void *to, const void *from, size_t bytes,
                 nt_failure *failure) {
    nt_device *device = &((cuda_backend *)backend)->device;
    int host_device = nt_device_enter(device);
    bool copied = nt_device_drain(device, failure) &&
                  nt_cuda_check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, device->stream),
                                "copy a tensor", failure) &&
                  nt_device_drain(device, failure);
    nt_device_leave(device, host_device);
    return copied;
}

static bool rebuild(nt_backend *backend, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    return launch(cuda, &cuda->schedule->rebuild, failure) &&
           nt_device_drain(&cuda->device, failure);
}

static void close_backend(nt_backend *backend) {
    cuda_backend *cuda = (cuda_backend *)backend;
    nt_device *device = &cuda->device;
    nt_failure ignored;
    if (device->stream && !device->hung)
        nt_device_drain(device, &ignored);
    if (device->stream && !device->hung) {
        int host_device = nt_device_enter(device);
        nt_schedule_free(cuda->schedule);
        nt_device_close(device);
        nt_device_leave(device, host_device);
    }

    free(cuda);
}

static const nt_backend_calls calls = {
    .place = place,
    .release = release,
    .compile = compile,
    .act = act,
    .settle = settle,
    .span_start = span_start,
    .span_wait = span_wait,
    .read = copy,
    .write = copy,
    .rebuild = rebuild,
    .close = close_backend,
};

nt_backend *nt_cuda_backend_open(const nt_cuda_settings *settings, nt_failure *failure) {
    cuda_backend *cuda = nt_allocate(1, sizeof *cuda);
    if (!cuda) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    cuda->base.calls = &calls;
    cuda->device.settings = *settings;
    if (nt_device_open(&cuda->device, &cuda->base, failure))
        return &cuda->base;
    close_backend(&cuda->base);
    return NULL;
}
