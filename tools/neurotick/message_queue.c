/* The queue is a pipe that never blocks its writers. */
#include "tools/neurotick/message_queue.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "runtime/system/thread.h"

#define PATIENCE_SECONDS 2

static FILE *direct; /* what `stderr` was */
static int ends[2];
static pthread_t thread;

static void write_out(const char *text, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        const ssize_t wrote = write(STDERR_FILENO, text + done, bytes - done);
        if (wrote < 0 && errno != EAGAIN)
            return;
        if (wrote < 0)
            poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, -1);
        done += wrote > 0 ? (size_t)wrote : 0;
    }
}

static void *pass_on(void *unused) {
    char text[BUFSIZ];
    for (ssize_t bytes = 0; (bytes = read(ends[0], text, sizeof text)) > 0;)
        write_out(text, (size_t)bytes);
    close(ends[0]);
    return unused;
}

bool message_queue_start(nt_failure *failure) {
    FILE *queue = pipe2(ends, O_CLOEXEC) == 0 ? fdopen(ends[1], "w") : NULL;
    if (!queue)
        return nt_fail(failure, NT_FAILED_SYSTEM, "cannot make a pipe: %s", strerror(errno));
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    setvbuf(queue, NULL, _IONBF, 0);
    if (!nt_thread_start(&thread, pass_on, NULL, failure)) {
        fclose(queue);
        return false;
    }
    direct = stderr;
    stderr = queue;
    return true;
}

void message_queue_end(void) {
    FILE *queue = stderr;
    stderr = direct;
    fclose(queue);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
        pthread_detach(thread);
}

bool message_queue_is_empty(void) {
    int bytes = 0;
    return ioctl(ends[1], FIONREAD, &bytes) != 0 || !bytes;
}
