/* Makes a stream, and fills its ring from the ticks. */
#include "runtime/stream/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/ports/spike_view.h"
#include "runtime/stream/publisher.h"
#include "runtime/stream/schema.h"
#include "runtime/stream/transport.h"
#include "runtime/system/nap.h"

/* How long the publisher may be held up, as far as the sizes below allow. */
#define RING_SECONDS 0.5
#define MIN_RING_BYTES ((size_t)256 << 10)
#define MAX_RING_BYTES ((size_t)64 << 20)
#define NAP_NS (200 * NT_MICROSECOND_NS)

#define GUARD_FLAGS                                                                                \
    (NT_INPUT_REPLACED | NT_INPUT_STALE | NT_OUTPUT_LIMITED | NT_OUTPUT_REPLACED |                 \
     NT_OUTPUT_UNSURE | NT_GRADIENT_SKIPPED | NT_ROLLED_BACK)

static bool make_ring(nt_stream *stream) {
    const int64_t health_every = stream->file->stream->stats.integer;
    size_t all = nt_ring_room_for(nt_health_bytes(&stream->file->model));
    double per_tick = health_every ? (double)all / (double)health_every : 0;
    for (const nt_topic *topic = stream->topics.items;
         topic < stream->topics.items + stream->topics.count; ++topic) {
        per_tick += (double)nt_ring_room_for(topic->bytes) / (double)topic->every;
        all += nt_ring_room_for(topic->bytes);
    }
    const double wanted =
        per_tick * RING_SECONDS * NT_SECOND_NS / (double)stream->file->model.period_ns;
    const size_t bytes = nt_max_size(wanted < MAX_RING_BYTES ? (size_t)wanted : MAX_RING_BYTES,
                                     MIN_RING_BYTES + 2 * all);
    stream->ring.capacity = nt_round_up(bytes, sizeof(nt_ring_entry));
    stream->ring.memory = nt_pool_take(&stream->pool, stream->ring.capacity, 1);
    return stream->ring.memory;
}

static bool make_health(nt_stream *stream) {
    const size_t bytes = nt_health_bytes(&stream->file->model);
    stream->taken_health = nt_pool_take(&stream->pool, bytes, 1);
    stream->read_health = nt_pool_take(&stream->pool, bytes, 1);
    return stream->taken_health && stream->read_health;
}

static bool annotate_networks(const nt_model_file *file, nt_failure *failure) {
    for (size_t i = 0; i < file->model.node_count; ++i) {
        if (file->networks[i] && !nt_network_annotate(file->networks[i]))
            return nt_fail_memory(failure);
    }
    return true;
}

static bool has_address(const nt_stream *stream, const char *address) {
    return strcmp(stream->file->stream->address.text, address) == 0 ||
           strcmp(nt_publisher_address(stream->publisher), address) == 0;
}

static bool find_publisher(nt_stream *stream, const nt_stream_shared *shared, const nt_stream *old,
                           nt_failure *failure) {
    const nt_value *address = &stream->file->stream->address;
    nt_failure trouble = {0};
    if (strcmp(address->text, "auto") != 0 && !nt_transport_check(address->text, false, &trouble))
        return nt_fail_model(failure, &address->place, "%s", trouble.message);
    if (shared->disabled)
        return true;
    stream->publisher =
        old && has_address(old, address->text)
            ? nt_publisher_hold(old->publisher)
            : nt_publisher_start(shared->stats, address->text, stream->file->path, &trouble);
    return stream->publisher ||
           nt_fail_at(failure, trouble.kind, &address->place, "%s", trouble.message);
}

bool nt_stream_make(nt_stream **made, nt_stream_shared *shared, const nt_instance *instance,
                    const nt_port_table *table, const nt_stream *old, nt_failure *failure) {
    if (!table->file->stream)
        return true;
    nt_stream *stream = nt_allocate(1, sizeof *stream);
    if (!stream)
        return nt_fail_memory(failure);
    stream->file = nt_model_file_hold(table->file);
    stream->generation = shared->versions_made++;
    bool good = nt_topics_list(&stream->topics, instance, table, &stream->pool, failure) &&
                (shared->disabled || annotate_networks(stream->file, failure));
    errno = 0; /* jansson leaves out what it has no memory for */
    stream->schema = good ? nt_schema_describe(stream, instance) : NULL;
    good = good &&
           ((stream->schema && errno != ENOMEM && make_ring(stream) && make_health(stream)) ||
            nt_fail_memory(failure)) &&
           find_publisher(stream, shared, old, failure);
    if (stream->publisher)
        *made = stream;
    else
        nt_stream_free(stream);
    return good;
}

