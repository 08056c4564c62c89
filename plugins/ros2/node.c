/* The node's two threads, which make every call of DDS. One joins, watches and reports. The other
 * only sends, so that no command waits behind that work. */
#include "node.h"

#include <string.h>

#include "diagnostics.h"

#define NAP_NS (10 * MILLISECOND_NS)
#define CHECK_EVERY_NS (100 * MILLISECOND_NS)
#define RETRY_NS SECOND_NS
#define HANDOVER_NS (3 * SECOND_NS)
#define LAST_WORD_NS (200 * MILLISECOND_NS)

static void say(node *self, const char *text) {
    line_queue *log = &self->log;
    if (log->put - log->taken == WAITING_LINES)
        return;
    char *line = log->lines[log->put % WAITING_LINES];
    *line = 0;
    line_add(line, "%s", text);
    ++log->put;
}

void node_pass_on_lines(node *self) {
    line_queue *log = &self->log;
    for (; log->taken != log->put; ++log->taken)
        self->host->log(self->host, log->lines[log->taken % WAITING_LINES]);
}

/* Its last round comes after the last tick. */
static void *send_messages(void *user) {
    node *self = user;
    for (bool last = false; !last;) {
        sem_wait(&self->news.offered);
        last = self->quit;
        for (size_t i = 0; i < self->publication_count; ++i)
            publication_send(&self->publications[i]);
    }
    return NULL;
}

/* Writers come first, so that a peer which has found the readers has as good as found those. */
static dds_return_t open_endpoints(node *self, dds_entity_t participant) {
    dds_return_t result = 0;
    for (size_t i = 0; result >= 0 && i < self->publication_count; ++i)
        result = publication_open(&self->publications[i], participant);
    if (result >= 0 && self->diagnostics_ns != NEVER)
        result = self->diagnostics_writer = diagnostics_open(participant);
    for (size_t i = 0; result >= 0 && i < self->subscription_count; ++i)
        result = subscription_open(&self->subscriptions[i], participant);
    return result < 0 ? result : graph_open(&self->graph, &self->name, participant);
}

static dds_entity_t try_to_join(node *self, pthread_t *sender, char *problem) {
    const dds_entity_t participant = domain_join(&self->domain, problem);
    if (!participant)
        return 0;
    const dds_return_t opened = open_endpoints(self, participant);
    const int error = opened < 0 ? 0 : thread_start(sender, self->priority, send_messages, self);
    if (opened >= 0 && !error)
        return participant;
    line_add(problem, "%s", error ? "cannot start a thread" : dds_strretcode(opened));
    domain_leave(&self->domain, participant);
    return 0;
}

/* A robot's network may come up after its controller. Returns 0 once the node must quit. */
static dds_entity_t join(node *self, pthread_t *sender) {
    bool told = false;
    for (int64_t next_try = 0; !self->quit; nap(NAP_NS)) {
        if (now_ns() < next_try || !(self->news.ticked || self->joins_at_once))
            continue;
        char line[LINE_BYTES] = "";
        line_add(line, "cannot join domain %u, and will try again: ", self->domain.id);
        const dds_entity_t participant = try_to_join(self, sender, line);
        if (participant) {
            *line = 0;
            line_add(line, "joined domain %u as %s", self->domain.id, self->name.whole);
            say(self, line);
            return participant;
        }
        if (!told)
            say(self, line);
        told = true;
        next_try = now_ns() + RETRY_NS;
    }
    return 0;
}

static void tell_of_change(node *self, checkup *of, const ros_topic *about) {
    if (of->health.is_early || strcmp(of->told, of->health.text) == 0)
        return;
    memcpy(of->told, of->health.text, sizeof of->told);
    char line[LINE_BYTES] = "";
    line_add(line, "%s is in order now", about->name);
    say(self, *of->told ? of->told : line);
}

static void check_topics(node *self, int64_t joined_ns) {
    bool connected = true;
    checkup *each = self->checkups;
    for (size_t i = 0; i < self->subscription_count; ++i, ++each) {
        check_subscription(each, &self->subscriptions[i], &self->graph, joined_ns);
        tell_of_change(self, each, self->subscriptions[i].topic);
        connected &= !each->health.is_early;
    }
    for (size_t i = 0; i < self->publication_count; ++i, ++each) {
        check_publication(each, &self->publications[i], &self->graph, joined_ns);
        tell_of_change(self, each, self->publications[i].topic);
        connected &= !each->health.is_early;
    }
    self->connected = connected;
}

static void watch(node *self) {
    const int64_t joined_ns = now_ns();
    int64_t checked_ns = 0;
    for (int64_t reported_ns = joined_ns; !self->quit; nap(NAP_NS)) {
        const int64_t now = now_ns();
        if (self->connected && now - checked_ns < CHECK_EVERY_NS)
            continue;
        checked_ns = now;
        graph_update(&self->graph);
        check_topics(self, joined_ns);
        if (now - reported_ns < self->diagnostics_ns || !self->news.ticked)
            continue;
        reported_ns = now - (now - reported_ns) % self->diagnostics_ns;
        diagnostics_send(self);
    }
}

/* As after an edit, whose new instance publishes on. */
static bool has_successor(const ros_graph *graph, const ros_topic *of) {
    for (const peer *each = graph->peers; each; each = each->next) {
        if (each->writes && each->in_this_process && !each->is_own &&
            strcmp(each->topic, of->name) == 0)
            return true;
    }
    return false;
}

static void send_last_words(node *self) {
    graph_update(&self->graph);
    bool any = false;
    for (size_t i = 0; i < self->publication_count; ++i) {
        if (!has_successor(&self->graph, self->publications[i].topic))
            any |= publication_send_last(&self->publications[i]);
    }
    const int64_t deadline = now_ns() + LAST_WORD_NS;
    for (size_t i = 0; any && i < self->publication_count && now_ns() < deadline; ++i)
        dds_wait_for_acks(self->publications[i].writer, deadline - now_ns());
}

static void *serve(void *user) {
    node *self = user;
    pthread_t sender;
    const dds_entity_t participant = join(self, &sender);
    if (!participant)
        return NULL;
    watch(self);
    sem_post(&self->news.offered);
    pthread_join(sender, NULL);
    send_last_words(self);
    graph_close(&self->graph);
    domain_leave(&self->domain, participant);
    return NULL;
}

void node_start(node *self) {
    const nt_plugin_host *host = self->host;
    self->checkups = host->allocate(host, self->subscription_count + self->publication_count,
                                    sizeof *self->checkups);
    if (host->refused(host))
        return;
    self->joins_at_once = domain_is_joined(&self->domain);
    sem_init(&self->news.offered, 0, 0);
    self->running = thread_start(&self->thread, self->priority, serve, self) == 0;
    if (!self->running)
        host->refuse(host, "priority",
                     self->priority ? "SCHED_FIFO is not permitted; raise rtprio in "
                                      "/etc/security/limits.conf, or grant CAP_SYS_NICE"
                                    : "cannot start a thread");
    const int64_t deadline = now_ns() + HANDOVER_NS;
    while (self->running && self->joins_at_once && !self->connected && now_ns() < deadline)
        nap(NAP_NS);
}

void node_stop(node *self) {
    if (!self->running)
        return;
    self->quit = true;
    pthread_join(self->thread, NULL);
    sem_destroy(&self->news.offered);
}
