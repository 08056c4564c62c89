/* The steps of a tick, for the calls that drive one: fill a frame, act, show the outputs, and get
 * ready for the next. */
#ifndef NT_RUNTIME_ENGINE_TICK_H
#define NT_RUNTIME_ENGINE_TICK_H

#include "runtime/engine/engine.h"

/* Moves the written inputs into a frame, and starts the next tick's. */
void nt_engine_fill_frame(nt_engine *engine, nt_frame frame);

/* Makes a frame that has acted the latest one, with its outputs guarded, and counts its tick. */
void nt_engine_show_frame(nt_engine *engine, nt_frame frame);

bool nt_engine_act(nt_engine *engine);
/* Acts, and also settles if the back end gains by doing both at once. */
bool nt_engine_act_ahead(nt_engine *engine);
/* The same on the inputs of a frame that is already filled. */
bool nt_engine_act_filled(nt_engine *engine, const char *inputs);

/* Settles, passes the boundary, and then arms the next act if the back end does that and the ticks
 * have a cadence. */
bool nt_engine_prepare(nt_engine *engine);

/* Fills the caches for the next act. The latest tick must be settled, on a back end that warms. */
void nt_engine_warm(nt_engine *engine);

/* Fails inside nt_run, whose callbacks cannot make the call `name`. */
static inline bool nt_engine_outside_run(nt_engine *engine, const char *name) {
    return engine->io.driver == NT_DRIVEN_BY_HOST ||
           nt_engine_refuse(engine, "%s cannot be called from within nt_run", name);
}

#endif
