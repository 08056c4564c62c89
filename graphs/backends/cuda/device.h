/* One GPU as the CUDA back end uses it: streams of our own, memory, and bounded waits. */
#ifndef NT_GRAPHS_BACKENDS_CUDA_DEVICE_H
#define NT_GRAPHS_BACKENDS_CUDA_DEVICE_H

#include <cuda_runtime_api.h>

#include "graphs/backends/backend.h"

typedef struct CUctx_st *nt_cuda_context;

/* What the driver keeps for each thread, and our calls must leave as the host had it. */
typedef struct nt_thread_state {
    nt_cuda_context context;
    enum cudaStreamCaptureMode capture_mode;
} nt_thread_state;

typedef struct nt_device {
    nt_cuda_settings settings;
    nt_cuda_context context;                      /* the GPU's primary one */
    int (*get_context)(nt_cuda_context *context); /* the driver's, for the calling thread */
    int (*set_context)(nt_cuda_context context);
    int (*swap_capture_mode)(enum cudaStreamCaptureMode *mode);
    cudaStream_t stream;
    cudaStream_t job_stream; /* of the lowest priority */
    bool starts_early;       /* a kernel can start before the one that it follows has ended */
} nt_device;

/* True for cudaSuccess. Otherwise says "CUDA could not <doing>: <reason>". */
bool nt_cuda_check(cudaError_t error, const char *doing, nt_failure *failure);

bool nt_cuda_make_event(cudaEvent_t *event, nt_failure *failure);
bool nt_cuda_record(cudaEvent_t event, cudaStream_t stream, nt_failure *failure);

/* Makes the stream wait for what the event last recorded. */
bool nt_cuda_follow(cudaEvent_t event, cudaStream_t stream, nt_failure *failure);

/* Makes `to` wait for all that `from` has been given. */
static inline bool nt_cuda_hand_over(cudaEvent_t event, cudaStream_t from, cudaStream_t to,
                                     nt_failure *failure) {
    return nt_cuda_record(event, from, failure) && nt_cuda_follow(event, to, failure);
}

/* Also fills the back end's target and description. */
bool nt_device_open(nt_device *device, nt_backend *backend, nt_failure *failure);
void nt_device_close(nt_device *device);

/* All our CUDA calls stand between these two. The calling thread may have another context current,
 * or none. And any thread may have a stream capture open, which an allocation or a query would
 * spoil unless the caller is in relaxed capture mode. */
nt_thread_state nt_device_enter(const nt_device *device);
void nt_device_leave(const nt_device *device, nt_thread_state host);

bool nt_device_place(nt_device *device, nt_arena *arena, nt_failure *failure);

/* Spins until `ready` says so, or the device faults or runs out of time. */
bool nt_device_await(nt_device *device, bool (*ready)(void *context), void *context,
                     nt_failure *failure);

/* Fails if the device has hung before. */
bool nt_device_answers(const nt_device *device, nt_failure *failure);

/* Waits until a stream is empty. A thread beside the ticks `naps`, to leave the driver to them. */
bool nt_device_drain_stream(nt_device *device, cudaStream_t stream, bool naps, nt_failure *failure);

static inline bool nt_device_drain(nt_device *device, nt_failure *failure) {
    return nt_device_drain_stream(device, device->stream, false, failure) &&
           nt_device_drain_stream(device, device->job_stream, false, failure);
}

#endif
