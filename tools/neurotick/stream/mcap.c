/* Each record is put together in memory, since its length comes first. */
#include "tools/neurotick/stream/mcap.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "graphs/model/names.h"

#define CHUNK_BYTES ((size_t)1 << 20)

static const char magic[8] = "\x89MCAP0\r\n";

typedef enum opcode {
    HEADER = 1,
    FOOTER = 2,
    SCHEMA = 3,
    CHANNEL = 4,
    MESSAGE = 5,
    CHUNK = 6,
    MESSAGE_INDEX = 7,
    CHUNK_INDEX = 8,
    STATISTICS = 11,
    SUMMARY_OFFSET = 14,
    DATA_END = 15
} opcode;

typedef struct buffer {
    char *data;
    size_t bytes;
    size_t capacity;
} buffer;

typedef struct channel {
    uint64_t messages;
    buffer index; /* the time and place of each in this chunk */
} channel;

typedef struct span {
    uint64_t first;
    uint64_t last;
} span;

static const span no_span = {UINT64_MAX, 0};

struct mcap_writer {
    const char *path;
    FILE *file;
    uint64_t written;
    int error;

    nt_names
        keys; /* a channel's topic and schema; its id, and its schema's, is the number plus 1 */
    channel *channels;
    size_t channel_capacity;
    uint64_t messages;
    uint32_t chunks;
    span times;
    span chunk_times;

    buffer chunk;
    buffer next;    /* what goes to the file next */
    buffer schemas; /* these three are the summary */
    buffer channel_records;
    buffer chunk_indexes;
};

static void put(mcap_writer *w, buffer *to, const void *data, size_t bytes) {
    if (!w->error && !nt_reserve(&to->data, &to->capacity, to->bytes + bytes + 1, 1))
        w->error = ENOMEM;
    if (w->error || !bytes)
        return;
    memcpy(to->data + to->bytes, data, bytes);
    to->bytes += bytes;
}

/* The format is little-endian, as is the processor. */
static void put_number(mcap_writer *w, buffer *to, size_t bytes, uint64_t value) {
    put(w, to, &value, bytes);
}

static void put_counted(mcap_writer *w, buffer *to, const void *data, size_t bytes) {
    put_number(w, to, 4, bytes);
    put(w, to, data, bytes);
}

static void put_text(mcap_writer *w, buffer *to, const char *text) {
    put_counted(w, to, text, strlen(text));
}

/* Returns where its content starts, for end_record. */
static size_t begin_record(mcap_writer *w, buffer *to, opcode code) {
    put_number(w, to, 1, code);
    put_number(w, to, 8, 0);
    return to->bytes;
}

static void end_record(const mcap_writer *w, buffer *to, size_t start) {
    const uint64_t length = to->bytes - start;
    if (!w->error)
        memcpy(to->data + start - sizeof length, &length, sizeof length);
}

static uint64_t position(const mcap_writer *w) {
    return w->written + w->next.bytes;
}

static void write_next(mcap_writer *w) {
    if (!w->error &&
        (fwrite(w->next.data, 1, w->next.bytes, w->file) != w->next.bytes || fflush(w->file) != 0))
        w->error = errno ? errno : EIO;
    w->written += w->next.bytes;
    w->next.bytes = 0;
}

mcap_writer *mcap_create(const char *path, nt_failure *failure) {
    mcap_writer *w = malloc(sizeof *w);
    FILE *file = w ? fopen(path, "wbxe") : NULL;
    if (!file) {
        (void)nt_fail(failure, NT_FAILED_SYSTEM, "%s: cannot create it: %s", path,
                      errno == EEXIST ? "it is there already, and a recording replaces nothing"
                                      : strerror(errno));
        free(w);
        return NULL;
    }
    *w = (mcap_writer){path, file, .times = no_span, .chunk_times = no_span};
    put(w, &w->next, magic, sizeof magic);
    const size_t start = begin_record(w, &w->next, HEADER);
    put_text(w, &w->next, "");
    put_text(w, &w->next, "neurotick " NT_VERSION);
    end_record(w, &w->next, start);
    write_next(w);
    return w;
}

