/* Text in memory that is written again and again. */
#ifndef NT_TOOLS_NEUROTICK_STREAM_DRAFT_H
#define NT_TOOLS_NEUROTICK_STREAM_DRAFT_H

#include <stdbool.h>
#include <stdio.h>

/* Starts zeroed. */
typedef struct draft {
    FILE *file;
    char *text;
    size_t bytes;
} draft;

/* Empties it. Both are false when out of memory. */
bool draft_begin(draft *d);
bool draft_end(draft *d);
void draft_release(draft *d);

#endif
