/* A file that a run writes: CSV, or its report. It replaces only an earlier one with the same
 * header. */
#ifndef NT_TOOLS_NEUROTICK_CSV_FILE_H
#define NT_TOOLS_NEUROTICK_CSV_FILE_H

#include <sys/types.h>

#include "tools/neurotick/command.h"

typedef enum csv_place {
    CSV_STREAM,      /* a pipe, a device or a standard stream, which is only added to */
    CSV_NEW,         /* a file that this run has made */
    CSV_RECORDING,   /* an empty file, or an earlier recording */
    CSV_OTHER_TABLE, /* which is kept under another name */
} csv_place;

/* Starts zeroed, and does not move. */
typedef struct csv_file {
    const char *path;
    const char *header;
    FILE *file; /* NULL if none was asked for; once a write has failed, it takes all in vain */
    int descriptor;
    csv_place place;
    bool begun;
    _Atomic bool hurried; /* set from any thread: a reader that stalls is then given up */
    off_t bytes;
    off_t whole_bytes;  /* to the end of the last line */
    nt_failure failure; /* the first */
} csv_file;

/* `field` is the request's, with the path or NULL. `header` is a whole line, and must outlive `f`.
 * The file keeps what it has for now. */
bool csv_file_open(csv_file *f, const char *const *field, const char *header, const request *r,
                   const nt_engine *engine, nt_failure *failure);

/* Starts the file with its header, once there is something to put in place of what it had. True
 * the first time, if there is a file. */
bool csv_file_begin(csv_file *f);

/* Quotes the text if need be. One that a spreadsheet would run gets an apostrophe in front. */
void csv_put_text(FILE *file, const char *text);

/* Whether there is a file, and no write to it has failed. */
bool csv_file_is_recording(const csv_file *f);

/* One that was never begun is left as it was found. */
bool csv_file_close(csv_file *f, nt_failure *failure);

#endif
