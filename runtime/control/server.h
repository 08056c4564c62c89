/* The socket behind `neurotick ctl`. docs/editing.md has its protocol. */
#ifndef NT_RUNTIME_CONTROL_SERVER_H
#define NT_RUNTIME_CONTROL_SERVER_H

#include "runtime/control/queue.h"

typedef struct nt_server nt_server;

/* Its thread answers `stats` at once, however busy the control is, and queues the rest. */
nt_server *nt_server_start(nt_command_queue *queue, const nt_engine *engine, const char *path,
                           nt_failure *failure);

/* Also removes the socket. Accepts NULL. */
void nt_server_stop(nt_server *server);

/* Sends the outcome of a command to whoever asked, and closes that connection. */
void nt_server_reply(int client, bool succeeded, const char *text);

#endif
