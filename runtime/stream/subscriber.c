/* The subscriber's API: a socket and a decoder. */
#include <stdlib.h>

#include "kernels/support/memory.h"
#include "kernels/support/processor.h"
#include "runtime/formats/abi.h"
#include "runtime/stream/decoder.h"
#include "runtime/stream/transport.h"

struct nt_subscriber {
    int socket;
    nt_decoder decoder;
    char message[NT_MAX_MESSAGE_BYTES];
};

nt_subscriber *nt_subscribe(const char *address, const char *prefix, nt_error *error) {
    nt_failure failure = {0};
    nt_subscriber *subscriber = nt_allocate(1, sizeof *subscriber);
    if (subscriber)
        subscriber->socket =
            nt_transport_subscribe(address ? address : "", prefix ? prefix : "", &failure);
    else
        (void)nt_fail_memory(&failure);
    if (nt_write_error(&failure, error) == NT_OK)
        return subscriber;
    free(subscriber);
    return NULL;
}

void nt_unsubscribe(nt_subscriber *subscriber) {
    if (!subscriber)
        return;
    nt_transport_close(subscriber->socket);
    nt_decoder_release(&subscriber->decoder);
    free(subscriber);
}

bool nt_subscriber_next(nt_subscriber *subscriber, nt_record *record, size_t size,
                        int64_t timeout_ns) {
    const int64_t start = nt_now_ns();
    nt_record ours;
    for (bool first = true; !nt_decoder_next(&subscriber->decoder, &ours); first = false) {
        const int64_t left_ns = timeout_ns - (nt_now_ns() - start);
        const ptrdiff_t bytes = first || left_ns > 0
                                    ? nt_transport_receive(subscriber->socket, subscriber->message,
                                                           sizeof subscriber->message, left_ns)
                                    : -1;
        if (bytes < 0)
            return false;
        nt_decoder_take(&subscriber->decoder, subscriber->message, (size_t)bytes);
    }
    nt_write_sized(record, size, &ours, sizeof ours);
    return true;
}

void nt_subscriber_stats_read(const nt_subscriber *subscriber, nt_subscriber_stats *stats,
                              size_t size) {
    nt_write_sized(stats, size, &subscriber->decoder.stats, sizeof subscriber->decoder.stats);
}
