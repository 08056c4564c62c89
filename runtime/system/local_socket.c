/* Private Unix sockets. All of them are non-blocking. */
#include "runtime/system/local_socket.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "kernels/support/processor.h"
#include "runtime/system/files.h"

#define BACKLOG 64

static int fail_socket(int socket, const char *path, const char *doing, const char *reason,
                       nt_failure *failure) {
    const int error = errno;
    nt_failure_set(failure, NT_FAILED_SYSTEM, NULL, "%s: cannot %s: %s", path, doing,
                   reason ? reason : strerror(error));
    if (socket >= 0)
        close(socket);
    errno = error;
    return -1;
}

bool nt_socket_path_fits(const char *path, nt_failure *failure) {
    errno = ENAMETOOLONG;
    return (*path && strlen(path) < sizeof(((struct sockaddr_un *)0)->sun_path)) ||
           nt_fail(failure, NT_FAILED_ARGUMENT, "%.300s: a socket's path must have 1 to 107 bytes",
                   path);
}

static int open_socket(const char *path, struct sockaddr_un *address, const char *doing,
                       nt_failure *failure) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (!nt_socket_path_fits(path, failure))
        return -1;
    memcpy(address->sun_path, path, strlen(path));
    const int opened = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return opened >= 0 ? opened : fail_socket(-1, path, doing, NULL, failure);
}

int nt_socket_connect(const char *path, nt_failure *failure) {
    struct sockaddr_un address;
    const int opened = open_socket(path, &address, "connect", failure);
    if (opened < 0 || connect(opened, (const struct sockaddr *)&address, sizeof address) == 0)
        return opened;
    return fail_socket(
        opened, path, "connect",
        errno == ENOENT || errno == ECONNREFUSED ? "no model is running there" : NULL, failure);
}

/* Returns why the path cannot be had, or NULL. */
static const char *clear_path(const char *path) {
    struct stat status;
    nt_failure ignored;
    if (lstat(path, &status) != 0)
        return NULL;
    if (!S_ISSOCK(status.st_mode))
        return "something is there that is not a socket";
    const int other = nt_socket_connect(path, &ignored);
    if (other >= 0)
        close(other);
    if (other >= 0 || errno != ECONNREFUSED)
        return other < 0 && errno == EMFILE ? strerror(errno) : "it is in use";
    unlink(path);
    return NULL;
}

/* Nobody can connect before it listens, and by then it has its mode. */
static int listen_at(const char *path, nt_failure *failure) {
    struct sockaddr_un address;
    const int opened = open_socket(path, &address, "listen", failure);
    if (opened < 0)
        return -1;
    const char *obstacle = clear_path(path);
    if (obstacle || bind(opened, (const struct sockaddr *)&address, sizeof address) != 0)
        return fail_socket(opened, path, "listen", obstacle, failure);
    if (chmod(path, S_IRUSR | S_IWUSR) == 0 && listen(opened, BACKLOG) == 0)
        return opened;
    fail_socket(opened, path, "listen", NULL, failure);
    unlink(path);
    return -1;
}

bool nt_listener_open(nt_listener *listener, const char *path, nt_failure *failure) {
    nt_pool pool = {0};
    const char *whole = nt_path_from(NULL, path, &pool);
    *listener = (nt_listener){.socket = -1, .path = whole ? strdup(whole) : NULL};
    nt_pool_release(&pool);
    if (!listener->path)
        return nt_fail_memory(failure);
    listener->socket = listen_at(path, failure);
    listener->stamp = nt_file_stamp(path);
    if (listener->socket < 0)
        nt_listener_close(listener);
    return listener->socket >= 0;
}

void nt_listener_close(nt_listener *listener) {
    if (listener->socket >= 0 && listener->path && nt_file_stamp(listener->path) == listener->stamp)
        unlink(listener->path);
    if (listener->socket >= 0)
        close(listener->socket);
    free(listener->path);
    *listener = (nt_listener){.socket = -1};
}

int nt_socket_accept(int listener) {
    const int peer = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    struct ucred who = {0};
    socklen_t size = sizeof who;
    if (peer < 0 || (getsockopt(peer, SOL_SOCKET, SO_PEERCRED, &who, &size) == 0 &&
                     (who.uid == geteuid() || who.uid == 0)))
        return peer;
    close(peer);
    return -1;
}

/* After a call that failed: whether to make it again. */
static bool await(int socket, short events, int64_t deadline_ns) {
    const int64_t left_ms = (deadline_ns - nt_now_ns()) / NT_MILLISECOND_NS;
    return (errno == EAGAIN || errno == EINTR) && left_ms > 0 &&
           poll(&(struct pollfd){socket, events, 0}, 1,
                (int)nt_min_size((size_t)left_ms, INT_MAX)) != 0;
}

bool nt_socket_send(int socket, const char *text, size_t length, int64_t deadline_ns) {
    for (size_t done = 0; done < length;) {
        const ssize_t sent = send(socket, text + done, length - done, MSG_NOSIGNAL);
        if (sent < 0 && !await(socket, POLLOUT, deadline_ns))
            return false;
        done += sent > 0 ? (size_t)sent : 0;
    }
    return shutdown(socket, SHUT_WR) == 0;
}

char *nt_socket_receive(int socket, size_t max_bytes, int64_t deadline_ns, nt_pool *pool) {
    char *bytes = NULL;
    size_t capacity = 0;
    size_t length = 0;
    ssize_t received = -1;
    while (received && length <= max_bytes && nt_reserve(&bytes, &capacity, length + 4096, 1)) {
        received = recv(socket, bytes + length, capacity - length, 0);
        if (received < 0 && !await(socket, POLLIN, deadline_ns))
            break;
        length += received > 0 ? (size_t)received : 0;
    }
    char *text = received ? NULL : nt_pool_text(pool, bytes, length);
    free(bytes);
    return text;
}

const char *nt_socket_folder(nt_pool *pool, nt_failure *failure) {
    const char *runtime = secure_getenv("XDG_RUNTIME_DIR");
    const char *folder = runtime && *runtime == '/' && access(runtime, W_OK) == 0
                             ? nt_pool_format(pool, "%s/neurotick", runtime)
                             : nt_pool_format(pool, "/tmp/neurotick-%u", (unsigned)geteuid());
    struct stat status;
    if (!folder)
        (void)nt_fail_memory(failure);
    else if ((mkdir(folder, S_IRWXU) != 0 && errno != EEXIST) || lstat(folder, &status) != 0)
        fail_socket(-1, folder, "hold sockets", NULL, failure);
    else if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
             status.st_mode & (S_IRWXG | S_IRWXO))
        fail_socket(-1, folder, "hold sockets", "it must be a folder that only you can open",
                    failure);
    else
        return folder;
    return NULL;
}

const char *nt_socket_default_path(const char *model_path, const char *suffix, nt_pool *pool,
                                   nt_failure *failure) {
    const char *folder = nt_socket_folder(pool, failure);
    const char *slash = strrchr(model_path, '/');
    const char *name = slash ? slash + 1 : model_path;
    const char *path = folder
                           ? nt_pool_format(pool, "%s/%ld-%.*s.%s", folder, (long)getpid(),
                                            (int)nt_min_size(strcspn(name, "."), 24), name, suffix)
                           : NULL;
    if (folder && !path)
        (void)nt_fail_memory(failure);
    return path;
}
