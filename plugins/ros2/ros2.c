/* `ros2`: feeds inputs from ROS 2 topics, and publishes outputs on them. This file has the calls
 * that the host makes. None of them calls DDS. */
#include <stddef.h>
#include <string.h>

#include "node.h"

/* For a clock whose inputs never time out. */
#define LONGEST_PATIENCE_NS SECOND_NS

typedef struct ros2 {
    node node;
    ros_topic *subscribed;
    ros_topic *published;
    int64_t state_ns; /* when the newest message that is new to this tick arrived, or 0 */
    bool inputs_came; /* at some tick, all that are needed were there */
    bool commanding;  /* they were at the latest */
} ros2;

static size_t count_topics(const ros_topic *first) {
    size_t count = 0;
    for (; first; first = first->next)
        ++count;
    return count;
}

/* The ticks wait for the topic until its first input is stale. */
static void read_clock(node *self) {
    const nt_plugin_host *host = self->host;
    const uint32_t every = (uint32_t)host->integer(host, "clock_every", "1", 1, 1000000);
    if (!host->count(host, "clock")) {
        if (host->count(host, "clock_every"))
            host->refuse(host, "clock_every", "'clock_every' needs a 'clock'");
        return;
    }
    const char *name = topic_name_read(host, &self->name, "clock");
    for (size_t i = 0; i < self->subscription_count && !host->refused(host); ++i) {
        subscription *each = &self->subscriptions[i];
        if (strcmp(each->topic->name, name) != 0)
            continue;
        const int64_t timeout_ns = each->feeds[0].timeout_ns;
        each->clock_every = every;
        host->take_clock(host, host->period_ns +
                                   (timeout_ns == NEVER ? LONGEST_PATIENCE_NS : timeout_ns));
        return;
    }
    host->refuse(host, "clock", text_of(host, "the clock %s is no topic under 'subscribe'", name));
}

static void *create(const nt_plugin_host *host) {
    if (host->size < offsetof(nt_plugin_host, need_real_time) + sizeof host->need_real_time)
        host->refuse(host, NULL, "it needs a neurotick with plugin ABI 1.2 or later");
    if (host->streams != 1)
        host->refuse(host, NULL, "it needs a 'batch' of 1");
    ros2 *plugin = host->allocate(host, 1, sizeof *plugin);
    if (!plugin)
        return NULL;
    if (!host->refused(host) && host->key(host, "publish", 0))
        host->need_real_time(host);
    node *self = &plugin->node;
    self->host = host;
    self->name = node_name_read(host);
    self->domain = domain_read(host);
    self->priority = (int)host->integer(host, "priority", "0", 0, 99);
    self->diagnostics_ns = read_duration(host, "diagnostics", SECOND_NS);
    plugin->subscribed = topics_read(host, &self->name, false);
    plugin->published = topics_read(host, &self->name, true);
    self->subscriptions =
        host->allocate(host, count_topics(plugin->subscribed) + 1, sizeof *self->subscriptions);
    self->publications =
        host->allocate(host, count_topics(plugin->published) + 1, sizeof *self->publications);
    for (const ros_topic *each = plugin->subscribed; each && !host->refused(host);
         each = each->next)
        subscription_create(&self->subscriptions[self->subscription_count++], host, each);
    read_clock(self);
    return plugin;
}

static void activate(void *user) {
    ros2 *plugin = user;
    node *self = &plugin->node;
    const nt_plugin_host *host = self->host;
    subscription *next = self->subscriptions;
    for (ros_topic *each = plugin->subscribed; each; each = each->next) {
        topic_lay_out(host, each);
        subscription_activate(next++);
    }
    for (ros_topic *each = plugin->published; each; each = each->next) {
        topic_lay_out(host, each);
        publication_activate(&self->publications[self->publication_count++], host, each);
    }
    node_start(self);
}

static void before_act(void *user, uint64_t tick) {
    (void)tick;
    ros2 *plugin = user;
    node *self = &plugin->node;
    const feed *first_lacking = NULL;
    plugin->state_ns = 0;
    for (size_t i = 0; i < self->subscription_count; ++i) {
        const feed *lacking = subscription_feed(&self->subscriptions[i], &plugin->state_ns);
        first_lacking = first_lacking ? first_lacking : lacking;
    }
    atomic_store_explicit(&self->news.lacking, first_lacking, memory_order_relaxed);
}

/* Waking the sender is the one system call here. It takes no lock, and never waits. */
static void offer_messages(ros2 *plugin, uint64_t tick, bool stale) {
    node *self = &plugin->node;
    bool any = false;
    for (size_t i = 0; i < self->publication_count; ++i)
        any |= publication_offer(&self->publications[i], tick, stale, plugin->state_ns);
    int waiting = 0;
    if (any && sem_getvalue(&self->news.offered, &waiting) == 0 && waiting <= 0)
        sem_post(&self->news.offered);
}

static void after_act(void *user, uint64_t tick) {
    ros2 *plugin = user;
    node *self = &plugin->node;
    const nt_plugin_host *host = self->host;
    const bool stale = atomic_load_explicit(&self->news.lacking, memory_order_relaxed);
    plugin->inputs_came |= !stale;
    if (plugin->inputs_came)
        offer_messages(plugin, tick, stale);
    for (size_t i = 0; stale && i < self->publication_count; ++i) {
        if (!plugin->inputs_came || self->publications[i].when_stale != SEND_OUTPUT)
            publication_withhold(&self->publications[i]);
    }
    node_pass_on_lines(self);
    if (stale == plugin->commanding && self->publication_count)
        host->log(host, stale ? "commands follow 'when_stale' until the inputs are back"
                              : "the inputs are there, so commands are sent");
    plugin->commanding = !stale;
    self->news.flags |= host->flags(host);
    atomic_store_explicit(&self->news.ticked, true, memory_order_relaxed);
}

static void destroy(void *user) {
    node_stop(&((ros2 *)user)->node);
}

const nt_plugin_class nt_plugin_entry = {NT_PLUGIN_HEAD, "ros2",     create,   destroy,
                                         activate,       before_act, after_act};
