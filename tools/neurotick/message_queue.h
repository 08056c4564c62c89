/* Keeps a stderr that nobody reads, or a terminal that is held by Ctrl-S, from holding up a run. */
#ifndef NT_TOOLS_NEUROTICK_MESSAGE_QUEUE_H
#define NT_TOOLS_NEUROTICK_MESSAGE_QUEUE_H

#include "tools/neurotick/command.h"

/* Points `stderr` at a queue, which a thread of its own passes on. What does not fit is dropped.
 * Call these two while no other thread prints. */
bool message_queue_start(nt_failure *failure);

/* Gives what is left a moment to get out. */
void message_queue_end(void);

bool message_queue_is_empty(void);

#endif
