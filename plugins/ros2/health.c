/* Finds the first cause of a topic's trouble: its peers, then its messages, then their contents. */
#include "health.h"

#include <math.h>
#include <string.h>

#define DISCOVERY_NS (3 * SECOND_NS)
#define RATE_SPAN_NS (2 * SECOND_NS)
#define RATE_TOLERANCE 1.25

static bool is_partner(const peer *other, const ros_topic *of) {
    return !other->is_own && other->writes != of->published;
}

static const peer *find_partner(const ros_graph *graph, const ros_topic *of, bool same_type) {
    for (const peer *each = graph->peers; each; each = each->next) {
        if (is_partner(each, of) && strcmp(each->topic, of->name) == 0 &&
            (strcmp(each->type, of->type->name) == 0) == same_type)
            return each;
    }
    return NULL;
}

/* The topic that was probably meant: one that ends alike, or else any of the same type. */
static const peer *find_likely(const ros_graph *graph, const ros_topic *of) {
    const peer *likely = NULL;
    for (const peer *each = graph->peers; each; each = each->next) {
        if (!is_partner(each, of))
            continue;
        if (strcmp(strrchr(each->topic, '/'), strrchr(of->name, '/')) == 0)
            return each;
        likely = strcmp(each->type, of->type->name) == 0 ? each : likely;
    }
    return likely;
}

static bool has_wrong_type(health *found, const ros_graph *graph, const ros_topic *of) {
    const peer *other = find_partner(graph, of, false);
    if (other)
        line_add(found->text, "%s is %s as %s, and the model says %s", of->name,
                 of->published ? "subscribed to" : "published", other->type, of->type->name);
    return other;
}

static void explain_no_match(health *found, const ros_graph *graph, const ros_topic *of,
                             int64_t joined_ns) {
    if (has_wrong_type(found, graph, of))
        return;
    found->is_early = now_ns() - joined_ns < DISCOVERY_NS;
    if (find_partner(graph, of, true)) {
        line_add(found->text, "%s has a %s whose QoS does not match; see 'qos'", of->name,
                 of->published ? "subscriber" : "publisher");
        return;
    }
    line_add(found->text, "nobody %s %s in domain %u",
             of->published ? "subscribes to" : "publishes", of->name, graph->domain);
    const peer *likely = find_likely(graph, of);
    if (likely)
        line_add(found->text, " (did you mean %s?)", likely->topic);
}

static void explain_channel(char *text, const subscription *of, const feed *input, size_t index,
                            int64_t now) {
    const ros_topic *about = of->topic;
    const intake *in = &of->intake;
    const channel *wanted = &input->entry->channels[index];
    const reading *latest = &in->readings[input->entry->first + index];
    const char *path = wanted->field->path;
    const size_t number = field_number(about->type, wanted->field);
    const bool unusable = latest->count && !islessequal(fabsf(latest->value), MAX_READING);
    const char *joint = about->type->names_joints ? about->joints[wanted->index] : NULL;
    if (joint && !in->named_ns[wanted->index])
        line_add(text, "%s has no joint '%s'; its others are: %s", about->name, joint,
                 *in->other_joints ? in->other_joints : "none");
    else if (joint && now - in->named_ns[wanted->index] > input->timeout_ns)
        line_add(text, "joint '%s' has gone quiet on %s", joint, about->name);
    else if (joint)
        line_add(text, "%s has no %s'%s' for joint '%s'", about->name, unusable ? "finite " : "",
                 path, joint);
    else if (wanted->field->covariance && !in->lengths[number])
        line_add(text, "%s marks its '%s' as not measured", about->name, path);
    else if (unusable)
        line_add(text, "%s has a value in '%s' that is not finite or beyond 1e12", about->name,
                 path);
    else
        line_add(text, "%s has %u values in '%s', and input '%s' needs %u", about->name,
                 in->lengths[number], path, input->entry->port_name,
                 about->lengths[number] ? about->lengths[number] : wanted->index + 1);
}

