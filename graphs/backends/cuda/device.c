/* Opens a GPU, moves arenas onto it, and waits for it without ever hanging. */
#include "graphs/backends/cuda/device.h"

#include <stdio.h>

#include "kernels/chain/chain.h"
#include "kernels/support/processor.h"

bool nt_cuda_check(cudaError_t error, const char *doing, nt_failure *failure) {
    if (error == cudaSuccess)
        return true;
    /* A host that links statically shares the runtime, and would take the error for its own. */
    cudaGetLastError();
    return nt_fail(failure,
                   error == cudaErrorMemoryAllocation ? NT_FAILED_MEMORY : NT_FAILED_DEVICE,
                   "CUDA could not %s: %s", doing, cudaGetErrorString(error));
}

bool nt_cuda_make_event(cudaEvent_t *event, nt_failure *failure) {
    return nt_cuda_check(cudaEventCreateWithFlags(event, cudaEventDisableTiming), "create an event",
                         failure);
}

bool nt_cuda_record(cudaEvent_t event, cudaStream_t stream, nt_failure *failure) {
    return nt_cuda_check(cudaEventRecord(event, stream), "record an event", failure);
}

bool nt_cuda_follow(cudaEvent_t event, cudaStream_t stream, nt_failure *failure) {
    return nt_cuda_check(cudaStreamWaitEvent(stream, event, 0), "order two streams", failure);
}

static nt_thread_state relax_capture_mode(const nt_device *device) {
    nt_thread_state host = {.capture_mode = cudaStreamCaptureModeRelaxed};
    device->swap_capture_mode(&host.capture_mode);
    device->get_context(&host.context);
    return host;
}

nt_thread_state nt_device_enter(const nt_device *device) {
    const nt_thread_state host = relax_capture_mode(device);
    if (host.context != device->context)
        device->set_context(device->context);
    return host;
}

/* A thread with no context would get GPU 0's at its first call, so it may as well keep that. */
void nt_device_leave(const nt_device *device, nt_thread_state host) {
    if (host.context != device->context && (host.context || device->settings.device))
        device->set_context(host.context);
    device->swap_capture_mode(&host.capture_mode);
}

static bool find_driver_call(const char *name, void *call, nt_failure *failure) {
#if CUDART_VERSION >= 12050
    const cudaError_t error =
        cudaGetDriverEntryPointByVersion(name, (void **)call, 12000, cudaEnableDefault, NULL);
#else
    const cudaError_t error = cudaGetDriverEntryPoint(name, (void **)call, cudaEnableDefault, NULL);
#endif
    return nt_cuda_check(error, "ask the driver", failure) &&
           (*(void **)call || nt_fail(failure, NT_FAILED_DEVICE, "the driver has no %s", name));
}

static bool make_streams(nt_device *device, nt_failure *failure) {
    int lowest = 0;
    int highest = 0;
    return nt_cuda_check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "open the GPU",
                         failure) &&
           nt_cuda_check(
               cudaStreamCreateWithPriority(&device->stream, cudaStreamNonBlocking, highest),
               "create a stream", failure) &&
           nt_cuda_check(
               cudaStreamCreateWithPriority(&device->job_stream, cudaStreamNonBlocking, lowest),
               "create a stream", failure);
}

static bool find_device(int wanted, nt_failure *failure) {
    int count = 0;
    cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaErrorInsufficientDriver)
        return nt_fail(failure, NT_FAILED_DEVICE,
                       "no GPU can be used: the NVIDIA driver is missing, or older than CUDA %d",
                       CUDART_VERSION / 1000);
    if (!nt_cuda_check(error, "find a GPU", failure))
        return false;
    return (wanted >= 0 && wanted < count) ||
           nt_fail(failure, NT_FAILED_DEVICE,
                   "there is no GPU number %d: CUDA sees %d, counted from 0", wanted, count);
}

/* All kernels are built for the same architectures, so one of them speaks for all. The driver may
 * have compiled it from PTX for an older GPU, in which nt_await_earlier does not wait. */
static bool load_kernel(nt_device *device, const struct cudaDeviceProp *properties,
                        nt_failure *failure) {
    struct cudaFuncAttributes kernel;
    const cudaError_t error =
        cudaFuncGetAttributes(&kernel, nt_chain_launch(&(nt_chain_arguments){0}).function);
    if (nt_cuda_check(error, "load the kernels", failure)) {
        device->starts_early = kernel.ptxVersion >= 90;
        return true;
    }
    if (error != cudaErrorMemoryAllocation)
        nt_failure_append(failure, "; %.100s needs a build with CMAKE_CUDA_ARCHITECTURES=%d%d",
                          properties->name, properties->major, properties->minor);
    return false;
}

/* A part of a GPU, or a small one, may have no room for a cluster. */
static bool has_clusters(const nt_device *device) {
    const nt_launch wide = nt_chain_launch(&(nt_chain_arguments){.wide = true});
    const cudaLaunchConfig_t config = {.gridDim = {wide.blocks, 1, 1},
                                       .blockDim = {wide.threads, 1, 1},
                                       .dynamicSmemBytes = NT_CHAIN_SHARED_BYTES};
    int clusters = 0;
    nt_failure ignored;
    return device->starts_early &&
           nt_cuda_check(cudaFuncSetAttribute(wide.function,
                                              cudaFuncAttributeMaxDynamicSharedMemorySize,
                                              NT_CHAIN_SHARED_BYTES),
                         "reserve shared memory", &ignored) &&
           nt_cuda_check(cudaOccupancyMaxActiveClusters(&clusters, wide.function, &config),
                         "count clusters", &ignored) &&
           clusters > 0;
}

