/* Copies outputs at a tick, and makes messages of them off it. */
#include "publication.h"

#include <string.h>

#include <ros2_messages.h>

#include "domain.h"

/* What a tick leaves. */
typedef struct parcel {
    int64_t state_ns;
    bool has_fallback;
    float values[]; /* for each channel of the topic, and then the fallback of each */
} parcel;

/* The first entry speaks for the topic, and a later one may only repeat what it says. */
static const char *topic_key(const publication *self, const char *key) {
    const nt_plugin_host *host = self->host;
    const char *first = entry_key(host, self->topic->entries, key);
    for (const entry *e = self->topic->entries->next; e; e = e->next) {
        const char *own = entry_key(host, e, key);
        if (host->count(host, own) &&
            strcmp(host->text(host, own, NULL), host->text(host, first, "")) != 0)
            host->refuse(host, own,
                         text_of(host, "%s takes its '%s' from its first entry, '%s'",
                                 self->topic->name, key, self->topic->entries->key));
    }
    return first;
}

/* A field that no output fills is 0, the unit quaternion, empty, or marked as not measured. */
static void prepare_field(const publication *self, const message_field *each) {
    char *bytes = self->message;
    const uint32_t length = self->topic->lengths[field_number(self->topic->type, each)];
    if (each->count == 4)
        ((double *)(bytes + each->offset))[3] = 1;
    if (each->covariance && !length)
        *(double *)(bytes + each->covariance) = -1;
    if (each->count || !length)
        return;
    const dds_sequence_t sequence = {
        length, length, self->host->allocate(self->host, length, sizeof(double)), false};
    memcpy(bytes + each->offset, &sequence, sizeof sequence);
}

static void prepare_message(publication *self) {
    const nt_plugin_host *host = self->host;
    const message_type *type = self->topic->type;
    self->message = host->allocate(host, 1, type->descriptor->m_size);
    if (!self->message)
        return;
    for (const message_field *each = type->fields; each->path; ++each)
        prepare_field(self, each);
    if (type->stamped)
        ((ros2_header *)self->message)->frame_id =
            (char *)host->text(host, topic_key(self, "frame"), "");
    if (type->child_frame)
        *(const char **)((char *)self->message + type->child_frame) =
            host->text(host, topic_key(self, "child_frame"), "");
    if (type->names_joints)
        ((sensor_msgs_msg_dds__JointState_ *)self->message)->name =
            (dds_sequence_string){self->topic->joint_count, self->topic->joint_count,
                                  (char **)self->topic->joints, false};
}

void publication_activate(publication *self, const nt_plugin_host *host, const ros_topic *topic) {
    static const char *const choices[] = {"nothing", "fallback", "output", NULL};
    self->host = host;
    self->topic = topic;
    const char *stale_key = topic_key(self, "when_stale");
    const char *every_key = topic_key(self, "every");
    self->when_stale = (when_stale)host->choice(host, stale_key, choices);
    self->every = host->count(host, every_key) ? host->ticks(host, every_key, NULL) : 1;
    if (!self->every)
        host->refuse(host, every_key, "'every' must be above 0");
    for (const entry *e = topic->entries; self->when_stale == SEND_FALLBACK && e; e = e->next) {
        if (!e->port->has_fallback)
            host->refuse(host, stale_key,
                         text_of(host,
                                 "'%s' has no 'fallback' to send; give it one under `outputs`",
                                 e->port_name));
    }
    prepare_message(self);
    exchange_open(&self->exchange, host, sizeof(parcel) + 2 * topic->channel_count * sizeof(float));
}

dds_entity_t publication_open(publication *self, dds_entity_t participant) {
    const ros_topic *of = self->topic;
    self->writer =
        endpoint_open(participant, &(endpoint){of->name, of->type->descriptor, of->type->hash,
                                               of->qos, .depth = 1, .writes = true});
    return self->writer;
}

typedef enum source {
    OUTPUTS,
    FALLBACKS
} source;

static bool copy_channels(const publication *self, source from, float *to) {
    const nt_plugin_host *host = self->host;
    for (const entry *e = self->topic->entries; e; e = e->next) {
        const float *values =
            from == FALLBACKS ? host->fallback(host, e->port) : host->read(host, e->port);
        if (!values)
            return false;
        for (size_t i = 0; i < e->channel_count; ++i)
            to[e->first + i] = values[e->channels[i].value];
    }
    return true;
}

bool publication_offer(publication *self, uint64_t tick, bool stale, int64_t state_ns) {
    if (tick % self->every || (stale && self->when_stale == SEND_NOTHING))
        return false;
    parcel *next = exchange_to_fill(&self->exchange);
    const bool falls_back = self->when_stale == SEND_FALLBACK;
    if (!copy_channels(self, stale && falls_back ? FALLBACKS : OUTPUTS, next->values))
        return false;
    next->state_ns = state_ns;
    next->has_fallback =
        falls_back && copy_channels(self, FALLBACKS, next->values + self->topic->channel_count);
    exchange_give(&self->exchange);
    return true;
}

void publication_withhold(const publication *self) {
    for (const entry *e = self->topic->entries; e; e = e->next)
        self->host->withhold(self->host, e->port);
}

static void send_values(publication *self, const float *values) {
    const message_type *type = self->topic->type;
    for (const entry *e = self->topic->entries; e; e = e->next) {
        for (size_t i = 0; i < e->channel_count; ++i)
            numbers_set(field_numbers(type, e->channels[i].field, self->message),
                        e->channels[i].index, values[e->first + i]);
    }
    if (type->stamped)
        stamp_header(self->message);
    self->error = dds_write(self->writer, self->message);
    self->sent += self->error == DDS_RETCODE_OK;
}

void publication_send(publication *self) {
    if (!exchange_take(&self->exchange))
        return;
    const parcel *newest = exchange_taken(&self->exchange);
    send_values(self, newest->values);
    if (!newest->state_ns)
        return;
    const int64_t took = now_ns() - newest->state_ns;
    ++self->response.count;
    self->response.total_ns += took;
    if (took > self->response.max_ns)
        self->response.max_ns = took;
}

bool publication_send_last(publication *self) {
    const parcel *newest = exchange_taken(&self->exchange);
    if (newest->has_fallback)
        send_values(self, newest->values + self->topic->channel_count);
    return newest->has_fallback;
}
