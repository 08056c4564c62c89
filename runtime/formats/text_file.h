/* Reads a text file in pieces, as UTF-8 with LF or CRLF. It may be gzipped, have a BOM, be UTF-16
 * if it has one, or end all its lines in a bare CR. */
#ifndef NT_RUNTIME_FORMATS_TEXT_FILE_H
#define NT_RUNTIME_FORMATS_TEXT_FILE_H

#include <iconv.h>

#include "kernels/support/failure.h"

typedef struct nt_progress {
    void (*report)(void *user, const char *file, double fraction); /* or NULL */
    void *user;
} nt_progress;

typedef struct nt_text_file {
    const char *path;
    nt_progress progress;
    struct gzFile_s *file;
    size_t file_bytes;
    size_t unpacked;
    iconv_t from_utf16; /* these two for UTF-16 alone */
    char *raw;
    size_t raw_bytes; /* of a character that the last piece cut */
    enum {
        NT_LINES_UNKNOWN,
        NT_LINES_LF,
        NT_LINES_CR
    } lines;
    bool at_end;
    /* The text ends early: in a gzip stream that stops, or in the NUL bytes that a loss of power
     * leaves. */
    bool cut_short;
} nt_text_file;

/* The least room for a piece. */
#define NT_TEXT_PIECE ((size_t)1 << 18)

/* Needs nt_text_close whatever it returns. `path` must outlive the reader. */
bool nt_text_open(nt_text_file *text, const char *path, nt_progress progress, nt_failure *failure);

/* Sets `*count`, and `at_end` with the last piece. */
bool nt_text_read(nt_text_file *text, char *to, size_t room, size_t *count, nt_failure *failure);
void nt_text_close(nt_text_file *text);

#endif
