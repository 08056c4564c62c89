/* What the ticks and the publisher's thread share of a stream. */
#ifndef NT_RUNTIME_STREAM_STATE_H
#define NT_RUNTIME_STREAM_STATE_H

#include "runtime/stream/health.h"
#include "runtime/stream/ring.h"
#include "runtime/stream/topics.h"

typedef struct nt_publisher nt_publisher;

/* The ring's entries that are of no topic in the list, counted from its end. */
enum {
    NT_ENTRY_FLAGS, /* a tick's */
    NT_ENTRY_HEALTH
};

typedef struct nt_stream {
    nt_record_ring ring;
    nt_topics topics;
    nt_model_file *file;
    nt_publisher *publisher;
    uint32_t generation;
    char *schema;
    nt_pool pool;

    unsigned flags; /* these two are the ticks': what the next event of the guards will tell */
    uint64_t quiet_ticks;
    nt_health *taken_health; /* the ticks' */
    nt_health *read_health;  /* the publisher's */
} nt_stream;

/* Where a publisher gets its statistics. It reads both on its own thread. */
typedef struct nt_stats_source {
    const nt_counter *drops;         /* the records that the ticks had no room for */
    char *(*json)(const void *user); /* for the publisher to free; NULL when out of memory */
    const void *user;
} nt_stats_source;

#endif
