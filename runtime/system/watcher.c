/* A file's stamp shows that it has changed, whatever was renamed or relinked on the way to it. But
 * a half-written model often parses, so inotify says whether a writer still has it open. */
#include "runtime/system/watcher.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernels/support/processor.h"
#include "runtime/system/files.h"

#define QUIET_NS (25 * NT_MILLISECOND_NS)

/* For a change that inotify did not see, as on a network file system, or of a link on the way. */
#define BLIND_QUIET_NS (500 * NT_MILLISECOND_NS)

/* Setting a file's time looks like a write that is never closed. */
#define ABANDONED_NS (10 * NT_SECOND_NS)

#define FILE_EVENTS (IN_MODIFY | IN_CLOSE_WRITE)
#define FOLDER_EVENTS (FILE_EVENTS | IN_CREATE | IN_MOVED_TO)

/* A name in a folder. */
typedef struct spot {
    char path[PATH_MAX];
    int folder_watch;
    bool writing;
} spot;

typedef struct watched {
    spot named;
    spot real;      /* where its links led when it was last there */
    int file_watch; /* for a file that is mounted by itself, or written by another name */
    uint64_t stamp;
    bool heard; /* of a change, since the last save */
    bool followed;
} watched;

struct nt_watcher {
    int inotify;
    watched *files;
    size_t count;
    bool changed;
    int64_t quiet_at;
    int64_t read_ns; /* by the files' clock: when the last reading began, or 0 */
};

nt_watcher *nt_watcher_open(nt_failure *failure) {
    nt_watcher *watcher = nt_allocate(1, sizeof *watcher);
    if (!watcher) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    watcher->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (watcher->inotify >= 0)
        return watcher;
    nt_failure_set(failure, NT_FAILED_SYSTEM, NULL, "cannot watch files: %s%s", strerror(errno),
                   errno == EMFILE ? "; raise fs.inotify.max_user_instances" : "");
    free(watcher);
    return NULL;
}

void nt_watcher_close(nt_watcher *watcher) {
    if (!watcher)
        return;
    close(watcher->inotify);
    free(watcher->files);
    free(watcher);
}

static void drop_if_unused(const nt_watcher *watcher, int watch) {
    for (const watched *file = watcher->files; file < watcher->files + watcher->count; ++file) {
        if (file->file_watch == watch || file->named.folder_watch == watch ||
            file->real.folder_watch == watch)
            return;
    }
    if (watch > 0)
        inotify_rm_watch(watcher->inotify, watch);
}

static const char *name_of(const spot *at) {
    const char *slash = strrchr(at->path, '/');
    return slash ? slash + 1 : at->path;
}

static void rewatch(nt_watcher *watcher, int *watch, const char *path, uint32_t events) {
    const int old = *watch;
    *watch = inotify_add_watch(watcher->inotify, path, events);
    drop_if_unused(watcher, old);
}

static void watch_folder(nt_watcher *watcher, spot *at) {
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s.", (int)(name_of(at) - at->path), at->path);
    rewatch(watcher, &at->folder_watch, folder, FOLDER_EVENTS);
}

/* Follows the links to where the file is now. */
static void locate(nt_watcher *watcher, watched *file) {
    char real[PATH_MAX];
    watch_folder(watcher, &file->named);
    if (!realpath(file->named.path, real))
        return;
    file->real.writing &= strcmp(real, file->real.path) == 0;
    snprintf(file->real.path, sizeof file->real.path, "%s", real);
    watch_folder(watcher, &file->real);
    rewatch(watcher, &file->file_watch, real, FILE_EVENTS);
}

static void note_change(nt_watcher *watcher, int64_t quiet_ns) {
    watcher->changed = true;
    watcher->quiet_at = nt_now_ns() + quiet_ns;
}

typedef enum writer {
    WRITER_UNKNOWN,
    WRITER_NONE,
    WRITER_AT_WORK
} writer;

/* For a file that inotify has not followed from the start. A lease is refused while any process has
 * the file open for writing. A writer that comes during the lease raises a signal, and SIGURG is
 * ignored by default. */
static writer find_writer(const char *path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return WRITER_UNKNOWN;
    writer found = WRITER_NONE;
    if (fcntl(file, F_SETSIG, SIGURG) != 0 || fcntl(file, F_SETLEASE, F_RDLCK) != 0)
        found = errno == EAGAIN ? WRITER_AT_WORK : WRITER_UNKNOWN;
    fcntl(file, F_SETLEASE, F_UNLCK);
    close(file);
    return found;
}

static int64_t nanoseconds(struct timespec time) {
    return time.tv_sec * NT_SECOND_NS + time.tv_nsec;
}

