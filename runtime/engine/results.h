/* Reads what a settle leaves in its frame: losses, tallies, and the status of an update. */
#ifndef NT_RUNTIME_ENGINE_RESULTS_H
#define NT_RUNTIME_ENGINE_RESULTS_H

#include "runtime/engine/engine.h"

/* Notes what the settle of the latest act will leave, as the engine's `pending`. On a CPU it reads
 * that at once. */
void nt_engine_note_settle(nt_engine *engine, nt_routine routine);

/* Each reads its part of `pending`, if there is one. */
void nt_engine_read_update_status(nt_engine *engine);
void nt_engine_read_losses(nt_engine *engine);

/* Adds up the losses and tallies among the outputs of a frame that has settled. */
void nt_engine_read_scores(nt_engine *engine, const nt_instance *instance, const char *outputs,
                           uint64_t tick);

#endif
