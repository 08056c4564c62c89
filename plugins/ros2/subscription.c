/* Takes a topic's messages apart, and writes the inputs that they feed. */
#include "subscription.h"

#include <math.h>
#include <string.h>

#include <ros2_messages.h>

#include "domain.h"

#define DEPTH 32        /* several publishers share a reader's queue */
#define LISTED_BYTES 90 /* of other joints, so that a report fits in a line */

void subscription_create(subscription *self, const nt_plugin_host *host, const ros_topic *topic) {
    *self = (subscription){host, topic, .lock = PTHREAD_MUTEX_INITIALIZER};
    self->feeds = host->allocate(host, topic->entry_count, sizeof *self->feeds);
    const int64_t usual =
        3 * host->period_ns > 100 * MILLISECOND_NS ? 3 * host->period_ns : 100 * MILLISECOND_NS;
    feed *next = self->feeds;
    for (const entry *e = topic->entries; next && e; e = e->next)
        *next++ =
            (feed){e, read_duration(host, entry_key(host, e, "timeout"), usual), .stale = true};
}

static void activate_feed(const subscription *self, feed *input) {
    const nt_plugin_host *host = self->host;
    const entry *e = input->entry;
    const size_t size = e->port->size;
    const char *key = entry_key(host, e, "fallback");
    input->values = host->allocate(host, size, sizeof *input->values);
    input->counts = host->allocate(host, size, sizeof *input->counts);
    const bool falls_back = host->count(host, key);
    input->stale_line = text_of(host, "input '%s' is stale%s", e->port_name,
                                falls_back ? ", so it has its fallback" : "");
    if (!falls_back)
        return;
    if (e->port->kind != NT_PLUGIN_LEVEL)
        host->refuse(host, key, "only an input of kind `level` takes a 'fallback'");
    double *given = host->allocate(host, size, sizeof *given);
    host->numbers(host, key, NULL, given, size);
    input->fallback = host->allocate(host, size, sizeof *input->fallback);
    for (size_t i = 0; input->fallback && i < size; ++i)
        input->fallback[i] = (float)given[i];
}

void subscription_activate(subscription *self) {
    const nt_plugin_host *host = self->host;
    const ros_topic *of = self->topic;
    for (size_t i = 0; i < of->entry_count; ++i)
        activate_feed(self, &self->feeds[i]);
    self->intake.readings = host->allocate(host, of->channel_count, sizeof(reading));
    self->intake.places = host->allocate(host, of->joint_count + 1, sizeof(uint32_t));
    self->intake.named_ns = host->allocate(host, of->joint_count + 1, sizeof(int64_t));
    exchange_open(&self->exchange, host, of->channel_count * sizeof(reading));
}

/* ---- On DDS's thread, with the lock ---- */

static void note_other_joints(subscription *self, const dds_sequence_string *names) {
    char *listed = self->intake.other_joints;
    for (uint32_t i = 0; i < names->_length && strlen(listed) < LISTED_BYTES; ++i) {
        char quoted[LINE_BYTES] = "";
        line_add(quoted, "'%.40s'", names->_buffer[i]);
        bool known = strstr(listed, quoted);
        for (uint32_t k = 0; !known && k < self->topic->joint_count; ++k)
            known = strcmp(self->topic->joints[k], names->_buffer[i]) == 0;
        if (!known)
            line_add(listed, "%s%s", *listed ? ", " : "", quoted);
    }
}

/* The search starts where each joint was last, since a publisher keeps its order. */
static void find_joints(subscription *self, const dds_sequence_string *names, int64_t now) {
    intake *in = &self->intake;
    bool lacks_any = false;
    for (uint32_t joint = 0; joint < self->topic->joint_count; ++joint) {
        for (uint32_t step = 0; step < names->_length; ++step) {
            const uint32_t place = (in->places[joint] + step) % names->_length;
            if (strcmp(names->_buffer[place], self->topic->joints[joint]) != 0)
                continue;
            in->places[joint] = place;
            in->named_ns[joint] = now;
            break;
        }
        lacks_any |= !in->named_ns[joint];
    }
    if (lacks_any)
        note_other_joints(self, names);
}

/* A value that is not usable still goes to the guard, which counts it and keeps it from learners.
 * It does not keep its input from going stale. */
static bool take_channel(subscription *self, const channel *wanted, const numbers *fields,
                         reading *into) {
    const ros_topic *of = self->topic;
    const intake *in = &self->intake;
    const size_t number = field_number(of->type, wanted->field);
    const numbers from = fields[number];
    const bool by_name = of->type->names_joints;
    if (by_name && in->named_ns[wanted->index] != in->latest_ns)
        return false;
    const uint32_t index = by_name ? in->places[wanted->index] : wanted->index;
    if (index >= from.count || (of->lengths[number] && of->lengths[number] != from.count))
        return false;
    into->value = numbers_get(from, index);
    ++into->count;
    if (islessequal(fabsf(into->value), MAX_READING))
        into->good_ns = in->latest_ns;
    return true;
}

/* A JointState's field has a value for each name, or none. With any other number, nobody can tell
 * which joint a value is for. */
