/* Sorts edges and ids in a time that grows with their number, and no faster. */
#ifndef NT_RUNTIME_CONNECTOME_SORT_H
#define NT_RUNTIME_CONNECTOME_SORT_H

#include "graphs/model/names.h"

typedef struct nt_sort_item {
    uint64_t key;
    union {
        double weight;
        uint32_t number;
    };
} nt_sort_item;

/* Stable, by ascending key. `scratch` has room for as many. */
void nt_sort(nt_sort_item *items, size_t count, nt_sort_item *scratch);

/* The first step of that. It gathers the items, stably, into NT_SORT_PARTS parts of ascending keys,
 * and notes where each ends. False if they are in order already. */
#define NT_SORT_PARTS 256
bool nt_sort_split(nt_sort_item *items, size_t count, nt_sort_item *scratch, size_t *ends);

/* The numbers of the names in ascending order, for the caller to free; NULL when out of memory. */
uint32_t *nt_order_by_bytes(const nt_names *names);

/* The same, but by value if all are integers. */
uint32_t *nt_order_ids(const nt_names *ids);

#endif
