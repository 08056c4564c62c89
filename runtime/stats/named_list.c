/* Finds and adds entries. None is ever removed, so readers need no lock. */
#include "runtime/stats/named_list.h"

#include <string.h>

void *nt_named_list_find(nt_named_list *list, const char *name, size_t size) {
    _Atomic(nt_named_entry *) *link = &list->first;
    for (nt_named_entry *entry = *link; entry; link = &entry->next, entry = *link) {
        if (strcmp(entry->name, name) == 0)
            return entry;
    }
    nt_named_entry *entry = nt_pool_take(&list->pool, 1, size);
    const char *own_name = nt_pool_format(&list->pool, "%s", name);
    if (!entry || !own_name)
        return NULL;
    entry->name = own_name;
    *link = entry;
    return entry;
}

void nt_named_list_relist(nt_named_list *list) {
    for (nt_named_entry *entry = list->first; entry; entry = entry->next) {
        entry->listed = entry->chosen;
        entry->chosen = false;
    }
}

const void *nt_named_list_at(const nt_named_list *list, size_t index) {
    const nt_named_entry *entry = list->first;
    while (entry && (!entry->listed || index--))
        entry = entry->next;
    return entry;
}
