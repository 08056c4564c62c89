/* Each end first sends a greeting of 8 bytes. A message then follows its length, as 8 big-endian
 * bytes, with a byte of 1 before those over ipc. A subscriber picks its topics itself. */
#include "runtime/stream/pub_socket.h"

#include <endian.h>
#include <errno.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "kernels/support/processor.h"
#include "runtime/stream/transport.h"
#include "runtime/system/local_socket.h"
#include "runtime/system/nap.h"

#define MAX_PEERS 1024
#define SHARE_OF_DESCRIPTORS 4 /* one in so many of the process's */
#define STALLED_NS (2 * NT_SECOND_NS)

/* When the socket closes, a subscriber loses what it has not read yet. */
#define LINGER_MS 100

#define GREETING_BYTES 8
static const char our_greeting[GREETING_BYTES] = "\0SP\0\0\x20\0";
static const char their_greeting[GREETING_BYTES] = "\0SP\0\0\x21\0";

typedef struct peer {
    int socket;     /* -1 once it is hung up on */
    size_t greeted; /* the bytes of its greeting so far */
    char *rest;     /* of the last message, or NULL */
    size_t rest_at;
    size_t rest_bytes;
    int unread;      /* the kernel's count of bytes, when last asked */
    int64_t read_ns; /* when it was last seen to read */
} peer;

struct nt_pub_socket {
    nt_listener listener;
    bool tcp;
    peer *peers;
    struct pollfd *watched;
    size_t count;
    size_t max;
    atomic_size_t subscribers;
    uint64_t arrivals;
};

size_t nt_pub_max_subscribers(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return nt_min_size(MAX_PEERS, limit.rlim_cur / SHARE_OF_DESCRIPTORS);
}

static nt_pub_socket *make(nt_listener listener, bool tcp, nt_failure *failure) {
    const size_t max = nt_pub_max_subscribers();
    nt_pub_socket *pub = nt_allocate(1, sizeof *pub);
    if (pub)
        *pub = (nt_pub_socket){listener, tcp, nt_allocate(max, sizeof(peer)),
                               nt_allocate(max, sizeof(struct pollfd)), .max = max};
    else
        nt_listener_close(&listener);
    if (pub && pub->peers && pub->watched)
        return pub;
    nt_pub_close(pub);
    (void)nt_fail_memory(failure);
    return NULL;
}

nt_pub_socket *nt_pub_open(const char *address, nt_failure *failure) {
    nt_listener listener;
    return nt_transport_check(address, false, failure) &&
                   nt_listener_open(&listener, address + strlen(NT_IPC_SCHEME), failure)
               ? make(listener, false, failure)
               : NULL;
}

nt_pub_socket *nt_pub_open_tcp(int listener, nt_failure *failure) {
    return make((nt_listener){.socket = listener}, true, failure);
}

static bool is_subscriber(const peer *p) {
    return p->socket >= 0 && p->greeted == GREETING_BYTES;
}

static void hang_up(nt_pub_socket *pub, peer *p) {
    pub->subscribers -= is_subscriber(p);
    if (p->socket >= 0)
        close(p->socket);
    free(p->rest);
    *p = (peer){.socket = -1};
}

/* Returns how many bytes went. */
static size_t send_some(nt_pub_socket *pub, peer *p, struct iovec *pieces, size_t count) {
    const ssize_t sent =
        sendmsg(p->socket, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = count}, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR)
        hang_up(pub, p);
    return sent > 0 ? (size_t)sent : 0;
}

static void send_rest(nt_pub_socket *pub, peer *p) {
    if (!p->rest)
        return;
    const size_t sent =
        send_some(pub, p, &(struct iovec){p->rest + p->rest_at, p->rest_bytes - p->rest_at}, 1);
    p->rest_at += sent;
    if (p->rest_at < p->rest_bytes)
        return;
    free(p->rest);
    p->rest = NULL;
}

static void send_to(nt_pub_socket *pub, peer *p, struct iovec head, struct iovec body) {
    const size_t bytes = head.iov_len + body.iov_len;
    const size_t sent = send_some(pub, p, (struct iovec[]){head, body}, 2);
    if (sent == bytes || p->socket < 0)
        return;
    p->rest = malloc(bytes);
    if (!p->rest) {
        hang_up(pub, p);
        return;
    }
    memcpy(mempcpy(p->rest, head.iov_base, head.iov_len), body.iov_base, body.iov_len);
    p->rest_at = sent;
    p->rest_bytes = bytes;
}

