/* A CSV file that a run writes. */
#ifndef NT_TOOLS_NEUROTICK_CSV_FILE_H
#define NT_TOOLS_NEUROTICK_CSV_FILE_H

#include "tools/neurotick/command.h"

/* Starts zeroed. */
typedef struct csv_file {
    const char *path;
    FILE *file; /* NULL if none was asked for */
    int error;  /* the first errno */
    bool created;
    bool begun;
} csv_file;

/* `field` is the request's, with the path or NULL. The file keeps what it has for now. */
bool csv_file_open(csv_file *f, const char *const *field, const request *r, const nt_engine *engine,
                   nt_failure *failure);

/* Empties the file, once there is something to put in its place. True the first time, if there is a
 * file. */
bool csv_file_begin(csv_file *f);

/* Quotes the text if need be. One that a spreadsheet would run gets an apostrophe in front. */
void csv_put_text(FILE *file, const char *text);

/* False once a write has failed. */
bool csv_file_check(csv_file *f, bool flush);

/* One that was never begun is left as it was found. */
bool csv_file_close(csv_file *f, nt_failure *failure);

#endif
