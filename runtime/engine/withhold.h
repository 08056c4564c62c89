/* Decides which ticks are not learned from, and counts why. */
#ifndef NT_RUNTIME_ENGINE_WITHHOLD_H
#define NT_RUNTIME_ENGINE_WITHHOLD_H

#include "runtime/engine/engine.h"

/* Flags stale inputs in the `clock` of a frame that was just filled, and keeps from learning each
 * stream in which a learner would see a stand-in, or an action that was not sent. */
void nt_engine_withhold(nt_engine *engine, nt_clock *clock);

/* Looks at the latest outputs. If a guard has changed one that depends on an action, the coming
 * ticks at which a learner would see that action are withheld. */
void nt_engine_note_sent(nt_engine *engine);

/* Periods were skipped before the next act. `periods` counts those that no earlier call has. */
void nt_engine_note_skip(nt_engine *engine, uint64_t periods);

/* The inputs before the next act say nothing of those that follow, as across a gap in a log. No
 * learner learns while it can still see the earlier ones. */
void nt_engine_note_break(nt_engine *engine);

#endif
