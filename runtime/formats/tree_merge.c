/* YAML's merge key. A map's own entries win, and then those of the maps under `<<`, in order. */
#include <string.h>

#include "graphs/model/names.h"
#include "runtime/formats/tree.h"

static size_t find_merge_key(const nt_tree *map) {
    size_t at = 0;
    while (at < map->count && (map->keys[at]->quoted || strcmp(map->keys[at]->text, "<<") != 0))
        ++at;
    return at;
}

static void append(nt_tree *to, const nt_tree *from, size_t index) {
    to->keys[to->count] = from->keys[index];
    to->items[to->count++] = from->items[index];
}

/* Notes the keys of `from` as seen, and with `to` appends the entries of those that were not. */
static bool take_unseen(nt_names *seen, const nt_tree *from, nt_tree *to) {
    for (size_t i = 0; i < from->count; ++i) {
        const uint32_t known = seen->count;
        const char *key = from->keys[i]->text;
        const uint32_t number = nt_names_add(seen, key, strlen(key));
        if (number == NT_NO_NAME)
            return false;
        if (to && number == known)
            append(to, from, i);
    }
    return true;
}

bool nt_tree_merge(nt_tree *map, nt_pool *pool, nt_failure *failure) {
    const size_t at = find_merge_key(map);
    if (at == map->count)
        return true;
    const nt_tree own = *map;
    const nt_tree *sources = own.items[at];
    size_t room = own.count;
    for (size_t i = 0; i < nt_tree_list_count(sources); ++i) {
        const nt_tree *source = nt_tree_list_item(sources, i);
        if (source->kind != NT_TREE_MAP)
            return nt_fail_model(failure, &own.keys[at]->place,
                                 "'<<' takes a mapping, or a list of them, as in `<<: *name`");
        room += source->count;
    }
    map->items = nt_pool_take(pool, 2 * room, sizeof(nt_tree *));
    if (!map->items)
        return nt_fail_memory(failure);
    map->keys = map->items + room;
    map->count = 0;
    nt_names seen = {0};
    bool merged = take_unseen(&seen, &own, NULL);
    for (size_t i = 0; i < at; ++i)
        append(map, &own, i);
    for (size_t i = 0; merged && i < nt_tree_list_count(sources); ++i)
        merged = take_unseen(&seen, nt_tree_list_item(sources, i), map);
    for (size_t i = at + 1; i < own.count; ++i)
        append(map, &own, i);
    nt_names_release(&seen);
    return merged || nt_fail_memory(failure);
}
