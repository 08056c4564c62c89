/* The commands that edit the model: NT_RELOAD, NT_SET, NT_UNSET and NT_REVERT. */
#ifndef NT_RUNTIME_CONTROL_EDIT_H
#define NT_RUNTIME_CONTROL_EDIT_H

#include "runtime/control/state.h"

bool nt_command_call_edit(nt_command_call *call, nt_command command, const char *argument);

#endif
