/* `remote`: feeds an input from another process's nanomsg publisher. A message is the topic, a NUL,
 * and the input's values as little-endian f32. */
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include <neurotick/plugin.h>

#include "sub_socket.h"

#define FRESH 4U

/* It is the state too, so that an edit does not make the input stale while it connects again. */
typedef struct sample {
    int64_t received_ns;
    float values[];
} sample;

typedef struct remote {
    const nt_plugin_host *host;
    const nt_plugin_port *input;
    const nt_plugin_port *stale; /* or NULL */
    const char *topic;
    int64_t timeout_ns;
    float *fallback;
    float *confined; /* scratch: values within the input's present range */
    size_t sample_bytes;
    sample *latest;
    bool was_stale;
    bool told_size; /* each of these is logged once */
    bool told_garbage;
    bool told_fallback;

    sub_socket socket;
    pthread_t thread;
    bool running;
    atomic_bool misfit; /* a message had the wrong size */
    char *message;

    /* The thread fills one, the ticks read one, and each swaps its own for the one between. */
    sample *buffers[3];
    unsigned read;
    atomic_uint between;
} remote;

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The thread takes none of the host's signals, and none of its real-time priority. */
static bool start_thread(remote *self, void *(*function)(void *)) {
    pthread_attr_t attributes;
    sigset_t all;
    sigset_t before;
    pthread_attr_init(&attributes);
    pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
    pthread_attr_setschedpolicy(&attributes, SCHED_OTHER);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(&self->thread, &attributes, function, self) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (!started)
        self->host->refuse(self->host, NULL, "cannot start a thread");
    return started;
}

static void *receive(void *plugin) {
    remote *self = plugin;
    const size_t head = strlen(self->topic) + 1;
    const size_t body = self->input->size * sizeof(float);
    unsigned filled = 2;
    for (size_t bytes = 0; sub_socket_receive(&self->socket, self->message, head + body, &bytes);) {
        if (bytes < head || memcmp(self->message, self->topic, head) != 0)
            continue;
        if (bytes != head + body) {
            self->misfit = true;
            continue;
        }
        self->buffers[filled]->received_ns = now_ns();
        memcpy(self->buffers[filled]->values, self->message + head, body);
        filled = atomic_exchange(&self->between, filled | FRESH) & ~FRESH;
    }
    sub_socket_hang_up(&self->socket);
    return NULL;
}

static void *create(const nt_plugin_host *host) {
    remote *self = host->allocate(host, 1, sizeof *self);
    if (!self)
        return NULL;
    const char *input = host->text(host, "input", host->name);
    const size_t size =
        host->count(host, "size") ? (size_t)host->integer(host, "size", NULL, 1, 1 << 17) : 0;
    self->host = host;
    self->between = 1;
    self->was_stale = true;
    self->topic = host->text(host, "topic", input);
    self->timeout_ns = (int64_t)host->ticks(host, "timeout", "100ms") * host->period_ns;
    self->input = host->feed(host, input, size, NT_PLUGIN_LEVEL);
    if (host->count(host, "stale"))
        self->stale = host->feed(host, host->text(host, "stale", NULL), 1, NT_PLUGIN_LEVEL);
    if (!self->timeout_ns || host->streams != 1)
        host->refuse(host, "timeout", "it needs a 'timeout' above 0, and a 'batch' of 1");
    if (!sub_socket_init(&self->socket, host->text(host, "address", NULL)))
        host->refuse(host, "address",
                     "it must be ipc:// and a path of 1 to 107 bytes; `neurotick relay` brings "
                     "values from a network");
    return self;
}

static void activate(void *plugin) {
    remote *self = plugin;
    const nt_plugin_host *host = self->host;
    const size_t size = self->input->size;
    double *fallback = host->allocate(host, size, sizeof *fallback);
    host->numbers(host, "fallback", "0", fallback, size);
    self->sample_bytes = sizeof(sample) + size * sizeof(float);
    self->fallback = host->allocate(host, size, sizeof *self->fallback);
    self->confined = host->allocate(host, size, sizeof *self->confined);
    self->message = host->allocate(host, 1, strlen(self->topic) + self->sample_bytes);
    self->latest = host->state(host, self->sample_bytes, 1);
    for (int i = 0; i < 3; ++i)
        self->buffers[i] = host->allocate(host, 1, self->sample_bytes);
    if (host->refused(host))
        return;
    for (size_t i = 0; i < size; ++i)
        self->fallback[i] = (float)fallback[i];
    self->running = start_thread(self, receive);
}

static void log_once(const remote *self, bool *told, const char *text) {
    if (!*told)
        self->host->log(self->host, text);
    *told = true;
}

/* Beyond this, a value that the input's range does not cover is garbage and no reading. */
#define MAX_READING 1e12F

static bool holds_readings(remote *self, const sample *message) {
    memcpy(self->confined, message->values, self->input->size * sizeof *self->confined);
    self->host->confine(self->host, self->input, self->confined);
    bool all = true;
    for (size_t i = 0; i < self->input->size; ++i) {
        const float value = message->values[i];
        all &= value == self->confined[i] || islessequal(fabsf(value), MAX_READING);
    }
    return all;
}

/* Returns whether there is a new sample. A sender of garbage must time out as a silent one does. */
static bool take_newest(remote *self) {
    if (self->misfit)
        log_once(self, &self->told_size,
                 "a message had the wrong number of values, and was passed over");
    if (!(self->between & FRESH))
        return false;
    self->read = atomic_exchange(&self->between, self->read) & ~FRESH;
    const sample *newest = self->buffers[self->read];
    const bool good = holds_readings(self, newest);
    if (good)
        memcpy(self->latest, newest, self->sample_bytes);
    else
        log_once(self, &self->told_garbage,
                 "a message had a value that is not finite or beyond 1e12, and was passed over");
    return good;
}

static const float *confined_fallback(remote *self) {
    memcpy(self->confined, self->fallback, self->input->size * sizeof *self->confined);
    if (!self->host->confine(self->host, self->input, self->confined))
        log_once(self, &self->told_fallback,
                 "'fallback' is outside the input's range, so the nearest value within it is used");
    return self->confined;
}

static void before_act(void *plugin, uint64_t tick) {
    (void)tick;
    remote *self = plugin;
    const nt_plugin_host *host = self->host;
    const bool fresh = take_newest(self);
    /* A time from a checkpoint may be of another boot. */
    const int64_t received = self->latest->received_ns;
    const int64_t now = now_ns();
    const bool stale = received <= 0 || received > now || now - received > self->timeout_ns;
    if (stale != self->was_stale)
        host->log(host, stale ? "nothing came within 'timeout', so the input has its fallback"
                              : "values are coming");
    self->was_stale = stale;
    if (stale)
        host->write_as(host, self->input, confined_fallback(self), NT_PLUGIN_STAND_IN);
    else
        host->write_as(host, self->input, self->latest->values,
                       fresh ? NT_PLUGIN_READING : NT_PLUGIN_REPEAT);
    if (self->stale)
        host->write(host, self->stale, &(float){stale});
}

static void destroy(void *plugin) {
    remote *self = plugin;
    self->socket.quit = true;
    if (self->running)
        pthread_join(self->thread, NULL);
}

const nt_plugin_class nt_plugin_entry = {NT_PLUGIN_HEAD, "remote",   create, destroy,
                                         activate,       before_act, NULL};
