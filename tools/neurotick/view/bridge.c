/* Each browser has a subscriber and a thread of its own, so a slow one loses only its own messages.
 */
#include "tools/neurotick/view/bridge.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/stream/transport.h"
#include "runtime/stream/wire.h"
#include "runtime/system/workers.h"
#include "tools/neurotick/stream/source.h"

/* The schema comes each second. After this long with nothing, the model has gone. */
#define SILENCE_NS (2500 * NT_MILLISECOND_NS)

typedef struct bridge {
    struct mg_connection *browser;
    const request *request;
    pthread_t thread;
    atomic_bool quit;
    char message[NT_MOST_MESSAGE_BYTES];
} bridge;

static bool goes_on(const bridge *b) {
    return !b->quit && !interrupted();
}

/* Both are false once the browser has gone. */
static bool say(bridge *b, const char *text) {
    return mg_websocket_write(b->browser, MG_WEBSOCKET_OPCODE_TEXT, text, strlen(text)) > 0;
}

static bool carry_until_silent(bridge *b, int socket) {
    for (int64_t heard_ns = nt_now_ns(); goes_on(b) && nt_now_ns() - heard_ns < SILENCE_NS;) {
        const ptrdiff_t bytes =
            nt_transport_receive(socket, b->message, sizeof b->message, SOURCE_WAIT_NS);
        if (bytes <= 0 || (size_t)bytes > sizeof b->message)
            continue;
        if (mg_websocket_write(b->browser, MG_WEBSOCKET_OPCODE_BINARY, b->message, (size_t)bytes) !=
            bytes)
            return false;
        heard_ns = nt_now_ns();
    }
    return true;
}

/* A named address connects again by itself. Otherwise the next model has a socket of its own. */
static void *carry(void *argument) {
    bridge *b = argument;
    int socket = -1;
    for (bool open = true; open && goes_on(b);) {
        nt_failure failure;
        socket = socket >= 0 ? socket : source_subscribe(b->request, "", &failure);
        if (socket < 0)
            nanosleep(&(struct timespec){.tv_nsec = 4 * SOURCE_WAIT_NS}, NULL);
        open =
            socket < 0
                ? say(b,
                      "no single model is streaming; run one with `--publish auto`, or name a URL")
                : carry_until_silent(b, socket) && say(b, "the model is not streaming");
        if (!source_is_named(b->request)) {
            nt_transport_close(socket);
            socket = -1;
        }
    }
    nt_transport_close(socket);
    mg_websocket_write(b->browser, MG_WEBSOCKET_OPCODE_CONNECTION_CLOSE, "", 0);
    return NULL;
}

static void take_browser(struct mg_connection *browser, void *r) {
    bridge *b = calloc(1, sizeof *b);
    if (b) {
        b->browser = browser;
        b->request = r;
    }
    if (b && nt_thread_start(&b->thread, carry, b, &(nt_failure){0}))
        mg_set_user_connection_data(browser, b);
    else
        free(b);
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
    free(b);
}

void bridge_install(struct mg_context *server, const char *path, const request *r) {
    mg_set_websocket_handler(server, path, NULL, take_browser, take_frame, drop_browser, (void *)r);
}
