/* The memory that one thing may take. Linux hands out more than it has, and later kills the
 * process. */
#ifndef NT_RUNTIME_SYSTEM_MACHINE_MEMORY_H
#define NT_RUNTIME_SYSTEM_MACHINE_MEMORY_H

#include "kernels/support/failure.h"

/* Two fifths of the machine's, or of its container's, since loading holds two copies for a while.
 */
size_t nt_memory_limit(void);

/* Fails if `what` needs more than that. */
bool nt_check_memory(double bytes, nt_failure_kind kind, const nt_place *place, const char *what,
                     nt_failure *failure);

#endif
