/* Pairs each value of a port with a number of its topic, by name where there are names. */
#include <string.h>

#include "support.h"
#include "wiring.h"

#define NOWHERE UINT32_MAX

#define REFUSE(key, ...) host->refuse(host, key, text_of(host, __VA_ARGS__))

static uint32_t position_of(const char *name, const char *const *names, size_t count) {
    for (uint32_t i = 0; names && i < count; ++i) {
        if (strcmp(names[i], name) == 0)
            return i;
    }
    return NOWHERE;
}

static uint32_t column_of(const entry *self, const char *name) {
    return position_of(name, self->port->columns, self->port->size);
}

static void add_channel(entry *self, const message_field *field, size_t index, size_t value) {
    self->channels[self->channel_count++] = (channel){field, (uint32_t)index, (uint32_t)value};
}

static void require_length(const nt_plugin_host *host, ros_topic *of, const entry *self,
                           const message_field *sequence, size_t length) {
    uint32_t *known = &of->lengths[field_number(of->type, sequence)];
    if (*known && *known != length)
        REFUSE(self->key, "'%s' of %s has %zu values here, and %u in an earlier entry",
               sequence->path, of->name, length, *known);
    *known = (uint32_t)length;
}

/* An input needs a joint for each column, and a topic needs a column for each joint. */
static void pair_by_name(const nt_plugin_host *host, const ros_topic *of, entry *self) {
    const char *key = entry_key(host, self, "joints");
    for (size_t i = 0; i < self->joint_count; ++i) {
        const uint32_t column = column_of(self, self->joints[i]);
        if (column != NOWHERE)
            add_channel(self, self->picks[0].field, i, column);
        else if (of->published)
            REFUSE(key, "joint '%.80s' is not among the columns of '%s'", self->joints[i],
                   self->port_name);
    }
    for (size_t i = 0; !of->published && i < self->port->size; ++i) {
        if (position_of(self->port->columns[i], self->joints, self->joint_count) == NOWHERE)
            REFUSE(key, "column '%.80s' of '%s' is not among the 'joints'", self->port->columns[i],
                   self->port_name);
    }
}

static bool shares_names(const entry *self) {
    bool any = false;
    for (size_t i = 0; i < self->joint_count; ++i)
        any |= column_of(self, self->joints[i]) != NOWHERE;
    return any;
}

static uint32_t enlist_joint(ros_topic *of, const char *name) {
    const uint32_t known = position_of(name, of->joints, of->joint_count);
    if (known != NOWHERE)
        return known;
    of->joints[of->joint_count] = name;
    return of->joint_count++;
}

static void pair_joints(const nt_plugin_host *host, ros_topic *of, entry *self) {
    const size_t size = self->port->size;
    const char *const *joints = self->joint_count ? self->joints : self->port->columns;
    const size_t count = self->joint_count ? self->joint_count : size;
    if (!joints || (!self->joint_count && self->pick_count > 1)) {
        REFUSE(self->key, "'%s' needs 'joints', or else one 'field' and `columns` that name them",
               self->port_name);
        return;
    }
    if (self->pick_count == 1 && shares_names(self))
        pair_by_name(host, of, self);
    else if (self->pick_count * count != size)
        REFUSE(self->key, "'%s' has size %zu, and its joints and fields make %zu", self->port_name,
               size, self->pick_count * count);
    else
        for (size_t i = 0; i < size; ++i)
            add_channel(self, self->picks[i / count].field, i % count, i);
    for (size_t i = 0; i < self->channel_count; ++i)
        self->channels[i].index = enlist_joint(of, joints[self->channels[i].index]);
}

static void pair_array(const nt_plugin_host *host, ros_topic *of, entry *self) {
    if (!self->port->columns || self->pick_count != 1 || self->picks[0].index != WHOLE_FIELD) {
        REFUSE(entry_key(host, self, "joints"),
               "to put an array in the order of 'joints', '%s' needs `columns` and no 'field'",
               self->port_name);
        return;
    }
    pair_by_name(host, of, self);
    require_length(host, of, self, self->picks[0].field, self->joint_count);
}

