/* Device memory between the ticks and a slower thread. The ticks' stream copies to and from it at
 * the device's own speed, and the bus is crossed on a stream of its own. */
#ifndef NT_GRAPHS_BACKENDS_CUDA_STAGING_H
#define NT_GRAPHS_BACKENDS_CUDA_STAGING_H

#include "graphs/backends/cuda/device.h"

/* Starts zeroed. Each call needs the device to be current. */
typedef struct nt_staging {
    void *memory;
    cudaStream_t stream;
    cudaEvent_t moved; /* after the latest moves */
} nt_staging;

bool nt_staging_open(nt_staging *staging, nt_failure *failure);
void nt_staging_close(nt_staging *staging);

/* These are the back end's `staging_memory`, the copies of its `move`, and its `copy_staged`. */
char *nt_staging_reserve(nt_staging *staging, nt_device *device, size_t *capacity, size_t bytes,
                         nt_failure *failure);
bool nt_staging_move(nt_staging *staging, const nt_device *device, const nt_move *moves,
                     size_t count, nt_failure *failure);
bool nt_staging_copy(nt_staging *staging, nt_device *device, nt_move move, nt_failure *failure);

#endif
