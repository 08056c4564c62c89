/* The engine behind neurotick.h, as engine/, control/ and api/ see it. */
#ifndef NT_RUNTIME_ENGINE_ENGINE_H
#define NT_RUNTIME_ENGINE_ENGINE_H

#include <neurotick/neurotick.h>

#include "runtime/engine/handover.h"
#include "runtime/engine/skips.h"
#include "runtime/engine/updates.h"
#include "runtime/formats/abi.h"
#include "runtime/instance/select_backend.h"
#include "runtime/plugins/set.h"
#include "runtime/ports/io.h"
#include "runtime/stream/stream.h"

typedef struct nt_control nt_control;

/* How far the latest tick has got. */
typedef struct nt_tick_progress {
    unsigned slot; /* the frame that it acted in */
    bool unsettled;
    bool boundary_due;
    int64_t act_ns; /* how long it took to act */
} nt_tick_progress;

/* What the guards have yet to act on. Checkpoints hold the struct as it is. */
typedef struct nt_guard_state {
    uint32_t spoiled_ticks; /* ticks not to learn from, while new pasts fill */
    uint32_t doubted;       /* whether the latest update may have diverged */
    uint32_t flags;         /* for the next act */
} nt_guard_state;

/* Among its `flags`, and not shown to the host: an edit has added a slow node, which has no value
 * to hold yet. So the next act runs the slow nodes, whether or not they are due. */
#define NT_CATCHES_UP (1U << 31)

/* What a settle leaves in its frame. A GPU is sure to have written that only once the next act is
 * done. */
typedef struct nt_pending_results {
    const nt_instance *instance;
    uint64_t tick;
    const char *losses;      /* the frame's outputs, or NULL */
    uint32_t *update_status; /* each learner's, in the frame; or NULL if no update landed */
} nt_pending_results;

/* The fields that every tick touches come first, up to the fault's kind, to share cache lines. */
struct nt_engine {
    /* These four change only at a boundary, so whoever holds the control's lock may read them. */
    nt_instance *instance;
    nt_backend *backend; /* the instance's */
    nt_plugin_set *plugins;
    nt_stream *stream; /* or NULL */

    nt_tick_progress progress;
    nt_updates updates;
    nt_guard_state guards;
    nt_skips skips;
    uint32_t unsent_ticks; /* for how many more a learner would see an action that was not sent */
    nt_pending_results pending;
    nt_handover handover;
    nt_io io;
    nt_failure fault;   /* the first failure of the device; of no kind until then */
    nt_failure failure; /* of the host's latest call that failed */

    nt_control *control;
    nt_hardware hardware;
    nt_engine_info info;
    nt_plugin_shared plugin_shared;
    nt_stream_shared stream_shared;
    nt_statistics statistics;
};

static inline nt_status nt_engine_status(const nt_engine *engine, bool succeeded) {
    return succeeded ? NT_OK : (nt_status)engine->failure.kind;
}

#define nt_engine_refuse(engine, ...) nt_fail(&(engine)->failure, NT_FAILED_ARGUMENT, __VA_ARGS__)

/* Moves the back end's counts of armed acts into the statistics. */
void nt_engine_count_arming(nt_engine *engine);

/* Passes on the result of a call to the back end, and remembers a fault. */
static inline bool nt_engine_checked(nt_engine *engine, bool succeeded) {
    if (engine->backend->arms)
        nt_engine_count_arming(engine);
    if (!succeeded && engine->failure.kind == NT_FAILED_DEVICE && !engine->fault.kind)
        engine->fault = engine->failure;
    return succeeded;
}

/* Fails with the device's fault if there was one. */
static inline bool nt_engine_healthy(nt_engine *engine) {
    if (!engine->fault.kind)
        return true;
    engine->failure = engine->fault;
    return false;
}

/* Whether the ticking thread may wait for an update, since no cadence has to be kept. */
static inline bool nt_engine_may_wait(const nt_engine *engine) {
    return engine->io.driver == NT_DRIVEN_BY_HOST ? engine->updates.host_waits
                                                  : engine->io.driver != NT_DRIVEN_IN_REAL_TIME;
}

/* Makes this instance and this table the ones that tick. */
void nt_engine_adopt(nt_engine *engine, nt_instance *instance, nt_port_table *table);

/* Looks a port up without binding it. Spike ports go by their node's name, and a NULL name finds
 * the only one. */
nt_port nt_engine_find_port(nt_engine *engine, nt_port_kind kind, const char *name);

/* Fails unless the model has a stream of that number. */
bool nt_engine_has_stream(nt_engine *engine, size_t stream);

#endif
