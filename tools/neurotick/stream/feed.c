/* The socket's thread, the ring that it fills, and the decoder that empties it. */
#include "tools/neurotick/stream/feed.h"

#include <inttypes.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/stream/decoder.h"
#include "runtime/stream/ring.h"
#include "runtime/system/thread.h"

#define RING_BYTES ((size_t)64 << 20)

struct feed {
    nt_record_ring ring;
    source source;
    pthread_t thread;
    bool running;
    atomic_bool quit;
    atomic_bool ended; /* the thread has pushed its last */
    sem_t pushed;
    char message[NT_MAX_MESSAGE_BYTES + 1]; /* so that one over the limit still is */

    const char *prefix;
    uint64_t left;
    bool awaits_schema;
    bool idle;
    const nt_ring_entry *entry; /* the one being decoded */
    nt_decoder decoder;
    json_t *schema;
    uint64_t generation;
    uint64_t schemas;
};

/* What finds no room shows as a gap in its topic's sequence. */
static void *receive(void *argument) {
    feed *f = argument;
    while (!f->quit && !interrupted()) {
        const ptrdiff_t bytes = source_receive(&f->source, f->message, sizeof f->message);
        if (bytes >= 0 &&
            nt_ring_push(&f->ring,
                         (nt_ring_entry){.bytes = nt_min_size((size_t)bytes, sizeof f->message)},
                         f->message))
            sem_post(&f->pushed);
    }
    f->ended = true;
    sem_post(&f->pushed);
    return NULL;
}

feed *feed_open(const request *r, bool described, nt_failure *failure) {
    feed *f = nt_allocate(1, sizeof *f);
    if (!f) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    f->ring.memory = malloc(RING_BYTES);
    f->ring.capacity = RING_BYTES;
    f->prefix = r->reading.topic ? r->reading.topic : "";
    f->left = (uint64_t)r->reading.count;
    f->awaits_schema = described;
    sem_init(&f->pushed, 0, 0);
    catch_interrupts();
    f->running = source_open(&f->source, r, described ? "" : f->prefix, failure) &&
                 (f->ring.memory || nt_fail_memory(failure)) &&
                 nt_thread_start(&f->thread, receive, f, failure);
    if (f->running)
        return f;
    feed_close(f);
    return NULL;
}

void feed_close(feed *f) {
    if (!f)
        return;
    f->quit = true;
    if (f->running)
        pthread_join(f->thread, NULL);
    const nt_subscriber_stats stats = f->decoder.stats;
    if (stats.lost_messages || stats.rejected_messages || stats.dropped_records)
        fprintf(stderr,
                "neurotick: %" PRIu64 " messages were lost on the way and %" PRIu64
                " rejected; the publisher dropped %" PRIu64 " records\n",
                stats.lost_messages, stats.rejected_messages, stats.dropped_records);
    source_close(&f->source);
    nt_decoder_release(&f->decoder);
    json_decref(f->schema);
    sem_destroy(&f->pushed);
    free(f->ring.memory);
    free(f);
}

/* It also keeps the schema. */
static bool is_wanted(feed *f, const nt_record *record) {
    json_t *json =
        record->kind == NT_RECORD_JSON ? json_loadb(record->data, record->count, 0, NULL) : NULL;
    const bool sound = record->kind != NT_RECORD_JSON || json_is_object(json);
    f->decoder.stats.rejected_messages += !sound;
    if (json && sound && strcmp(record->topic, "schema") == 0) {
        f->schemas += !json_equal(f->schema, json);
        json_decref(f->schema);
        f->schema = json_incref(json);
        f->generation = record->generation;
        f->awaits_schema = false;
    }
    json_decref(json);
    return sound && !f->awaits_schema && strncmp(record->topic, f->prefix, strlen(f->prefix)) == 0;
}

static bool take_message(feed *f) {
    if (f->entry)
        nt_ring_pop(&f->ring, f->entry);
    f->entry = nt_ring_peek(&f->ring);
    if (f->entry)
        nt_decoder_take(&f->decoder, (const char *)(f->entry + 1), f->entry->bytes);
    return f->entry;
}

static void wait_for_push(feed *f) {
    const int64_t end_ns = nt_now_ns() + SOURCE_WAIT_NS;
    sem_clockwait(&f->pushed, CLOCK_MONOTONIC,
                  &(struct timespec){end_ns / NT_SECOND_NS, end_ns % NT_SECOND_NS});
    while (sem_trywait(&f->pushed) == 0) {
    }
}

feed_result feed_next(feed *f, nt_record *record) {
    if (f->idle)
        wait_for_push(f);
    f->idle = false;
    while (f->left) {
        const bool ended = f->ended;
        if (nt_decoder_next(&f->decoder, record)) {
            if (!is_wanted(f, record))
                continue;
            --f->left;
            return FEED_RECORD;
        }
        if (!take_message(f)) {
            f->idle = !ended;
            return ended ? FEED_END : FEED_IDLE;
        }
    }
    return FEED_END;
}

uint64_t feed_schemas(const feed *f) {
    return f->schemas;
}

const json_t *feed_columns(const feed *f, const nt_record *record) {
    const json_t *columns = json_object_get(
        json_object_get(json_object_get(f->schema, "topics"), record->topic), "columns");
    const size_t channels = json_array_size(columns);
    const bool fit = record->kind == NT_RECORD_VALUES && record->generation == f->generation &&
                     channels && record->count % channels == 0;
    return fit ? columns : NULL;
}
