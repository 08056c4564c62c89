/* The commands by name, and the arguments that they take. */
#ifndef NT_RUNTIME_CONTROL_COMMAND_NAMES_H
#define NT_RUNTIME_CONTROL_COMMAND_NAMES_H

#include <neurotick/neurotick.h>

#include "kernels/support/failure.h"

/* Indexed by nt_command, and ended by NULL. */
extern const char *const nt_command_names[];

/* Fails unless the command is one, and has an argument just if it needs one. */
bool nt_command_check(nt_command command, const char *argument, nt_failure *failure);

#endif
