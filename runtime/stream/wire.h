/* The layout of a message, which docs/wire-format.md defines: a topic and its NUL, a header, and
 * parts of records. Both are little-endian, as is every processor that this builds for. */
#ifndef NT_RUNTIME_STREAM_WIRE_H
#define NT_RUNTIME_STREAM_WIRE_H

#include <neurotick/stream.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the wire is copied, and not converted");

#define NT_WIRE_VERSION 1
#define NT_MAX_TOPIC_BYTES 255
#define NT_MAX_MESSAGE_BYTES (((size_t)1 << 20) - 1)
#define NT_MAX_RECORD_BYTES ((size_t)1 << 28)

typedef struct nt_wire_header {
    uint16_t version;
    uint8_t kind;
    uint8_t type;
    uint32_t generation;
    uint64_t sequence;
    uint64_t dropped;
} nt_wire_header;

/* `bytes` of the record follow it. */
typedef struct __attribute__((packed)) nt_wire_part {
    uint64_t tick;
    int64_t time_ns;
    uint32_t total;
    uint32_t offset;
    uint32_t bytes;
} nt_wire_part;

_Static_assert(sizeof(nt_wire_header) == 24 && sizeof(nt_wire_part) == 28, "they have no padding");

#endif
