/* Addresses, and the subscriber's socket. That is nanomsg's, which nothing else in the library
 * calls. */
#ifndef NT_RUNTIME_STREAM_TRANSPORT_H
#define NT_RUNTIME_STREAM_TRANSPORT_H

#include "kernels/support/failure.h"

#define NT_IPC_SCHEME "ipc://"
#define NT_TCP_SCHEME "tcp://"

#define NT_SOCKET_BUFFER_BYTES (4 << 20) /* the kernel may allow less */

/* Only its form. */
bool nt_transport_check(const char *address, bool takes_tcp, nt_failure *failure);

/* Returns a socket, or -1. */
int nt_transport_subscribe(const char *address, const char *prefix, nt_failure *failure);

/* Accepts -1. */
void nt_transport_close(int socket);

/* Returns the message's size, which may be over `capacity`; or -1 if none came in time. */
ptrdiff_t nt_transport_receive(int socket, void *message, size_t capacity, int64_t timeout_ns);

/* The peers that it has now. */
size_t nt_transport_peers(int socket);

#endif
