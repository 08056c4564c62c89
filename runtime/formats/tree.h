/* A YAML document as a tree that remembers where each node stood. */
#ifndef NT_RUNTIME_FORMATS_TREE_H
#define NT_RUNTIME_FORMATS_TREE_H

#include <stdio.h>

#include "kernels/support/failure.h"
#include "kernels/support/memory.h"

typedef enum nt_tree_kind {
    NT_TREE_SCALAR,
    NT_TREE_LIST,
    NT_TREE_MAP
} nt_tree_kind;

/* Aliases share nodes, so a tree is never changed once it is built. */
typedef struct nt_tree nt_tree;
struct nt_tree {
    nt_tree_kind kind;
    nt_place place;
    const char *text;     /* a scalar's */
    bool quoted;          /* or tagged as text, so it is no null and no merge key */
    uint32_t text_column; /* where `text` starts, if it stands on one line just as it is; else 0 */
    bool aliased;         /* an alias stands for it */
    size_t count;
    const nt_tree **items; /* a list's items, or a map's values */
    const nt_tree **keys;  /* a map's: distinct scalars */
    size_t weight;         /* its nodes, with aliases expanded */
};

/* Parses one document into `pool`, with its merge keys (`<<`) resolved. With `positions` false,
 * places name only the `file`. */
const nt_tree *nt_tree_parse(const char *text, size_t length, const char *file, bool positions,
                             nt_pool *pool, nt_failure *failure);

/* For the parser: replaces a map's merge key by the entries that the map lacks. */
bool nt_tree_merge(nt_tree *map, nt_pool *pool, nt_failure *failure);

/* NULL if the map lacks the key. */
const nt_tree *nt_tree_get(const nt_tree *map, const char *key);

/* `null`, `Null`, `NULL`, `~` or nothing, which counts as leaving the key out. */
bool nt_tree_is_null(const nt_tree *tree);

/* "a list", "a mapping" or "a single value". */
const char *nt_tree_kind_name(const nt_tree *tree);

/* A list's items, or anything else as a list of one. */
static inline size_t nt_tree_list_count(const nt_tree *tree) {
    return tree->kind == NT_TREE_LIST ? tree->count : 1;
}

static inline const nt_tree *nt_tree_list_item(const nt_tree *tree, size_t index) {
    return tree->kind == NT_TREE_LIST ? tree->items[index] : tree;
}

/* Writes it on one line, in flow style. */
void nt_tree_print(const nt_tree *tree, FILE *to);

/* The length of the key at `step` within an assignment's path. */
size_t nt_path_step_length(const char *assignment, const char *step);

/* What an assignment's path names, or NULL. */
const nt_tree *nt_tree_at(const nt_tree *root, const char *assignment);

/* These two may be NULL. */
bool nt_tree_equal(const nt_tree *a, const nt_tree *b);

#endif
