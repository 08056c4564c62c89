/* Gathers records into messages, topic by topic, and sends them. It is for one thread at a time. */
#ifndef NT_RUNTIME_STREAM_SENDER_H
#define NT_RUNTIME_STREAM_SENDER_H

#include "graphs/model/names.h"
#include "runtime/stream/pub_socket.h"
#include "runtime/stream/wire.h"

typedef struct nt_batch nt_batch;

/* Starts zeroed but for its socket, which stays the caller's. */
typedef struct nt_sender {
    nt_pub_socket *socket;
    uint32_t generation; /* these two go into each header */
    uint64_t dropped;
    nt_names topics;
    nt_batch *batches;
    size_t batch_capacity;
    size_t burst_bytes; /* sent since it last paused */
    uint8_t *gaps;
    size_t gap_capacity;
} nt_sender;

/* Takes the record's topic, kind, type, tick and time, and `bytes` of its data. Spikes are given as
 * bits. False when out of memory. */
bool nt_sender_add(nt_sender *sender, const nt_record *record, size_t bytes);

/* Sends all that waits. */
void nt_sender_flush(nt_sender *sender);

void nt_sender_release(nt_sender *sender);

#endif
