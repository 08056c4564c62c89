/* The JSON that tells a subscriber what the other topics mean. Each is for the caller to free, and
 * NULL when out of memory. */
#ifndef NT_RUNTIME_STREAM_SCHEMA_H
#define NT_RUNTIME_STREAM_SCHEMA_H

#include "runtime/stream/state.h"

#define NT_PAGE_NEURONS 2048

char *nt_schema_describe(const nt_stream *stream, const nt_instance *instance);

/* The ids, positions and groups of the neurons from `first` on. All of a large network's would be
 * too much to repeat with the schema. */
char *nt_schema_page(const nt_connectome *network, uint32_t first);

#endif
