/* Applies "dotted.path=value" to a tree. The nodes along the path are copied, so that what an
 * alias shares elsewhere stays as it is. */
#include "runtime/config/override.h"

#include <string.h>

#include "graphs/model/suggest.h"
#include "runtime/config/ports.h"
#include "runtime/formats/number.h"

#define MAX_STEPS 32

typedef struct override {
    nt_place place;
    const nt_tree *value;
    const char *steps[MAX_STEPS];
    size_t step_count;
    nt_pool *pool;
    nt_failure *failure;
} override;

/* A copy with room for one more entry. A missing or null `tree` becomes an empty map. */
static nt_tree *copy_with_room(const override *o, const nt_tree *tree) {
    size_t count = tree ? tree->count : 0;
    nt_tree *copy = nt_pool_take(o->pool, 1, sizeof *copy);
    const nt_tree **entries = nt_pool_take(o->pool, 2 * (count + 1), sizeof(nt_tree *));
    if (!copy || !entries) {
        (void)nt_fail_memory(o->failure);
        return NULL;
    }
    *copy =
        tree && !nt_tree_is_null(tree) ? *tree : (nt_tree){.kind = NT_TREE_MAP, .place = o->place};
    for (size_t i = 0; i < count; ++i) {
        entries[i] = tree->items[i];
        entries[count + 1 + i] = tree->keys ? tree->keys[i] : NULL;
    }
    copy->items = entries;
    copy->keys = copy->kind == NT_TREE_MAP ? entries + count + 1 : NULL;
    return copy;
}

static bool find_in_list(const override *o, const nt_tree *list, const char *step, size_t *index) {
    int64_t number = 0;
    if (!nt_parse_integer(step, &number) || number < 0 || (size_t)number >= list->count)
        return nt_fail_model(o->failure, &o->place,
                             "'%s' is not a position in a list of %zu; they count from 0", step,
                             list->count);
    *index = (size_t)number;
    return true;
}

static bool find_in_map(const override *o, nt_tree *map, size_t depth, size_t *index) {
    const char *step = o->steps[depth];
    nt_suggestion suggestion = {.unknown = step};
    for (*index = 0; *index < map->count; ++*index) {
        if (strcmp(map->keys[*index]->text, step) == 0)
            return true;
        nt_suggestion_offer(&suggestion, map->keys[*index]->text);
    }
    /* One key cannot make a whole node or input, so this is a slip in its name. */
    if (depth == 1 && o->step_count > 2 &&
        (strcmp(o->steps[0], "nodes") == 0 || strcmp(o->steps[0], "inputs") == 0))
        return nt_fail_suggesting(o->failure, NT_FAILED_MODEL, &o->place, &suggestion,
                                  "there is no '%s' in '%s'", step, o->steps[0]);
    nt_tree *key = nt_pool_take(o->pool, 1, sizeof *key);
    if (!key)
        return nt_fail_memory(o->failure);
    *key = (nt_tree){.place = o->place, .text = step};
    map->keys[map->count++] = key;
    return true;
}

/* `x: 3` among the inputs is short for `x: {size: 3}`, and an output's value is its `from`. */
static const nt_tree *spelt_out(const override *o, const nt_tree *tree, size_t depth) {
    const bool input = strcmp(o->steps[0], "inputs") == 0;
    if (depth != 2 || !tree || tree->kind != NT_TREE_SCALAR || nt_tree_is_null(tree) ||
        (!input && strcmp(o->steps[0], "outputs") != 0))
        return tree;
    nt_tree *map = copy_with_room(o, NULL);
    nt_tree *key = nt_pool_take(o->pool, 1, sizeof *key);
    if (!map || !key)
        return tree;
    *key = (nt_tree){.place = tree->place,
                     .text = (input ? nt_input_keys : nt_output_keys).keys[0].name};
    map->place = tree->place;
    map->keys[0] = key;
    map->items[map->count++] = tree;
    return map;
}

static const nt_tree *apply(const override *o, const nt_tree *tree, size_t depth) {
    if (depth == o->step_count)
        return o->value;
    nt_tree *copy = copy_with_room(o, spelt_out(o, tree, depth));
    if (!copy)
        return NULL;
    if (copy->kind == NT_TREE_SCALAR) {
        nt_failure_set(o->failure, NT_FAILED_MODEL, &o->place,
                       "'%s' is a single value, with no '%s' inside",
                       depth ? o->steps[depth - 1] : "the model", o->steps[depth]);
        return NULL;
    }
    size_t index = 0;
    if (!(copy->keys ? find_in_map(o, copy, depth, &index)
                     : find_in_list(o, copy, o->steps[depth], &index)))
        return NULL;
    copy->items[index] = apply(o, copy->items[index], depth + 1);
    return copy->items[index] ? copy : NULL;
}

static bool parse(override *o, const char *assignment) {
    size_t length = strcspn(assignment, "=");
    char *path = nt_pool_text(o->pool, assignment, length);
    o->place.file = nt_pool_format(o->pool, "override '%.200s'", assignment);
    if (!path || !o->place.file)
        return nt_fail_memory(o->failure);
    if (!assignment[length])
        return nt_fail_model(o->failure, &o->place,
                             "write it as PATH=VALUE, such as nodes.brain.threshold=1.2");
    for (size_t at = 0; at <= length; ++at) {
        const char *step = path + at;
        at += nt_path_step_length(assignment, assignment + at);
        path[at] = '\0';
        if (!*step || o->step_count == MAX_STEPS)
            return nt_fail_model(o->failure, &o->place, "a path is 1 to 32 keys joined by dots");
        o->steps[o->step_count++] = step;
    }
    const char *value = assignment + length + 1;
    o->value = nt_tree_parse(value, strlen(value), o->place.file, false, o->pool, o->failure);
    return o->value;
}

const nt_tree *nt_tree_override(const nt_tree *root, const char *assignment, nt_pool *pool,
                                nt_failure *failure) {
    override o = {.pool = pool, .failure = failure};
    return parse(&o, assignment) ? apply(&o, root, 0) : NULL;
}