static void put_channel(mcap_writer *w, buffer *schemas, buffer *channels, uint32_t id,
                        const char *topic, const char *schema) {
    size_t start = begin_record(w, schemas, SCHEMA);
    put_number(w, schemas, 2, id);
    put_text(w, schemas, topic);
    put_text(w, schemas, "jsonschema");
    put_text(w, schemas, schema);
    end_record(w, schemas, start);

    start = begin_record(w, channels, CHANNEL);
    put_number(w, channels, 2, id);
    put_number(w, channels, 2, id);
    put_text(w, channels, topic);
    put_text(w, channels, "json");
    put_counted(w, channels, NULL, 0); /* no metadata */
    end_record(w, channels, start);
}

uint16_t mcap_channel(mcap_writer *w, const char *topic, const char *schema) {
    const uint32_t known = w->keys.count;
    buffer key = {0};
    put_text(w, &key, topic);
    put_text(w, &key, schema);
    const bool room =
        !w->error && known < UINT16_MAX &&
        nt_reserve(&w->channels, &w->channel_capacity, (size_t)known + 1, sizeof *w->channels);
    const uint32_t number = room ? nt_names_add(&w->keys, key.data, key.bytes) : NT_NO_NAME;
    free(key.data);
    if (number == NT_NO_NAME && !w->error)
        w->error = known < UINT16_MAX ? ENOMEM : EOVERFLOW;
    if (number == known) {
        w->channels[number] = (channel){0};
        put_channel(w, &w->next, &w->next, number + 1, topic, schema);
        put_channel(w, &w->schemas, &w->channel_records, number + 1, topic, schema);
    }
    return (uint16_t)(number + 1);
}

static void widen(span *times, uint64_t time_ns) {
    times->first = time_ns < times->first ? time_ns : times->first;
    times->last = time_ns > times->last ? time_ns : times->last;
}

static void put_span(mcap_writer *w, buffer *to, span times) {
    put_number(w, to, 8, times.first <= times.last ? times.first : 0);
    put_number(w, to, 8, times.last);
}

void mcap_add(mcap_writer *w, uint16_t id, uint64_t time_ns, const char *json, size_t bytes) {
    if (w->error)
        return;
    channel *c = &w->channels[id - 1];
    put_number(w, &c->index, 8, time_ns);
    put_number(w, &c->index, 8, w->chunk.bytes);
    const size_t start = begin_record(w, &w->chunk, MESSAGE);
    put_number(w, &w->chunk, 2, id);
    put_number(w, &w->chunk, 4, c->messages++);
    put_span(w, &w->chunk, (span){time_ns, time_ns}); /* logged, and published */
    put(w, &w->chunk, json, bytes);
    end_record(w, &w->chunk, start);
    ++w->messages;
    widen(&w->times, time_ns);
    widen(&w->chunk_times, time_ns);
    if (w->chunk.bytes >= CHUNK_BYTES)
        mcap_flush(w);
}

/* Fills `places` with the id and the position of each. */
static void put_message_indexes(mcap_writer *w, buffer *places) {
    for (uint32_t i = 0; i < w->keys.count; ++i) {
        buffer *index = &w->channels[i].index;
        if (!index->bytes)
            continue;
        put_number(w, places, 2, i + 1);
        put_number(w, places, 8, position(w));
        const size_t start = begin_record(w, &w->next, MESSAGE_INDEX);
        put_number(w, &w->next, 2, i + 1);
        put_counted(w, &w->next, index->data, index->bytes);
        end_record(w, &w->next, start);
        index->bytes = 0;
    }
}

