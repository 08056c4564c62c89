/* What signals, and the loss of its terminal, do to `neurotick run`. */
#ifndef NT_TOOLS_NEUROTICK_SIGNALS_H
#define NT_TOOLS_NEUROTICK_SIGNALS_H

#include "tools/neurotick/command.h"

/* Call it before the engine opens. From then on, the terminal cannot end or suspend the process,
 * but for Ctrl-C and Ctrl-Z. */
void signals_start(void);

/* SIGINT or SIGTERM then ends the run cleanly, and a later one ends the process. A run in real time
 * ignores Ctrl-Z. Call it with NULL before the engine closes. */
void signals_route(nt_engine *engine, bool real_time);

/* Call it every few milliseconds, from one thread. It reloads after a SIGHUP, unless that came with
 * the loss of the terminal. */
void signals_attend(nt_engine *engine);

/* While this is on, no repeated signal ends the process. */
void signals_protect_save(bool on);

/* Whether SIGINT or SIGTERM has come. */
bool signals_stopped(void);

#endif
