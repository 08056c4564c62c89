/* The publisher's round, and what each part of it sends. */
#include "runtime/stream/publisher.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/formats/json.h"
#include "runtime/stream/pages.h"
#include "runtime/stream/sender.h"
#include "runtime/stream/transport.h"
#include "runtime/system/local_socket.h"
#include "runtime/system/nap.h"
#include "runtime/system/thread.h"

#define ROUND_NS (5 * NT_MILLISECOND_NS)
#define LONGEST_ROUND_NS (20 * NT_MILLISECOND_NS) /* since commands wait for its lock */
#define SCHEMA_NS NT_SECOND_NS

struct nt_publisher {
    nt_stats_source stats;
    const char *address;
    nt_pool pool;
    unsigned holders;
    pthread_t thread;
    bool running;
    atomic_bool quit;
    nt_counter tick;

    pthread_mutex_t lock; /* guards the rest */
    nt_stream *stream;    /* or NULL */
    nt_sender sender;
    int64_t to_wall_ns; /* from the monotonic clock */
    uint64_t lost;      /* records that there was no memory to send */
    uint64_t arrivals;
    bool behind;
    int64_t next_schema_ns;
    int64_t next_stats_ns;
    nt_pages pages;
    bool has_health; /* the stream's `read_health` is yet to be sent */
    uint64_t health_tick;
};

/* Frees `text`. */
static void send_json(nt_publisher *p, const char *topic, uint64_t tick, char *text) {
    if (text)
        p->lost += !nt_sender_add(&p->sender,
                                  &(nt_record){topic, NT_RECORD_JSON, .data = text, .tick = tick,
                                               .time_ns = nt_now_ns() + p->to_wall_ns},
                                  strlen(text));
    free(text);
}

static void send_event(nt_publisher *p, uint64_t tick, const char *type, bool ok,
                       const char *text) {
    send_json(
        p, "event", tick,
        nt_json_finish(json_pack("{sssbso}", "type", type, "ok", ok, "text", nt_json_text(text)),
                       false));
}

static void send_flags(nt_publisher *p, uint64_t tick, unsigned flags) {
    static const struct {
        unsigned flag;
        const char *type;
        const char *text;
    } events[] = {
        {NT_INPUT_REPLACED, "guard", "an input was not finite or out of range, and was replaced"},
        {NT_INPUT_STALE, "guard", "an input has stopped, and is not learned from"},
        {NT_OUTPUT_LIMITED, "guard", "an output was held to its limits"},
        {NT_OUTPUT_REPLACED, "guard", "an output was not finite, and was replaced"},
        {NT_OUTPUT_UNSURE, "guard", "an output's spread was large, so it leaned on its fallback"},
        {NT_GRADIENT_SKIPPED, "guard", "a gradient was not finite, and was skipped"},
        {NT_ROLLED_BACK, "rollback",
         "learning diverged, and went back to its last good parameters"}};
    for (size_t i = 0; i < NT_COUNT(events); ++i) {
        if (flags & events[i].flag)
            send_event(p, tick, events[i].type, false, events[i].text);
    }
}

/* A free run has many counts of its health in a round, of which the last is enough. */
static void take_entry(nt_publisher *p, const nt_ring_entry *entry) {
    const nt_topics *topics = &p->stream->topics;
    if (entry->topic == topics->count + NT_ENTRY_FLAGS) {
        send_flags(p, entry->tick, *(const unsigned *)(entry + 1));
    } else if (entry->topic == topics->count + NT_ENTRY_HEALTH) {
        memcpy(p->stream->read_health, entry + 1, entry->bytes);
        p->has_health = true;
        p->health_tick = entry->tick;
    } else {
        const nt_topic *topic = &topics->items[entry->topic];
        p->lost += !nt_sender_add(&p->sender,
                                  &(nt_record){topic->name, topic->kind, topic->type, entry + 1,
                                               .tick = entry->tick,
                                               .time_ns = entry->time_ns + p->to_wall_ns},
                                  entry->bytes);
    }
}

/* Returns whether it ran out of time. A free run may fill the ring as fast as it empties. */
static bool empty_ring(nt_publisher *p, bool heard, int64_t deadline_ns) {
    nt_stream *stream = p->stream;
    const uint64_t end = stream->ring.written;
    for (const nt_ring_entry *entry = NULL;
         stream->ring.read < end && (entry = nt_ring_peek(&stream->ring));
         nt_ring_pop(&stream->ring, entry)) {
        if (nt_now_ns() > deadline_ns)
            return true;
        if (heard)
            take_entry(p, entry);
    }
    return false;
}

static void send_page(nt_publisher *p, int64_t now) {
    char topic[NT_MAX_TOPIC_BYTES];
    char *page = nt_pages_next(&p->pages, p->stream->file, now, topic);
    send_json(p, topic, nt_counter_get(&p->tick), page);
}

