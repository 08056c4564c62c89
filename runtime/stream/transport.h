/* Publish and subscribe over nanomsg, which nothing else in the library calls. */
#ifndef NT_RUNTIME_STREAM_TRANSPORT_H
#define NT_RUNTIME_STREAM_TRANSPORT_H

#include "kernels/support/failure.h"

#define NT_IPC_SCHEME "ipc://"

/* Only its form. */
bool nt_transport_check(const char *address, bool takes_tcp, nt_failure *failure);

/* Each returns a socket, or -1. A peer can abort the process that publishes to it, so one with a
 * robot in it must not say `any_transport`, which lets tcp in beside ipc. */
int nt_transport_publish(const char *address, bool any_transport, nt_failure *failure);
int nt_transport_subscribe(const char *address, const char *prefix, nt_failure *failure);

/* Accepts -1. */
void nt_transport_close(int socket);

/* It never waits: a subscriber that is behind loses the message. */
void nt_transport_send(int socket, const void *message, size_t bytes);

/* Returns the message's size, which may be over `capacity`; or -1 if none came in time. */
ptrdiff_t nt_transport_receive(int socket, void *message, size_t capacity, int64_t timeout_ns);

/* The peers that it has now, and the connections that it has ever accepted. */
size_t nt_transport_peers(int socket);
uint64_t nt_transport_arrivals(int socket);

#endif
