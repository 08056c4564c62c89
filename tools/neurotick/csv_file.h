/* A CSV file that a run writes. */
#ifndef NT_TOOLS_NEUROTICK_CSV_FILE_H
#define NT_TOOLS_NEUROTICK_CSV_FILE_H

#include "tools/neurotick/command.h"

/* Starts zeroed. */
typedef struct csv_file {
    const char *path;
    FILE *file; /* NULL if none was asked for */
    int error;  /* the first errno */
} csv_file;

/* `field` is the request's, with the path or NULL. */
bool csv_file_open(csv_file *f, const char *const *field, const request *r, const nt_engine *engine,
                   nt_failure *failure);

/* Quotes the text if need be. One that a spreadsheet would run gets an apostrophe in front. */
void csv_put_text(FILE *file, const char *text);

/* False once a write has failed. */
bool csv_file_check(csv_file *f, bool flush);

bool csv_file_close(csv_file *f, nt_failure *failure);

#endif
