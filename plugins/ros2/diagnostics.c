/* Makes a DiagnosticArray: a status for the model, and one for each topic. */
#include "diagnostics.h"

#include <string.h>

#include <ros2_messages.h>

#define HASH "5a8a36efb05fb25070fa0fb3810290c0e6cd4862b54a8fb975a1ee8dc55a333e"

/* An edit or a fade is worth telling, but is no trouble. */
static const struct {
    uint32_t bit;
    const char *name;
    level level;
} guard_flags[] = {
    {NT_PLUGIN_INPUT_REPLACED, "input_replaced", LEVEL_WARN},
    {NT_PLUGIN_INPUT_STALE, "input_stale", LEVEL_WARN},
    {NT_PLUGIN_OUTPUT_LIMITED, "output_limited", LEVEL_WARN},
    {NT_PLUGIN_OUTPUT_REPLACED, "output_replaced", LEVEL_ERROR},
    {NT_PLUGIN_OUTPUT_UNSURE, "output_unsure", LEVEL_WARN},
    {NT_PLUGIN_OUTPUT_FADING, "output_fading", LEVEL_OK},
    {NT_PLUGIN_GRADIENT_SKIPPED, "gradient_skipped", LEVEL_WARN},
    {NT_PLUGIN_ROLLED_BACK, "rolled_back", LEVEL_WARN},
    {NT_PLUGIN_EDITED, "edited", LEVEL_OK},
};

dds_entity_t diagnostics_open(dds_entity_t participant) {
    return endpoint_open(participant, &(endpoint){"/diagnostics",
                                                  &diagnostic_msgs_msg_dds__DiagnosticArray__desc,
                                                  HASH, QOS_RELIABLE, .depth = 1, .writes = true});
}

static void add_text(ros2_status *status, const char *key, const char *text) {
    dds_sequence_ros2_key_value *values = &status->values;
    values->_buffer = dds_realloc(values->_buffer, ++values->_maximum * sizeof *values->_buffer);
    values->_buffer[values->_length++] =
        (ros2_key_value){dds_string_dup(key), dds_string_dup(text)};
    values->_release = true;
}

/* The host's locale may have a decimal comma, which ROS's tools do not read. */
static void add_number(void *status, const char *key, double value) {
    char text[LINE_BYTES] = "";
    line_add(text, "%.12g", value);
    char *comma = strchr(text, ',');
    if (comma)
        *comma = '.';
    add_text(status, key, text);
}

static void name_status(ros2_status *status, const node *from, const char *subject,
                        const health *found) {
    char name[LINE_BYTES] = "";
    line_add(name, "%s: %s", from->name.whole + 1, subject);
    status->level = (uint8_t)found->level;
    status->name = dds_string_dup(name);
    status->message = dds_string_dup(*found->text ? found->text : "OK");
    status->hardware_id = dds_string_dup(from->host->name);
}

static void describe_model(ros2_status *status, node *from) {
    const uint32_t flags = atomic_exchange(&from->news.flags, 0);
    const feed *lacking = from->news.lacking;
    health found = {lacking ? LEVEL_ERROR : LEVEL_OK, .is_early = false};
    if (lacking)
        line_add(found.text, "waiting for input '%s'", lacking->entry->port_name);
    for (size_t i = 0; i < sizeof guard_flags / sizeof *guard_flags; ++i) {
        const bool set = flags & guard_flags[i].bit;
        add_text(status, guard_flags[i].name, set ? "True" : "False");
        if (set)
            line_add(found.text, "%s%s", *found.text ? ", " : "", guard_flags[i].name);
        if (set && guard_flags[i].level > found.level)
            found.level = guard_flags[i].level;
    }
    from->host->statistics(from->host, add_number, status);
    name_status(status, from, "model", &found);
}

static void describe_subscription(ros2_status *status, subscription *of) {
    pthread_mutex_lock(&of->lock);
    const uint64_t messages = of->intake.messages;
    pthread_mutex_unlock(&of->lock);
    add_number(status, "publishers", dds_get_matched_publications(of->reader, NULL, 0));
    add_number(status, "received", (double)messages);
    dds_sample_lost_status_t lost;
    if (dds_get_sample_lost_status(of->reader, &lost) == DDS_RETCODE_OK)
        add_number(status, "lost", lost.total_count);
}

static void describe_publication(ros2_status *status, publication *of) {
    add_number(status, "subscribers", dds_get_matched_subscriptions(of->writer, NULL, 0));
    add_number(status, "sent", (double)of->sent);
    const int64_t count = atomic_exchange(&of->response.count, 0);
    const int64_t total_ns = atomic_exchange(&of->response.total_ns, 0);
    const int64_t max_ns = atomic_exchange(&of->response.max_ns, 0);
    if (!count)
        return;
    const int64_t mean_ns = total_ns / count;
    add_number(status, "response_mean_us", (double)mean_ns / 1000);
    add_number(status, "response_max_us", (double)max_ns / 1000);
}

void diagnostics_send(node *from) {
    const uint32_t count = (uint32_t)(1 + from->subscription_count + from->publication_count);
    diagnostic_msgs_msg_dds__DiagnosticArray_ message = {
        .header.frame_id = dds_string_dup(""),
        .status = {count, count, dds_alloc(count * sizeof(ros2_status)), true}};
    ros2_status *status = message.status._buffer;
    const checkup *each = from->checkups;
    describe_model(status++, from);
    for (size_t i = 0; i < from->subscription_count; ++i) {
        describe_subscription(status, &from->subscriptions[i]);
        name_status(status++, from, from->subscriptions[i].topic->name, &each++->health);
    }
    for (size_t i = 0; i < from->publication_count; ++i) {
        describe_publication(status, &from->publications[i]);
        name_status(status++, from, from->publications[i].topic->name, &each++->health);
    }
    stamp_header(&message);
    dds_write(from->diagnostics_writer, &message);
    dds_sample_free(&message, &diagnostic_msgs_msg_dds__DiagnosticArray__desc, DDS_FREE_CONTENTS);
}
