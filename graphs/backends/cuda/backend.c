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
        backend->slots = schedule->slots;
        for (unsigned bank = 0; bank < NT_BANKS; ++bank)
            backend->banks[bank] = schedule->banks[bank];
        backend->act_launches = (unsigned)schedule->act[0].program.call_count;
        backend->settle_launches = (unsigned)schedule->settle[0].call_count;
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

static bool start(cuda_backend *cuda, const nt_awaited *awaited, nt_failure *failure) {
    __atomic_store_n(awaited->done, 0, __ATOMIC_RELEASE);
    return launch(cuda, &awaited->program, failure);
}

static bool act(nt_backend *backend, unsigned slot, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    const nt_awaited *awaited = &cuda->schedule->act[slot];
    return start(cuda, awaited, failure) && nt_device_await(&cuda->device, awaited->done, failure);
}

static bool settle(nt_backend *backend, unsigned slot, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    return launch(cuda, &cuda->schedule->settle[slot], failure);
}

static bool span_start(nt_backend *backend, unsigned bank, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    return start(cuda, &cuda->schedule->spans[bank], failure);
}

static bool span_wait(nt_backend *backend, unsigned bank, nt_failure *failure) {
    cuda_backend *cuda = (cuda_backend *)backend;
    return nt_device_await(&cuda->device, cuda->schedule->spans[bank].done, failure);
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
