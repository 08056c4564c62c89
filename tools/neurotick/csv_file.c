/* Opening, writing, quoting and closing. */
#include "tools/neurotick/csv_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernels/support/processor.h"
#include "runtime/system/keep.h"
#include "tools/neurotick/console.h"
#include "tools/neurotick/overwrite.h"
#include "tools/neurotick/signals.h"

#define OPEN_FLAGS (O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY)
#define PATIENCE_NS (2 * NT_SECOND_NS)
#define LOOK_UP_MS 50

static bool fail_to_write(const csv_file *f, const char *reason, nt_failure *failure) {
    return nt_fail(failure, NT_FAILED_SYSTEM, "%s: cannot be written: %s", f->path, reason);
}

/* Half a row would read as other numbers. */
static void give_up(csv_file *f, const char *reason) {
    fail_to_write(f, reason, &f->failure);
    if (f->place != CSV_STREAM && ftruncate(f->descriptor, f->whole_bytes) != 0)
        nt_failure_append(&f->failure, "; its last row may be cut short");
}

static void count_written(csv_file *f, const char *text, size_t bytes) {
    const char *end = memrchr(text, '\n', bytes);
    f->whole_bytes = end ? f->bytes + (end + 1 - text) : f->whole_bytes;
    f->bytes += (off_t)bytes;
}

static ssize_t write_out(void *cookie, const char *text, size_t bytes) {
    csv_file *f = cookie;
    int64_t moved_ns = nt_now_ns();
    for (size_t done = 0; done < bytes && !f->failure.kind;) {
        const ssize_t wrote = write(f->descriptor, text + done, bytes - done);
        if (wrote >= 0) {
            count_written(f, text + done, (size_t)wrote);
            done += (size_t)wrote;
            moved_ns = nt_now_ns();
        } else if (errno != EAGAIN && errno != EINTR) {
            give_up(f, strerror(errno));
        } else if ((f->hurried || signals_stopped()) && nt_now_ns() - moved_ns > PATIENCE_NS) {
            give_up(f, "nothing reads it");
        } else {
            poll(&(struct pollfd){f->descriptor, POLLOUT, 0}, 1, LOOK_UP_MS);
        }
    }
    return (ssize_t)bytes;
}

static bool is_standard_stream(const struct stat *file) {
    bool same = false;
    struct stat stream;
    for (int number = STDOUT_FILENO; number <= STDERR_FILENO; ++number)
        same |= fstat(number, &stream) == 0 && stream.st_dev == file->st_dev &&
                stream.st_ino == file->st_ino;
    return same;
}

static bool starts_with(const char *path, const char *text) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    for (int next = 0; *text && (next = getc(file)) != EOF && next == (unsigned char)*text;)
        ++text;
    fclose(file);
    return !*text;
}

static bool is_table(const char *path) {
    nt_path real;
    const char *suffix = realpath(path, real) ? strrchr(real, '.') : NULL;
    return (suffix && strcasecmp(suffix, ".csv") == 0) || starts_with(path, "tick,") ||
           starts_with(path, "neuron,");
}

static bool find_place(csv_file *f, bool created, nt_failure *failure) {
    struct stat status;
    if (fstat(f->descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
        is_standard_stream(&status)) {
        fcntl(f->descriptor, F_SETFL, O_APPEND | O_NONBLOCK);
        return true;
    }
    if (flock(f->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return fail_to_write(f, "another run is recording to it", failure);
    if (!status.st_size || starts_with(f->path, f->header))
        f->place = created ? CSV_NEW : CSV_RECORDING;
    else if (is_table(f->path))
        f->place = CSV_OTHER_TABLE;
    else
        return nt_fail(failure, NT_FAILED_ARGUMENT,
                       "%s: that file is no recording, and recording would overwrite it", f->path);
    return true;
}

bool csv_file_open(csv_file *f, const char *const *field, const char *header, const request *r,
                   const nt_engine *engine, nt_failure *failure) {
    if (!*field)
        return true;
    if (!check_overwrite(r, field, engine, failure))
        return false;
    f->path = *field;
    f->header = header;
    const bool created = faccessat(AT_FDCWD, f->path, F_OK, AT_SYMLINK_NOFOLLOW) != 0;
    f->descriptor = open(f->path, OPEN_FLAGS, 0666);
    if (f->descriptor < 0)
        return fail_to_write(f, strerror(errno), failure);
    f->file = fopencookie(f, "w", (cookie_io_functions_t){.write = write_out});
    if (f->file)
        return find_place(f, created, failure);
    close(f->descriptor);
    return nt_fail_memory(failure);
}

/* The recording gets a new file of the same name. */
static void set_aside(csv_file *f) {
    nt_path real;
    nt_path kept;
    if (!realpath(f->path, real)) {
        fail_to_write(f, strerror(errno), &f->failure);
        return;
    }
    if (!nt_file_keep(real, real, &kept, &f->failure))
        return;
    console_say("%s held another table, which is kept as %s\n", f->path, kept);
    unlink(real);
    close(f->descriptor);
    f->descriptor = open(real, OPEN_FLAGS | O_EXCL, 0666);
    if (f->descriptor < 0)
        fail_to_write(f, strerror(errno), &f->failure);
    else
        flock(f->descriptor, LOCK_EX | LOCK_NB);
}

bool csv_file_begin(csv_file *f) {
    if (!f->file || f->begun)
        return false;
    f->begun = true;
    if (f->place == CSV_OTHER_TABLE)
        set_aside(f);
    else if (f->place == CSV_RECORDING && ftruncate(f->descriptor, 0) != 0)
        fail_to_write(f, strerror(errno), &f->failure);
    fputs(f->header, f->file);
    return true;
}

static bool is_formula(const char *text) {
    text += strspn(text, " ");
    const bool is_integer = *text == '-' && text[1] && !text[1 + strspn(text + 1, "0123456789")];
    return *text && strchr("=+-@\t\r", *text) && !is_integer;
}

void csv_put_text(FILE *file, const char *text) {
    const size_t length = strlen(text);
    const bool formula = is_formula(text);
    if (!formula && !strpbrk(text, ",;\t\"\r\n") &&
        (!length || (text[0] != ' ' && text[length - 1] != ' '))) {
        fputs_unlocked(text, file);
        return;
    }
    fputs(formula ? "\"'" : "\"", file);
    for (; *text; ++text) {
        if (*text == '"')
            fputc('"', file);
        fputc(*text, file);
    }
    fputc('"', file);
}

bool csv_file_is_recording(const csv_file *f) {
    return f->file && !f->failure.kind;
}

bool csv_file_close(csv_file *f, nt_failure *failure) {
    if (!f->file)
        return true;
    fclose(f->file);
    if (close(f->descriptor) != 0 && !f->failure.kind)
        fail_to_write(f, strerror(errno), &f->failure);
    if (f->place == CSV_NEW && !f->begun)
        unlink(f->path);
    if (f->failure.kind)
        *failure = f->failure;
    return !f->failure.kind;
}
