/* A list that only grows, so that its readers need no lock. */
#include "runtime/engine/roster.h"

#include <string.h>

void *nt_roster_find(nt_roster *roster, const char *name, size_t size) {
    _Atomic(nt_member *) *link = &roster->first;
    for (nt_member *member = *link; member; link = &member->next, member = *link) {
        if (strcmp(member->name, name) == 0)
            return member;
    }
    nt_member *member = nt_pool_take(&roster->pool, 1, size);
    const char *own_name = nt_pool_format(&roster->pool, "%s", name);
    if (!member || !own_name)
        return NULL;
    member->name = own_name;
    *link = member;
    return member;
}

void nt_roster_relist(nt_roster *roster) {
    for (nt_member *member = roster->first; member; member = member->next) {
        member->listed = member->chosen;
        member->chosen = false;
    }
}

const void *nt_roster_at(const nt_roster *roster, size_t index) {
    const nt_member *member = roster->first;
    while (member && (!member->listed || index--))
        member = member->next;
    return member;
}
