/* A socket, and the thread that empties a stream's ring into it. It also sends what does not come
 * from the ticks: the schema, the neurons, statistics and events. */
#ifndef NT_RUNTIME_STREAM_PUBLISHER_H
#define NT_RUNTIME_STREAM_PUBLISHER_H

#include "runtime/stream/state.h"

/* `address` is as a model gives it. Returns it held once, or NULL. */
nt_publisher *nt_publisher_start(nt_stats_source stats, const char *address, const char *model_path,
                                 nt_failure *failure);
nt_publisher *nt_publisher_hold(nt_publisher *publisher);

/* First sends what is left of `stream`, if the publisher is on that stream. Accepts NULL. */
void nt_publisher_drop(nt_publisher *publisher, const nt_stream *stream);

/* Sends what is left of its present stream, and goes on with this one, which may be NULL. */
void nt_publisher_turn_to(nt_publisher *publisher, nt_stream *stream);
void nt_publisher_tell(nt_publisher *publisher, const char *type, bool ok, const char *text);

/* The one call for the tick path. It dates what is sent beside the ticks. */
void nt_publisher_note_tick(nt_publisher *publisher, uint64_t tick);

const char *nt_publisher_address(const nt_publisher *publisher);
size_t nt_publisher_subscribers(const nt_publisher *publisher);

#endif
