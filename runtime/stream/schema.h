/* The JSON that tells a subscriber what the other topics mean. */
#ifndef NT_RUNTIME_STREAM_SCHEMA_H
#define NT_RUNTIME_STREAM_SCHEMA_H

#include "runtime/stream/state.h"

/* For the caller to free; NULL when out of memory. */
char *nt_schema_describe(const nt_stream *stream, const nt_instance *instance);

#endif
