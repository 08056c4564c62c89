/* The message types that the plugin knows, and where their numbers are. */
#ifndef NT_PLUGINS_ROS2_TYPES_H
#define NT_PLUGINS_ROS2_TYPES_H

#include <dds/dds.h>

#define MAX_FIELDS 4

typedef enum element {
    ELEMENT_F64,
    ELEMENT_F32,
    ELEMENT_I32
} element;

typedef struct message_field {
    const char *path; /* as ROS spells it; NULL past a type's last */
    size_t offset;
    uint32_t count; /* 1; 3 or 4, which are x, y, z and w; or 0 for a sequence */
    element element;
    bool on_request;   /* it is not among a type's default fields */
    size_t covariance; /* the offset of a matrix that starts with -1 if there is no value; or 0 */
} message_field;

typedef struct message_type {
    const char *name; /* such as "sensor_msgs/msg/Imu" */
    const dds_topic_descriptor_t *descriptor;
    const char *hash; /* what ROS calls its RIHS01 */
    message_field fields[MAX_FIELDS + 1];
    bool stamped;       /* it starts with a header */
    bool has_layout;    /* it starts with a MultiArrayLayout */
    bool names_joints;  /* it is a JointState */
    size_t child_frame; /* the offset of that text, or 0 */
} message_type;

/* They end with one that has no name. */
extern const message_type message_types[];

/* Takes "Imu", "sensor_msgs/Imu" or "sensor_msgs/msg/Imu". NULL if it is unknown. */
const message_type *message_type_find(const char *name);

/* Takes the first `length` bytes of `name`, as a field's path or the end of that. NULL if none. */
const message_field *field_find(const message_type *type, const char *name, size_t length);

static inline size_t field_number(const message_type *type, const message_field *field) {
    return (size_t)(field - type->fields);
}

/* One field of one message. */
typedef struct numbers {
    void *items;
    uint32_t count;
    element element;
} numbers;

numbers field_numbers(const message_type *type, const message_field *field, void *message);

/* A value that no f32 can hold becomes infinite. */
float numbers_get(numbers from, uint32_t index);
void numbers_set(numbers to, uint32_t index, float value);

/* Gives a message that starts with a header the time of day. */
void stamp_header(void *message);

#endif
