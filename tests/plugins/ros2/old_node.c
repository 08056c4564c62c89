/* Stands in for a node of Humble: it states no type hash, and reads announcements with 24-byte ids.
 * It prints the first. */
#include <stdio.h>

#include <dds/dds.h>
#include <ros2_messages.h>

int main(void) {
    dds_topic_descriptor_t descriptor = ros2_long_participant_desc;
    descriptor.m_typename = "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_";
    const dds_entity_t participant = dds_create_participant(0, NULL, NULL);
    const dds_entity_t topic =
        dds_create_topic(participant, &descriptor, "ros_discovery_info", NULL, NULL);
    dds_qos_t *qos = dds_create_qos();
    dds_qset_reliability(qos, DDS_RELIABILITY_RELIABLE, 0);
    dds_qset_durability(qos, DDS_DURABILITY_TRANSIENT_LOCAL);
    const dds_entity_t reader = dds_create_reader(participant, topic, qos, NULL);
    dds_delete_qos(qos);
    void *sample = NULL;
    dds_sample_info_t info;
    dds_return_t taken = 0;
    while (!(taken = dds_take(reader, &sample, &info, 1, 1)))
        dds_sleepfor(DDS_MSECS(10));
    const ros2_long_participant *told = sample;
    for (uint32_t i = 0; taken > 0 && i < told->nodes._length; ++i) {
        const ros2_long_node_entities *node = &told->nodes._buffer[i];
        printf("%s %s, readers: %u, writers: %u\n", node->node_namespace, node->node_name,
               node->readers._length, node->writers._length);
    }
    dds_return_loan(reader, &sample, 1);
    return dds_delete(participant) != DDS_RETCODE_OK;
}
