/* Takes requests off the socket. A client is heard once it has sent all of its request. */
#include "runtime/control/server.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "graphs/model/suggest.h"
#include "kernels/support/processor.h"
#include "runtime/control/command_names.h"
#include "runtime/engine/stats_json.h"
#include "runtime/system/local_socket.h"
#include "runtime/system/nap.h"
#include "runtime/system/thread.h"

#define PATIENCE_NS (250 * NT_MILLISECOND_NS)
#define MAX_REQUEST_BYTES ((size_t)1 << 20)
#define RETRY_NS (10 * NT_MILLISECOND_NS)

/* Each client takes a descriptor. A newcomer pushes out the one that has waited longest. */
#define MAX_CLIENTS 16
#define ROUND_MS 20

/* A request of this size may not fit the socket's buffer, so it is read as it comes. */
#define LONG_REQUEST_BYTES 65536

#define TOO_SLOW "the request was too slow, or over 1 MiB\n"

typedef struct unheard {
    int socket;
    int64_t deadline_ns;
} unheard;

struct nt_server {
    nt_command_queue *queue;
    const nt_engine *engine; /* for its statistics */
    nt_listener listener;
    int stop;
    unheard clients[MAX_CLIENTS]; /* the oldest first */
    size_t client_count;
    pthread_t thread;
};

void nt_server_reply(int client, bool succeeded, const char *text) {
    nt_pool pool = {0};
    const char *reply = nt_pool_format(&pool, "%s\n%s", succeeded ? "ok" : "error", text);
    if (reply)
        nt_socket_send(client, reply, strlen(reply), nt_now_ns() + PATIENCE_NS);
    nt_pool_release(&pool);
    close(client);
}

static void reply_stats(int client, const nt_engine *engine, nt_pool *pool) {
    char *json = nt_stats_json(engine, false);
    const char *text = json ? nt_pool_format(pool, "%s\n", json) : NULL;
    nt_server_reply(client, text != NULL, text ? text : "out of memory\n");
    free(json);
}

static bool enqueue(nt_server *server, int client, const char *verb, const char *argument,
                    nt_failure *failure) {
    nt_suggestion suggestion = {.unknown = verb};
    nt_suggestion_offer(&suggestion, "stats");
    for (nt_command command = 0; nt_command_names[command]; ++command) {
        if (strcmp(verb, nt_command_names[command]) == 0)
            return nt_command_queue_add(server->queue, command, argument, client, failure);
        nt_suggestion_offer(&suggestion, nt_command_names[command]);
    }
    return nt_fail_suggesting(failure, NT_FAILED_ARGUMENT, NULL, &suggestion,
                              "unknown request '%.80s'", verb);
}

static void take_request(nt_server *server, int client) {
    nt_pool pool = {0};
    nt_failure failure;
    char *argument = nt_socket_receive(client, MAX_REQUEST_BYTES, nt_now_ns() + PATIENCE_NS, &pool);
    const char *verb = strsep(&argument, "\n");
    if (!verb) {
        nt_server_reply(client, false, TOO_SLOW);
    } else if (strcmp(verb, "stats") == 0) {
        reply_stats(client, server->engine, &pool);
    } else if (!enqueue(server, client, verb, argument && *argument ? argument : NULL, &failure)) {
        const char *text = nt_pool_format(&pool, "%s\n", failure.message);
        nt_server_reply(client, false, text ? text : "");
    }
    nt_pool_release(&pool);
}

static int remove_client(nt_server *server, size_t index) {
    unheard *client = &server->clients[index];
    const int socket = client->socket;
    memmove(client, client + 1, (--server->client_count - index) * sizeof *client);
    return socket;
}

static void admit(nt_server *server) {
    const int client = nt_socket_accept(server->listener.socket);
    if (client < 0) {
        /* With no descriptors left, the listener stays readable. */
        nt_nap(RETRY_NS);
        return;
    }
    if (server->client_count == MAX_CLIENTS)
        nt_server_reply(remove_client(server, 0), false, TOO_SLOW);
    server->clients[server->client_count++] = (unheard){client, nt_now_ns() + PATIENCE_NS};
}

static bool has_long_request(int client) {
    int bytes = 0;
    return ioctl(client, FIONREAD, &bytes) == 0 && bytes >= LONG_REQUEST_BYTES;
}

/* Returns false once it is told to stop. */
static bool do_round(nt_server *server) {
    struct pollfd watched[2 + MAX_CLIENTS] = {{server->stop, POLLIN, 0},
                                              {server->listener.socket, POLLIN, 0}};
    const size_t count = server->client_count;
    for (size_t i = 0; i < count; ++i)
        watched[2 + i] = (struct pollfd){server->clients[i].socket, POLLRDHUP, 0};
    poll(watched, 2 + count, count ? ROUND_MS : -1);
    const int64_t now = nt_now_ns();
    for (size_t i = 0, index = 0; i < count; ++i) {
        if (watched[2 + i].revents || has_long_request(watched[2 + i].fd))
            take_request(server, remove_client(server, index));
        else if (now > server->clients[index].deadline_ns)
            nt_server_reply(remove_client(server, index), false, TOO_SLOW);
        else
            ++index;
    }
    if (watched[1].revents)
        admit(server);
    return !watched[0].revents;
}

static void *attend(void *server) {
    while (do_round(server)) {
    }
    return NULL;
}

static void free_server(nt_server *server) {
    nt_listener_close(&server->listener);
    while (server->client_count)
        close(remove_client(server, 0));
    if (server->stop >= 0)
        close(server->stop);
    free(server);
}

nt_server *nt_server_start(nt_command_queue *queue, const nt_engine *engine, const char *path,
                           nt_failure *failure) {
    nt_server *server = nt_allocate(1, sizeof *server);
    if (!server) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    *server = (nt_server){
        .queue = queue, .engine = engine, .listener.socket = -1, .stop = eventfd(0, EFD_CLOEXEC)};
    if (server->stop < 0)
        nt_failure_set(failure, NT_FAILED_SYSTEM, NULL, "%s: cannot listen: %s", path,
                       strerror(errno));
    else if (nt_listener_open(&server->listener, path, failure) &&
             nt_thread_start(&server->thread, attend, server, failure))
        return server;
    free_server(server);
    return NULL;
}

void nt_server_stop(nt_server *server) {
    if (!server)
        return;
    eventfd_write(server->stop, 1);
    pthread_join(server->thread, NULL);
    free_server(server);
}
