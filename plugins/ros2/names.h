/* ROS's rules for the names of nodes and topics. */
#ifndef NT_PLUGINS_ROS2_NAMES_H
#define NT_PLUGINS_ROS2_NAMES_H

#include <neurotick/plugin.h>

typedef struct node_name {
    const char *space; /* "/" or such as "/left/arm" */
    const char *name;
    const char *whole;
} node_name;

/* [set-up] From the keys `namespace` and `node`. */
node_name node_name_read(const nt_plugin_host *host);

/* [set-up] The absolute name of the topic that `key` gives as absolute, relative or private. */
const char *topic_name_read(const nt_plugin_host *host, const node_name *node, const char *key);

#endif
