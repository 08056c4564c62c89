/* `neurotick record`: a stream's records as the JSON messages of an MCAP file. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/stream/wire.h"
#include "tools/neurotick/stream/as_json.h"
#include "tools/neurotick/stream/draft.h"
#include "tools/neurotick/stream/mcap.h"

#define FLUSH_NS NT_SECOND_NS

typedef struct recording {
    feed *feed;
    mcap_writer *writer;
    json_t *channels; /* by topic, until the next schema, which may change them */
    draft text;
    uint64_t records;
} recording;

/* A JSON Schema that fits `value`, or NULL. Foxglove takes no list of lists, so those go unnamed,
 * as does an empty list, which may be one. null stands for a number that is not finite. */
static json_t *schema_of(json_t *value, bool in_list) {
    if (json_is_array(value) && (in_list || !json_array_size(value)))
        return NULL;
    if (json_is_array(value))
        return json_pack("{ssso}", "type", "array", "items",
                         schema_of(json_array_get(value, 0), true));
    if (!json_is_object(value))
        return json_pack("{ss}", "type",
                         json_is_string(value)    ? "string"
                         : json_is_boolean(value) ? "boolean"
                                                  : "number");
    json_t *properties = json_object();
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        json_object_set_new(properties, json_object_iter_key(at),
                            schema_of(json_object_iter_value(at), false));
    return json_pack("{ssso}", "type", "object", "properties", properties);
}

/* Foxglove reads a dot as the start of a field, so output.torque becomes /output/torque. Returns 0
 * when out of memory. */
static uint16_t channel_of(recording *r, const nt_record *record) {
    const json_t *known = json_object_get(r->channels, record->topic);
    if (known)
        return (uint16_t)json_integer_value(known);
    char topic[NT_MAX_TOPIC_BYTES + 2];
    snprintf(topic, sizeof topic, "/%s", record->topic);
    for (char *dot = topic; (dot = strchr(dot, '.'));)
        *dot = '/';
    json_t *message = json_loadb(r->text.text, r->text.bytes, JSON_DECODE_INT_AS_REAL, NULL);
    /* The first tick may have no spikes to go by. */
    json_array_append_new(json_object_get(message, "neurons"), json_integer(0));
    json_t *schema = schema_of(message, false);
    char *text = json_dumps(schema, JSON_COMPACT);
    const uint16_t channel = text ? mcap_channel(r->writer, topic, text) : 0;
    json_object_set_new(r->channels, record->topic, json_integer(channel));
    free(text);
    json_decref(schema);
    json_decref(message);
    return channel;
}

static bool add(recording *r, const nt_record *record) {
    if (!draft_begin(&r->text))
        return false;
    fprintf(r->text.file, "{\"tick\":%" PRIu64 ",", record->tick);
    print_data_field(r->text.file, record, feed_columns(r->feed, record));
    fputc('}', r->text.file);
    const uint16_t channel = draft_end(&r->text) ? channel_of(r, record) : 0;
    if (channel)
        mcap_add(r->writer, channel, (uint64_t)record->time_ns, r->text.text, r->text.bytes);
    r->records += channel != 0;
    return channel || !mcap_is_good(r->writer);
}

/* False when out of memory. */
static bool record_all(recording *r) {
    nt_record record;
    uint64_t schemas = 0;
    int64_t flush_ns = nt_now_ns() + FLUSH_NS;
    for (feed_result result;
         mcap_is_good(r->writer) && (result = feed_next(r->feed, &record)) != FEED_END;) {
        if (schemas != feed_schemas(r->feed))
            json_object_clear(r->channels);
        schemas = feed_schemas(r->feed);
        if (result == FEED_RECORD && !add(r, &record))
            return false;
        if (nt_now_ns() >= flush_ns) {
            mcap_flush(r->writer);
            flush_ns = nt_now_ns() + FLUSH_NS;
        }
    }
    return true;
}

int command_record(const request *r) {
    if (!r->reading.output)
        return report_wrong_call("name the recording, as in --output run.mcap", "record");
    nt_failure failure;
    recording taken = {.feed = feed_open(r, true, &failure), .channels = json_object()};
    taken.writer = taken.feed ? mcap_create(r->reading.output, &failure) : NULL;
    bool good = taken.writer;
    if (good) {
        fprintf(stderr, "neurotick: recording to %s\n", r->reading.output);
        good = record_all(&taken) || nt_fail_memory(&failure);
        good = mcap_finish(taken.writer, &failure) && good;
    }
    if (good)
        fprintf(stderr, "neurotick: %s has %" PRIu64 " records\n", r->reading.output,
                taken.records);
    feed_close(taken.feed);
    json_decref(taken.channels);
    draft_release(&taken.text);
    return good ? EXIT_DONE : report_stream_failure(&failure, "record");
}