void mcap_flush(mcap_writer *w) {
    if (w->error || !w->chunk.bytes)
        return;
    const uint64_t chunk_at = position(w);
    size_t start = begin_record(w, &w->next, CHUNK);
    put_span(w, &w->next, w->chunk_times);
    put_number(w, &w->next, 8, w->chunk.bytes);
    put_number(w, &w->next, 4, crc32_z(0, (const Bytef *)w->chunk.data, w->chunk.bytes));
    put_text(w, &w->next, ""); /* no compression */
    put_number(w, &w->next, 8, w->chunk.bytes);
    put(w, &w->next, w->chunk.data, w->chunk.bytes);
    end_record(w, &w->next, start);

    const uint64_t indexes_at = position(w);
    buffer places = {0};
    put_message_indexes(w, &places);

    buffer *to = &w->chunk_indexes;
    start = begin_record(w, to, CHUNK_INDEX);
    put_span(w, to, w->chunk_times);
    put_number(w, to, 8, chunk_at);
    put_number(w, to, 8, indexes_at - chunk_at);
    put_counted(w, to, places.data, places.bytes);
    put_number(w, to, 8, position(w) - indexes_at);
    put_text(w, to, "");
    put_number(w, to, 8, w->chunk.bytes);
    put_number(w, to, 8, w->chunk.bytes);
    end_record(w, to, start);

    free(places.data);
    write_next(w);
    ++w->chunks;
    w->chunk.bytes = 0;
    w->chunk_times = no_span;
}

bool mcap_is_good(const mcap_writer *w) {
    return !w->error;
}

static void put_statistics(mcap_writer *w, buffer *to) {
    const size_t start = begin_record(w, to, STATISTICS);
    put_number(w, to, 8, w->messages);
    put_number(w, to, 2, w->keys.count); /* schemas */
    put_number(w, to, 4, w->keys.count); /* channels */
    put_number(w, to, 4, 0);             /* attachments */
    put_number(w, to, 4, 0);             /* metadata */
    put_number(w, to, 4, w->chunks);
    put_span(w, to, w->times);
    put_number(w, to, 4, (uint64_t)w->keys.count * (2 + 8));
    for (uint32_t i = 0; i < w->keys.count; ++i) {
        put_number(w, to, 2, i + 1);
        put_number(w, to, 8, w->channels[i].messages);
    }
    end_record(w, to, start);
}

/* A checksum of 0 means that there is none. */
static void put_ending(mcap_writer *w) {
    size_t start = begin_record(w, &w->next, DATA_END);
    put_number(w, &w->next, 4, 0);
    end_record(w, &w->next, start);

    const uint64_t summary_at = position(w);
    buffer statistics = {0};
    buffer offsets = {0};
    put_statistics(w, &statistics);
    const buffer *const groups[] = {&w->schemas, &w->channel_records, &statistics,
                                    &w->chunk_indexes};
    for (size_t i = 0; i < NT_COUNT(groups); ++i) {
        if (!groups[i]->bytes)
            continue;
        start = begin_record(w, &offsets, SUMMARY_OFFSET);
        put(w, &offsets, groups[i]->data, 1); /* their opcode */
        put_number(w, &offsets, 8, position(w));
        put_number(w, &offsets, 8, groups[i]->bytes);
        end_record(w, &offsets, start);
        put(w, &w->next, groups[i]->data, groups[i]->bytes);
    }
    const uint64_t offsets_at = position(w);
    put(w, &w->next, offsets.data, offsets.bytes);
    free(statistics.data);
    free(offsets.data);

    start = begin_record(w, &w->next, FOOTER);
    put_number(w, &w->next, 8, summary_at);
    put_number(w, &w->next, 8, offsets_at);
    put_number(w, &w->next, 4, 0);
    end_record(w, &w->next, start);
    put(w, &w->next, magic, sizeof magic);
}

bool mcap_finish(mcap_writer *w, nt_failure *failure) {
    mcap_flush(w);
    put_ending(w);
    write_next(w);
    if (!w->error && fsync(fileno(w->file)) != 0)
        w->error = errno;
    fclose(w->file);
    const bool good = !w->error || nt_fail(failure, NT_FAILED_SYSTEM, "%s: cannot write it: %s",
                                           w->path, strerror(w->error));
    for (uint32_t i = 0; i < w->keys.count; ++i)
        free(w->channels[i].index.data);
    const buffer *const buffers[] = {&w->chunk, &w->next, &w->schemas, &w->channel_records,
                                     &w->chunk_indexes};
    for (size_t i = 0; i < NT_COUNT(buffers); ++i)
        free(buffers[i]->data);
    nt_names_release(&w->keys);
    free(w->channels);
    free(w);
    return good;
}
