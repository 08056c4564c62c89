/* What the model says under `subscribe` and `publish`: which number of which topic goes with each
 * value of a port. It is made at set-up, and then only read. */
#ifndef NT_PLUGINS_ROS2_WIRING_H
#define NT_PLUGINS_ROS2_WIRING_H

#include "names.h"
#include "types.h"

#define WHOLE_FIELD UINT32_MAX
#define MAX_NUMBERS (1 << 17) /* in a field, or a port */

typedef enum reliability {
    QOS_BEST_EFFORT,
    QOS_RELIABLE,
    QOS_TRANSIENT_LOCAL /* and reliable */
} reliability;

/* An item of the key `field`. */
typedef struct pick {
    const message_field *field;
    uint32_t index; /* or WHOLE_FIELD */
} pick;

/* One number of a topic's messages. */
typedef struct channel {
    const message_field *field;
    uint32_t index; /* in that field; for a JointState, among the topic's `joints` */
    uint32_t value; /* among the port's */
} channel;

/* One entry of `subscribe` or `publish`. */
typedef struct entry entry;
struct entry {
    entry *next;
    const char *key; /* its path among the parameters */
    const char *port_name;
    const nt_plugin_port *port;
    pick *picks;
    size_t pick_count;
    const char **joints;
    size_t joint_count;

    /* From `activate` on: */
    channel *channels;
    size_t channel_count;
    size_t first; /* of its channels, among all of the topic's */
};

typedef struct ros_topic ros_topic;
struct ros_topic {
    ros_topic *next;
    const char *name; /* absolute */
    const message_type *type;
    reliability qos;
    bool published;
    entry *entries;
    size_t entry_count;

    /* From `activate` on: */
    size_t channel_count;
    const char **joints; /* those of all its entries, each once */
    uint32_t joint_count;
    uint32_t lengths[MAX_FIELDS]; /* of each sequence that is used whole; or 0 */
};

/* [create] Reads one of the two sections, and asks for its ports. */
ros_topic *topics_read(const nt_plugin_host *host, const node_name *node, bool published);

/* [activate] Lays out the channels, now that the ports have their sizes and names. */
void topic_lay_out(const nt_plugin_host *host, ros_topic *self);

/* [set-up] The path of one of an entry's keys. */
const char *entry_key(const nt_plugin_host *host, const entry *self, const char *key);

#endif
