/* Checks each length before it is used, counts what is missing, and joins parts. */
#include "runtime/stream/decoder.h"

#include <stdlib.h>
#include <string.h>

#include "graphs/plan/plan.h"

#define MAX_TOPICS 65536

static bool parts_add_up(const char *next, const char *end) {
    for (nt_wire_part part; next < end; next += part.bytes) {
        if ((size_t)(end - next) < sizeof part)
            return false;
        memcpy(&part, next, sizeof part);
        next += sizeof part;
        if (part.bytes > (size_t)(end - next) || part.total > NT_MAX_RECORD_BYTES ||
            (uint64_t)part.offset + part.bytes > part.total)
            return false;
    }
    return true;
}

/* A sequence that goes back is a publisher that has started again. */
static bool note_sequence(nt_decoder *d) {
    const uint32_t known = d->topics.count;
    d->topic_number = nt_names_find(&d->topics, d->topic, strlen(d->topic));
    if (d->topic_number == NT_NO_NAME && known < MAX_TOPICS &&
        nt_reserve(&d->sequences, &d->sequence_capacity, (size_t)known + 1, sizeof *d->sequences))
        d->topic_number = nt_names_add(&d->topics, d->topic, strlen(d->topic));
    if (d->topic_number == NT_NO_NAME)
        return false;
    uint64_t *last = &d->sequences[d->topic_number];
    if (d->topic_number < known && d->header.sequence > *last)
        d->stats.lost_messages += d->header.sequence - *last - 1;
    *last = d->header.sequence;
    d->stats.dropped_records = d->header.dropped;
    return true;
}

static bool is_topic(const char *text) {
    bool printable = *text;
    for (; *text; ++text)
        printable &= *text > ' ' && *text <= '~' && *text != '"' && *text != '\\';
    return printable;
}

static bool begin(nt_decoder *d, const char *message, size_t bytes) {
    const char *topic_end = bytes <= NT_MAX_MESSAGE_BYTES
                                ? memchr(message, 0, nt_min_size(bytes, NT_MAX_TOPIC_BYTES + 1))
                                : NULL;
    if (!topic_end || !is_topic(message) ||
        (size_t)(message + bytes - topic_end) <= 1 + sizeof d->header)
        return false;
    memcpy(&d->header, topic_end + 1, sizeof d->header);
    d->topic = message;
    d->next = topic_end + 1 + sizeof d->header;
    d->end = message + bytes;
    return d->header.version == NT_WIRE_VERSION && d->header.kind <= NT_RECORD_JSON &&
           d->header.type < NT_BIT && parts_add_up(d->next, d->end) && note_sequence(d);
}

static bool reject(nt_decoder *d) {
    ++d->stats.rejected_messages;
    d->next = d->end = NULL;
    return false;
}

void nt_decoder_take(nt_decoder *d, const char *message, size_t bytes) {
    ++d->stats.messages;
    d->stats.bytes += bytes;
    if (!begin(d, message, bytes))
        reject(d);
}

/* Each is the gap after the one before, seven bits at a time from the lowest. */
static bool read_spikes(nt_decoder *d, size_t bytes, nt_record *record) {
    if (!nt_reserve(&d->spikes, &d->spike_capacity, bytes + 1, sizeof *d->spikes))
        return false;
    uint64_t neuron = 0;
    unsigned shift = 0;
    record->data = d->spikes;
    for (size_t i = 0; i < bytes; ++i) {
        const unsigned char byte = (unsigned char)d->whole[i];
        neuron += (uint64_t)(byte & 127) << shift;
        shift = byte & 128 ? shift + 7 : 0;
        if (shift > 28 || neuron > UINT32_MAX)
            return false;
        if (!shift)
            d->spikes[record->count++] = (uint32_t)neuron++;
    }
    return !shift;
}

static bool finish(nt_decoder *d, nt_wire_part part, nt_record *record) {
    const nt_wire_header h = d->header;
    *record = (nt_record){.topic = d->topic,
                          .kind = (nt_record_kind)h.kind,
                          .type = (nt_type)h.type,
                          .data = d->whole,
                          .tick = part.tick,
                          .time_ns = part.time_ns,
                          .sequence = h.sequence,
                          .generation = h.generation};
    const size_t size = h.kind == NT_RECORD_VALUES ? nt_element_bytes((nt_element)h.type, 1) : 1;
    d->whole[part.total] = 0;
    if (h.kind == NT_RECORD_SPIKES)
        return read_spikes(d, part.total, record);
    record->count = part.total / size;
    return part.total % size == 0;
}

/* The rest of a record whose earlier part was lost is passed over. */
bool nt_decoder_next(nt_decoder *d, nt_record *record) {
    while (d->next != d->end) {
        nt_wire_part part;
        memcpy(&part, d->next, sizeof part);
        const char *bytes = d->next + sizeof part;
        d->next = bytes + part.bytes;
        if (part.offset && (d->awaited_topic != d->topic_number ||
                            memcmp(&part, &d->awaited, offsetof(nt_wire_part, bytes)) != 0))
            continue;
        if (!nt_reserve(&d->whole, &d->whole_capacity, (size_t)part.offset + part.bytes + 1, 1))
            return reject(d);
        memcpy(d->whole + part.offset, bytes, part.bytes);
        d->awaited = part;
        d->awaited_topic = d->topic_number;
        d->awaited.offset += part.bytes;
        if (d->awaited.offset < part.total)
            continue;
        d->awaited.offset = 0;
        return finish(d, part, record) || reject(d);
    }
    return false;
}

void nt_decoder_release(nt_decoder *d) {
    nt_names_release(&d->topics);
    free(d->sequences);
    free(d->whole);
    free(d->spikes);
    *d = (nt_decoder){0};
}