/* An event or a label may come as seldom as it likes, so it is only wrong to have never come. */
static bool check_feed(health *found, const subscription *of, const feed *input, int64_t now) {
    const intake *in = &of->intake;
    const bool is_level = input->entry->port->kind == NT_PLUGIN_LEVEL;
    for (size_t i = 0; i < input->entry->channel_count; ++i) {
        const reading *latest = &in->readings[input->entry->first + i];
        if (is_level ? !reading_is_stale(latest, input, now) : latest->count || !in->messages)
            continue;
        if (!in->messages)
            line_add(found->text, "%s has a publisher, but no message has come", of->topic->name);
        else if (is_level && now - in->latest_ns > input->timeout_ns)
            line_add(found->text, "%s has gone quiet", of->topic->name);
        else
            explain_channel(found->text, of, input, i, now);
        return false;
    }
    return true;
}

/* It is worded once, so that it is logged once. */
static void check_rate(checkup *self, const subscription *of, int64_t now) {
    if (self->beat_ns && now - self->beat_ns < RATE_SPAN_NS)
        return;
    const uint64_t beats = of->intake.beats - self->beats;
    if (self->beat_ns && beats) {
        const double gap_ns = (double)(now - self->beat_ns) / (double)beats;
        const double ratio = gap_ns * of->clock_every / (double)of->host->period_ns;
        if (ratio < RATE_TOLERANCE && ratio > 1 / RATE_TOLERANCE)
            *self->wrong_rate = 0;
        else if (!*self->wrong_rate)
            line_add(self->wrong_rate,
                     "%s clocks a tick every %.3g ms, and the model's period is %.3g ms; change "
                     "'period' or 'clock_every'",
                     of->topic->name, gap_ns * of->clock_every / MILLISECOND_NS,
                     (double)of->host->period_ns / MILLISECOND_NS);
    }
    self->beats = of->intake.beats;
    self->beat_ns = now;
}

static bool any_is_needed(const subscription *of) {
    bool any = false;
    for (size_t i = 0; i < of->topic->entry_count; ++i)
        any |= feed_is_needed(&of->feeds[i]);
    return any;
}

void check_subscription(checkup *self, subscription *of, const ros_graph *graph,
                        int64_t joined_ns) {
    health found = {any_is_needed(of) ? LEVEL_ERROR : LEVEL_WARN, .is_early = false};
    const bool matched = dds_get_matched_publications(of->reader, NULL, 0) > 0;
    pthread_mutex_lock(&of->lock);
    const int64_t now = now_ns();
    self->matched_ns = !matched ? 0 : self->matched_ns ? self->matched_ns : now;
    bool sound = true;
    for (size_t i = 0; sound && i < of->topic->entry_count; ++i)
        sound = check_feed(&found, of, &of->feeds[i], now);
    if (sound && of->clock_every)
        check_rate(self, of, now);
    else
        self->beat_ns = 0;
    const bool any_came = of->intake.messages;
    pthread_mutex_unlock(&of->lock);

    if (!matched && (!sound || !any_came)) {
        *found.text = 0;
        explain_no_match(&found, graph, of->topic, joined_ns);
    } else if (!sound) {
        found.is_early = !self->was_sound && now - self->matched_ns < DISCOVERY_NS;
    } else {
        self->was_sound = true;
        if (!has_wrong_type(&found, graph, of->topic))
            line_add(found.text, "%s", self->wrong_rate);
        found.level = *found.text ? LEVEL_WARN : LEVEL_OK;
    }
    self->health = found;
}

void check_publication(checkup *self, const publication *of, const ros_graph *graph,
                       int64_t joined_ns) {
    health found = {LEVEL_WARN, .is_early = false};
    const dds_return_t error = of->error;
    if (error) {
        found.level = LEVEL_ERROR;
        line_add(found.text, "cannot publish on %s: %s", of->topic->name, dds_strretcode(error));
    } else if (dds_get_matched_subscriptions(of->writer, NULL, 0) <= 0) {
        explain_no_match(&found, graph, of->topic, joined_ns);
    } else if (!has_wrong_type(&found, graph, of->topic)) {
        found.level = LEVEL_OK;
    }
    self->health = found;
}
