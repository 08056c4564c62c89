/* Copies as much of a struct as both sides know. */
#include "runtime/formats/abi.h"

#include <string.h>

_Static_assert(+NT_ERROR_SYSTEM == +NT_FAILED_SYSTEM, "statuses are failure kinds");
_Static_assert(sizeof(((nt_error *)0)->message) == sizeof(((nt_failure *)0)->message),
               "messages are copied whole");

bool nt_read_sized(void *ours, size_t our_size, const void *theirs, const char *name,
                   nt_failure *failure) {
    memset(ours, 0, our_size);
    if (!theirs)
        return true;
    size_t size = *(const size_t *)theirs;
    if (size < sizeof size || size > 4096)
        return nt_fail(failure, NT_FAILED_ARGUMENT, "set the field 'size' to sizeof(%s)", name);
    for (size_t i = our_size; i < size; ++i) {
        if (((const char *)theirs)[i])
            return nt_fail(failure, NT_FAILED_ARGUMENT,
                           "%s sets a field that neurotick %s does not have", name, NT_VERSION);
    }
    memcpy(ours, theirs, nt_min_size(size, our_size));
    return true;
}

nt_status nt_write_error(const nt_failure *failure, nt_error *error) {
    if (error) {
        error->status = (nt_status)failure->kind;
        memcpy(error->message, failure->message, sizeof error->message);
    }
    return (nt_status)failure->kind;
}

void nt_write_sized(void *theirs, size_t their_size, const void *ours, size_t our_size) {
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, nt_min_size(their_size, our_size));
}
