/* A set of names, with an item for each. */
#include "graphs/model/name_map.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/support/memory.h"

bool nt_name_map_add(nt_name_map *map, const char *name, void *item) {
    const uint32_t next = map->names.count;
    if (!nt_reserve(&map->items, &map->capacity, (size_t)next + 1, sizeof item))
        return false;
    map->items[next] = item;
    return nt_names_add(&map->names, name, strlen(name)) != NT_NO_NAME;
}

void *nt_name_map_find(const nt_name_map *map, const char *name, size_t length) {
    const uint32_t number = nt_names_find(&map->names, name, length);
    return number == NT_NO_NAME ? NULL : map->items[number];
}

void nt_name_map_release(nt_name_map *map) {
    nt_names_release(&map->names);
    free(map->items);
    *map = (nt_name_map){0};
}
