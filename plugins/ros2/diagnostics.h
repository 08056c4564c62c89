/* The node's reports on /diagnostics. Both calls are for the node's own thread. */
#ifndef NT_PLUGINS_ROS2_DIAGNOSTICS_H
#define NT_PLUGINS_ROS2_DIAGNOSTICS_H

#include "node.h"

/* Returns the writer, or a negative DDS error. */
dds_entity_t diagnostics_open(dds_entity_t participant);

void diagnostics_send(node *from);

#endif
