/* Reads the entries of `subscribe` and `publish`, and gathers them by topic. */
#include "wiring.h"

#include <stdlib.h>
#include <string.h>

#include "support.h"

const char *entry_key(const nt_plugin_host *host, const entry *self, const char *key) {
    return text_of(host, "%s.%s", self->key, key);
}

static const message_type *read_type(const nt_plugin_host *host, const char *key) {
    const char *name = host->text(host, key, NULL);
    const message_type *found = message_type_find(name);
    if (found)
        return found;
    char known[LINE_BYTES] = "";
    for (const message_type *type = message_types; type->name; ++type)
        line_add(known, "%s%s", *known ? ", " : "", strrchr(type->name, '/') + 1);
    host->refuse(host, key, text_of(host, "unknown type '%.80s'; it knows %s", name, known));
    return NULL;
}

/* Takes "linear", "linear.x" or "axes[2]". Its field is NULL if the text is none of those. */
static pick parse_pick(const message_type *type, const char *text) {
    static const char axes[] = "xyzw";
    const size_t length = strlen(text);
    const message_field *found = field_find(type, text, length);
    if (found)
        return (pick){found, WHOLE_FIELD};
    const char *axis =
        length > 2 && text[length - 2] == '.' ? strchr(axes, text[length - 1]) : NULL;
    if (axis) {
        found = field_find(type, text, length - 2);
        const uint32_t index = (uint32_t)(axis - axes);
        return (pick){found && found->count >= 3 && index < found->count ? found : NULL, index};
    }
    const char *bracket = strchr(text, '[');
    const size_t digits = bracket ? strspn(bracket + 1, "0123456789") : 0;
    if (!digits || strcmp(bracket + 1 + digits, "]") != 0 || type->names_joints)
        return (pick){0};
    found = field_find(type, text, (size_t)(bracket - text));
    const unsigned long index = strtoul(bracket + 1, NULL, 10);
    return (pick){found && !found->count && index < MAX_NUMBERS ? found : NULL, (uint32_t)index};
}

static void refuse_pick(const nt_plugin_host *host, const char *key, const message_type *type,
                        const char *text) {
    char known[LINE_BYTES] = "";
    for (const message_field *each = type->fields; each->path; ++each)
        line_add(known, "%s%s", *known ? ", " : "", each->path);
    host->refuse(host, key,
                 text_of(host, "%s has no field '%.80s'; it has %s", type->name, text, known));
}

static void read_picks(const nt_plugin_host *host, entry *self, const message_type *type) {
    const char *key = entry_key(host, self, "field");
    const size_t given = host->count(host, key);
    self->picks = host->allocate(host, given + MAX_FIELDS, sizeof *self->picks);
    if (!self->picks)
        return;
    for (const message_field *each = type->fields; !given && each->path; ++each) {
        if (!each->on_request)
            self->picks[self->pick_count++] = (pick){each, WHOLE_FIELD};
    }
    for (size_t i = 0; i < given; ++i) {
        const char *text = host->item(host, key, i);
        const pick parsed = parse_pick(type, text);
        if (parsed.field)
            self->picks[self->pick_count++] = parsed;
        else
            refuse_pick(host, key, type, text);
    }
}

static void read_joints(const nt_plugin_host *host, entry *self, const message_type *type) {
    const char *key = entry_key(host, self, "joints");
    const size_t given = host->count(host, key);
    if (given && !type->names_joints && !type->has_layout)
        host->refuse(host, key, "'joints' is for a JointState or a MultiArray");
    self->joints = host->allocate(host, given + 1, sizeof *self->joints);
    for (size_t i = 0; self->joints && i < given; ++i) {
        const char *joint = host->item(host, key, i);
        for (size_t k = 0; k < i; ++k) {
            if (strcmp(self->joints[k], joint) == 0)
                host->refuse(host, key, text_of(host, "joint '%.80s' is listed twice", joint));
        }
        self->joints[self->joint_count++] = joint;
    }
}

