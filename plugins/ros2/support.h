/* What every part of the plugin uses: time, text, threads, and handing data between those. */
#ifndef NT_PLUGINS_ROS2_SUPPORT_H
#define NT_PLUGINS_ROS2_SUPPORT_H

#include <pthread.h>
#include <stdatomic.h>

#include <neurotick/plugin.h>

#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS INT64_C(1000000000)
#define NEVER INT64_MAX
#define LINE_BYTES 201 /* as the host's log takes */

#define FORMATS(format, first) __attribute__((__format__(__printf__, format, first)))

int64_t now_ns(void);
void nap(int64_t ns);

/* [set-up] Text in the host's memory; empty after a failure. */
char *text_of(const nt_plugin_host *host, const char *format, ...) FORMATS(2, 3);

/* Adds to a text of LINE_BYTES as much as fits. */
void line_add(char *line, const char *format, ...) FORMATS(2, 3);

/* [set-up] A duration or `never`. */
int64_t read_duration(const nt_plugin_host *host, const char *key, int64_t fallback_ns);

/* The thread takes none of the host's signals. With a `priority` it runs under SCHED_FIFO, and with
 * 0 as an ordinary one. Returns 0 or an errno. */
int thread_start(pthread_t *thread, int priority, void *(*function)(void *), void *argument);

/* A triple buffer, by which one thread hands its newest data to another, and neither waits. */
typedef struct exchange {
    void *buffers[3];
    unsigned filled; /* the giver's */
    unsigned taken;  /* the taker's */
    atomic_uint between;
} exchange;

/* [set-up] */
void exchange_open(exchange *self, const nt_plugin_host *host, size_t bytes);

static inline void *exchange_to_fill(const exchange *self) {
    return self->buffers[self->filled];
}

void exchange_give(exchange *self);

/* Returns whether there was anything new. */
bool exchange_take(exchange *self);

/* Zeroes until something has been taken. */
static inline const void *exchange_taken(const exchange *self) {
    return self->buffers[self->taken];
}

#endif