static void check_quaternion(const nt_plugin_host *host, const entry *self,
                             const message_field *field) {
    const char *first = self->port->columns ? self->port->columns[self->channel_count] : "";
    if (field->count == 4 && *first && first[strlen(first) - 1] == 'w')
        REFUSE(self->key,
               "column '%.80s' of '%s' would be x, since ROS puts w last; list the parts under "
               "'field', starting with orientation.w",
               first, self->port_name);
}

/* A whole sequence takes the values that the other fields leave. */
static void pair_in_order(const nt_plugin_host *host, ros_topic *of, entry *self) {
    size_t fixed = 0;
    size_t sequences = 0;
    for (const pick *p = self->picks; p < self->picks + self->pick_count; ++p) {
        fixed += p->index == WHOLE_FIELD ? p->field->count : 1;
        sequences += p->index == WHOLE_FIELD && !p->field->count;
    }
    const size_t size = self->port->size;
    if (sequences > 1)
        REFUSE(self->key, "'%s' has two fields of any length; give each an entry of its own",
               self->port_name);
    else if (sequences ? size <= fixed : size != fixed)
        REFUSE(self->key, "'%s' has size %zu, and its fields of %s have %s%zu values",
               self->port_name, size, of->type->name, sequences ? "over " : "", fixed);
    for (size_t i = 0; i < self->pick_count && !host->refused(host); ++i) {
        const pick each = self->picks[i];
        if (each.index != WHOLE_FIELD) {
            add_channel(self, each.field, each.index, self->channel_count);
            continue;
        }
        const size_t count = each.field->count ? each.field->count : size - fixed;
        check_quaternion(host, self, each.field);
        if (!each.field->count)
            require_length(host, of, self, each.field, count);
        for (size_t k = 0; k < count; ++k)
            add_channel(self, each.field, k, self->channel_count);
    }
}

static void pair(const nt_plugin_host *host, ros_topic *of, entry *self) {
    if (self->port->type != NT_PLUGIN_F32 || self->port->size > MAX_NUMBERS)
        REFUSE(self->key, "'%s' must be at most %d f32 values", self->port_name, MAX_NUMBERS);
    self->channels = host->allocate(host, self->port->size, sizeof *self->channels);
    if (!self->channels)
        return;
    if (of->type->names_joints)
        pair_joints(host, of, self);
    else if (self->joint_count)
        pair_array(host, of, self);
    else
        pair_in_order(host, of, self);
    self->first = of->channel_count;
    of->channel_count += self->channel_count;
}

/* A sequence that is sent piece by piece is as long as its last piece needs. */
static uint32_t length_to_send(const ros_topic *of, const message_field *sent) {
    uint32_t length = 0;
    for (const entry *e = of->entries; e; e = e->next) {
        for (const channel *c = e->channels; c < e->channels + e->channel_count; ++c)
            length = c->field == sent && c->index >= length ? c->index + 1 : length;
    }
    return length && of->type->names_joints ? of->joint_count : length;
}

/* No number is sent by two entries. A made-up 0 for a joint would be a command. */
static void settle_sent_field(const nt_plugin_host *host, ros_topic *of,
                              const message_field *sent) {
    const uint32_t length = length_to_send(of, sent);
    bool *filled = host->allocate(host, length + 1, sizeof *filled);
    if (!filled)
        return;
    for (const entry *e = of->entries; e; e = e->next) {
        for (const channel *c = e->channels; c < e->channels + e->channel_count; ++c) {
            if (c->field == sent && filled[c->index])
                REFUSE(e->key, "a value of '%s' in %s is published twice", sent->path, of->name);
            if (c->field == sent)
                filled[c->index] = true;
        }
    }
    for (uint32_t i = 0; of->type->names_joints && i < length; ++i) {
        if (!filled[i])
            REFUSE(of->entries->key,
                   "%s would have no '%s' for joint '%.80s', as it has for others", of->name,
                   sent->path, of->joints[i]);
    }
    of->lengths[field_number(of->type, sent)] = length;
}

void topic_lay_out(const nt_plugin_host *host, ros_topic *self) {
    size_t most_joints = 0;
    for (const entry *e = self->entries; e; e = e->next)
        most_joints += e->port->size;
    self->joints = host->allocate(host, most_joints, sizeof *self->joints);
    for (entry *e = self->entries; e; e = e->next)
        pair(host, self, e);
    for (const message_field *each = self->type->fields; self->published && each->path; ++each)
        settle_sent_field(host, self, each);
}
