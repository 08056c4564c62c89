/* The ROS graph: who else reads and writes what, and this node's place in it. It belongs to the
 * node's own thread. */
#ifndef NT_PLUGINS_ROS2_GRAPH_H
#define NT_PLUGINS_ROS2_GRAPH_H

#include "support.h"
#include "wiring.h"

/* A reader or a writer, which may be the node's own. */
typedef struct peer peer;
struct peer {
    peer *next;
    dds_guid_t guid;
    bool writes;
    bool is_own;
    bool in_this_process;
    char topic[256]; /* both as ROS names them */
    char type[LINE_BYTES];
};

typedef struct ros_graph {
    const node_name *node;
    dds_entity_t participant;
    uint32_t domain;
    dds_entity_t readers_seen;
    dds_entity_t writers_seen;
    bool announced;
    peer *peers;
} ros_graph;

/* Call it once the participant has all its endpoints. Returns 0, or a negative DDS error. */
dds_return_t graph_open(ros_graph *self, const node_name *node, dds_entity_t participant);

/* Follows the peers that have come and gone, and tells ROS of this node when the first appears. */
void graph_update(ros_graph *self);

void graph_close(ros_graph *self);

#endif
