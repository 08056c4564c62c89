/* A back end turns a plan into something to replay, and owns the frames and the kernels' memory. */
#ifndef NT_GRAPHS_BACKENDS_BACKEND_H
#define NT_GRAPHS_BACKENDS_BACKEND_H

#include <stdatomic.h>

#include "graphs/plan/steps.h"

/* Single ticks alternate between two frames. When act returns, the settle before it is over, so
 * the host can fill that frame while this one's settle still reads its own. */
#define NT_SLOTS 2

/* Free-running replays a span of many frames at once. Spans alternate between two banks. */
#define NT_BANKS 2

typedef struct nt_backend nt_backend;

typedef struct nt_arming_counts {
    uint64_t answers;
    uint64_t give_ups;
    uint64_t second_attempts;
    uint64_t disarms;
} nt_arming_counts;

typedef struct nt_move {
    void *to;
    const void *from;
    size_t bytes;
} nt_move;

typedef struct nt_backend_calls {
    /* Moves an arena to where kernels run.  */
    bool (*place)(nt_backend *backend, nt_arena *arena, nt_failure *failure);
    /* Frees the memory that placing took, if any. */
    void (*release)(nt_backend *backend, nt_arena *arena);
    /* Makes the frames and programs of a placed plan. Earlier ones stay if this fails. */
    bool (*compile)(nt_backend *backend, const nt_plan *plan, nt_failure *failure);

    /* The tick path. Act returns once the outputs are readable; settle may still be running.
     * A settle that applies an update waits for its job if need be, and one that starts it sets the
     * job off. */
    bool (*act)(nt_backend *backend, unsigned slot, nt_failure *failure);
    bool (*settle)(nt_backend *backend, unsigned slot, nt_routine routine, nt_failure *failure);
    /* Optional: both at once, which lets a GPU launch settle while act runs. */
    bool (*step)(nt_backend *backend, unsigned slot, nt_routine routine, nt_failure *failure);
    /* Optional, after a settle: fills the caches with what the next act in `slot` will use. It may
     * write scratch and that frame's outputs. */
    void (*warm)(nt_backend *backend, unsigned slot);
    bool (*job_done)(nt_backend *backend);
    /* Only if `arms`: launches the next act now, to wait for its inputs. */
    bool (*arm)(nt_backend *backend, unsigned slot, nt_failure *failure);
    bool (*span_start)(nt_backend *backend, unsigned bank, nt_failure *failure);
    bool (*span_wait)(nt_backend *backend, unsigned bank, nt_failure *failure);

    /* At the boundary. These two queue their work behind all earlier ticks, and do not wait for it.
     * Moves are between the memory of `backend` and of `source`, which may be the same. With
     * `after_job` they also follow the latest job of `source`, which a CPU must have finished.
     * Tensors that were moved or written need a refresh before a tick. */
    bool (*move)(nt_backend *backend, nt_backend *source, bool after_job, const nt_move *moves,
                 size_t count, nt_failure *failure);
    bool (*refresh)(nt_backend *backend, nt_failure *failure);

    /* One other thread may call these two while ticks go on. The first gives memory to move to and
     * from, which lasts until its next call. The second copies between that and the host's, after
     * all moves so far, and waits. */
    char *(*staging_memory)(nt_backend *backend, size_t bytes, nt_failure *failure);
    bool (*copy_staged)(nt_backend *backend, nt_move move, nt_failure *failure);

    /* These call off an armed act, and wait for all work so far. */
    bool (*finish)(nt_backend *backend, nt_failure *failure);
    bool (*read)(nt_backend *backend, void *to, const void *from, size_t bytes,
                 nt_failure *failure);
    bool (*write)(nt_backend *backend, void *to, const void *from, size_t bytes,
                  nt_failure *failure);

    /* Not on the tick path: runs `steps` `count` times, and gives how long each took on the device.
     */
    bool (*time)(nt_backend *backend, const nt_steps *steps, int64_t *times_ns, size_t count,
                 nt_failure *failure);

    void (*close)(nt_backend *backend);
} nt_backend_calls;

/* Frames in one block of memory: all their inputs, then all their outputs. */
typedef struct nt_frames {
    char *memory;
    size_t count;
    size_t input_stride;
    size_t output_stride;
    bool across_bus;
} nt_frames;

struct nt_backend {
    const nt_backend_calls *calls;
    nt_target target;
    char description[128];
    bool arms;
    nt_due due; /* the caller sets it, before each call that acts, settles, warms or arms */
    nt_arming_counts arming; /* since the engine last took them */
    size_t staged_bytes;

    /* Set by compile. */
    nt_frames slots;
    nt_frames banks[NT_BANKS]; /* with no frames where spans gain nothing */
    unsigned act_launches;     /* kernels, or CPU calls */
    unsigned settle_launches;
    size_t device_bytes;
};

/* A job has no frame, but a GPU takes turns with two, so that each can say when it is done. */
static inline unsigned nt_routine_slots(nt_routine routine) {
    return routine < NT_ROUTINE_REFRESH ? NT_SLOTS : 1;
}

/* Whether there is a program of the routine for that set of beats. */
static inline bool nt_routine_has_set(const nt_plan *plan, nt_routine routine, nt_due due) {
    return nt_routine_is_of_ticks(routine) ? nt_beats_can_be_due(&plan->beats, due) : !due;
}

/* The set whose program serves when `due` is. */
static inline nt_due nt_routine_set(nt_routine routine, nt_due due) {
    return nt_routine_is_of_ticks(routine) ? due : 0;
}

/* The settle that most ticks have. */
static inline nt_routine nt_usual_settle(const nt_plan *plan) {
    return nt_settle_routine(plan->update_every == 1 && plan->update_delay,
                             plan->update_every == 1);
}

static inline nt_frames nt_frames_for(const nt_plan *plan, size_t count) {
    return (nt_frames){.count = count,
                       .input_stride =
                           nt_round_up(nt_max_size(plan->input_bytes, 1), NT_CACHE_LINE),
                       .output_stride = nt_max_size(plan->output_bytes, NT_CACHE_LINE)};
}

static inline size_t nt_frames_bytes(const nt_frames *frames) {
    return frames->count * (frames->input_stride + frames->output_stride);
}

static inline nt_frame nt_frames_at(const nt_frames *frames, size_t index) {
    return (nt_frame){frames->memory + index * frames->input_stride,
                      frames->memory + frames->count * frames->input_stride +
                          index * frames->output_stride,
                      frames->across_bus, 0};
}

static inline nt_frame nt_frame_with(nt_frame frame, nt_due due) {
    frame.due = due;
    return frame;
}

/* `job_thread` is needed for plans whose updates have a delay. */
nt_backend *nt_cpu_backend_open(nt_simd simd, nt_executor *executor, nt_job_thread *job_thread,
                                nt_failure *failure);

/* What all of an engine's CUDA back ends share. It starts as zeros. */
typedef struct nt_cuda_shared {
    /* Set once the GPU has not answered in time, after which no call that waits for it is safe.
     * Freeing memory waits for the whole device. */
    atomic_bool hung;
    atomic_uint backends; /* that are open */
    _Atomic(struct nt_pinned *) spare;
} nt_cuda_shared;

typedef struct nt_cuda_settings {
    int device;
    bool graphs;
    int64_t timeout_ns;
    int64_t armed_wait_ns; /* 0 to launch on time */
    nt_cuda_shared *shared;
} nt_cuda_settings;

nt_backend *nt_cuda_backend_open(const nt_cuda_settings *settings, nt_failure *failure);

#endif
