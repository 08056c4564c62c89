/* Time, text, threads and the triple buffer. */
#include "support.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define FRESH 4U

int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

void nap(int64_t ns) {
    nanosleep(&(struct timespec){ns / SECOND_NS, ns % SECOND_NS}, NULL);
}

char *text_of(const nt_plugin_host *host, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = host->allocate(host, bytes, 1);
    if (!text)
        return "";
    va_start(arguments, format);
    vsnprintf(text, bytes, format, arguments);
    va_end(arguments);
    return text;
}

void line_add(char *line, const char *format, ...) {
    const size_t used = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + used, LINE_BYTES - used, format, arguments);
    va_end(arguments);
}

int64_t read_duration(const nt_plugin_host *host, const char *key, int64_t fallback_ns) {
    if (!host->count(host, key))
        return fallback_ns;
    if (strcmp(host->text(host, key, NULL), "never") == 0)
        return NEVER;
    const uint64_t ticks = host->ticks(host, key, NULL);
    if (!ticks)
        host->refuse(host, key, "it must be a duration above 0, or `never`");
    return ticks < (uint64_t)(NEVER / 2 / host->period_ns) ? (int64_t)ticks * host->period_ns
                                                           : NEVER;
}

int thread_start(pthread_t *thread, int priority, void *(*function)(void *), void *argument) {
    pthread_attr_t attributes;
    sigset_t all;
    sigset_t before;
    pthread_attr_init(&attributes);
    pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
    pthread_attr_setschedpolicy(&attributes, priority ? SCHED_FIFO : SCHED_OTHER);
    pthread_attr_setschedparam(&attributes, &(struct sched_param){.sched_priority = priority});
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(thread, &attributes, function, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

void exchange_open(exchange *self, const nt_plugin_host *host, size_t bytes) {
    for (int i = 0; i < 3; ++i)
        self->buffers[i] = host->allocate(host, 1, bytes);
    self->between = 1;
    self->filled = 2;
}

void exchange_give(exchange *self) {
    self->filled = atomic_exchange(&self->between, self->filled | FRESH) & ~FRESH;
}

bool exchange_take(exchange *self) {
    if (!(self->between & FRESH))
        return false;
    self->taken = atomic_exchange(&self->between, self->taken) & ~FRESH;
    return true;
}
