/* A list of named entries, such as losses, that any thread can read through edits. It has an entry
 * for each name that there has been, and those of the present model are marked as listed. */
#ifndef NT_RUNTIME_STATS_NAMED_LIST_H
#define NT_RUNTIME_STATS_NAMED_LIST_H

#include <stdatomic.h>

#include "kernels/support/memory.h"

/* The first field of each struct that a list holds. */
typedef struct nt_named_entry nt_named_entry;
struct nt_named_entry {
    _Atomic(nt_named_entry *) next;
    const char *name;
    atomic_bool listed;
    bool chosen; /* to be listed */
};

/* A zeroed list is empty and ready. Release its pool. */
typedef struct nt_named_list {
    _Atomic(nt_named_entry *) first;
    nt_pool pool;
} nt_named_list;

/* The entry of that name, or else a new one of `size` zeroed bytes. NULL when out of memory. */
void *nt_named_list_find(nt_named_list *list, const char *name, size_t size);

/* For the ticking thread: lists the entries that were marked `chosen` since the last call, and no
 * others. */
void nt_named_list_relist(nt_named_list *list);

/* NULL past the last that is listed. */
const void *nt_named_list_at(const nt_named_list *list, size_t index);

#endif
