/* Has the back end settle a tick, and passes on what came of it. */
#include "runtime/engine/settle.h"

#include "kernels/support/processor.h"

void nt_engine_note_settled(nt_engine *engine, nt_routine routine, int64_t duration_ns) {
    engine->progress.unsettled = false;
    nt_engine_note_settle(engine, routine);
    nt_stream_note_tick(engine->stream, &engine->io,
                        nt_frames_at(&engine->backend->slots, engine->progress.slot).inputs);
    nt_histogram_add(&engine->statistics.settle, duration_ns);
}

bool nt_engine_run_settle(nt_engine *engine) {
    int64_t start = nt_now_ns();
    nt_backend *backend = engine->backend;
    nt_routine routine =
        nt_engine_choose_settle(engine, nt_frames_at(&backend->slots, engine->progress.slot));
    if (!nt_engine_checked(engine, backend->calls->settle(backend, engine->progress.slot, routine,
                                                          &engine->failure)))
        return false;
    nt_engine_note_settled(engine, routine, nt_now_ns() - start);
    return true;
}

bool nt_engine_finish(nt_engine *engine) {
    if (!nt_engine_settle(engine) ||
        !nt_engine_checked(engine,
                           engine->backend->calls->finish(engine->backend, &engine->failure)))
        return false;
    nt_engine_read_losses(engine);
    nt_engine_read_update_status(engine);
    return true;
}

bool nt_engine_reach_boundary(nt_engine *engine) {
    if (engine->io.driver == NT_DRIVEN_OPEN_LOOP)
        return nt_engine_refuse(
            engine,
            "calls that block cannot be made from an open-loop run; use a tap, or NT_PACE_FREE");
    return nt_engine_finish(engine);
}
