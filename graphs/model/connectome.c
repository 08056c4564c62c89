/* Looks up a connectome's neurons and groups. */
#include "graphs/model/connectome.h"

#include <string.h>

#include "graphs/model/suggest.h"

size_t nt_id_length(const char *id, size_t length) {
    size_t end = length;
    while (end && id[end - 1] == '0')
        --end;
    if (end == length || end < 2 || (id[end - 1] != '.' && id[end - 1] != ','))
        return length;
    const size_t sign = *id == '-';
    const size_t digits = strspn(id + sign, "0123456789");
    return digits && sign + digits == end - 1 ? end - 1 : length;
}

uint32_t nt_connectome_neuron(const nt_connectome *connectome, const char *id) {
    const size_t length = strlen(id);
    const uint32_t neuron = nt_names_find(&connectome->ids, id, length);
    return neuron != NT_NO_NAME ? neuron
                                : nt_names_find(&connectome->ids, id, nt_id_length(id, length));
}

const nt_neuron_group *nt_connectome_group(const nt_connectome *connectome, const char *name,
                                           nt_failure_kind kind, const nt_place *place,
                                           nt_failure *failure) {
    const uint32_t number = nt_names_find(&connectome->group_names, name, strlen(name));
    if (number != NT_NO_NAME)
        return &connectome->groups[number];
    nt_suggestion suggestion = {.unknown = name};
    for (size_t i = 0; i < connectome->group_count; ++i)
        nt_suggestion_offer(&suggestion, connectome->groups[i].name);
    nt_failure_set(failure, kind, place, "unknown group '%s'", name);
    nt_suggestion_append(&suggestion, failure);
    return NULL;
}
