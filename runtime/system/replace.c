/* The steps of replacing a file durably. */
#include "runtime/system/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME_BYTES (PATH_MAX + 16)

typedef struct replacement {
    const char *asked;
    nt_failure *failure;
    char path[NAME_BYTES];
    char partial[NAME_BYTES + 16];
    bool exists;
    mode_t mode;
} replacement;

static bool refuse(const replacement *r, const char *reason) {
    return nt_fail(r->failure, NT_FAILED_SYSTEM, "%s: cannot be saved: %s", r->asked, reason);
}

/* For a system call that returns 0 or sets errno. */
static bool went_well(const replacement *r, int result) {
    return result == 0 || refuse(r, strerror(errno));
}

/* The name of the partial file is fixed, so that crashes leave no litter. Its lock keeps two
 * writers apart, and must be on the file that still has that name. */
static int open_partial(replacement *r) {
    struct stat status;
    r->exists = realpath(r->asked, r->path) && stat(r->path, &status) == 0;
    r->mode = r->exists ? status.st_mode & 0777 : 0666;
    if (r->exists ? !S_ISREG(status.st_mode) : !*r->asked || strlen(r->asked) >= PATH_MAX) {
        refuse(r, r->exists ? "it is not a regular file" : "its name is empty or too long");
        return -1;
    }
    if (!r->exists && lstat(r->asked, &status) == 0) {
        refuse(r, "it is a symbolic link to a file that is not there");
        return -1;
    }
    if (!r->exists)
        snprintf(r->path, sizeof r->path, "%s", r->asked);
    snprintf(r->partial, sizeof r->partial, "%s.partial", r->path);
    int file = open(r->partial, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK,
                    r->mode | S_IWUSR);
    if (!went_well(r, file < 0))
        return -1;
    struct stat named;
    if ((flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
        fstat(file, &status) == 0 && stat(r->partial, &named) == 0 && named.st_ino == status.st_ino)
        return file;
    close(file);
    refuse(r, "something else is saving it now");
    return -1;
}

static bool write_pieces(const replacement *r, int file, const nt_extent *pieces, size_t count) {
    if (!went_well(r, ftruncate(file, 0)))
        return false;
    for (size_t i = 0; i < count; ++i) {
        for (size_t done = 0; done < pieces[i].bytes;) {
            ssize_t wrote =
                write(file, (const char *)pieces[i].start + done, pieces[i].bytes - done);
            if (!went_well(r, wrote < 0 && errno != EINTR))
                return false;
            done += wrote > 0 ? (size_t)wrote : 0;
        }
    }
    return went_well(r, fsync(file));
}

/* Where a file system has no links, there is a moment at which only the previous file is there. */
static bool keep_previous(const replacement *r) {
    char previous[sizeof r->partial];
    snprintf(previous, sizeof previous, "%s.previous", r->path);
    if (!r->exists)
        return true;
    return went_well(r, unlink(previous) != 0 && errno != ENOENT) &&
           (link(r->path, previous) == 0 || went_well(r, rename(r->path, previous)));
}

static bool sync_folder(replacement *r) {
    int folder = open(dirname(r->path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = went_well(r, folder < 0 || fsync(folder) != 0);
    if (folder >= 0)
        close(folder);
    return synced;
}

bool nt_file_replace(const char *path, const nt_extent *pieces, size_t count, nt_failure *failure) {
    replacement r = {.asked = path, .failure = failure};
    int file = open_partial(&r);
    if (file < 0)
        return false;
    /* The umask may have narrowed it. Some file systems have no modes. */
    if (r.exists)
        fchmod(file, r.mode | S_IWUSR);
    bool replaced = write_pieces(&r, file, pieces, count) && keep_previous(&r) &&
                    went_well(&r, rename(r.partial, r.path));
    if (!replaced)
        unlink(r.partial);
    close(file);
    return replaced && sync_folder(&r);
}

bool nt_file_check_replaceable(const char *path, nt_failure *failure) {
    replacement r = {.asked = path, .failure = failure};
    int file = open_partial(&r);
    if (file < 0)
        return false;
    /* One that a crash left may be all that there is. */
    if (lseek(file, 0, SEEK_END) == 0)
        unlink(r.partial);
    close(file);
    return true;
}
