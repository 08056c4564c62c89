/* Stands in for the CUDA back end in a build without nvcc. */
#include "graphs/backends/backend.h"

nt_backend *nt_cuda_backend_open(const nt_cuda_settings *settings, nt_failure *failure) {
    (void)settings;
    nt_failure_set(
        failure, NT_FAILED_DEVICE, NULL,
        "this build of neurotick has no CUDA back end; build it where nvcc is on the PATH");
    return NULL;
}
