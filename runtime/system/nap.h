/* The short sleep of a thread that polls. */
#ifndef NT_RUNTIME_SYSTEM_NAP_H
#define NT_RUNTIME_SYSTEM_NAP_H

#include <stdint.h>
#include <time.h>

/* For less than a second. A signal may end it early. */
static inline void nt_nap(int64_t duration_ns) {
    nanosleep(&(struct timespec){.tv_nsec = duration_ns}, NULL);
}

#endif
