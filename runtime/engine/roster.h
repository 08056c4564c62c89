/* Named statistics that belong to the engine, so that any thread can read them through edits. There
 * is a member for each name that there has been, and those of the present model are listed. */
#ifndef NT_RUNTIME_ENGINE_ROSTER_H
#define NT_RUNTIME_ENGINE_ROSTER_H

#include <stdatomic.h>

#include "kernels/support/memory.h"

/* The first field of a member. */
typedef struct nt_member nt_member;
struct nt_member {
    _Atomic(nt_member *) next;
    const char *name;
    atomic_bool listed;
    bool chosen; /* to be listed */
};

/* A zeroed roster is empty and ready. Release its pool. */
typedef struct nt_roster {
    _Atomic(nt_member *) first;
    nt_pool pool;
} nt_roster;

/* The member of that name, or else a new one of `size` zeroed bytes. NULL when out of memory. */
void *nt_roster_find(nt_roster *roster, const char *name, size_t size);

/* For the ticking thread: lists those that it has chosen since the last call, and no others. */
void nt_roster_relist(nt_roster *roster);

/* NULL past the last that is listed. */
const void *nt_roster_at(const nt_roster *roster, size_t index);

#endif