/* The schema goes ahead of what it describes. The `last` round of a stream has its final counts. */
static void do_round(nt_publisher *p, bool last) {
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    const int64_t now = nt_now_ns();
    const bool heard = nt_pub_subscribers(p->sender.socket);
    const nt_model_file *file = p->stream->file;
    p->to_wall_ns = wall.tv_sec * NT_SECOND_NS + wall.tv_nsec - now;
    p->sender.dropped = nt_counter_get(p->stats.drops) + p->lost;
    if (p->arrivals != nt_pub_arrivals(p->sender.socket)) {
        p->arrivals = nt_pub_arrivals(p->sender.socket);
        p->next_schema_ns = 0;
        nt_pages_start(&p->pages);
    }
    if (heard && now >= p->next_schema_ns) {
        send_json(p, "schema", nt_counter_get(&p->tick), strdup(p->stream->schema));
        nt_sender_flush(&p->sender);
        p->next_schema_ns = now + SCHEMA_NS;
    }
    p->behind = empty_ring(p, heard, last ? INT64_MAX : now + LONGEST_ROUND_NS);
    if (p->has_health)
        send_json(p, "health", p->health_tick,
                  nt_health_describe(p->stream->read_health, &file->model));
    p->has_health = false;
    if (heard && file->stream->stats.integer && (last || now >= p->next_stats_ns)) {
        send_json(p, "stats", nt_counter_get(&p->tick), p->stats.json(p->stats.user));
        p->next_stats_ns = now + file->stream->stats.integer * file->model.period_ns;
    }
    nt_sender_flush(&p->sender);
    if (heard && !last)
        send_page(p, now);
    nt_sender_flush(&p->sender);
}

static void *attend(void *argument) {
    nt_publisher *p = argument;
    while (!p->quit) {
        pthread_mutex_lock(&p->lock);
        nt_pub_attend(p->sender.socket);
        if (p->stream)
            do_round(p, false);
        const long rest_ns = p->behind ? ROUND_NS / 10 : ROUND_NS;
        pthread_mutex_unlock(&p->lock);
        nt_nap(rest_ns);
    }
    return NULL;
}

static bool has_topic(const nt_stream *stream, const char *name) {
    bool has = false;
    for (size_t i = 0; i < stream->topics.count; ++i)
        has |= strcmp(stream->topics.items[i].name, name) == 0;
    return has;
}

/* A reader has no cause to keep the neurons of a network whose spikes it does not get. */
static bool shows_same_neurons(const nt_stream *old, const nt_stream *stream) {
    bool same = nt_model_file_same_networks(old->file, stream->file);
    for (const nt_topic *topic = stream->topics.items;
         topic < stream->topics.items + stream->topics.count; ++topic)
        same &= topic->kind != NT_RECORD_SPIKES || has_topic(old, topic->name);
    return same;
}

void nt_publisher_turn_to(nt_publisher *p, nt_stream *stream) {
    pthread_mutex_lock(&p->lock);
    if (p->stream)
        do_round(p, true);
    if (!p->stream || !stream || !shows_same_neurons(p->stream, stream))
        nt_pages_start(&p->pages);
    p->stream = stream;
    p->sender.generation = stream ? stream->generation : 0;
    p->next_schema_ns = 0;
    pthread_mutex_unlock(&p->lock);
}

void nt_publisher_tell(nt_publisher *p, const char *type, bool ok, const char *text) {
    pthread_mutex_lock(&p->lock);
    if (p->stream)
        do_round(p, false);
    send_event(p, nt_counter_get(&p->tick), type, ok, text);
    nt_sender_flush(&p->sender);
    pthread_mutex_unlock(&p->lock);
}

/* Only `auto` can be told to pick another name, which a second engine in the process needs. */
static bool bind_address(nt_publisher *p, const char *address, const char *model_path,
                         nt_failure *failure) {
    const bool automatic = strcmp(address, "auto") == 0;
    for (int attempt = 1; !p->sender.socket && attempt <= (automatic ? 64 : 1); ++attempt) {
        char suffix[16];
        snprintf(suffix, sizeof suffix, attempt > 1 ? "%d.pub" : "pub", attempt);
        const char *path =
            automatic ? nt_socket_default_path(model_path, suffix, &p->pool, failure) : address;
        p->address =
            path ? nt_pool_format(&p->pool, "%s%s", automatic ? NT_IPC_SCHEME : "", path) : NULL;
        if (!p->address)
            return path && nt_fail_memory(failure);
        p->sender.socket = nt_pub_open(p->address, failure);
    }
    return p->sender.socket;
}

nt_publisher *nt_publisher_start(nt_stats_source stats, const char *address, const char *model_path,
                                 nt_failure *failure) {
    nt_publisher *p = nt_allocate(1, sizeof *p);
    if (!p) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    *p = (nt_publisher){.stats = stats, .holders = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    p->running = bind_address(p, address, model_path, failure) &&
                 nt_thread_start(&p->thread, attend, p, failure);
    if (p->running)
        return p;
    nt_publisher_drop(p, NULL);
    return NULL;
}

nt_publisher *nt_publisher_hold(nt_publisher *p) {
    ++p->holders;
    return p;
}

/* Only the holders change `stream`, so they can read it with no lock. */
void nt_publisher_drop(nt_publisher *p, const nt_stream *stream) {
    if (p && stream && p->stream == stream)
        nt_publisher_turn_to(p, NULL);
    if (!p || --p->holders)
        return;
    p->quit = true;
    if (p->running)
        pthread_join(p->thread, NULL);
    nt_pub_close(p->sender.socket);
    nt_sender_release(&p->sender);
    pthread_mutex_destroy(&p->lock);
    nt_pool_release(&p->pool);
    free(p);
}

void nt_publisher_note_tick(nt_publisher *p, uint64_t tick) {
    nt_counter_set(&p->tick, tick);
}

const char *nt_publisher_address(const nt_publisher *p) {
    return p->address;
}

size_t nt_publisher_subscribers(const nt_publisher *p) {
    return nt_pub_subscribers(p->sender.socket);
}
