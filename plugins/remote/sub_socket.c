/* Each end first sends a greeting of 8 bytes. A message then follows a byte of 1, and its length as
 * 8 big-endian bytes. */
#include "sub_socket.h"

#include <endian.h>
#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#define SCHEME "ipc://"
#define LOOK_UP_US 20000
#define RECONNECT_US 10000

/* A longer one is taken for a garbled length, which would swallow all later messages. */
#define MAX_MESSAGE_BYTES (64U << 20)

#define GREETING_BYTES 8
static const char our_greeting[GREETING_BYTES] = "\0SP\0\0\x21\0";
static const char their_greeting[GREETING_BYTES] = "\0SP\0\0\x20\0";

bool sub_socket_init(sub_socket *sub, const char *address) {
    *sub = (sub_socket){.address.sun_family = AF_UNIX, .connection = -1};
    if (strncmp(address, SCHEME, strlen(SCHEME)) != 0)
        return false;
    const char *path = address + strlen(SCHEME);
    if (!*path || strlen(path) >= sizeof sub->address.sun_path)
        return false;
    memcpy(sub->address.sun_path, path, strlen(path) + 1);
    return true;
}

static bool read_all(sub_socket *sub, char *to, size_t bytes) {
    size_t done = 0;
    while (done < bytes && !sub->quit) {
        const ssize_t got = recv(sub->connection, to + done, bytes - done, 0);
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
            return false;
        done += got > 0 ? (size_t)got : 0;
    }
    return done == bytes;
}

static bool skip(sub_socket *sub, size_t bytes) {
    char unused[16384];
    for (; bytes > sizeof unused; bytes -= sizeof unused) {
        if (!read_all(sub, unused, sizeof unused))
            return false;
    }
    return read_all(sub, unused, bytes);
}

/* The time limit on sending also holds for `connect`. */
static bool greet(sub_socket *sub) {
    const int connection = sub->connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const struct timeval limit = {.tv_usec = LOOK_UP_US};
    char heard[GREETING_BYTES];
    return connection >= 0 &&
           setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0 &&
           setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
           connect(connection, (const struct sockaddr *)&sub->address, sizeof sub->address) == 0 &&
           send(connection, our_greeting, GREETING_BYTES, MSG_NOSIGNAL) == GREETING_BYTES &&
           read_all(sub, heard, GREETING_BYTES) &&
           memcmp(heard, their_greeting, GREETING_BYTES) == 0;
}

static bool read_message(sub_socket *sub, char *message, size_t capacity, size_t *bytes) {
    uint64_t length = 0;
    char head[1 + sizeof length];
    if (!read_all(sub, head, sizeof head))
        return false;
    memcpy(&length, head + 1, sizeof length);
    length = be64toh(length);
    if (head[0] != 1 || length > MAX_MESSAGE_BYTES)
        return false;
    *bytes = length;
    const size_t kept = length < capacity ? length : capacity;
    return read_all(sub, message, kept) && skip(sub, length - kept);
}

bool sub_socket_receive(sub_socket *sub, char *message, size_t capacity, size_t *bytes) {
    while (!sub->quit) {
        if ((sub->connection >= 0 || greet(sub)) && read_message(sub, message, capacity, bytes))
            return true;
        sub_socket_hang_up(sub);
        usleep(RECONNECT_US);
    }
    return false;
}

void sub_socket_hang_up(sub_socket *sub) {
    if (sub->connection >= 0)
        close(sub->connection);
    sub->connection = -1;
}
