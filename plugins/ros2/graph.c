/* Follows DDS's discovery, and announces the node on ROS's topic for that. */
#include "graph.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <ros2_messages.h>

#include "domain.h"

#define ANNOUNCEMENTS "ros_discovery_info"
#define ANNOUNCEMENT_HASH "91a0593bacdcc50ea9bdcf849a938b128412cc1ea821245c663bcd26f83c295e"
#define MAX_PARTICIPANTS 128

/* What the first ROS node that was seen expects. An id has 24 bytes up to Humble, and 16 since. */
typedef enum layout {
    LAYOUT_UNKNOWN,
    LAYOUT_SHORT_IDS,
    LAYOUT_LONG_IDS
} layout;

dds_return_t graph_open(ros_graph *self, const node_name *node, dds_entity_t participant) {
    *self = (ros_graph){node, participant, .peers = NULL};
    dds_get_domainid(participant, &self->domain);
    self->readers_seen =
        dds_create_reader(participant, DDS_BUILTIN_TOPIC_DCPSSUBSCRIPTION, NULL, NULL);
    self->writers_seen =
        dds_create_reader(participant, DDS_BUILTIN_TOPIC_DCPSPUBLICATION, NULL, NULL);
    if (self->readers_seen < 0)
        return self->readers_seen;
    return self->writers_seen < 0 ? self->writers_seen : 0;
}

/* "a::msg::dds_::B_" is "a/msg/B". Any other name stays as it is. */
static void name_type(char *line, const char *name) {
    static const char middle[] = "::msg::dds_::";
    const char *at = strstr(name, middle);
    if (at && name[strlen(name) - 1] == '_')
        line_add(line, "%.*s/msg/%.*s", (int)(at - name), name, (int)(strlen(at) - sizeof middle),
                 at + sizeof middle - 1);
    else
        line_add(line, "%s", name);
}

static bool has_guid(dds_entity_t entity, const dds_guid_t *guid) {
    dds_guid_t own;
    return dds_get_guid(entity, &own) == DDS_RETCODE_OK && memcmp(&own, guid, sizeof own) == 0;
}

static void add_peer(ros_graph *self, const dds_builtintopic_endpoint_t *seen, bool writes) {
    peer *added = strncmp(seen->topic_name, "rt/", 3) == 0 ? malloc(sizeof *added) : NULL;
    if (!added)
        return;
    *added = (peer){self->peers, seen->key, writes,
                    .is_own = has_guid(self->participant, &seen->participant_key)};
    snprintf(added->topic, sizeof added->topic, "%s", seen->topic_name + 2);
    name_type(added->type, seen->type_name);
    dds_entity_t local[MAX_PARTICIPANTS];
    const dds_return_t count = dds_lookup_participant(self->domain, local, MAX_PARTICIPANTS);
    for (dds_return_t i = 0; i < count && i < MAX_PARTICIPANTS; ++i)
        added->in_this_process |= has_guid(local[i], &seen->participant_key);
    self->peers = added;
}

static void remove_peer(ros_graph *self, const dds_guid_t *guid) {
    for (peer **link = &self->peers; *link; link = &(*link)->next) {
        peer *found = *link;
        if (memcmp(&found->guid, guid, sizeof *guid) != 0)
            continue;
        *link = found->next;
        free(found);
        return;
    }
}

/* Type hashes came to ROS in the same release as the short ids. */
static layout layout_of(const dds_builtintopic_endpoint_t *reader) {
    void *text = NULL;
    size_t bytes = 0;
    const bool hashed =
        dds_qget_userdata(reader->qos, &text, &bytes) && text && strstr(text, "typehash=");
    dds_free(text);
    return hashed ? LAYOUT_SHORT_IDS : LAYOUT_LONG_IDS;
}

static layout follow(ros_graph *self, bool writers) {
    const dds_entity_t reader = writers ? self->writers_seen : self->readers_seen;
    layout wanted = LAYOUT_UNKNOWN;
    dds_sample_info_t info;
    for (void *sample = NULL; dds_take(reader, &sample, &info, 1, 1) > 0; sample = NULL) {
        const dds_builtintopic_endpoint_t *seen = sample;
        remove_peer(self, &seen->key);
        if (info.valid_data && info.instance_state == DDS_ALIVE_INSTANCE_STATE) {
            add_peer(self, seen, writers);
            if (!writers && !wanted && strcmp(seen->topic_name, ANNOUNCEMENTS) == 0)
                wanted = layout_of(seen);
        }
        dds_return_loan(reader, &sample, 1);
    }
    return wanted;
}

/* The ids of the node's own readers or writers, each padded to `id_bytes`. Free its buffer. */
static dds_sequence_t own_ids(const ros_graph *self, bool writers, size_t id_bytes) {
    dds_sequence_t ids = {0};
    for (const peer *each = self->peers; each; each = each->next)
        ids._maximum += each->is_own;
    ids._buffer = calloc(ids._maximum + 1, id_bytes);
    for (const peer *each = self->peers; ids._buffer && each; each = each->next) {
        if (each->is_own && each->writes == writers)
            memcpy(ids._buffer + id_bytes * ids._length++, &each->guid, sizeof each->guid);
    }
    return ids;
}

static void announce(const ros_graph *self, layout wanted) {
    const bool is_long = wanted == LAYOUT_LONG_IDS;
    const size_t id_bytes = is_long ? sizeof(ros2_long_gid) : sizeof(ros2_gid);
    const dds_sequence_t readers = own_ids(self, false, id_bytes);
    const dds_sequence_t writers = own_ids(self, true, id_bytes);
    char *space = (char *)self->node->space;
    char *name = (char *)self->node->name;
#define IDS(list) {(list)._length, (list)._length, (void *)(list)._buffer, false}
    ros2_node_entities short_node = {space, name, IDS(readers), IDS(writers)};
    ros2_long_node_entities long_node = {space, name, IDS(readers), IDS(writers)};
#undef IDS
    rmw_dds_common_msg_dds__ParticipantEntitiesInfo_ short_message = {.nodes = {1, 1, &short_node}};
    ros2_long_participant long_message = {.nodes = {1, 1, &long_node}};
    dds_guid_t guid = {0};
    dds_get_guid(self->participant, &guid);
    memcpy(short_message.gid.data, &guid, sizeof guid);
    memcpy(long_message.gid.data, &guid, sizeof guid);

    const dds_topic_descriptor_t *usual = &rmw_dds_common_msg_dds__ParticipantEntitiesInfo__desc;
    dds_topic_descriptor_t descriptor = is_long ? ros2_long_participant_desc : *usual;
    descriptor.m_typename = usual->m_typename;
    const dds_entity_t writer =
        endpoint_open(self->participant,
                      &(endpoint){ANNOUNCEMENTS, &descriptor, is_long ? NULL : ANNOUNCEMENT_HASH,
                                  QOS_TRANSIENT_LOCAL, .depth = 1, .writes = true});
    dds_write(writer, is_long ? (const void *)&long_message : &short_message);
    free(readers._buffer);
    free(writers._buffer);
}

void graph_update(ros_graph *self) {
    follow(self, true);
    const layout wanted = follow(self, false);
    if (wanted == LAYOUT_UNKNOWN || self->announced)
        return;
    announce(self, wanted);
    self->announced = true;
}

void graph_close(ros_graph *self) {
    while (self->peers)
        remove_peer(self, &self->peers->guid);
}
