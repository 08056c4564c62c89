/* The engine behind neurotick.h, as its own files see it. */
#ifndef NT_RUNTIME_ENGINE_ENGINE_H
#define NT_RUNTIME_ENGINE_ENGINE_H

#include <neurotick/neurotick.h>

#include "runtime/engine/change.h"
#include "runtime/engine/skips.h"
#include "runtime/formats/abi.h"
#include "runtime/instance/select_backend.h"
#include "runtime/stats/histogram.h"

typedef struct nt_control nt_control;

/* Where updates stand. Each counts down, in ticks that learn. Checkpoints hold it as it is. */
typedef struct nt_update_state {
    uint32_t until_start;
    uint32_t until_due;
    uint32_t in_flight;
    uint32_t late;
} nt_update_state;

/* What the guards have yet to act on. Checkpoints hold it too. */
typedef struct nt_guard_state {
    uint32_t spoiled_ticks; /* those that must not be learned from, while new pasts fill */
    uint32_t doubted;       /* the latest update was */
    uint32_t flags;         /* for the next act */
} nt_guard_state;

/* What a settle leaves in its frame. A GPU has written it only once it is done with the next act.
 */
typedef struct nt_pending_results {
    const nt_instance *instance;
    uint64_t tick;
    const char *losses;      /* the frame's outputs, or NULL */
    uint32_t *update_status; /* of an update, or NULL */
} nt_pending_results;

/* The counters are named as in nt_stats. */
// clang-format off
#define NT_COUNTERS(X)                                                                             \
    X(overruns) X(skipped_periods) X(updates) X(late_updates) X(armed_acts) X(give_ups)            \
    X(second_attempts) X(disarms) X(replaced_inputs) X(limited_outputs) X(replaced_outputs)        \
    X(skipped_gradients) X(skipped_indices) X(rollbacks) X(reloads) X(reload_errors) X(saves)      \
    X(save_errors) X(stream_drops) X(saturated_inputs) X(stale_inputs) X(unlearned_ticks)          \
    X(unlearned_after_skips) X(unlearned_after_edits) X(clipped_values) X(outliers)                \
    X(dropped_labels) X(clipped_gradients) X(resting_updates)
// clang-format on

#define NT_COUNTER_FIELD(name) nt_counter name;
typedef struct nt_statistics {
    NT_COUNTERS(NT_COUNTER_FIELD)
    nt_histogram act;
    nt_histogram settle;
    nt_histogram wake;
    nt_histogram boundary;
} nt_statistics;
#undef NT_COUNTER_FIELD

typedef enum nt_driver {
    NT_DRIVEN_BY_HOST,
    NT_DRIVEN_IN_REAL_TIME,
    NT_DRIVEN_FREE,
    NT_DRIVEN_OPEN_LOOP,
} nt_driver;

struct nt_engine {
    /* These change only at a boundary, so whoever holds the control's lock may read them. */
    nt_instance *instance;
    nt_backend *backend; /* the instance's */
    nt_port_table *table;
    nt_plugin_set *plugins;
    nt_stream *stream; /* or NULL */

    uint32_t streams_made; /* by commands, under that lock */
    bool no_stream;

    const char *outputs; /* of the latest act, or NULL */
    unsigned flags;      /* likewise */
    uint64_t tick;
    unsigned slot; /* the frame of the latest act */
    bool unsettled;
    bool boundary_due;
    bool has_ticked;
    bool faulted;
    nt_driver driver;
    atomic_bool stop;
    nt_update_state update;
    nt_guard_state guards;
    nt_skips skips;
    nt_pending_results pending;
    bool waits_for_updates;
    bool holds_updates; /* for a change that is being made */
    uint64_t rewrites;  /* how often tensors were written from outside */

    _Atomic(nt_change *) offered; /* by the control thread, until it is made or refused */
    atomic_bool arming_paused;    /* while that thread allocates or frees on the GPU */
    nt_counter rolled_back_at;    /* the first tick after the latest rollback, or 0 */
    nt_control *control;

    nt_hardware hardware;
    nt_engine_info info;
    char device[sizeof(((nt_backend *)0)->description)];
    nt_port_catalog catalog;
    nt_plugin_shared plugin_shared;
    nt_named_list losses;
    nt_failure failure;
    nt_failure fault; /* the first failure of the device */
    nt_statistics statistics;
};

