/* Reads a text file in pieces, as UTF-8. zlib unpacks it, and iconv decodes UTF-16. */
#include "runtime/formats/text_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "kernels/support/memory.h"

#define MAX_BYTES ((size_t)256 << 30)

/* Real tables unpack to 5 to 20 times their size. */
#define MAX_RATIO 300
#define ANY_RATIO_BYTES ((size_t)16 << 20)

#define refuse(text, failure, ...)                                                                 \
    nt_fail_at(failure, NT_FAILED_DATA, (&(nt_place){(text)->path, 0, 0}), __VA_ARGS__)

static bool check_read(nt_text_file *text, nt_failure *failure) {
    int code = Z_OK;
    gzerror(text->file, &code);
    if (code == Z_MEM_ERROR)
        return nt_fail_memory(failure);
    if (code == Z_ERRNO)
        return refuse(text, failure, "cannot be read: %s", strerror(errno));
    text->cut_short |= code == Z_BUF_ERROR;
    if (code != Z_OK && code != Z_BUF_ERROR)
        return refuse(text, failure, "the gzip file is damaged; download or compress it again");
    if (text->unpacked > MAX_BYTES || text->file_bytes > MAX_BYTES)
        return refuse(text, failure, "is over the limit of 256 GiB");
    return !text->file_bytes ||
           text->unpacked <= ANY_RATIO_BYTES + MAX_RATIO * (size_t)gzoffset(text->file) ||
           refuse(text, failure,
                  "unpacks to over %d times its size; if that is right, unpack it first",
                  MAX_RATIO);
}

static bool read_bytes(nt_text_file *text, char *to, size_t wanted, size_t *count,
                       nt_failure *failure) {
    const int got = gzread(text->file, to, (unsigned)wanted);
    *count = got > 0 ? (size_t)got : 0;
    text->unpacked += *count;
    text->at_end = *count < wanted;
    return check_read(text, failure);
}

/* Drops UTF-8's byte order mark. UTF-16's stays, since iconv takes the byte order from it. */
static bool detect_encoding(nt_text_file *text, nt_failure *failure) {
    char start[3] = {0};
    size_t count = 0;
    if (!read_bytes(text, start, sizeof start, &count, failure))
        return false;
    text->at_end = false;
    const bool wide = memcmp(start, "\xff\xfe", 2) == 0 || memcmp(start, "\xfe\xff", 2) == 0;
    const size_t skipped = memcmp(start, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    for (size_t at = sizeof start; at-- > skipped;) {
        if (at < count)
            gzungetc((unsigned char)start[at], text->file);
    }
    if (!wide)
        return true;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return refuse(text, failure,
                      "is UTF-16, which this system cannot decode; save it as UTF-8");
    text->from_utf16 = converter;
    text->raw = nt_allocate(NT_TEXT_PIECE / 2, 1);
    return text->raw || nt_fail_memory(failure);
}

bool nt_text_open(nt_text_file *text, const char *path, nt_progress progress, nt_failure *failure) {
    *text = (nt_text_file){.path = path, .progress = progress};
    struct stat status;
    if (stat(path, &status) == 0) {
        text->file_bytes = (size_t)status.st_size;
        errno = ENOMEM;
        text->file = gzopen(path, "rbe");
    }
    if (!text->file)
        return refuse(text, failure, "cannot be opened: %s", strerror(errno));
    gzbuffer(text->file, (unsigned)NT_TEXT_PIECE / 4);
    return detect_encoding(text, failure);
}

/* Two bytes become at most three, so half a piece always fits. */
static bool read_utf16(nt_text_file *text, char *to, size_t room, size_t *count,
                       nt_failure *failure) {
    if (!read_bytes(text, text->raw + text->raw_bytes, NT_TEXT_PIECE / 2 - text->raw_bytes, count,
                    failure))
        return false;
    char *from = text->raw;
    char *end = to;
    text->raw_bytes += *count;
    if (iconv(text->from_utf16, &from, &text->raw_bytes, &end, &room) == (size_t)-1 &&
        (errno != EINVAL || text->at_end))
        return refuse(text, failure, "starts as UTF-16, but is damaged or cut short");
    memmove(text->raw, from, text->raw_bytes);
    *count = (size_t)(end - to);
    return true;
}

/* The first piece with a line's end in it decides. */
static void settle_line_ends(nt_text_file *text, char *piece, size_t count) {
    if (text->lines == NT_LINES_UNKNOWN && count)
        text->lines = memchr(piece, '\n', count)       ? NT_LINES_LF
                      : memchr(piece, '\r', count - 1) ? NT_LINES_CR
                                                       : NT_LINES_UNKNOWN;
    for (size_t i = 0; text->lines == NT_LINES_CR && i < count; ++i)
        piece[i] = (char)(piece[i] == '\r' ? '\n' : piece[i]);
}

static bool are_all_nul(const char *bytes, size_t count) {
    return !count || (!*bytes && memcmp(bytes, bytes + 1, count - 1) == 0);
}

/* Reads from the first NUL byte to the end, which must hold nothing else. */
static bool pass_nul_tail(nt_text_file *text, const char *tail, size_t count, nt_failure *failure) {
    char rest[4096];
    for (; are_all_nul(tail, count); tail = rest) {
        text->cut_short = true;
        if (text->at_end)
            return true;
        if (!read_bytes(text, rest, sizeof rest, &count, failure))
            return false;
    }
    return refuse(
        text, failure,
        "holds NUL bytes, so it is not text, or is UTF-16 with no BOM; save it as UTF-8 CSV");
}

bool nt_text_read(nt_text_file *text, char *to, size_t room, size_t *count, nt_failure *failure) {
    if (!(text->raw ? read_utf16 : read_bytes)(text, to, room, count, failure))
        return false;
    const size_t length = strnlen(to, *count);
    if (length < *count && !pass_nul_tail(text, to + length, *count - length, failure))
        return false;
    *count = length;
    settle_line_ends(text, to, *count);
    const size_t done = (size_t)gzoffset(text->file);
    if (text->progress.report && !text->at_end && done < text->file_bytes)
        text->progress.report(text->progress.user, text->path,
                              (double)done / (double)text->file_bytes);
    return true;
}

void nt_text_close(nt_text_file *text) {
    if (text->file)
        gzclose(text->file);
    if (text->from_utf16)
        iconv_close(text->from_utf16);
    free(text->raw);
    *text = (nt_text_file){0};
}
