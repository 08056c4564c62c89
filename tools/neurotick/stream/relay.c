/* `neurotick relay`: takes a stream to a network, so that no peer there can reach the engine. */
#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/formats/number.h"
#include "runtime/stream/pub_socket.h"
#include "runtime/stream/transport.h"
#include "runtime/stream/wire.h"
#include "tools/neurotick/stream/as_json.h"
#include "tools/neurotick/stream/draft.h"

#define UDP_SCHEME "udp://"
#define MAX_DATAGRAM_BYTES 65507

/* For the caller to release with freeaddrinfo; or NULL. A host of * is every address of ours. */
static struct addrinfo *resolve(const char *url, int type, nt_failure *failure) {
    const char *start = strstr(url, "://") + 3;
    const char *colon = strrchr(start, ':');
    int64_t port = 0;
    if (!colon || colon == start || !nt_parse_integer(colon + 1, &port) || port < 1 ||
        port > UINT16_MAX) {
        (void)nt_fail(failure, NT_FAILED_ARGUMENT, "'%.200s' must be %.*sHOST:PORT", url,
                      (int)(start - url), url);
        return NULL;
    }
    const int brackets = *start == '[' && colon[-1] == ']';
    char host[256];
    snprintf(host, sizeof host, "%.*s", (int)(colon - start) - 2 * brackets, start + brackets);
    struct addrinfo *found = NULL;
    const struct addrinfo hints = {.ai_flags = type == SOCK_STREAM ? AI_PASSIVE : 0,
                                   .ai_family = brackets ? AF_INET6 : AF_INET,
                                   .ai_socktype = type};
    const int result = getaddrinfo(strcmp(host, "*") == 0 ? NULL : host, colon + 1, &hints, &found);
    if (result)
        (void)nt_fail(failure, NT_FAILED_SYSTEM, "%.200s: %s", url, gai_strerror(result));
    return result ? NULL : found;
}

static nt_pub_socket *publish_at(const char *url, nt_failure *failure) {
    if (!nt_transport_check(url, true, failure))
        return NULL;
    if (strncmp(url, NT_TCP_SCHEME, strlen(NT_TCP_SCHEME)) != 0)
        return nt_pub_open(url, failure);
    struct addrinfo *address = resolve(url, SOCK_STREAM, failure);
    if (!address)
        return NULL;
    const int listener = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const bool listens =
        (listener >= 0 &&
         setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
         bind(listener, address->ai_addr, address->ai_addrlen) == 0 &&
         listen(listener, SOMAXCONN) == 0) ||
        nt_fail(failure, NT_FAILED_SYSTEM, "%.200s: cannot listen: %s", url, strerror(errno));
    freeaddrinfo(address);
    if (!listens && listener >= 0)
        close(listener);
    return listens ? nt_pub_open_tcp(listener, failure) : NULL;
}

/* Messages go on as they are, so that a subscriber counts what was lost on either leg. */
static bool republish(const request *r, nt_failure *failure) {
    char *message = malloc(NT_MAX_MESSAGE_BYTES);
    if (!message)
        return nt_fail_memory(failure);
    source from;
    nt_pub_socket *to = source_open(&from, r, r->reading.topic ? r->reading.topic : "", failure)
                            ? publish_at(r->reading.to, failure)
                            : NULL;
    const bool opened = to;
    catch_interrupts();
    if (opened)
        fprintf(stderr, "neurotick: relaying to %s\n", r->reading.to);
    while (opened && !interrupted()) {
        const ptrdiff_t bytes = source_receive(&from, message, NT_MAX_MESSAGE_BYTES);
        nt_pub_attend(to);
        if (bytes > 0 && (size_t)bytes <= NT_MAX_MESSAGE_BYTES)
            nt_pub_send(to, message, (size_t)bytes);
    }
    nt_pub_close(to);
    source_close(&from);
    free(message);
    return opened;
}

/* Only what can be plotted: values, the number of spikes, and the statistics. */
static bool print_datagram(FILE *to, const feed *f, const nt_record *record) {
    if (record->kind == NT_RECORD_JSON && strcmp(record->topic, "stats") != 0)
        return false;
    fprintf(to, "{\"timestamp\":%.6f,\"tick\":%" PRIu64 ",\"%s\":",
            (double)record->time_ns / NT_SECOND_NS, record->tick, record->topic);
    if (record->kind == NT_RECORD_SPIKES) {
        fprintf(to, "{\"count\":%zu}", record->count);
    } else if (record->kind == NT_RECORD_JSON) {
        json_t *stats = json_loadb(record->data, record->count, 0, NULL);
        json_object_del(stats, "act_histogram");
        json_dumpf(stats, to, JSON_COMPACT | JSON_REAL_PRECISION(7));
        json_decref(stats);
    } else {
        print_data(to, record, feed_columns(f, record));
    }
    fputc('}', to);
    return true;
}

static void send_datagrams(feed *f, int to, const struct addrinfo *address) {
    draft text = {0};
    nt_record record;
    bool complained = false;
    for (feed_result result; (result = feed_next(f, &record)) != FEED_END;) {
        if (result != FEED_RECORD || !draft_begin(&text) ||
            !print_datagram(text.file, f, &record) || !draft_end(&text))
            continue;
        if (sendto(to, text.text, text.bytes, 0, address->ai_addr, address->ai_addrlen) >= 0 ||
            complained)
            continue;
        fprintf(stderr, "neurotick: cannot send '%s': %s\n", record.topic,
                text.bytes > MAX_DATAGRAM_BYTES ? "it is too large for a datagram"
                                                : strerror(errno));
        complained = true;
    }
    draft_release(&text);
}

static bool forward(const request *r, nt_failure *failure) {
    struct addrinfo *address = resolve(r->reading.to, SOCK_DGRAM, failure);
    if (!address)
        return false;
    const int to = socket(address->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    feed *f =
        to >= 0 || nt_fail(failure, NT_FAILED_SYSTEM, "cannot make a socket: %s", strerror(errno))
            ? feed_open(r, true, failure)
            : NULL;
    const bool opened = f;
    if (opened) {
        fprintf(stderr, "neurotick: relaying to %s\n", r->reading.to);
        send_datagrams(f, to, address);
    }
    feed_close(f);
    if (to >= 0)
        close(to);
    freeaddrinfo(address);
    return opened;
}

int command_relay(const request *r) {
    if (!r->reading.to)
        return report_wrong_call("say where to, as in --to tcp://127.0.0.1:8471", "relay");
    nt_failure failure;
    const bool udp = strncmp(r->reading.to, UDP_SCHEME, strlen(UDP_SCHEME)) == 0;
    return (udp ? forward : republish)(r, &failure) ? EXIT_DONE
                                                    : report_stream_failure(&failure, "relay");
}
