/* What goes on around the ticks of `neurotick run`: signals, the watch, autosave and the socket. */
#ifndef NT_TOOLS_NEUROTICK_SERVICES_H
#define NT_TOOLS_NEUROTICK_SERVICES_H

#include "tools/neurotick/command.h"

/* Accepts an ipc:// address as well as a path. */
const char *socket_path(const char *given);

/* The first SIGINT or SIGTERM ends the run cleanly, and a second one ends the process. SIGHUP
 * reloads. Call it with NULL before the engine opens, and before it closes. */
void route_signals(nt_engine *engine);

/* Each notice is printed. */
bool start_services(nt_engine *engine, const request *r, nt_failure *failure);

/* Says where the model streams, if it does, and lets subscribers connect before the first tick. */
bool await_subscribers(const nt_engine *engine, const request *r, nt_failure *failure);

/* Ends any other services. */
void only_print_notices(nt_engine *engine);

#endif
