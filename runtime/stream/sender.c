/* PUB drops a message if the one before has not left yet. So messages are well under the size of a
 * socket's buffer, and a burst of them has pauses in which subscribers can read. */
#include "runtime/stream/sender.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/support/memory.h"
#include "kernels/support/processor.h"
#include "runtime/system/nap.h"

#define PART_BYTES ((size_t)48 << 10)
#define BURST_BYTES ((size_t)96 << 10)
#define PAUSE_NS NT_MILLISECOND_NS

struct nt_batch {
    char *message;
    size_t bytes;
    size_t capacity;
    uint64_t sequence;
};

static void send_batch(nt_sender *sender, nt_batch *batch) {
    if (!batch->bytes)
        return;
    if (sender->burst_bytes >= BURST_BYTES) {
        nt_nap(PAUSE_NS);
        sender->burst_bytes = 0;
    }
    nt_pub_send(sender->socket, batch->message, batch->bytes);
    sender->burst_bytes += batch->bytes;
    batch->bytes = 0;
}

static nt_batch *batch_of(nt_sender *sender, const char *topic) {
    const uint32_t known = sender->topics.count;
    if (!nt_reserve(&sender->batches, &sender->batch_capacity, (size_t)known + 1,
                    sizeof *sender->batches))
        return NULL;
    sender->batches[known] = (nt_batch){0};
    const uint32_t number = nt_names_add(&sender->topics, topic, strlen(topic));
    return number == NT_NO_NAME ? NULL : &sender->batches[number];
}

static void append(nt_batch *batch, const void *data, size_t bytes) {
    if (bytes)
        memcpy(batch->message + batch->bytes, data, bytes);
    batch->bytes += bytes;
}

static bool add_part(nt_sender *sender, nt_batch *batch, const nt_record *record, nt_wire_part part,
                     const char *data) {
    const size_t topic_bytes = strlen(record->topic) + 1;
    if (!nt_reserve(&batch->message, &batch->capacity,
                    batch->bytes + topic_bytes + sizeof(nt_wire_header) + sizeof part + part.bytes,
                    1))
        return false;
    if (!batch->bytes) {
        const nt_wire_header header = {
            NT_WIRE_VERSION,
            (uint8_t)record->kind,
            (uint8_t)(record->kind == NT_RECORD_VALUES ? record->type : 0),
            sender->generation,
            batch->sequence++,
            sender->dropped};
        append(batch, record->topic, topic_bytes);
        append(batch, &header, sizeof header);
    }
    append(batch, &part, sizeof part);
    append(batch, data + part.offset, part.bytes);
    /* The parts of one record have no other topic between them. */
    if (batch->bytes >= PART_BYTES || part.bytes < part.total)
        send_batch(sender, batch);
    return true;
}

/* A gap of g takes at most g + 1 bytes, so there is never more than a byte for each neuron. */
static bool encode_spikes(nt_sender *sender, const char *bits, size_t *bytes) {
    if (!nt_reserve(&sender->gaps, &sender->gap_capacity, 8 * *bytes + 1, 1))
        return false;
    uint8_t *to = sender->gaps;
    uint32_t next = 0;
    for (size_t at = 0; at < *bytes; at += sizeof(uint32_t)) {
        uint32_t word = 0;
        memcpy(&word, bits + at, sizeof word);
        for (; word; word &= word - 1) {
            const uint32_t neuron = (uint32_t)(8 * at) + (uint32_t)__builtin_ctz(word);
            uint32_t gap = neuron - next;
            for (; gap >= 128; gap >>= 7)
                *to++ = (uint8_t)(gap | 128);
            *to++ = (uint8_t)gap;
            next = neuron + 1;
        }
    }
    *bytes = (size_t)(to - sender->gaps);
    return true;
}

bool nt_sender_add(nt_sender *sender, const nt_record *record, size_t bytes) {
    const bool spikes = record->kind == NT_RECORD_SPIKES;
    nt_batch *batch = batch_of(sender, record->topic);
    if (!batch || (spikes && !encode_spikes(sender, record->data, &bytes)) ||
        bytes > NT_MAX_RECORD_BYTES)
        return false;
    nt_wire_part part = {record->tick, record->time_ns, (uint32_t)bytes, 0, 0};
    do {
        part.bytes = (uint32_t)nt_min_size(bytes - part.offset, PART_BYTES);
        if (!add_part(sender, batch, record, part,
                      spikes ? (const char *)sender->gaps : record->data))
            return false;
        part.offset += part.bytes;
    } while (part.offset < bytes);
    return true;
}

void nt_sender_flush(nt_sender *sender) {
    for (uint32_t i = 0; i < sender->topics.count; ++i)
        send_batch(sender, &sender->batches[i]);
    sender->burst_bytes = 0;
}

void nt_sender_release(nt_sender *sender) {
    for (uint32_t i = 0; i < sender->topics.count; ++i)
        free(sender->batches[i].message);
    free(sender->batches);
    free(sender->gaps);
    nt_names_release(&sender->topics);
}