/* 0 if only the model can tell. */
static size_t implied_size(const entry *self, const message_type *type) {
    if (type->names_joints)
        return self->pick_count * self->joint_count;
    size_t size = 0;
    for (size_t i = 0; i < self->pick_count; ++i) {
        const pick each = self->picks[i];
        if (each.index == WHOLE_FIELD && !each.field->count)
            return 0;
        size += each.index == WHOLE_FIELD ? each.field->count : 1;
    }
    return size;
}

static void feed_input(const nt_plugin_host *host, entry *self, const message_type *type) {
    static const char *const kinds[] = {"level", "event", "target", NULL};
    const char *key = entry_key(host, self, "size");
    const size_t size = host->count(host, key)
                            ? (size_t)host->integer(host, key, NULL, 1, MAX_NUMBERS)
                            : implied_size(self, type);
    const size_t kind = host->choice(host, entry_key(host, self, "kind"), kinds);
    self->port = host->feed(host, self->port_name, size, (uint32_t)kind);
}

static ros_topic *find_topic(const nt_plugin_host *host, ros_topic **topics, const char *name) {
    while (*topics && strcmp((*topics)->name, name) != 0)
        topics = &(*topics)->next;
    if (!*topics)
        *topics = host->allocate(host, 1, sizeof **topics);
    return *topics;
}

/* An entry may leave out what an earlier one has said of its topic. */
static void describe_topic(const nt_plugin_host *host, const entry *self, ros_topic *to) {
    static const char *const names[] = {"best_effort", "reliable", "transient_local", NULL};
    const char *type_key = entry_key(host, self, "type");
    const char *qos_key = entry_key(host, self, "qos");
    const bool first = !to->entries;
    const message_type *type =
        host->count(host, type_key) || first ? read_type(host, type_key) : to->type;
    const reliability qos =
        host->count(host, qos_key) ? (reliability)host->choice(host, qos_key, names) : to->qos;
    if (!first && (type != to->type || qos != to->qos))
        host->refuse(host, type != to->type ? type_key : qos_key,
                     text_of(host, "%s has another '%s' in its first entry, '%s'", to->name,
                             type != to->type ? "type" : "qos", to->entries->key));
    to->type = type;
    to->qos = qos;
}

static void read_entry(const nt_plugin_host *host, const node_name *node, entry *self,
                       bool published, ros_topic **topics) {
    const char *name = topic_name_read(host, node, entry_key(host, self, "topic"));
    ros_topic *to = find_topic(host, topics, name);
    if (!to)
        return;
    if (!to->name) /* These two match every peer, whether that is reliable or not. */
        *to = (ros_topic){.name = name,
                          .published = published,
                          .qos = published ? QOS_RELIABLE : QOS_BEST_EFFORT};
    describe_topic(host, self, to);
    if (!to->type)
        return;
    read_picks(host, self, to->type);
    read_joints(host, self, to->type);
    if (published) {
        const char *key = entry_key(host, self, "from");
        self->port_name = host->count(host, key) ? host->text(host, key, NULL) : self->port_name;
        self->port = host->watch(host, self->port_name, 0);
    } else {
        feed_input(host, self, to->type);
    }
    entry **last = &to->entries;
    while (*last)
        last = &(*last)->next;
    *last = self;
    ++to->entry_count;
}

ros_topic *topics_read(const nt_plugin_host *host, const node_name *node, bool published) {
    const char *section = published ? "publish" : "subscribe";
    ros_topic *topics = NULL;
    const char *name = NULL;
    for (size_t i = 0; (name = host->key(host, section, i)); ++i) {
        entry *self = host->allocate(host, 1, sizeof *self);
        if (!self)
            break;
        self->key = text_of(host, "%s.%s", section, name);
        self->port_name = name;
        if (!host->key(host, self->key, 0))
            host->refuse(host, self->key, text_of(host, "'%s' needs a 'topic' and a 'type'", name));
        read_entry(host, node, self, published, &topics);
    }
    return topics;
}
