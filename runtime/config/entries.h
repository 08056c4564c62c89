/* A checked model as a flat list of dotted paths and values, with its defaults filled in. Two of
 * them show what an edit changed. */
#ifndef NT_RUNTIME_CONFIG_ENTRIES_H
#define NT_RUNTIME_CONFIG_ENTRIES_H

#include "graphs/model/keys.h"
#include "graphs/model/names.h"
#include "kernels/support/memory.h"

typedef struct nt_entry {
    const char *text; /* NULL for a mapping, and for a key that is left out and has no default */
    uint64_t digest;  /* of its value, however that is spelt; 0 with no text */
    unsigned flags;   /* its key's */
    bool given;
    nt_place place;
} nt_entry;

/* A zeroed list is empty and ready. It points into the records that it was made from. */
typedef struct nt_entries {
    nt_names paths;
    nt_entry *items; /* numbered as the paths are */
    size_t capacity;
    nt_pool pool;
    bool exhausted; /* an addition ran out of memory */
} nt_entries;

void nt_entries_add(nt_entries *entries, const char *path, nt_entry entry);

/* `prefix` is empty, or a path. */
void nt_entries_add_record(nt_entries *entries, const char *prefix, const nt_key_table *table,
                           const void *record);

/* Adds a node and its op, and returns the prefix for its keys. */
const char *nt_entries_add_node(nt_entries *entries, const char *name, const char *op,
                                nt_place place);

/* NULL if there is none. */
const nt_entry *nt_entries_find(const nt_entries *entries, const char *path);

/* Equal for two lists that differ only in the values of live keys. */
uint64_t nt_entries_structure(const nt_entries *entries);

void nt_entries_release(nt_entries *entries);

#endif