static void start_following(nt_watcher *watcher, watched *file) {
    file->followed = true;
    file->stamp = nt_file_stamp(file->named.path);
    locate(watcher, file);
    struct stat status;
    if (!watcher->read_ns || stat(file->named.path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    const writer found = find_writer(file->named.path);
    const int64_t quiet_ns = found == WRITER_UNKNOWN ? BLIND_QUIET_NS : QUIET_NS;
    file->real.writing = found == WRITER_AT_WORK;
    if (file->real.writing || nanoseconds(status.st_ctim) > watcher->read_ns - quiet_ns)
        note_change(watcher, quiet_ns);
}

bool nt_watcher_follow(nt_watcher *watcher, const char *const *paths, size_t count,
                       nt_failure *failure) {
    watched *files = nt_allocate(count, sizeof *files);
    if (!files)
        return nt_fail_memory(failure);
    watched *old = watcher->files;
    const size_t old_count = watcher->count;
    watcher->files = files;
    watcher->count = count;
    for (size_t i = 0; i < count; ++i) {
        snprintf(files[i].named.path, sizeof files[i].named.path, "%s", paths[i]);
        for (size_t k = 0; k < old_count; ++k)
            files[i] = strcmp(old[k].named.path, files[i].named.path) == 0 ? old[k] : files[i];
    }
    for (size_t i = 0; i < count; ++i) {
        if (!files[i].followed)
            start_following(watcher, &files[i]);
    }
    for (size_t k = 0; k < old_count; ++k) {
        drop_if_unused(watcher, old[k].file_watch);
        drop_if_unused(watcher, old[k].named.folder_watch);
        drop_if_unused(watcher, old[k].real.folder_watch);
    }
    free(old);
    return true;
}

void nt_watcher_note_reading(nt_watcher *watcher) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    watcher->read_ns = nanoseconds(now);
}

void nt_watcher_touch(nt_watcher *watcher) {
    note_change(watcher, QUIET_NS);
}

/* A new file that is still empty is about to be written. One that is not is a link, and whole. */
static bool is_empty(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_size == 0;
}

/* Returns whether the event is about that name. */
static bool note_at(spot *at, int file_watch, const struct inotify_event *event) {
    const bool ours = event->mask & FOLDER_EVENTS &&
                      (event->wd == file_watch || (event->wd == at->folder_watch && event->len &&
                                                   strcmp(event->name, name_of(at)) == 0));
    if (ours)
        at->writing = event->mask & IN_MODIFY || (event->mask & IN_CREATE && is_empty(at->path));
    return ours;
}

static void note_event(nt_watcher *watcher, const struct inotify_event *event) {
    for (watched *file = watcher->files; file < watcher->files + watcher->count; ++file) {
        const bool named = note_at(&file->named, file->file_watch, event);
        if (note_at(&file->real, file->file_watch, event) || named) {
            file->heard = true;
            note_change(watcher, QUIET_NS);
        } else if (event->mask & IN_Q_OVERFLOW) {
            file->named.writing = file->real.writing = false;
            note_change(watcher, BLIND_QUIET_NS);
        }
    }
}

static void look(nt_watcher *watcher) {
    _Alignas(struct inotify_event) char buffer[4096];
    for (ssize_t bytes = 0; (bytes = read(watcher->inotify, buffer, sizeof buffer)) > 0;) {
        for (const char *at = buffer; at < buffer + bytes;) {
            const struct inotify_event *event = (const struct inotify_event *)at;
            note_event(watcher, event);
            at += sizeof *event + event->len;
        }
    }
    for (watched *file = watcher->files; file < watcher->files + watcher->count; ++file) {
        const uint64_t stamp = nt_file_stamp(file->named.path);
        if (!stamp || nt_now_ns() - watcher->quiet_at > ABANDONED_NS)
            file->named.writing = file->real.writing = false;
        if (stamp && stamp != file->stamp) {
            locate(watcher, file);
            file->real.writing |= !file->heard && find_writer(file->named.path) == WRITER_AT_WORK;
            note_change(watcher, file->heard ? QUIET_NS : BLIND_QUIET_NS);
        }
        file->stamp = stamp;
    }
}

bool nt_watcher_poll(nt_watcher *watcher) {
    look(watcher);
    bool whole = watcher->changed && watcher->files[0].stamp && nt_now_ns() >= watcher->quiet_at;
    for (size_t i = 0; i < watcher->count; ++i)
        whole &= !watcher->files[i].named.writing && !watcher->files[i].real.writing;
    for (size_t i = 0; whole && i < watcher->count; ++i)
        watcher->files[i].heard = false;
    watcher->changed &= !whole;
    return whole;
}

bool nt_watcher_disturbed(nt_watcher *watcher) {
    look(watcher);
    watcher->changed |= !watcher->files[0].stamp;
    return watcher->changed;
}
