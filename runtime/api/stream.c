/* The public calls that ask about an engine's stream. */
#include "runtime/engine/engine.h"
#include "runtime/stream/publisher.h"

const char *nt_stream_address(const nt_engine *engine) {
    return engine->stream ? nt_publisher_address(engine->stream->publisher) : NULL;
}

size_t nt_stream_subscribers(const nt_engine *engine) {
    return engine->stream ? nt_publisher_subscribers(engine->stream->publisher) : 0;
}
