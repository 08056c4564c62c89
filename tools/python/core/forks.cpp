/* Counts forks, and keeps a child away from its parent's nanomsg. */
#include "tools/python/core/forks.hpp"

#include <atomic>
#include <cerrno>

#include <nanomsg/nn.h>
#include <pthread.h>

namespace {

constexpr int MAX_SOCKETS = 512; /* in nanomsg's table */

unsigned depth;
std::atomic<bool> forking_with_sockets;
bool inherited_sockets;
std::atomic<bool> refused_socket;

/* The parent looks, since the child might find nanomsg's lock taken for ever. */
void look_for_sockets() {
    bool found = inherited_sockets;
    for (int socket = 0; !found && socket < MAX_SOCKETS; ++socket) {
        int domain = 0;
        size_t size = sizeof domain;
        found = nn_getsockopt(socket, NN_SOL_SOCKET, NN_DOMAIN, &domain, &size) == 0;
    }
    forking_with_sockets = found;
}

void start_child() {
    ++depth;
    inherited_sockets = forking_with_sockets;
}

} // namespace

/* While nanomsg has a socket, it has one epoll set, which a child shares. A socket that the child
 * added would hand the parent's thread pointers into the child's memory. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
extern "C" int __real_nn_socket(int domain, int protocol);
extern "C" int __wrap_nn_socket(int domain, int protocol) {
    if (!inherited_sockets)
        return __real_nn_socket(domain, protocol);
    refused_socket = true;
    errno = ENOTSUP;
    return -1;
}
/* NOLINTEND(bugprone-reserved-identifier) */

void watch_forks() {
    pthread_atfork(look_for_sockets, nullptr, start_child);
}

unsigned fork_depth() {
    return depth;
}

const char *take_fork_advice() {
    return refused_socket.exchange(false) ? "; this process was forked from one with a subscriber "
                                            "open, so start it earlier, or "
                                            "with multiprocessing's 'spawn'"
                                          : "";
}
