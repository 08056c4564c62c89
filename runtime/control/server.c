/* Takes requests off the socket, one connection at a time. */
#include "runtime/control/server.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "graphs/suggest.h"
#include "kernels/support/processor.h"
#include "runtime/engine/stats_json.h"
#include "runtime/system/local_socket.h"

/* All that a client which stalls can cost the others. */
#define PATIENCE_NS (250 * NT_MILLISECOND_NS)
#define MOST_REQUEST_BYTES ((size_t)1 << 20)
#define RETRY_NS (10 * NT_MILLISECOND_NS)

struct nt_server {
    nt_control *control;
    nt_pool pool;
    const char *path; /* absolute */
    uint64_t stamp;   /* of the socket that it made there */
    int listener;
    int stop;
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

static bool queue(nt_server *server, int client, const char *verb, const char *argument,
                  nt_failure *failure) {
    nt_suggestion suggestion = {.unknown = verb};
    nt_suggestion_offer(&suggestion, "stats");
    for (nt_command command = 0; nt_command_names[command]; ++command) {
        if (strcmp(verb, nt_command_names[command]) == 0)
            return nt_control_queue(server->control, command, argument, client, failure);
        nt_suggestion_offer(&suggestion, nt_command_names[command]);
    }
    return nt_fail_suggesting(failure, NT_FAILED_ARGUMENT, NULL, &suggestion,
                              "unknown request '%.80s'", verb);
}

static void take_request(nt_server *server, int client) {
    nt_pool pool = {0};
    nt_failure failure;
    char *argument =
        nt_socket_receive(client, MOST_REQUEST_BYTES, nt_now_ns() + PATIENCE_NS, &pool);
    const char *verb = strsep(&argument, "\n");
    if (!verb) {
        nt_server_reply(client, false, "the request was too slow, or over 1 MiB\n");
    } else if (strcmp(verb, "stats") == 0) {
        reply_stats(client, server->control->engine, &pool);
    } else if (!queue(server, client, verb, argument && *argument ? argument : NULL, &failure)) {
        const char *text = nt_pool_format(&pool, "%s\n", failure.message);
        nt_server_reply(client, false, text ? text : "");
    }
    nt_pool_release(&pool);
}

static void *attend(void *argument) {
    nt_server *server = argument;
    struct pollfd watched[] = {{server->stop, POLLIN, 0}, {server->listener, POLLIN, 0}};
    while (poll(watched, NT_COUNT(watched), -1) < 0 || !watched[0].revents) {
        const int client = nt_socket_accept(server->listener);
        if (client >= 0)
            take_request(server, client);
        else /* With no descriptors left, the listener stays readable. */
            nanosleep(&(struct timespec){.tv_nsec = RETRY_NS}, NULL);
    }
    return NULL;
}

static void free_server(nt_server *server) {
    if (server->listener >= 0) {
        if (nt_file_stamp(server->path) == server->stamp)
            unlink(server->path);
        close(server->listener);
    }
    if (server->stop >= 0)
        close(server->stop);
    nt_pool_release(&server->pool);
    free(server);
}

nt_server *nt_server_start(nt_control *control, const char *path, nt_failure *failure) {
    nt_server *server = nt_allocate(1, sizeof *server);
    if (!server) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    *server = (nt_server){.control = control, .listener = -1, .stop = eventfd(0, EFD_CLOEXEC)};
    server->path = nt_path_from(NULL, path, &server->pool);
    if (!server->path || server->stop < 0)
        nt_failure_set(failure, NT_FAILED_SYSTEM, NULL, "%s: cannot listen: %s", path,
                       strerror(errno));
    else
        server->listener = nt_socket_listen(path, failure);
    server->stamp = nt_file_stamp(path);
    if (server->listener >= 0 && nt_thread_start(&server->thread, attend, server, failure))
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