static inline nt_status nt_engine_status(const nt_engine *engine, bool succeeded) {
    return succeeded ? NT_OK : (nt_status)engine->failure.kind;
}

#define nt_engine_refuse(engine, ...) nt_fail(&(engine)->failure, NT_FAILED_ARGUMENT, __VA_ARGS__)

/* Passes on the result of a call to the back end, and remembers a fault. */
bool nt_engine_checked(nt_engine *engine, bool succeeded);

/* Fails with the device's fault if there was one. */
bool nt_engine_healthy(nt_engine *engine);

/* Makes these the ones that tick. */
void nt_engine_adopt(nt_engine *engine, nt_instance *instance, nt_port_table *table);

/* Does not bind it. Spike ports go by their node's name, and a NULL name finds the only one. */
nt_port nt_engine_find_port(nt_engine *engine, nt_port_kind kind, const char *name);

/* nt_write, for a port that is known to be an input. */
void nt_engine_write(nt_engine *engine, nt_port port, const float *values, nt_write_kind kind);

/* The same for nt_write_indices. It skips those that there is no room for. */
void nt_engine_write_indices(nt_engine *engine, nt_port port, size_t stream,
                             const uint32_t *indices, size_t count);

/* Moves the written inputs into a frame, and starts the next tick's. */
void nt_engine_fill_frame(nt_engine *engine, nt_frame frame);

/* Flags stale inputs in the `clock` of a frame that was just filled, and keeps from learning each
 * stream in which a learner would see a stand-in. */
void nt_engine_withhold(nt_engine *engine, nt_clock *clock);

/* A skip lies before the next act, and `periods` of it have not been told of yet. */
void nt_engine_note_skip(nt_engine *engine, uint64_t periods);

/* What the inputs were before the next act says nothing of what follows, as across a gap in a log.
 * No learner that can still see those ticks learns. */
void nt_engine_note_break(nt_engine *engine);

/* Makes a frame that has acted the latest one, with its outputs guarded, and counts its tick. */
void nt_engine_show_frame(nt_engine *engine, nt_frame frame);

bool nt_engine_act(nt_engine *engine);
bool nt_engine_settle(nt_engine *engine);
/* Acts, and also settles if the back end gains by doing both at once. */
bool nt_engine_act_ahead(nt_engine *engine);
/* The same on the inputs of a frame that is already filled. */
bool nt_engine_act_filled(nt_engine *engine, const char *inputs);

/* Settles, passes the boundary, and then arms the next act if the back end does that and the ticks
 * have a cadence. */
bool nt_engine_prepare(nt_engine *engine);

/* The clock of the next act. */
static inline nt_clock *nt_engine_clock(const nt_engine *engine) {
    return (nt_clock *)engine->table->held;
}

/* Takes up updates from a state that may come from another `every` or `delay`. False if that drops
 * the one in flight. */
bool nt_engine_resume_updates(nt_engine *engine, nt_update_state saved);

/* Decides which settle the tick in `frame` gets, and counts its part of an update as done. */
nt_routine nt_engine_choose_settle(nt_engine *engine, nt_frame frame);

/* Notes what the settle of the latest act will leave to be read, and reads what it can. */
void nt_engine_note_settle(nt_engine *engine, nt_routine routine);

/* Adds up the losses and tallies among the outputs of a frame that has settled. */
void nt_engine_read_scores(nt_engine *engine, const nt_instance *instance, const char *outputs,
                           uint64_t tick);

/* Each reads its part of `pending`, if there is one. */
void nt_engine_read_update_status(nt_engine *engine);
void nt_engine_read_losses(nt_engine *engine);

/* Whether the ticking thread may wait for an update, since no cadence has to be kept. */
bool nt_engine_may_wait(const nt_engine *engine);

/* Settles and waits for the device, so that the state is whole. The second is for the host's calls,
 * and refuses inside an open-loop run. */
bool nt_engine_finish(nt_engine *engine);
bool nt_engine_reach_boundary(nt_engine *engine);

/* Fails inside nt_run, whose callbacks cannot make the call `name`. */
bool nt_engine_outside_run(nt_engine *engine, const char *name);

/* Fails unless the model has a stream of that number. */
bool nt_engine_has_stream(nt_engine *engine, size_t stream);

#endif
