/* Writes an MCAP file (https://mcap.dev/spec) of JSON messages, in uncompressed chunks with an
 * index. Debian has no library for that. */
#ifndef NT_TOOLS_NEUROTICK_STREAM_MCAP_H
#define NT_TOOLS_NEUROTICK_STREAM_MCAP_H

#include "tools/neurotick/command.h"

typedef struct mcap_writer mcap_writer;

/* It never replaces a file. */
mcap_writer *mcap_create(const char *path, nt_failure *failure);

/* The id of the channel with this topic and JSON Schema, added if it is new. */
uint16_t mcap_channel(mcap_writer *w, const char *topic, const char *schema);

void mcap_add(mcap_writer *w, uint16_t id, uint64_t time_ns, const char *json, size_t bytes);

/* Writes the chunk under way, which would otherwise be lost if the process were killed. */
void mcap_flush(mcap_writer *w);

/* False once anything has failed. The calls above then do nothing. */
bool mcap_is_good(const mcap_writer *w);

/* Writes the summary, and frees the writer whatever happens. */
bool mcap_finish(mcap_writer *w, nt_failure *failure);

#endif
