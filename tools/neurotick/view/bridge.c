/* Each browser has a subscriber and a thread of its own, so a slow one loses only its own messages.
 */
#include "tools/neurotick/view/bridge.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/stream/wire.h"
#include "runtime/system/thread.h"
#include "tools/neurotick/stream/source.h"

/* With no model, the page is told so this often. */
#define SILENCE_NS (500 * NT_MILLISECOND_NS)

typedef struct bridge {
    struct mg_connection *browser;
    const request *request;
    pthread_t thread;
    atomic_bool quit;
    char message[NT_MAX_MESSAGE_BYTES];
} bridge;

static atomic_int open_pages;

/* False once the browser has gone. */
static bool send_frame(bridge *b, int opcode, const char *data, size_t bytes) {
    return mg_websocket_write(b->browser, opcode, data, bytes) == (int)bytes;
}

static void *carry(void *argument) {
    bridge *b = argument;
    const char *excuse = source_is_named(b->request)
                             ? "the model is not streaming"
                             : "no single model is streaming; run one with --publish auto";
    source from;
    source_open(&from, b->request, "", &(nt_failure){0});
    int64_t sent_ns = nt_now_ns();
    for (bool open = true; open && !b->quit && !interrupted();) {
        const ptrdiff_t bytes = source_receive(&from, b->message, sizeof b->message);
        if (bytes > 0 && (size_t)bytes <= sizeof b->message)
            open = send_frame(b, MG_WEBSOCKET_OPCODE_BINARY, b->message, (size_t)bytes);
        else if (nt_now_ns() - sent_ns > SILENCE_NS && !source_is_connected(&from))
            open = send_frame(b, MG_WEBSOCKET_OPCODE_TEXT, excuse, strlen(excuse));
        else
            continue;
        sent_ns = nt_now_ns();
    }
    source_close(&from);
    send_frame(b, MG_WEBSOCKET_OPCODE_CONNECTION_CLOSE, "", 0);
    return NULL;
}

/* A page that is turned away tries again. */
static int is_full(const struct mg_connection *browser, void *r) {
    (void)browser, (void)r;
    return open_pages >= MAX_PAGES;
}

static void take_browser(struct mg_connection *browser, void *r) {
    bridge *b = calloc(1, sizeof *b);
    if (b) {
        b->browser = browser;
        b->request = r;
    }
    if (!b || !nt_thread_start(&b->thread, carry, b, &(nt_failure){0})) {
        free(b);
        return;
    }
    mg_set_user_connection_data(browser, b);
    ++open_pages;
}

/* The page sends nothing, so whatever comes ends the connection. */
static int take_frame(struct mg_connection *browser, int bits, char *data, size_t bytes, void *r) {
    (void)browser, (void)data, (void)bytes, (void)r;
    return (bits & 15) == MG_WEBSOCKET_OPCODE_PING || (bits & 15) == MG_WEBSOCKET_OPCODE_PONG;
}

static void drop_browser(const struct mg_connection *browser, void *r) {
    (void)r;
    bridge *b = mg_get_user_connection_data(browser);
    if (!b)
        return;
    mg_set_user_connection_data(b->browser, NULL);
    b->quit = true;
    pthread_join(b->thread, NULL);
    --open_pages;
    free(b);
}

void bridge_install(struct mg_context *server, const char *path, const request *r) {
    mg_set_websocket_handler(server, path, is_full, take_browser, take_frame, drop_browser,
                             (void *)r);
}
