/* What goes on around the ticks of `neurotick run`: the watch, autosave and the socket. */
#ifndef NT_TOOLS_NEUROTICK_SERVICES_H
#define NT_TOOLS_NEUROTICK_SERVICES_H

#include "tools/neurotick/command.h"

/* Accepts an ipc:// address as well as a path. */
const char *socket_path(const char *given);

/* Each notice is printed. */
bool start_services(nt_engine *engine, const request *r, nt_failure *failure);

/* Says where the model streams, if it does, and lets subscribers connect before the first tick. */
bool await_subscribers(const nt_engine *engine, const request *r, nt_failure *failure);

/* The last save of a run. If that fails, the checkpoint goes to a temporary folder, which the
 * failure names. */
bool save_at_end(nt_engine *engine, const char *path, nt_failure *failure);

/* Ends any other services. */
void only_print_notices(nt_engine *engine);

#endif
