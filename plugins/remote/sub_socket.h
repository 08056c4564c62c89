/* The SUB end of nanomsg's publish and subscribe protocol, over ipc. nanomsg's own aborts the
 * process if the publisher breaks the protocol. This one hangs up, and connects again. */
#ifndef NT_PLUGINS_REMOTE_SUB_SOCKET_H
#define NT_PLUGINS_REMOTE_SUB_SOCKET_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/un.h>

typedef struct sub_socket {
    struct sockaddr_un address;
    int connection;   /* -1 while there is none */
    atomic_bool quit; /* any thread may set it, to end `sub_socket_receive` within 20 ms */
} sub_socket;

/* Does not connect yet. False unless `address` is ipc:// and a path that fits a socket's. */
bool sub_socket_init(sub_socket *sub, const char *address);

/* Waits for a publisher and for its next message, of any topic. `message` takes the first
 * `capacity` bytes, and `bytes` the whole size. False once `quit` is set. */
bool sub_socket_receive(sub_socket *sub, char *message, size_t capacity, size_t *bytes);

void sub_socket_hang_up(sub_socket *sub);

#endif