static void find_fields(subscription *self, void *message, numbers *fields) {
    const message_type *type = self->topic->type;
    const sensor_msgs_msg_dds__JointState_ *joints = type->names_joints ? message : NULL;
    for (size_t i = 0; type->fields[i].path; ++i) {
        fields[i] = field_numbers(type, &type->fields[i], message);
        self->intake.lengths[i] = fields[i].count;
        if (joints && fields[i].count != joints->name._length)
            fields[i].count = 0;
    }
    if (joints)
        find_joints(self, &joints->name, self->intake.latest_ns);
}

/* Returns whether it should start a tick. Of several publishers, the clock is the one that has the
 * first channel. */
static bool take_message(subscription *self, void *message) {
    intake *in = &self->intake;
    const int64_t now = now_ns();
    in->latest_ns = now > in->latest_ns ? now : in->latest_ns + 1;
    ++in->messages;
    numbers fields[MAX_FIELDS] = {0};
    find_fields(self, message, fields);
    bool beat = false;
    for (const entry *e = self->topic->entries; e; e = e->next) {
        for (size_t i = 0; i < e->channel_count; ++i) {
            const bool taken =
                take_channel(self, &e->channels[i], fields, &in->readings[e->first + i]);
            beat |= taken && e->first + e->channels[i].value == 0;
        }
    }
    memcpy(exchange_to_fill(&self->exchange), in->readings,
           self->topic->channel_count * sizeof(reading));
    exchange_give(&self->exchange);
    in->beats += beat;
    return beat && self->clock_every && in->beats % self->clock_every == 0;
}

static void on_data(dds_entity_t reader, void *user) {
    subscription *self = user;
    unsigned cues = 0;
    pthread_mutex_lock(&self->lock);
    dds_sample_info_t info;
    for (void *message = NULL; dds_take(reader, &message, &info, 1, 1) > 0; message = NULL) {
        cues += info.valid_data && take_message(self, message);
        dds_return_loan(reader, &message, 1);
    }
    pthread_mutex_unlock(&self->lock);
    while (cues--)
        self->host->cue(self->host);
}

dds_entity_t subscription_open(subscription *self, dds_entity_t participant) {
    const ros_topic *of = self->topic;
    dds_listener_t *listener = dds_create_listener(self);
    dds_lset_data_available(listener, on_data);
    self->reader =
        endpoint_open(participant, &(endpoint){of->name, of->type->descriptor, of->type->hash,
                                               of->qos, DEPTH, .listener = listener});
    dds_delete_listener(listener);
    if (self->reader > 0) /* for what a publisher of this process had kept */
        on_data(self->reader, self);
    return self->reader;
}

/* ---- On the ticking thread ---- */

/* Returns whether any channel is new. An event or a label is given once. */
static bool gather(feed *input, const reading *readings, int64_t *newest_ns) {
    const entry *e = input->entry;
    const float between = e->port->kind == NT_PLUGIN_TARGET ? NAN : 0;
    bool any_new = false;
    for (size_t i = 0; i < e->channel_count; ++i) {
        const bool is_new = readings[i].count != input->counts[i];
        const bool holds = is_new || e->port->kind == NT_PLUGIN_LEVEL;
        input->values[e->channels[i].value] = holds ? readings[i].value : between;
        input->counts[i] = readings[i].count;
        any_new |= is_new;
        if (is_new && readings[i].good_ns > *newest_ns)
            *newest_ns = readings[i].good_ns;
    }
    return any_new;
}

static void write_level(const nt_plugin_host *host, feed *input, const reading *readings,
                        bool any_new) {
    const nt_plugin_port *port = input->entry->port;
    const int64_t now = now_ns();
    bool stale = false;
    bool awaited = false;
    for (size_t i = 0; i < port->size; ++i) {
        stale |= reading_is_stale(&readings[i], input, now);
        awaited |= !readings[i].good_ns;
    }
    if (stale && !input->stale)
        host->log(host, input->stale_line);
    input->stale = stale;
    if (!stale) {
        /* A set-point that never times out must not look like a sensor that has stopped. */
        const bool counts = any_new || input->timeout_ns == NEVER;
        host->write_as(host, port, input->values, counts ? NT_PLUGIN_READING : NT_PLUGIN_REPEAT);
        return;
    }
    if (input->fallback)
        memcpy(input->values, input->fallback, port->size * sizeof *input->values);
    if (input->fallback || awaited)
        host->confine(host, port, input->values);
    host->write_as(host, port, input->values, NT_PLUGIN_STAND_IN);
}

const feed *subscription_feed(subscription *self, int64_t *newest_ns) {
    exchange_take(&self->exchange);
    const feed *lacking = NULL;
    for (feed *input = self->feeds; input < self->feeds + self->topic->entry_count; ++input) {
        const reading *readings = exchange_taken(&self->exchange);
        readings += input->entry->first;
        const bool any_new = gather(input, readings, newest_ns);
        if (input->entry->port->kind == NT_PLUGIN_LEVEL)
            write_level(self->host, input, readings, any_new);
        else if (any_new)
            self->host->write(self->host, input->entry->port, input->values);
        if (!lacking && input->stale && feed_is_needed(input))
            lacking = input;
    }
    return lacking;
}
