/* nanomsg deletes a file that it is told to bind to, and aborts on a long path. So an address is
 * checked before it sees one. */
#include "runtime/stream/transport.h"

#include <limits.h>
#include <nanomsg/nn.h>
#include <nanomsg/pubsub.h>
#include <nanomsg/tcp.h>
#include <string.h>
#include <sys/stat.h>

#include "kernels/support/processor.h"
#include "runtime/stream/wire.h"
#include "runtime/system/local_socket.h"

#define TCP_SCHEME "tcp://"
#define BUFFER_BYTES (4 << 20) /* the kernel may allow less */
#define RECONNECT_MS 10
#define SLOWEST_RECONNECT_MS 40

static const char *after_scheme(const char *address, const char *scheme) {
    return strncmp(address, scheme, strlen(scheme)) == 0 ? address + strlen(scheme) : NULL;
}

static void set_option(int socket, int option, int value) {
    nn_setsockopt(socket, NN_SOL_SOCKET, option, &value, sizeof value);
}

static int open_socket(const char *address, int protocol, bool takes_tcp, nt_failure *failure) {
    const char *path = after_scheme(address, NT_IPC_SCHEME);
    if (!path && !(takes_tcp && after_scheme(address, TCP_SCHEME))) {
        nt_failure_set(failure, NT_FAILED_ARGUMENT, NULL, "'%.200s' must be ipc://PATH%s", address,
                       takes_tcp ? " or tcp://HOST:PORT"
                                 : "; `neurotick relay` takes it to a network");
        return -1;
    }
    if (path && !(protocol == NN_PUB ? nt_socket_path_clear(path, failure)
                                     : nt_socket_path_fits(path, failure)))
        return -1;
    const int socket = nn_socket(AF_SP, protocol);
    if (socket < 0)
        nt_failure_set(failure, NT_FAILED_SYSTEM, NULL, "cannot make a socket: %s",
                       nn_strerror(nn_errno()));
    else
        nn_setsockopt(socket, NN_TCP, NN_TCP_NODELAY, &(int){1}, sizeof(int));
    return socket;
}

static int checked(int socket, int result, const char *doing, const char *address,
                   nt_failure *failure) {
    if (result >= 0)
        return socket;
    nt_failure_set(failure, NT_FAILED_SYSTEM, NULL, "%.200s: cannot %s: %s", address, doing,
                   nn_strerror(nn_errno()));
    nn_close(socket);
    return -1;
}

int nt_transport_publish(const char *address, bool any_transport, nt_failure *failure) {
    int socket = open_socket(address, NN_PUB, any_transport, failure);
    if (socket < 0)
        return -1;
    /* A message to a publisher is fatal to it, and this turns away all but an empty one. */
    set_option(socket, NN_RCVMAXSIZE, 0);
    set_option(socket, NN_SNDBUF, BUFFER_BYTES);
    socket = checked(socket, nn_bind(socket, address), "listen", address, failure);
    const char *path = after_scheme(address, NT_IPC_SCHEME);
    if (socket >= 0 && path)
        chmod(path, S_IRUSR | S_IWUSR);
    return socket;
}

int nt_transport_subscribe(const char *address, const char *prefix, nt_failure *failure) {
    const int socket = open_socket(address, NN_SUB, true, failure);
    if (socket < 0)
        return -1;
    set_option(socket, NN_RCVBUF, BUFFER_BYTES);
    /* Twice the limit, so that a message just over it is counted rather than ending the connection.
     */
    set_option(socket, NN_RCVMAXSIZE, 2 * NT_MOST_MESSAGE_BYTES);
    set_option(socket, NN_RECONNECT_IVL, RECONNECT_MS);
    set_option(socket, NN_RECONNECT_IVL_MAX, SLOWEST_RECONNECT_MS);
    nn_setsockopt(socket, NN_SUB, NN_SUB_SUBSCRIBE, prefix, strlen(prefix));
    return checked(socket, nn_connect(socket, address), "connect", address, failure);
}

void nt_transport_close(int socket) {
    if (socket >= 0)
        nn_close(socket);
}

void nt_transport_send(int socket, const void *message, size_t bytes) {
    nn_send(socket, message, bytes, NN_DONTWAIT);
}

ptrdiff_t nt_transport_receive(int socket, void *message, size_t capacity, int64_t timeout_ns) {
    const size_t milliseconds =
        timeout_ns > 0 ? nt_divide_up((size_t)timeout_ns, NT_MILLISECOND_NS) : 0;
    set_option(socket, NN_RCVTIMEO, (int)nt_min_size(milliseconds, INT_MAX));
    return nn_recv(socket, message, capacity, milliseconds ? 0 : NN_DONTWAIT);
}

size_t nt_transport_peers(int socket) {
    return (size_t)nn_get_statistic(socket, NN_STAT_CURRENT_CONNECTIONS);
}

uint64_t nt_transport_arrivals(int socket) {
    return nn_get_statistic(socket, NN_STAT_ACCEPTED_CONNECTIONS);
}
