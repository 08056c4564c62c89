/* Hands structs across the public API, to and from hosts that may be older or newer. */
#ifndef NT_RUNTIME_FORMATS_ABI_H
#define NT_RUNTIME_FORMATS_ABI_H

#include <neurotick/neurotick.h>

#include "kernels/support/failure.h"

/* Hands a failure, or a zeroed one for none, to a host whose `error` may be NULL. */
nt_status nt_write_error(const nt_failure *failure, nt_error *error);

/* Fills the host's struct, which may be older or newer than ours. */
void nt_write_sized(void *theirs, size_t their_size, const void *ours, size_t our_size);

/* Copies a struct that starts with its size over a zeroed one of today's size. */
bool nt_read_sized(void *ours, size_t our_size, const void *theirs, const char *name,
                   nt_failure *failure);

#endif
