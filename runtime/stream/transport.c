/* nanomsg aborts on a long path, so an address is checked before it sees one. */
#include "runtime/stream/transport.h"

#include <limits.h>
#include <nanomsg/nn.h>
#include <nanomsg/pubsub.h>
#include <nanomsg/tcp.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "kernels/support/processor.h"
#include "runtime/stream/wire.h"
#include "runtime/system/local_socket.h"
#include "runtime/system/thread.h"

#define RECONNECT_MS 10
#define SLOWEST_RECONNECT_MS 40
#define SPARE_DESCRIPTORS 8

static const char *after_scheme(const char *address, const char *scheme) {
    return strncmp(address, scheme, strlen(scheme)) == 0 ? address + strlen(scheme) : NULL;
}

static void set_option(int socket, int option, int value) {
    nn_setsockopt(socket, NN_SOL_SOCKET, option, &value, sizeof value);
}

bool nt_transport_check(const char *address, bool takes_tcp, nt_failure *failure) {
    const char *path = after_scheme(address, NT_IPC_SCHEME);
    if (path)
        return nt_socket_path_fits(path, failure);
    return (takes_tcp && after_scheme(address, NT_TCP_SCHEME)) ||
           nt_fail(failure, NT_FAILED_ARGUMENT, "'%.200s' must be ipc://PATH%s", address,
                   takes_tcp ? " or tcp://HOST:PORT" : "; `neurotick relay` takes it to a network");
}

typedef struct opening {
    int socket;
    int error;
} opening;

/* nanomsg aborts or hangs if it runs out of descriptors as it starts. */
static void *make_socket(void *argument) {
    opening *o = argument;
    int spares[SPARE_DESCRIPTORS];
    size_t count = 0;
    while (count < NT_COUNT(spares) && (spares[count] = eventfd(0, EFD_CLOEXEC)) >= 0)
        ++count;
    o->error = count < NT_COUNT(spares) ? errno : 0;
    while (count)
        close(spares[--count]);
    o->socket = o->error ? -1 : nn_socket(AF_SP, NN_SUB);
    o->error = o->error ? o->error : nn_errno();
    return NULL;
}

/* nanomsg's own thread takes the priority of the one that makes the first socket. */
static int open_socket(nt_failure *failure) {
    opening o = {-1, 0};
    pthread_t thread = 0;
    if (!nt_thread_start(&thread, make_socket, &o, failure))
        return -1;
    pthread_join(thread, NULL);
    if (o.socket < 0)
        nt_failure_set(failure, NT_FAILED_SYSTEM, NULL, "cannot make a socket: %s",
                       nn_strerror(o.error));
    else
        nn_setsockopt(o.socket, NN_TCP, NN_TCP_NODELAY, &(int){1}, sizeof(int));
    return o.socket;
}

int nt_transport_subscribe(const char *address, const char *prefix, nt_failure *failure) {
    const int socket = nt_transport_check(address, true, failure) ? open_socket(failure) : -1;
    if (socket < 0)
        return -1;
    set_option(socket, NN_RCVBUF, NT_SOCKET_BUFFER_BYTES);
    /* So that a message just over the limit is counted, and does not end the connection. */
    set_option(socket, NN_RCVMAXSIZE, 2 * NT_MAX_MESSAGE_BYTES);
    set_option(socket, NN_RECONNECT_IVL, RECONNECT_MS);
    set_option(socket, NN_RECONNECT_IVL_MAX, SLOWEST_RECONNECT_MS);
    nn_setsockopt(socket, NN_SUB, NN_SUB_SUBSCRIBE, prefix, strlen(prefix));
    if (nn_connect(socket, address) >= 0)
        return socket;
    nt_failure_set(failure, NT_FAILED_SYSTEM, NULL, "%.200s: cannot connect: %s", address,
                   nn_strerror(nn_errno()));
    nn_close(socket);
    return -1;
}

void nt_transport_close(int socket) {
    if (socket >= 0)
        nn_close(socket);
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
