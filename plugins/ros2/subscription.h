/* One topic that feeds inputs. DDS's thread takes its messages apart, and a tick takes the newest
 * of each number. */
#ifndef NT_PLUGINS_ROS2_SUBSCRIPTION_H
#define NT_PLUGINS_ROS2_SUBSCRIPTION_H

#include "support.h"
#include "wiring.h"

/* Beyond this, a value is garbage and no reading, as it is to the guard. */
#define MAX_READING 1e12F

/* The latest of one channel. */
typedef struct reading {
    int64_t good_ns; /* when it last had a usable value, or 0 */
    uint32_t count;  /* of its values so far */
    float value;
} reading;

/* One input. After set-up, its last three fields are the ticking thread's. */
typedef struct feed {
    const entry *entry;
    int64_t timeout_ns;
    float *fallback;        /* or NULL */
    const char *stale_line; /* for the log */
    float *values;
    uint32_t *counts; /* of each channel, at the latest tick */
    bool stale;
} feed;

/* What has come. */
typedef struct intake {
    reading *readings;            /* [the topic's channels] */
    uint32_t *places;             /* [its joints]: in the latest message that had each */
    int64_t *named_ns;            /* [its joints]: when that was, or 0 */
    uint32_t lengths[MAX_FIELDS]; /* of the latest message's fields */
    uint64_t messages;
    int64_t latest_ns;
    uint64_t beats;                /* messages that counted for the clock */
    char other_joints[LINE_BYTES]; /* some that the model does not use */
} intake;

typedef struct subscription {
    const nt_plugin_host *host;
    const ros_topic *topic;
    feed *feeds;
    uint32_t clock_every; /* so many messages make a tick; 0 unless it is the clock */
    dds_entity_t reader;
    exchange exchange;    /* of readings */
    pthread_mutex_t lock; /* for `intake`; a tick never takes it */
    intake intake;
} subscription;

/* [create] */
void subscription_create(subscription *self, const nt_plugin_host *host, const ros_topic *topic);

/* [activate] Once the topic is laid out. */
void subscription_activate(subscription *self);

/* Returns the reader, or a negative DDS error. */
dds_entity_t subscription_open(subscription *self, dds_entity_t participant);

/* Whether an input that is stale keeps commands from being sent. */
static inline bool feed_is_needed(const feed *self) {
    return self->entry->port->kind == NT_PLUGIN_LEVEL && !self->fallback;
}

static inline bool reading_is_stale(const reading *self, const feed *of, int64_t now) {
    return !self->good_ns || now - self->good_ns > of->timeout_ns;
}

/* [tick] Writes its inputs. Returns the first that is needed and stale, or NULL. `newest_ns` is
 * raised to the arrival of the newest value that this tick is the first to see. */
const feed *subscription_feed(subscription *self, int64_t *newest_ns);

#endif