static bool start_device(nt_device *device, nt_backend *backend, nt_failure *failure) {
    struct cudaDeviceProp properties;
    if (!nt_cuda_check(cudaGetDeviceProperties(&properties, device->settings.device),
                       "describe the GPU", failure))
        return false;
    if (!properties.canMapHostMemory || !properties.unifiedAddressing)
        return nt_fail(failure, NT_FAILED_DEVICE, "%s cannot map host memory", properties.name);
    snprintf(backend->description, sizeof backend->description, "%.100s, %s%s", properties.name,
             device->settings.graphs ? "graphs" : "graphs off",
             device->settings.armed_wait_ns ? ", armed" : "");
    if (!nt_cuda_check(cudaSetDevice(device->settings.device), "open the GPU", failure) ||
        !load_kernel(device, &properties, failure))
        return false;
    backend->target = (nt_target){.cuda = true,
                                  .multiprocessors = (unsigned)properties.multiProcessorCount,
                                  .shared_bytes = (unsigned)properties.sharedMemPerBlockOptin,
                                  .clusters = has_clusters(device),
                                  .tensor_cores = device->starts_early && properties.major == 9};
    return make_streams(device, failure);
}

bool nt_device_open(nt_device *device, nt_backend *backend, nt_failure *failure) {
    if (!nt_device_answers(device, failure) || !find_device(device->settings.device, failure) ||
        !find_driver_call("cuCtxGetCurrent", (void *)&device->get_context, failure) ||
        !find_driver_call("cuCtxSetCurrent", (void *)&device->set_context, failure) ||
        !find_driver_call("cuThreadExchangeStreamCaptureMode", (void *)&device->swap_capture_mode,
                          failure))
        return false;
    const nt_thread_state host = relax_capture_mode(device);
    const bool opened = start_device(device, backend, failure);
    device->get_context(&device->context);
    nt_device_leave(device, host);
    return opened;
}

void nt_device_close(nt_device *device) {
    if (device->stream)
        cudaStreamDestroy(device->stream);
    if (device->job_stream)
        cudaStreamDestroy(device->job_stream);
}

bool nt_device_place(nt_device *device, nt_arena *arena, nt_failure *failure) {
    if (arena->exhausted)
        return nt_fail_memory(failure);
    if (!nt_cuda_check(cudaMalloc(&arena->memory, nt_arena_extent(arena)), "allocate device memory",
                       failure))
        return false;
    nt_arena_bind(arena);
    for (size_t i = 0; i < arena->count; ++i) {
        const nt_arena_block *block = &arena->blocks[i];
        void *to = nt_bound_address(block->binding);
        if (!nt_cuda_check(block->initial_values
                               ? cudaMemcpyAsync(to, block->initial_values, block->bytes,
                                                 cudaMemcpyHostToDevice, device->stream)
                               : cudaMemsetAsync(to, 0, block->bytes, device->stream),
                           "upload the model", failure))
            return false;
    }
    if (!nt_device_drain(device, failure))
        return false;
    nt_arena_drop_initial_values(arena);
    return true;
}

bool nt_device_answers(const nt_device *device, nt_failure *failure) {
    return !device->settings.shared->hung ||
           nt_fail(failure, NT_FAILED_DEVICE, "the GPU did not answer within %lld ms",
                   (long long)(device->settings.timeout_ns / NT_MILLISECOND_NS));
}

static bool give_up(nt_device *device, nt_failure *failure) {
    device->settings.shared->hung = true;
    return nt_device_answers(device, failure);
}

static cudaError_t query(const nt_device *device, cudaStream_t stream) {
    nt_thread_state host = nt_device_enter(device);
    const cudaError_t state = cudaStreamQuery(stream);
    nt_device_leave(device, host);
    return state;
}

bool nt_device_await(nt_device *device, bool (*ready)(void *context), void *context,
                     nt_failure *failure) {
    const int64_t start = nt_now_ns();
    /* Asking the driver takes a lock, so a healthy tick is over long before the first time. */
    int64_t next_query = start + 10 * NT_MILLISECOND_NS;
    for (;;) {
        for (int spin = 0; spin < 256; ++spin) {
            if (ready(context))
                return true;
            nt_spin_pause();
        }
        int64_t now = nt_now_ns();
        if (now < next_query)
            continue;
        next_query = now + NT_MILLISECOND_NS;
        cudaError_t state = query(device, device->stream);
        if (state != cudaErrorNotReady && !nt_cuda_check(state, "run a tick", failure))
            return false;
        if (now - start > device->settings.timeout_ns && !ready(context))
            return give_up(device, failure);
    }
}

bool nt_device_drain_stream(nt_device *device, cudaStream_t stream, bool naps,
                            nt_failure *failure) {
    const int64_t start = nt_now_ns();
    for (;;) {
        bool late = nt_now_ns() - start > device->settings.timeout_ns;
        cudaError_t state = query(device, stream);
        if (state != cudaErrorNotReady)
            return nt_cuda_check(state, "finish its work", failure);
        if (late)
            return give_up(device, failure);
        if (naps)
            nanosleep(&(struct timespec){.tv_nsec = 100 * NT_MICROSECOND_NS}, NULL);
    }
}
