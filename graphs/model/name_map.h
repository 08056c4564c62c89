/* Finds things by name, in a time that does not grow with their number. */
#ifndef NT_GRAPHS_MODEL_NAME_MAP_H
#define NT_GRAPHS_MODEL_NAME_MAP_H

#include "graphs/model/names.h"

/* A zeroed map is empty and ready. */
typedef struct nt_name_map {
    nt_names names;
    void **items;
    size_t capacity;
} nt_name_map;

/* The first item of a name stays. False when out of memory. */
bool nt_name_map_add(nt_name_map *map, const char *name, void *item);

/* NULL if there is none. */
void *nt_name_map_find(const nt_name_map *map, const char *name, size_t length);

void nt_name_map_release(nt_name_map *map);

#endif
