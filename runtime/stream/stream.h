/* One version of a model's stream: its topics, and the ring that the ticks fill for them. An edit
 * makes a new one, which shares the old one's publisher if the address is the same. */
#ifndef NT_RUNTIME_STREAM_STREAM_H
#define NT_RUNTIME_STREAM_STREAM_H

#include "runtime/ports/io.h"
#include "runtime/stream/state.h"

/* What all versions of an engine's stream share. Commands use it, under the control's lock. */
typedef struct nt_stream_shared {
    nt_stats_source stats;
    uint32_t versions_made;
    bool disabled; /* a model's `stream` is checked, but nothing is published */
} nt_stream_shared;

/* Leaves `*made` NULL if there is to be no stream. `old` may be NULL, or ticking. */
bool nt_stream_make(nt_stream **made, nt_stream_shared *shared, const nt_instance *instance,
                    const nt_port_table *table, const nt_stream *old, nt_failure *failure);

/* The rest accept NULL. */

/* Starts publishing a stream that the ticks have taken up. What is left of the stream before it is
 * sent first. */
void nt_stream_begin(nt_stream *stream);

/* Publishes an event, from any thread but the ticking one in a tick. */
void nt_stream_tell(nt_stream *stream, const char *type, bool ok, const char *text);

/* Sends what is left. */
void nt_stream_free(nt_stream *stream);

/* For the ticking thread: copies what is due of the latest act, whose frame had these inputs. */
void nt_stream_note_tick(nt_stream *stream, const nt_io *io, const char *inputs);

#endif
