/* A set of strings, numbered in the order they were added. */
#ifndef NT_GRAPHS_MODEL_NAMES_H
#define NT_GRAPHS_MODEL_NAMES_H

#include "kernels/support/portable.h"

#define NT_NO_NAME UINT32_MAX

/* A zeroed set is empty and ready. */
typedef struct nt_names {
    uint32_t count;
    char *text; /* the names, each ended by NUL */
    size_t text_capacity;
    uint32_t *start; /* [count + 1] */
    size_t start_capacity;
    uint64_t *table; /* open addressing; 0 is free, else a name's hash above its number plus one */
    size_t table_size;
} nt_names;

typedef struct nt_name {
    const char *text;
    size_t length;
} nt_name;

/* Returns NT_NO_NAME if it is not there. */
uint32_t nt_names_find(const nt_names *names, const char *text, size_t length);

/* Returns the name's number, old or new, or NT_NO_NAME when out of memory. */
uint32_t nt_names_add(nt_names *names, const char *text, size_t length);

/* Adds each in turn. In a large set this is quicker, since their cache misses overlap. False when
 * out of memory. */
bool nt_names_add_many(nt_names *names, const nt_name *added, size_t count, uint32_t *numbers);

/* Sizes the hash table for `count` names in all. False when out of memory. */
bool nt_names_reserve(nt_names *names, size_t count);

void nt_names_release(nt_names *names);

static inline const char *nt_names_text(const nt_names *names, uint32_t number) {
    return names->text + names->start[number];
}

static inline size_t nt_names_length(const nt_names *names, uint32_t number) {
    return names->start[number + 1] - names->start[number] - 1;
}

#endif
