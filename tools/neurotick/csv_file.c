/* Opening, quoting and closing. */
#include "tools/neurotick/csv_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "tools/neurotick/overwrite.h"

static bool intact(const csv_file *f, nt_failure *failure) {
    return !f->error || nt_fail(failure, NT_FAILED_SYSTEM, "%s: cannot be written: %s", f->path,
                                strerror(f->error));
}

bool csv_file_open(csv_file *f, const char *const *field, const request *r, const nt_engine *engine,
                   nt_failure *failure) {
    if (!*field)
        return true;
    if (!check_overwrite(r, field, engine, failure))
        return false;
    f->path = *field;
    f->created = faccessat(AT_FDCWD, f->path, F_OK, AT_SYMLINK_NOFOLLOW) != 0;
    f->file = fopen(f->path, "ae");
    return f->file || intact(&(csv_file){.path = f->path, .error = errno}, failure);
}

bool csv_file_begin(csv_file *f) {
    if (!f->file || f->begun)
        return false;
    f->begun = true;
    /* A pipe or a device has no length. */
    if (ftruncate(fileno(f->file), 0) != 0 && errno != EINVAL)
        f->error = errno;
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

bool csv_file_check(csv_file *f, bool flush) {
    if (f->file && !f->error && (ferror(f->file) || (flush && fflush(f->file) != 0)))
        f->error = errno ? errno : EIO;
    return !f->error;
}

bool csv_file_close(csv_file *f, nt_failure *failure) {
    csv_file_check(f, false);
    if (f->file && fclose(f->file) != 0 && !f->error)
        f->error = errno;
    if (f->file && f->created && !f->begun)
        unlink(f->path);
    return intact(f, failure);
}
