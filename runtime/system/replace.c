/* The steps of replacing a file durably. */
#include "runtime/system/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernels/support/random.h"

static bool refuse(const nt_replacement *r, const char *reason) {
    return nt_fail(r->failure, NT_FAILED_SYSTEM, "%s: cannot be saved: %s", r->asked, reason);
}

/* For a system call that returns 0 or sets errno. */
static bool went_well(const nt_replacement *r, int result) {
    return result == 0 || refuse(r, strerror(errno));
}

static bool find_names(nt_replacement *r) {
    struct stat status;
    r->exists = realpath(r->asked, r->path) && stat(r->path, &status) == 0;
    r->mode = r->exists ? status.st_mode & 0777 : 0666;
    if (r->exists && !S_ISREG(status.st_mode))
        return refuse(r, "it is not a regular file");
    if (!*r->asked || strlen(r->asked) >= PATH_MAX)
        return refuse(r, "its name is empty or too long");
    if (!r->exists && lstat(r->asked, &status) == 0)
        return refuse(r, "it is a symbolic link to a file that is not there");
    if (!r->exists)
        snprintf(r->path, sizeof r->path, "%s", r->asked);
    snprintf(r->partial, sizeof r->partial, "%.*s.partial", PATH_MAX, r->path);
    snprintf(r->previous, sizeof r->previous, "%.*s.previous", PATH_MAX, r->path);
    return true;
}

static bool has_partial_name(const nt_replacement *r) {
    struct stat opened;
    struct stat named;
    return fstat(r->file, &opened) == 0 && stat(r->partial, &named) == 0 &&
           named.st_ino == opened.st_ino;
}

/* The name of the partial file is fixed, so that crashes leave no litter. Its lock keeps two
 * writers apart, and must be on the file that still has that name. */
static bool open_partial(nt_replacement *r) {
    r->file = open(r->partial, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK,
                   r->mode | S_IWUSR);
    if (!went_well(r, r->file < 0))
        return false;
    r->left_over = true;
    if ((flock(r->file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) || !has_partial_name(r)) {
        nt_replacement_end(r);
        return refuse(r, "something else is saving it now");
    }
    struct stat status;
    r->left_over = fstat(r->file, &status) != 0 || status.st_size || status.st_nlink > 1;
    return true;
}

bool nt_replacement_begin(nt_replacement *r, const char *path, nt_failure *failure) {
    *r = (nt_replacement){.asked = path, .failure = failure, .file = -1};
    return find_names(r) && open_partial(r);
}

/* A left-over file may have another name as well, so it is not emptied. */
static bool renew_partial(nt_replacement *r) {
    r->left_over = false;
    nt_replacement_end(r);
    return open_partial(r) && (!r->left_over || refuse(r, "its .partial file is in the way"));
}

/* A write past the limit raises SIGXFSZ, which would end the host. */
static bool check_size_limit(const nt_replacement *r, const nt_extent *pieces, size_t count) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; ++i)
        bytes += pieces[i].bytes;
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur ||
           refuse(r, strerror(EFBIG));
}

bool nt_replacement_write(nt_replacement *r, const nt_extent *pieces, size_t count) {
    if (!check_size_limit(r, pieces, count) || (r->left_over && !renew_partial(r)))
        return false;
    /* The umask may have narrowed the mode. Some file systems have no modes. */
    if (r->exists)
        fchmod(r->file, r->mode | S_IWUSR);
    for (size_t i = 0; i < count; ++i) {
        for (size_t done = 0; done < pieces[i].bytes;) {
            ssize_t wrote =
                write(r->file, (const char *)pieces[i].start + done, pieces[i].bytes - done);
            if (!went_well(r, wrote < 0 && errno != EINTR))
                return false;
            done += wrote > 0 ? (size_t)wrote : 0;
        }
    }
    return went_well(r, fsync(r->file));
}

/* Where a file system has no links, there is a moment at which only the previous file is there. */
static bool keep_previous(const nt_replacement *r) {
    if (access(r->path, F_OK) != 0)
        return true;
    return went_well(r, unlink(r->previous) != 0 && errno != ENOENT) &&
           (link(r->path, r->previous) == 0 || went_well(r, rename(r->path, r->previous)));
}

static int open_folder(const nt_replacement *r) {
    nt_path path;
    memcpy(path, r->path, sizeof path);
    return open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool nt_replacement_commit(nt_replacement *r) {
    if (!keep_previous(r) || !went_well(r, rename(r->partial, r->path)))
        return false;
    nt_replacement_end(r);
    const int folder = open_folder(r);
    const bool synced = went_well(r, folder < 0 || fsync(folder) != 0);
    if (folder >= 0)
        close(folder);
    return synced;
}

void nt_replacement_end(nt_replacement *r) {
    if (r->file < 0)
        return;
    if (!r->left_over && has_partial_name(r))
        unlink(r->partial);
    close(r->file);
    r->file = -1;
}

bool nt_file_check_replaceable(const char *path, nt_failure *failure) {
    nt_replacement r;
    const bool replaceable = nt_replacement_begin(&r, path, failure);
    nt_replacement_end(&r);
    return replaceable;
}

/* The file itself comes and goes, so the lock is on a byte of its folder, picked by the file's
 * name. A folder takes only shared locks: each claimant takes one, and then looks for another's. */
int nt_file_claim(const char *path, nt_failure *failure) {
    nt_replacement r = {.asked = path, .failure = failure};
    if (!find_names(&r))
        return -1;
    const int folder = open_folder(&r);
    if (!went_well(&r, folder < 0))
        return -1;
    struct flock lock = {
        .l_type = F_RDLCK, .l_start = (off_t)(nt_hash_text(0, basename(r.path)) >> 2), .l_len = 1};
    fcntl(folder, F_OFD_SETLK, &lock);
    lock.l_type = F_WRLCK;
    if (fcntl(folder, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
        return folder;
    close(folder);
    refuse(&r, "it is the checkpoint of another run, which is still going; end that one, or save "
               "to another file");
    return -1;
}

/* Closing is not enough, since a forked child shares the lock. */
void nt_file_unclaim(int claim) {
    if (claim < 0)
        return;
    fcntl(claim, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    close(claim);
}
