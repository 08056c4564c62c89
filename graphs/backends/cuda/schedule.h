/* Everything that the CUDA back end replays for one plan: its frames and programs. */
#ifndef NT_GRAPHS_BACKENDS_CUDA_SCHEDULE_H
#define NT_GRAPHS_BACKENDS_CUDA_SCHEDULE_H

#include "graphs/backends/act_protocol.h"
#include "graphs/backends/cuda/pinned.h"
#include "graphs/backends/cuda/program.h"

/* What goes with one frame for single ticks. The words are set by a program's last kernel. */
typedef struct nt_slot {
    uint32_t *settled; /* only if the plan has updates */
    uint32_t *job_done;
} nt_slot;

/* The programs for one set of beats. */
typedef struct nt_program_set {
    nt_program routines[NT_ROUTINES][NT_SLOTS];
    nt_program armed_acts[NT_SLOTS];
} nt_program_set;

/* A span works on a copy of its bank in device memory, so that no tick waits for the bus. The
 * copies go on a stream of their own, while the other bank's ticks run. */
typedef struct nt_span {
    nt_frames host;
    nt_frames device;
    bool outputs_in_place; /* `device` has only inputs, since a copy would be far more than is
                              written */
    nt_program ticks;
    cudaStream_t copies;
    cudaEvent_t handed_over; /* between the two streams */
} nt_span;

typedef struct nt_schedule {
    nt_pinned *mapped;        /* the frames, and each word that host and device share */
    nt_act_protocol protocol; /* the back end sets its `device` and `counts` */
    char *rehearsed_outputs;
    unsigned job_slot; /* of the latest job */
    cudaEvent_t job_may_start;
    cudaEvent_t job_ended;
    uint32_t *arrived; /* for the gates of the ticks and of the job */
    nt_arena scratch;
    nt_arena tables;
    nt_slot slots[NT_SLOTS];
    nt_span spans[NT_BANKS];
    nt_program_set *sets;
    nt_due set_count;
} nt_schedule;

/* Both need the device to be current. */
nt_schedule *nt_schedule_build(nt_device *device, const nt_plan *plan, nt_failure *failure);
void nt_schedule_free(nt_schedule *schedule, const nt_device *device);

#endif
