/* A list of members beside a flag for each number. */
#include "runtime/connectome/number_set.h"

#include <stdlib.h>

#include "kernels/support/memory.h"
#include "runtime/connectome/sort.h"

bool nt_number_set_start(nt_number_set *set, uint32_t limit) {
    *set = (nt_number_set){.members = nt_allocate(limit, sizeof *set->members),
                           .has = nt_allocate(limit, sizeof *set->has)};
    return set->members && set->has;
}

void nt_number_set_release(nt_number_set *set) {
    free(set->members);
    free(set->has);
    *set = (nt_number_set){0};
}

bool nt_number_set_sort(nt_number_set *set) {
    uint32_t ascending = 1;
    while (ascending < set->count && set->members[ascending - 1] < set->members[ascending])
        ++ascending;
    if (ascending >= set->count)
        return true;
    nt_sort_item *items = nt_allocate(2 * (size_t)set->count, sizeof *items);
    if (!items)
        return false;
    for (uint32_t i = 0; i < set->count; ++i)
        items[i].key = set->members[i];
    nt_sort(items, set->count, items + set->count);
    for (uint32_t i = 0; i < set->count; ++i)
        set->members[i] = (uint32_t)items[i].key;
    free(items);
    return true;
}

void nt_number_set_clear(nt_number_set *set) {
    while (set->count)
        set->has[set->members[--set->count]] = false;
}
