/* Lines of text about a network, gathered while it loads. */
#ifndef NT_RUNTIME_CONNECTOME_NOTES_H
#define NT_RUNTIME_CONNECTOME_NOTES_H

#include "kernels/support/failure.h"
#include "kernels/support/memory.h"

/* Zeroed notes are empty and ready. `text` needs free. */
typedef struct nt_notes {
    char *text; /* ended by NUL; or NULL */
    size_t length;
    size_t capacity;
    bool exhausted; /* memory ran out, and a line is missing */
} nt_notes;

/* Adds a line, which is cut and cleaned as a failure's message is. */
void nt_notes_add(nt_notes *notes, const char *format, ...) NT_PRINTF(2);

/* Names for a message: as many as fit, and a count of the rest. A zeroed list is empty. */
typedef struct nt_name_list {
    char text[480];
    size_t length;
    size_t count;
    size_t shown;
} nt_name_list;

void nt_name_list_add(nt_name_list *list, const char *format, ...) NT_PRINTF(2);

/* Such as "a, b and 3 more". It lasts until the list changes. */
const char *nt_name_list_text(nt_name_list *list);

#endif
