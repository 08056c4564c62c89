/* A DDS domain, set up from the model's keys and ROS's environment variables. */
#ifndef NT_PLUGINS_ROS2_DOMAIN_H
#define NT_PLUGINS_ROS2_DOMAIN_H

#include "wiring.h"

typedef struct domain {
    uint32_t id;
    const char *configuration; /* in Cyclone's XML */
} domain;

/* [set-up] */
domain domain_read(const nt_plugin_host *host);

/* Whether a plugin of this process is in it already, with the same configuration. */
bool domain_is_joined(const domain *self);

/* Returns a participant, or else 0 with the reason added to `problem`, a line. */
dds_entity_t domain_join(const domain *self, char *problem);

/* Deletes the participant with all that it has, and waits for its listeners to return. */
void domain_leave(const domain *self, dds_entity_t participant);

typedef struct endpoint {
    const char *topic; /* as ROS names it; or with no leading '/', as DDS does */
    const dds_topic_descriptor_t *descriptor;
    const char *hash; /* or NULL */
    reliability qos;
    int32_t depth;
    bool writes;
    const dds_listener_t *listener; /* or NULL */
} endpoint;

/* Returns a reader or a writer, or a negative DDS error. */
dds_entity_t endpoint_open(dds_entity_t participant, const endpoint *wanted);

#endif