void nt_pub_send(nt_pub_socket *pub, const void *message, size_t bytes) {
    const uint64_t length = htobe64(bytes);
    char head[1 + sizeof length] = {1};
    memcpy(head + 1, &length, sizeof length);
    for (peer *p = pub->peers; p < pub->peers + pub->count; ++p) {
        send_rest(pub, p);
        if (is_subscriber(p) && !p->rest)
            send_to(pub, p, (struct iovec){head + pub->tcp, sizeof head - pub->tcp},
                    (struct iovec){(void *)message, bytes});
    }
}

/* A subscriber has nothing to say but its greeting. */
static void hear(nt_pub_socket *pub, peer *p) {
    char heard[GREETING_BYTES + 1];
    const ssize_t got = recv(p->socket, heard, sizeof heard, 0);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (got <= 0 || (size_t)got > GREETING_BYTES - p->greeted ||
        memcmp(heard, their_greeting + p->greeted, (size_t)got) != 0) {
        hang_up(pub, p);
        return;
    }
    p->greeted += (size_t)got;
    pub->arrivals += is_subscriber(p);
    pub->subscribers += is_subscriber(p);
}

static bool has_stalled(peer *p, int64_t now) {
    int unread = 0;
    ioctl(p->socket, SIOCOUTQ, &unread);
    if (is_subscriber(p) && (!unread || !p->unread || unread < p->unread))
        p->read_ns = now;
    p->unread = unread;
    return now - p->read_ns > STALLED_NS;
}

static void remove_gone(nt_pub_socket *pub) {
    for (size_t i = pub->count; i-- > 0;) {
        if (pub->peers[i].socket < 0)
            pub->peers[i] = pub->peers[--pub->count];
    }
}

/* Whoever finds no room waits in the listener's backlog, which takes no descriptor of ours. */
static void make_room(nt_pub_socket *pub) {
    if (pub->count < pub->max || poll(&(struct pollfd){pub->listener.socket, POLLIN, 0}, 1, 0) <= 0)
        return;
    const int64_t now = nt_now_ns();
    for (peer *p = pub->peers; p < pub->peers + pub->count; ++p) {
        if (has_stalled(p, now))
            hang_up(pub, p);
    }
    remove_gone(pub);
}

static bool admit(nt_pub_socket *pub) {
    const int socket = pub->tcp
                           ? accept4(pub->listener.socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)
                           : nt_socket_accept(pub->listener.socket);
    if (socket < 0)
        return false;
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){NT_SOCKET_BUFFER_BYTES}, sizeof(int));
    if (pub->tcp)
        setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    peer *p = &pub->peers[pub->count++];
    *p = (peer){.socket = socket, .read_ns = nt_now_ns()};
    if (send_some(pub, p, &(struct iovec){(void *)our_greeting, GREETING_BYTES}, 1) !=
        GREETING_BYTES)
        hang_up(pub, p);
    return true;
}

static void serve_peers(nt_pub_socket *pub) {
    for (size_t i = 0; i < pub->count; ++i)
        pub->watched[i] = (struct pollfd){pub->peers[i].socket, POLLIN, 0};
    poll(pub->watched, pub->count, 0);
    for (size_t i = 0; i < pub->count; ++i) {
        if (pub->watched[i].revents)
            hear(pub, &pub->peers[i]);
        send_rest(pub, &pub->peers[i]);
    }
    remove_gone(pub);
}

void nt_pub_attend(nt_pub_socket *pub) {
    while (pub->count < pub->max && admit(pub)) {
    }
    serve_peers(pub);
    make_room(pub);
}

size_t nt_pub_subscribers(const nt_pub_socket *pub) {
    return pub->subscribers;
}

uint64_t nt_pub_arrivals(const nt_pub_socket *pub) {
    return pub->arrivals;
}

void nt_pub_close(nt_pub_socket *pub) {
    if (!pub)
        return;
    for (int waited_ms = 0; pub->subscribers && waited_ms < LINGER_MS; ++waited_ms) {
        serve_peers(pub);
        nt_nap(NT_MILLISECOND_NS);
    }
    nt_listener_close(&pub->listener);
    for (size_t i = 0; i < pub->count; ++i)
        hang_up(pub, &pub->peers[i]);
    free(pub->peers);
    free(pub->watched);
    free(pub);
}
