/* Runs a model until SIGTERM, and prints how often the process allocated, locked and sent: on the
 * ticking thread from its first tick to its last, and on all others. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include <neurotick/neurotick.h>

#define INTERPOSED __attribute__((visibility("default")))

static _Thread_local bool ticking;
static atomic_long allocations[2];
static atomic_long locks[2];
static atomic_long sends[2];
static atomic_bool ending;

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

INTERPOSED void *malloc(size_t size) {
    ++allocations[ticking];
    return __libc_malloc(size);
}

INTERPOSED void *calloc(size_t count, size_t size) {
    ++allocations[ticking];
    return __libc_calloc(count, size);
}

INTERPOSED void *realloc(void *memory, size_t size) {
    ++allocations[ticking];
    return __libc_realloc(memory, size);
}

INTERPOSED int pthread_mutex_lock(pthread_mutex_t *mutex) {
    int (*real)(pthread_mutex_t *) = dlsym(RTLD_NEXT, "pthread_mutex_lock");
    ++locks[ticking];
    return real(mutex);
}

INTERPOSED ssize_t sendmsg(int socket, const struct msghdr *message, int flags) {
    ssize_t (*real)(int, const struct msghdr *, int) = dlsym(RTLD_NEXT, "sendmsg");
    ++sends[ticking];
    return real(socket, message, flags);
}
/* NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */

static void end(int number) {
    (void)number;
    ending = true;
}

static bool begin_tick(nt_engine *engine, uint64_t tick, void *user) {
    (void)engine;
    (void)tick;
    (void)user;
    ticking = !ending;
    return ticking;
}

int main(int count, char **arguments) {
    nt_error error;
    nt_engine *engine = count == 2 ? nt_open(arguments[1], NULL, &error) : NULL;
    if (!engine)
        return 1;
    signal(SIGTERM, end);
    const nt_status status =
        nt_run(engine, &(nt_run_options){sizeof(nt_run_options), .before = begin_tick});
    nt_close(engine);
    printf("allocations %ld %ld\n", (long)allocations[1], (long)allocations[0]);
    printf("locks %ld %ld\n", (long)locks[1], (long)locks[0]);
    printf("sends %ld %ld\n", (long)sends[1], (long)sends[0]);
    return status != NT_OK;
}
