/* The table of message types. A new one needs its layout in ros2_messages.idl, and a row here. */
#include "types.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include <ros2_messages.h>

#define TYPE(package, name) #package "/msg/" #name, &package##_msg_dds__##name##__desc
#define AT(package, name, member) offsetof(package##_msg_dds__##name##_, member)
#define IMU(member, size)                                                                          \
    {                                                                                              \
#member, AT(sensor_msgs, Imu, member), size,                                               \
            .covariance = AT(sensor_msgs, Imu, member##_covariance)                                \
    }

// clang-format off
const message_type message_types[] = {
    {TYPE(sensor_msgs, JointState),
     "a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e",
     {{"position", AT(sensor_msgs, JointState, position), .count = 0},
      {"velocity", AT(sensor_msgs, JointState, velocity), .on_request = true},
      {"effort", AT(sensor_msgs, JointState, effort), .on_request = true}},
     .stamped = true, .names_joints = true},
    {TYPE(sensor_msgs, Imu),
     "7d9a00ff131080897a5ec7e26e315954b8eae3353c3f995c55faf71574000b5b",
     {IMU(orientation, 4), IMU(angular_velocity, 3), IMU(linear_acceleration, 3)},
     .stamped = true},
    {TYPE(sensor_msgs, Joy),
     "0d356c79cad3401e35ffeb75a96a96e08be3ef896b8b83841d73e890989372c5",
     {{"axes", AT(sensor_msgs, Joy, axes), .element = ELEMENT_F32},
      {"buttons", AT(sensor_msgs, Joy, buttons), .element = ELEMENT_I32, .on_request = true}},
     .stamped = true},
    {TYPE(geometry_msgs, Twist),
     "9c45bf16fe0983d80e3cfe750d6835843d265a9a6c46bd2e609fcddde6fb8d2a",
     {{"linear", AT(geometry_msgs, Twist, linear), .count = 3},
      {"angular", AT(geometry_msgs, Twist, angular), .count = 3}},
     .stamped = false},
    {TYPE(geometry_msgs, TwistStamped),
     "5f0fcd4f81d5d06ad9b4c4c63e3ea51b82d6ae4d0558f1d475229b1121db6f64",
     {{"twist.linear", AT(geometry_msgs, TwistStamped, linear), .count = 3},
      {"twist.angular", AT(geometry_msgs, TwistStamped, angular), .count = 3}},
     .stamped = true},
    {TYPE(geometry_msgs, WrenchStamped),
     "8dc3deaf06b2ab281f9f9a742a8961c328ca7cec16e3fd6586d3a5c83fa78f77",
     {{"wrench.force", AT(geometry_msgs, WrenchStamped, force), .count = 3},
      {"wrench.torque", AT(geometry_msgs, WrenchStamped, torque), .count = 3}},
     .stamped = true},
    {TYPE(nav_msgs, Odometry),
     "3cc97dc7fb7502f8714462c526d369e35b603cfc34d946e3f2eda2766dfec6e0",
     {{"pose.pose.position", AT(nav_msgs, Odometry, position), .count = 3},
      {"pose.pose.orientation", AT(nav_msgs, Odometry, orientation), .count = 4},
      {"twist.twist.linear", AT(nav_msgs, Odometry, linear), .count = 3},
      {"twist.twist.angular", AT(nav_msgs, Odometry, angular), .count = 3}},
     .stamped = true, .child_frame = AT(nav_msgs, Odometry, child_frame_id)},
    {TYPE(std_msgs, Float32),
     "7170d3d8f841f7be3172ce5f4f59f3a4d7f63b0447e8b33327601ad64d83d6e2",
     {{"data", AT(std_msgs, Float32, data), .count = 1, .element = ELEMENT_F32}},
     .stamped = false},
    {TYPE(std_msgs, Float64),
     "705ba9c3d1a09df43737eb67095534de36fd426c0587779bda2bc51fe790182a",
     {{"data", AT(std_msgs, Float64, data), .count = 1}},
     .stamped = false},
    {TYPE(std_msgs, Float32MultiArray),
     "0599f6f85b4bfca379873a0b4375a0aca022156bd2d7021275d116ed1fa8bfe0",
     {{"data", AT(std_msgs, Float32MultiArray, data), .element = ELEMENT_F32}},
     .has_layout = true},
    {TYPE(std_msgs, Float64MultiArray),
     "1025ddc6b9552d191f89ef1a8d2f60f3d373e28b283d8891ddcc974e8c55397f",
     {{"data", AT(std_msgs, Float64MultiArray, data), .count = 0}},
     .has_layout = true},
    {.name = NULL},
};
// clang-format on

const message_type *message_type_find(const char *name) {
    for (const message_type *type = message_types; type->name; ++type) {
        const char *last = strrchr(type->name, '/');
        const size_t package = strcspn(type->name, "/");
        const bool without_msg =
            strncmp(name, type->name, package) == 0 && strcmp(name + package, last) == 0;
        if (without_msg || strcmp(name, type->name) == 0 || strcmp(name, last + 1) == 0)
            return type;
    }
    return NULL;
}

const message_field *field_find(const message_type *type, const char *name, size_t length) {
    for (const message_field *each = type->fields; each->path; ++each) {
        const size_t whole = strlen(each->path);
        if (length > whole || memcmp(each->path + whole - length, name, length) != 0)
            continue;
        if (length == whole || each->path[whole - length - 1] == '.')
            return each;
    }
    return NULL;
}

numbers field_numbers(const message_type *type, const message_field *field, void *message) {
    char *bytes = message;
    if (field->covariance && *(const double *)(bytes + field->covariance) == -1)
        return (numbers){NULL, 0, field->element};
    if (field->count)
        return (numbers){bytes + field->offset, field->count, field->element};
    dds_sequence_t sequence;
    memcpy(&sequence, bytes + field->offset, sizeof sequence);
    const uint32_t padding = type->has_layout ? ((const ros2_layout *)message)->data_offset : 0;
    if (padding >= sequence._length)
        return (numbers){NULL, 0, field->element};
    const size_t item_bytes = field->element == ELEMENT_F64 ? sizeof(double) : sizeof(float);
    return (numbers){sequence._buffer + padding * item_bytes, sequence._length - padding,
                     field->element};
}

float numbers_get(numbers from, uint32_t index) {
    if (from.element == ELEMENT_F32)
        return ((const float *)from.items)[index];
    if (from.element == ELEMENT_I32)
        return (float)((const int32_t *)from.items)[index];
    const double value = ((const double *)from.items)[index];
    return isgreater(fabs(value), FLT_MAX) ? INFINITY : (float)value;
}

void numbers_set(numbers to, uint32_t index, float value) {
    if (to.element == ELEMENT_F64)
        ((double *)to.items)[index] = value;
    else if (to.element == ELEMENT_F32)
        ((float *)to.items)[index] = value;
    else
        ((int32_t *)to.items)[index] =
            isnan(value) ? 0 : (int32_t)lrint(fmin(fmax(value, INT32_MIN), INT32_MAX));
}

void stamp_header(void *message) {
    const dds_time_t now = dds_time();
    ros2_header *header = message;
    header->sec = (int32_t)(now / DDS_NSECS_IN_SEC);
    header->nanosec = (uint32_t)(now % DDS_NSECS_IN_SEC);
}
