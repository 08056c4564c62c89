/* Looks up a connectome's groups. */
#include "graphs/connectome.h"

#include <string.h>

#include "graphs/suggest.h"

const nt_neuron_group *nt_connectome_group(const nt_connectome *connectome, const char *name,
                                           nt_failure_kind kind, const nt_place *place,
                                           nt_failure *failure) {
    for (size_t i = 0; i < connectome->group_count; ++i) {
        if (strcmp(connectome->groups[i].name, name) == 0)
            return &connectome->groups[i];
    }
    nt_suggestion suggestion = {.unknown = name};
    for (size_t i = 0; i < connectome->group_count; ++i)
        nt_suggestion_offer(&suggestion, connectome->groups[i].name);
    nt_failure_set(failure, kind, place, "unknown group '%s'", name);
    nt_suggestion_append(&suggestion, failure);
    return NULL;
}
