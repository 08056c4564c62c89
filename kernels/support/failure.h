/* How every layer reports an error: a kind, and a sentence for the user. */
#ifndef NT_KERNELS_SUPPORT_FAILURE_H
#define NT_KERNELS_SUPPORT_FAILURE_H

#include "kernels/support/portable.h"

/* The values equal those of the public nt_status. */
typedef enum nt_failure_kind {
    NT_FAILED_NOTHING,
    NT_FAILED_MODEL,
    NT_FAILED_DATA,
    NT_FAILED_ARGUMENT,
    NT_FAILED_MEMORY,
    NT_FAILED_DEVICE,
    NT_FAILED_SYSTEM,
} nt_failure_kind;

typedef struct nt_failure {
    nt_failure_kind kind;
    char message[1024];
} nt_failure;

/* Where something was written. A line or column of 0 is unknown, and left out of messages. */
typedef struct nt_place {
    const char *file;
    size_t line;
    size_t column;
} nt_place;

#define NT_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* None of these allocate. Control characters in the message become '?'. */
void nt_failure_set(nt_failure *failure, nt_failure_kind kind, const nt_place *place,
                    const char *format, ...) NT_PRINTF(4);
void nt_failure_append(nt_failure *failure, const char *format, ...) NT_PRINTF(2);

/* These are false, so that a function can end with `return nt_fail(...)`. */
#define nt_fail(failure, kind, ...) (nt_failure_set(failure, kind, NULL, __VA_ARGS__), false)
#define nt_fail_at(failure, kind, place, ...)                                                      \
    (nt_failure_set(failure, kind, place, __VA_ARGS__), false)
#define nt_fail_model(failure, place, ...) nt_fail_at(failure, NT_FAILED_MODEL, place, __VA_ARGS__)
#define nt_fail_memory(failure) nt_fail(failure, NT_FAILED_MEMORY, "out of memory")

/* Ends a message whose subject is too large. It takes the need and the limit, in GB. */
#define NT_NEEDS_MEMORY " needs %.3g GB of memory, and the limit on this machine is %.3g GB"

#endif
