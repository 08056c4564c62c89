/* The control thread, which does an engine's slow work beside the ticks.
 *
 * Commands run one at a time, under the control's lock: on that thread, or on the host's if it asks
 * by a call that blocks. The ticks never take the lock. They meet a command only as an nt_change.
 */
#ifndef NT_RUNTIME_CONTROL_CONTROL_H
#define NT_RUNTIME_CONTROL_CONTROL_H

#include "runtime/control/state.h"

/* `request` opened the engine, and `stamp` is its file's from just before. */
bool nt_control_start(nt_engine *engine, const nt_model_request *request, uint64_t stamp);

/* Lets the command under way, and any save that waits, come to its end. Accepts an engine that has
 * no control. */
void nt_control_stop(nt_engine *engine);

/* For the host's thread: reaches a boundary and takes the lock. While the control thread has that,
 * this passes the boundaries that it waits for. */
bool nt_control_enter(nt_engine *engine);
void nt_control_leave(nt_engine *engine);

#endif
