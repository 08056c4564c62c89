/* `neurotick view`: serves the page in tools/viewer, which is compiled in, and its WebSocket. */
#include <arpa/inet.h>
#include <string.h>

#include "runtime/system/nap.h"
#include "tools/neurotick/stream/source.h"
#include "tools/neurotick/view/admission.h"
#include "tools/neurotick/view/bridge.h"

#define FIRST_PORT 8470
#define PORTS_TO_TRY 20
#define STREAM_PATH "/stream"

static const struct page_file {
    const char *path;
    const char *text;
} page_files[] = {
#include "viewer_files.inc"
};

static int answer(struct mg_connection *browser, int status, const char *type, const char *text) {
    mg_printf(
        browser,
        "HTTP/1.1 %d %s\r\nContent-Type: %s; charset=utf-8\r\nContent-Length: %zu\r\n"
        "Content-Security-Policy: default-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'\r\n"
        "X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\nConnection: close\r\n\r\n",
        status, mg_get_response_code_text(browser, status), type, strlen(text));
    if (strcmp(mg_get_request_info(browser)->request_method, "HEAD") != 0)
        mg_write(browser, text, strlen(text));
    return status;
}

/* Every request comes here first. It returns 0 to leave one to the bridge. */
static int take_request(struct mg_connection *browser) {
    const struct mg_request_info *info = mg_get_request_info(browser);
    const request *r = info->user_data;
    const char *reason = reason_to_refuse(mg_get_header(browser, "Host"),
                                          mg_get_header(browser, "Origin"), r->view.allowed_host);
    if (reason)
        return answer(browser, 403, "text/plain", reason);
    if (strcmp(info->request_method, "GET") != 0 && strcmp(info->request_method, "HEAD") != 0)
        return answer(browser, 405, "text/plain", "The viewer only shows things.");
    const char *path = !info->local_uri                    ? ""
                       : strcmp(info->local_uri, "/") == 0 ? "/index.html"
                                                           : info->local_uri;
    for (size_t i = 0; i < NT_COUNT(page_files); ++i) {
        if (strcmp(page_files[i].path, path) == 0)
            return answer(browser, 200, mg_get_builtin_mime_type(path), page_files[i].text);
    }
    return strcmp(path, STREAM_PATH) == 0
               ? 0
               : answer(browser, 404, "text/plain", "There is no such page.");
}

static struct mg_context *start_at(const request *r, const char *host, int64_t port) {
    char where[80];
    snprintf(where, sizeof where, "%s:%d", host, (int)port);
    char threads[16];
    snprintf(threads, sizeof threads, "%d", 2 * MAX_PAGES);
    // clang-format off
    const char *options[] = {"listening_ports", where,
                             "num_threads", threads,
                             "request_timeout_ms", "5000",
                             "enable_websocket_ping_pong", "yes",
                             "tcp_nodelay", "1",
                             NULL};
    // clang-format on
    return mg_start(&(struct mg_callbacks){.begin_request = take_request}, (void *)r, options);
}

static struct mg_context *start(const request *r, nt_failure *failure) {
    const char *address = r->view.bind ? r->view.bind : "127.0.0.1";
    const bool v6 = strchr(address, ':');
    if (inet_pton(v6 ? AF_INET6 : AF_INET, address, &(struct in6_addr){0}) != 1) {
        (void)nt_fail(failure, NT_FAILED_ARGUMENT, "--bind needs an IP address, not '%.80s'",
                      address);
        return NULL;
    }
    char host[64];
    snprintf(host, sizeof host, v6 ? "[%s]" : "%s", address);
    const int64_t first = r->view.port == NOT_GIVEN ? FIRST_PORT : r->view.port;
    struct mg_context *server = start_at(r, host, first);
    for (int i = 1; !server && r->view.port == NOT_GIVEN && i < PORTS_TO_TRY; ++i)
        server = start_at(r, host, first + i);
    if (!server) {
        (void)nt_fail(failure, NT_FAILED_SYSTEM,
                      "cannot serve at %s:%d: the port is in use or not permitted, or the address "
                      "is not this machine's",
                      host, (int)first);
        return NULL;
    }
    bridge_install(server, STREAM_PATH, r);
    struct mg_server_port bound = {0};
    mg_get_server_ports(server, 1, &bound);
    fprintf(stderr, "neurotick: watch it at http://%s:%d/\n", host, bound.port);
    return server;
}

/* A wrong URL is told here, rather than to the first browser. */
static bool check_source(const request *r, nt_failure *failure) {
    source trial;
    const bool opened = source_open(&trial, r, "", failure);
    source_close(&trial);
    return opened || !source_is_named(r);
}

int command_view(const request *r) {
    nt_failure failure;
    catch_interrupts();
    mg_init_library(MG_FEATURES_WEBSOCKET);
    struct mg_context *server = check_source(r, &failure) ? start(r, &failure) : NULL;
    while (server && !interrupted())
        nt_nap(SOURCE_WAIT_NS);
    if (server)
        mg_stop(server);
    mg_exit_library();
    return server ? EXIT_DONE : report_stream_failure(&failure, "view");
}
