/* Unix stream sockets that carry one request and one reply, each ended by closing. No peer can make
 * these calls wait past their deadline, raise a signal or abort. */
#ifndef NT_RUNTIME_SYSTEM_LOCAL_SOCKET_H
#define NT_RUNTIME_SYSTEM_LOCAL_SOCKET_H

#include "kernels/support/failure.h"
#include "kernels/support/memory.h"

bool nt_socket_path_fits(const char *path, nt_failure *failure);

typedef struct nt_listener {
    int socket;
    char *path;     /* absolute, or NULL */
    uint64_t stamp; /* of the socket that it made there */
} nt_listener;

/* Listens at `path`, for this user alone. It replaces a socket that nobody listens on, and nothing
 * else. */
bool nt_listener_open(nt_listener *listener, const char *path, nt_failure *failure);

/* Also removes the socket, unless something has taken its place. */
void nt_listener_close(nt_listener *listener);

/* The next connection from this user or root, or -1. It does not wait. */
int nt_socket_accept(int listener);

/* The descriptor, or -1 with errno set as well. */
int nt_socket_connect(const char *path, nt_failure *failure);

/* Sends it all, and ends this direction. */
bool nt_socket_send(int socket, const char *text, size_t length, int64_t deadline_ns);

/* Receives text until its end, into `pool`. NULL if that is late, or over `max_bytes`. */
char *nt_socket_receive(int socket, size_t max_bytes, int64_t deadline_ns, nt_pool *pool);

/* This user's own folder for sockets, made if need be: $XDG_RUNTIME_DIR/neurotick, or else
 * /tmp/neurotick-UID. NULL if anyone else could reach into it. */
const char *nt_socket_folder(nt_pool *pool, nt_failure *failure);

/* FOLDER/PROCESS-NAME.SUFFIX, in that folder, for the model at `model_path`. */
const char *nt_socket_default_path(const char *model_path, const char *suffix, nt_pool *pool,
                                   nt_failure *failure);

#endif
