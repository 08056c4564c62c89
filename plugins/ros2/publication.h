/* One topic that outputs are published on. A tick leaves their values, and another thread makes
 * the message and sends it. */
#ifndef NT_PLUGINS_ROS2_PUBLICATION_H
#define NT_PLUGINS_ROS2_PUBLICATION_H

#include "support.h"
#include "wiring.h"

typedef enum when_stale {
    SEND_NOTHING,
    SEND_FALLBACK,
    SEND_OUTPUT
} when_stale;

/* From a message's arrival until its answer had been sent. */
typedef struct response {
    _Atomic int64_t count;
    _Atomic int64_t total_ns;
    _Atomic int64_t max_ns;
} response;

typedef struct publication {
    const nt_plugin_host *host;
    const ros_topic *topic;
    when_stale when_stale;
    uint64_t every; /* in ticks */
    void *message;  /* the sending thread's */
    dds_entity_t writer;
    exchange exchange;
    _Atomic uint64_t sent;
    _Atomic dds_return_t error; /* of the latest message */
    response response;          /* since its reader last cleared it */
} publication;

/* [activate] Once the topic is laid out. */
void publication_activate(publication *self, const nt_plugin_host *host, const ros_topic *topic);

/* Returns the writer, or a negative DDS error. */
dds_entity_t publication_open(publication *self, dds_entity_t participant);

/* [tick] Returns whether it left a message to send. `state_ns` is the arrival of what the act
 * answered, or 0 if nothing was new. */
bool publication_offer(publication *self, uint64_t tick, bool stale, int64_t state_ns);

/* [tick] After every offer of a tick: tells the guards that the outputs were not sent. */
void publication_withhold(const publication *self);

/* These two are for one thread at a time. The first sends what a tick has left, if anything. The
 * second sends the fallback as a last word, if that is what stale inputs would send, and returns
 * whether it did. */
void publication_send(publication *self);
bool publication_send_last(publication *self);

#endif
