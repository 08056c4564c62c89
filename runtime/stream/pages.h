/* Tells subscribers of a model's neurons, a page at a time. All of a large network's would be too
 * much to repeat with the schema. */
#ifndef NT_RUNTIME_STREAM_PAGES_H
#define NT_RUNTIME_STREAM_PAGES_H

#include "runtime/config/model_file.h"
#include "runtime/stream/wire.h"

typedef enum nt_page_kind {
    NT_PAGE_OF_NEURONS, /* ids, positions and groups */
    NT_PAGE_OF_COLUMN,  /* one column of the neuron tables */
    NT_PAGE_KINDS
} nt_page_kind;

/* How far each kind has got. */
typedef struct nt_pages {
    struct nt_page_cursor {
        size_t node;
        size_t page;
        int64_t due_ns;
        bool hurries; /* until its last page */
    } cursors[NT_PAGE_KINDS];
} nt_pages;

/* Goes back to the first pages, and hurries through all of them once. */
void nt_pages_start(nt_pages *pages);

/* The JSON of a page that is due, for the caller to free, with its topic; or NULL. */
char *nt_pages_next(nt_pages *pages, const nt_model_file *file, int64_t now_ns,
                    char topic[NT_MAX_TOPIC_BYTES]);

#endif