void nt_stream_begin(nt_stream *stream) {
    if (stream)
        nt_publisher_turn_to(stream->publisher, stream);
}

void nt_stream_tell(nt_stream *stream, const char *type, bool ok, const char *text) {
    if (stream && stream->file->stream->events.integer)
        nt_publisher_tell(stream->publisher, type, ok, text);
}

void nt_stream_free(nt_stream *stream) {
    if (!stream)
        return;
    nt_publisher_drop(stream->publisher, stream);
    nt_model_file_drop(stream->file);
    nt_pool_release(&stream->pool);
    free(stream->schema);
    free(stream);
}

/* A run that has no cadence waits for room. */
static void push(nt_stream *stream, const nt_io *io, nt_ring_entry entry, const void *data) {
    const bool waits = io->driver == NT_DRIVEN_FREE || io->driver == NT_DRIVEN_OPEN_LOOP;
    while (!nt_ring_push(&stream->ring, entry, data)) {
        if (!waits) {
            nt_counter_add(&io->statistics->stream_drops, 1);
            return;
        }
        nt_nap(NAP_NS);
    }
}

static void note_guards(nt_stream *stream, const nt_io *io, nt_ring_entry entry) {
    const uint64_t spacing = (uint64_t)stream->file->stream->events.integer;
    stream->flags |= io->flags & GUARD_FLAGS;
    stream->quiet_ticks -= stream->quiet_ticks > 0;
    if (!spacing || !stream->flags || (stream->quiet_ticks && !(stream->flags & NT_ROLLED_BACK)))
        return;
    entry.topic = stream->topics.count + NT_ENTRY_FLAGS;
    entry.bytes = sizeof stream->flags;
    push(stream, io, entry, &stream->flags);
    stream->flags = 0;
    stream->quiet_ticks = spacing;
}

static void note_health(nt_stream *stream, const nt_io *io, nt_ring_entry entry,
                        const char *inputs) {
    const uint64_t every = (uint64_t)stream->file->stream->stats.integer;
    if (!every || entry.tick % every)
        return;
    nt_health_take(stream->taken_health, io, (const nt_clock *)inputs);
    entry.topic = stream->topics.count + NT_ENTRY_HEALTH;
    entry.bytes = nt_health_bytes(&stream->file->model);
    push(stream, io, entry, stream->taken_health);
}

static const void *gather(const nt_topic *topic, const char *inputs, const char *outputs) {
    float *to = topic->gathered;
    for (const nt_peek *peek = topic->peeks; peek < topic->peeks + topic->peek_count; ++peek) {
        memcpy(to, nt_peek_values(peek, inputs, outputs), peek->count * sizeof *to);
        to += peek->count;
    }
    return topic->gathered;
}

static const void *spread_steps(const nt_topic *topic, const uint32_t *bits) {
    memset(topic->step_bits, 0, topic->bytes);
    NT_FOR_EACH_SPIKE(spike, topic->info, bits) {
        const size_t first = (size_t)spike.neuron * topic->info->steps;
        for (size_t plane = 0; plane < nt_spike_view_planes(topic->info); ++plane) {
            for (uint32_t left = nt_spike_walk_steps(&spike, plane); left; left &= left - 1) {
                const size_t index = first + 32 * plane + nt_lowest_bit(left);
                topic->step_bits[index / 32] |= 1U << index % 32;
            }
        }
    }
    return topic->step_bits;
}

static const void *values_of(const nt_io *io, const nt_topic *topic, const char *inputs) {
    if (topic->peeks)
        return gather(topic, inputs, io->outputs);
    const nt_port_entry *port = &io->table->ports[topic->handle];
    if (port->kind == NT_PORT_INPUT)
        return inputs + port->offset;
    const void *values = nt_port_view(port, io->outputs);
    return topic->step_bits ? spread_steps(topic, values) : values;
}

void nt_stream_note_tick(nt_stream *stream, const nt_io *io, const char *inputs) {
    if (!stream)
        return;
    nt_ring_entry entry = {.tick = io->tick - 1, .time_ns = nt_now_ns()};
    nt_publisher_note_tick(stream->publisher, entry.tick);
    for (; entry.topic < stream->topics.count; ++entry.topic) {
        const nt_topic *topic = &stream->topics.items[entry.topic];
        const nt_running_loss *loss = topic->loss;
        entry.bytes = topic->bytes;
        if (entry.tick % topic->every)
            continue;
        if (!loss)
            push(stream, io, entry, values_of(io, topic, inputs));
        else if (nt_counter_get(&loss->ticks))
            push(stream, io, entry, (double[]){loss->latest, loss->recent, loss->mean});
    }
    note_guards(stream, io, entry);
    note_health(stream, io, entry, inputs);
}
