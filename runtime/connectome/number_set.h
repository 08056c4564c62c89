/* A set of numbers below a limit, which costs as much to fill and empty as it has members. */
#ifndef NT_RUNTIME_CONNECTOME_NUMBER_SET_H
#define NT_RUNTIME_CONNECTOME_NUMBER_SET_H

#include "kernels/support/portable.h"

typedef struct nt_number_set {
    uint32_t *members; /* in the order in which they were added */
    uint32_t count;
    bool *has; /* [limit] */
} nt_number_set;

/* False when out of memory. It needs nt_number_set_release either way. */
bool nt_number_set_start(nt_number_set *set, uint32_t limit);
void nt_number_set_release(nt_number_set *set);

static inline void nt_number_set_add(nt_number_set *set, uint32_t number) {
    if (!set->has[number])
        set->members[set->count++] = number;
    set->has[number] = true;
}

/* Puts the members in ascending order. False when out of memory. */
bool nt_number_set_sort(nt_number_set *set);
void nt_number_set_clear(nt_number_set *set);

#endif
