/* A stream's records, for a command that may be slow to write them. A thread of its own takes each
 * message off the socket at once, since the publisher keeps none for a reader that is behind. */
#ifndef NT_TOOLS_NEUROTICK_STREAM_FEED_H
#define NT_TOOLS_NEUROTICK_STREAM_FEED_H

#include <jansson.h>
#include <neurotick/stream.h>

#include "tools/neurotick/stream/source.h"

typedef struct feed feed;

/* It has the records of the request's topic, and ends after its count, or once a signal has
 * come and all that was received before it is read. With `described`, it starts at a schema. */
feed *feed_open(const request *r, bool described, nt_failure *failure);

/* Says on stderr what was lost, if anything. Accepts NULL. */
void feed_close(feed *f);

typedef enum feed_result {
    FEED_RECORD,
    FEED_IDLE, /* once whenever it runs empty, and then every SOURCE_WAIT_NS */
    FEED_END
} feed_result;

/* A record of JSON is one object that parses. */
feed_result feed_next(feed *f, nt_record *record);

/* How many schemas have come that differ from the one before. */
uint64_t feed_schemas(const feed *f);

/* The names of a record's channels, or NULL. They last until the next record. */
const json_t *feed_columns(const feed *f, const nt_record *record);

#endif
