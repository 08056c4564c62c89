/* Requests to the control socket of a ticking engine, with a byte of 1 between them. Each is
 * answered. */
#include "tests/fuzz/fuzz.h"

#include <poll.h>
#include <unistd.h>

#include "kernels/support/processor.h"
#include "runtime/system/local_socket.h"

#define MAX_REQUESTS 4

static void ask(nt_engine *engine, const char *request, size_t length) {
    const int64_t deadline = nt_now_ns() + 60 * NT_SECOND_NS;
    const int server = nt_socket_connect("ctl", &(nt_failure){0});
    if (server < 0 || !nt_socket_send(server, request, length, deadline))
        abort();
    do
        fuzz_tick(engine, 1);
    while (poll(&(struct pollfd){server, POLLIN, 0}, 1, 1) <= 0 && nt_now_ns() < deadline);
    nt_pool pool = {0};
    const char *reply = nt_socket_receive(server, 1 << 24, deadline, &pool);
    if (!reply || (strncmp(reply, "ok\n", 3) != 0 && strncmp(reply, "error\n", 6) != 0))
        abort();
    nt_pool_release(&pool);
    close(server);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (fuzz_may_stray(data, size))
        return 0;
    nt_engine *engine = fuzz_open(fuzz_model);
    if (nt_serve(engine, &(nt_services){sizeof(nt_services), .socket = "ctl"}) != NT_OK)
        abort();
    for (size_t at = 0, count = 0; at < size && count < MAX_REQUESTS; ++count) {
        const uint8_t *end = memchr(data + at, 1, size - at);
        const size_t length = end ? (size_t)(end - data) - at : size - at;
        ask(engine, (const char *)data + at, length);
        at += length + 1;
    }
    nt_close(engine);
    return 0;
}
