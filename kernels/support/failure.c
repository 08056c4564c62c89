/* Formats error messages into a fixed buffer. */
#include "kernels/support/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(nt_failure *failure, const char *format, va_list arguments) {
    size_t used = strlen(failure->message);
    vsnprintf(failure->message + used, sizeof failure->message - used, format, arguments);
    /* Messages quote files, whose bytes must not reach a terminal as commands. */
    for (char *c = failure->message + used; *c; ++c) {
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = '?';
    }
}

void nt_failure_append(nt_failure *failure, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append(failure, format, arguments);
    va_end(arguments);
}

void nt_failure_set(nt_failure *failure, nt_failure_kind kind, const nt_place *place,
                    const char *format, ...) {
    failure->kind = kind;
    failure->message[0] = '\0';
    if (place && place->file) {
        nt_failure_append(failure, "%s:", place->file);
        if (place->line)
            nt_failure_append(failure, "%zu:", place->line);
        if (place->line && place->column)
            nt_failure_append(failure, "%zu:", place->column);
        nt_failure_append(failure, " ");
    }
    va_list arguments;
    va_start(arguments, format);
    append(failure, format, arguments);
    va_end(arguments);
}
