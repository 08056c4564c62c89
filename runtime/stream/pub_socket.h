/* The PUB end of nanomsg's publish and subscribe protocol. nanomsg's own takes any number of
 * subscribers, and aborts the process for one that breaks the protocol. This one has a limit, and
 * hangs up. It has no thread, no call but the last waits, and it is for one thread at a time. */
#ifndef NT_RUNTIME_STREAM_PUB_SOCKET_H
#define NT_RUNTIME_STREAM_PUB_SOCKET_H

#include "kernels/support/failure.h"

typedef struct nt_pub_socket nt_pub_socket;

/* At ipc://PATH, for this user alone. */
nt_pub_socket *nt_pub_open(const char *address, nt_failure *failure);

/* Takes over a listening TCP socket that does not block, even if it fails. */
nt_pub_socket *nt_pub_open_tcp(int listener, nt_failure *failure);

/* Call it every few milliseconds. It lets subscribers in and out, and goes on with messages that
 * are half sent. At the limit, a newcomer takes the place of one that has stopped reading. */
void nt_pub_attend(nt_pub_socket *pub);

/* A subscriber that is behind loses the message. */
void nt_pub_send(nt_pub_socket *pub, const void *message, size_t bytes);

/* [any thread] The subscribers that it has now. */
size_t nt_pub_subscribers(const nt_pub_socket *pub);

/* How many it has ever had. */
uint64_t nt_pub_arrivals(const nt_pub_socket *pub);

/* The most that a socket which is opened now would take. */
size_t nt_pub_max_subscribers(void);

/* Gives subscribers a moment to read what is left. Accepts NULL. */
void nt_pub_close(nt_pub_socket *pub);

#endif
