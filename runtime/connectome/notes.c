/* Appends lines and names. */
#include "runtime/connectome/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define ROOM_FOR_THE_REST 32

void nt_notes_add(nt_notes *notes, const char *format, ...) {
    nt_failure line;
    char raw[sizeof line.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    nt_failure_set(&line, NT_FAILED_NOTHING, NULL, "%s", raw);
    const size_t length = strlen(line.message);
    if (!nt_reserve(&notes->text, &notes->capacity, notes->length + length + 2, 1)) {
        notes->exhausted = true;
        return;
    }
    memcpy(notes->text + notes->length, line.message, length);
    notes->length += length;
    notes->text[notes->length++] = '\n';
    notes->text[notes->length] = '\0';
}

void nt_name_list_add(nt_name_list *list, const char *format, ...) {
    if (list->shown < list->count++)
        return;
    char name[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    const size_t room = sizeof list->text - ROOM_FOR_THE_REST - list->length;
    if (strlen(name) + sizeof ", " > room)
        return;
    list->length +=
        (size_t)snprintf(list->text + list->length, room, "%s%s", list->shown ? ", " : "", name);
    ++list->shown;
}

const char *nt_name_list_text(nt_name_list *list) {
    list->text[list->length] = '\0';
    if (list->shown < list->count)
        snprintf(list->text + list->length, ROOM_FOR_THE_REST, " and %zu more",
                 list->count - list->shown);
    return list->text;
}
