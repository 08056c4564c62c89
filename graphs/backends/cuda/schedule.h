/* Everything that the CUDA back end replays for one plan: its frames and programs. */
#ifndef NT_GRAPHS_BACKENDS_CUDA_SCHEDULE_H
#define NT_GRAPHS_BACKENDS_CUDA_SCHEDULE_H

#include "graphs/backends/cuda/program.h"

/* A program that tells the host when it is done, through a word with a cache line of its own. */
typedef struct nt_awaited {
    nt_program program;
    uint32_t *done;
} nt_awaited;

typedef struct nt_schedule {
    void *mapped; /* the frames and the `done` words */
    nt_frames slots;
    nt_frames banks[NT_BANKS];
    /* A span works on a copy of its bank in device memory, so that no tick waits for the bus. */
    nt_frames span_frames;
    uint32_t *arrived;
    nt_arena scratch;
    nt_arena tables;
    nt_awaited act[NT_SLOTS];
    nt_program settle[NT_SLOTS];
    nt_awaited spans[NT_BANKS];
    nt_program rebuild;
} nt_schedule;

/* Both need the device to be current. */
nt_schedule *nt_schedule_build(nt_device *device, const nt_plan *plan, nt_failure *failure);
void nt_schedule_free(nt_schedule *schedule);

#endif
