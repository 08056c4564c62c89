/* The copies behind reloads and snapshots. */
#include "graphs/backends/cuda/staging.h"

/* A copy from pageable memory keeps the driver busy, and the ticks need it between two pieces. */
#define PIECE_BYTES ((size_t)512 << 10)

bool nt_staging_open(nt_staging *staging, nt_failure *failure) {
    return nt_cuda_check(cudaStreamCreateWithFlags(&staging->stream, cudaStreamNonBlocking),
                         "create a stream", failure) &&
           nt_cuda_make_event(&staging->moved, failure);
}

void nt_staging_close(nt_staging *staging) {
    if (staging->memory)
        cudaFree(staging->memory);
    if (staging->moved)
        cudaEventDestroy(staging->moved);
    if (staging->stream)
        cudaStreamDestroy(staging->stream);
}

char *nt_staging_reserve(nt_staging *staging, nt_device *device, size_t *capacity, size_t bytes,
                         nt_failure *failure) {
    if (staging->memory && bytes <= *capacity)
        return staging->memory;
    void *larger = NULL;
    if (!nt_cuda_check(cudaMalloc(&larger, nt_max_size(bytes, 1)), "allocate device memory",
                       failure))
        return NULL;
    if (staging->memory)
        cudaFree(staging->memory);
    *capacity = bytes;
    staging->memory = larger;
    /* The gaps between tensors are copied out with them. */
    return nt_cuda_check(cudaMemsetAsync(larger, 0, bytes, staging->stream), "clear device memory",
                         failure) &&
                   nt_device_drain_stream(device, staging->stream, true, failure)
               ? larger
               : NULL;
}

bool nt_staging_move(nt_staging *staging, const nt_device *device, const nt_move *moves,
                     size_t count, nt_failure *failure) {
    cudaError_t error = cudaSuccess;
    for (size_t i = 0; error == cudaSuccess && i < count; ++i)
        error = cudaMemcpyAsync(moves[i].to, moves[i].from, moves[i].bytes,
                                cudaMemcpyDeviceToDevice, device->stream);
    return nt_cuda_check(error, "copy a tensor", failure) &&
           nt_cuda_record(staging->moved, device->stream, failure);
}

/* Draining first keeps the copy, which can wait without bound, off a GPU that has hung. */
bool nt_staging_copy(nt_staging *staging, nt_device *device, nt_move move, nt_failure *failure) {
    bool copied = nt_cuda_follow(staging->moved, staging->stream, failure) &&
                  nt_device_drain_stream(device, staging->stream, true, failure);
    for (size_t done = 0; copied && done < move.bytes; done += PIECE_BYTES)
        copied =
            nt_cuda_check(cudaMemcpyAsync((char *)move.to + done, (const char *)move.from + done,
                                          nt_min_size(PIECE_BYTES, move.bytes - done),
                                          cudaMemcpyDefault, staging->stream),
                          "copy a tensor", failure);
    return copied && nt_device_drain_stream(device, staging->stream, true, failure);
}
