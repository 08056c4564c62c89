/* Finds the model that the user means, when only one is running. */
#ifndef NT_TOOLS_NEUROTICK_RUNNING_H
#define NT_TOOLS_NEUROTICK_RUNNING_H

#include "tools/neurotick/command.h"

/* The path of the one live socket in the private folder that has this suffix, or NULL. If there
 * are several, the failure says `how` to pick one. */
const char *find_running(const char *suffix, const char *how, nt_pool *pool, nt_failure *failure);

#endif
