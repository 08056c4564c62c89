/* Carries out a command, on whichever thread holds the control's lock. */
#ifndef NT_RUNTIME_CONTROL_COMMANDS_H
#define NT_RUNTIME_CONTROL_COMMANDS_H

#include "runtime/control/state.h"

/* Returns the answer, for the caller to free, or NULL with a failure. `call` has its first three
 * fields and its `failure`. */
char *nt_command_call_run(nt_command_call *call, nt_command command, const char *argument);

/* Ends the call, once its outcome is told. That may wait for a boundary. */
void nt_command_call_release(nt_command_call *call);

#endif
