/* The second half of a tick, and waiting for the device to be done with it. */
#ifndef NT_RUNTIME_ENGINE_SETTLE_H
#define NT_RUNTIME_ENGINE_SETTLE_H

#include "runtime/engine/results.h"

/* Decides which settle the tick in `frame` gets. Call it once for each tick. */
static inline nt_routine nt_engine_choose_settle(nt_engine *engine, nt_frame frame) {
    const nt_clock *clock = (const nt_clock *)frame.inputs;
    engine->backend->due = nt_beats_due(&engine->instance->plan.beats, clock);
    return nt_updates_choose_settle(&engine->updates, engine->instance, clock,
                                    nt_engine_may_wait(engine), &engine->statistics);
}

/* The host's part of a settle that the back end has taken: its results, its stream and its time. */
void nt_engine_note_settled(nt_engine *engine, nt_routine routine, int64_t duration_ns);

/* Settles the latest act, which must be unsettled. */
bool nt_engine_run_settle(nt_engine *engine);

/* Settles the latest act, unless that is done. */
static inline bool nt_engine_settle(nt_engine *engine) {
    return nt_engine_healthy(engine) &&
           (!engine->progress.unsettled || nt_engine_run_settle(engine));
}

/* Settles and waits for the device, so that the state is whole. */
bool nt_engine_finish(nt_engine *engine);

/* The same for the host's calls. It refuses inside an open-loop run. */
bool nt_engine_reach_boundary(nt_engine *engine);

#endif
