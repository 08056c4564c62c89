/* Reads what an engine publishes. docs/wire-format.md has the bytes, for other languages.
 *
 * A subscriber is used by one thread at a time, and is not for a real-time loop. The rules of
 * neurotick.h on structs and errors hold here too. */
#ifndef NEUROTICK_STREAM_H
#define NEUROTICK_STREAM_H

#include <neurotick/neurotick.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct nt_subscriber nt_subscriber;

/* `address` is ipc://PATH or tcp://HOST:PORT. Nothing need be there yet, and it connects again
 * after a restart. It gets the topics that start with `prefix`, or with NULL all. `error` may be
 * NULL. */
NT_API nt_subscriber *nt_subscribe(const char *address, const char *prefix, nt_error *error);

/* Accepts NULL. */
NT_API void nt_unsubscribe(nt_subscriber *subscriber);

typedef enum nt_record_kind {
    NT_RECORD_VALUES, /* `count` values of `type` */
    NT_RECORD_SPIKES, /* `count` uint32_t: the neurons that fired, ascending */
    NT_RECORD_JSON,   /* `count` bytes of text, and a NUL */
} nt_record_kind;

/* Its pointers last until the next call. */
typedef struct nt_record {
    const char *topic;
    nt_record_kind kind;
    nt_type type;
    const void *data;
    size_t count;
    uint64_t tick;
    int64_t time_ns;     /* since 1970, when the tick was settled */
    uint64_t sequence;   /* of the message that it came in, within its topic */
    uint64_t generation; /* of the schema that describes it */
} nt_record;

/* `size` is sizeof(nt_record). False if none came in time, or a signal did. */
NT_API bool nt_subscriber_next(nt_subscriber *subscriber, nt_record *record, size_t size,
                               int64_t timeout_ns);

typedef struct nt_subscriber_stats {
    uint64_t messages;
    uint64_t bytes;
    uint64_t lost_messages;     /* on their way here, going by their sequence */
    uint64_t rejected_messages; /* cut short, too large, of another version, or otherwise wrong */
    uint64_t dropped_records;   /* by the publisher, as it last said */
} nt_subscriber_stats;

/* `size` is sizeof(nt_subscriber_stats). */
NT_API void nt_subscriber_stats_read(const nt_subscriber *subscriber, nt_subscriber_stats *stats,
                                     size_t size);

#ifdef __cplusplus
}
#endif

#endif
