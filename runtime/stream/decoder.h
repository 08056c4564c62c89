/* Turns messages, which may be anything at all, into whole records. */
#ifndef NT_RUNTIME_STREAM_DECODER_H
#define NT_RUNTIME_STREAM_DECODER_H

#include "graphs/model/names.h"
#include "runtime/stream/wire.h"

/* Starts zeroed. */
typedef struct nt_decoder {
    nt_subscriber_stats stats;
    nt_names topics;
    uint64_t *sequences; /* the last of each */
    size_t sequence_capacity;

    const char *topic; /* these four are of the message being read */
    nt_wire_header header;
    const char *next;
    const char *end;

    char *whole; /* the record being put together */
    size_t whole_capacity;
    nt_wire_part awaited; /* its next part, while `offset` is not 0 */
    uint32_t awaited_topic;
    uint32_t topic_number;
    uint32_t *spikes;
    size_t spike_capacity;
} nt_decoder;

/* Starts on a message, which must last until nt_decoder_next is false. One whose parts do not add
 * up is rejected whole. It reads none of one that is over the limit. */
void nt_decoder_take(nt_decoder *decoder, const char *message, size_t bytes);

bool nt_decoder_next(nt_decoder *decoder, nt_record *record);
void nt_decoder_release(nt_decoder *decoder);

#endif
