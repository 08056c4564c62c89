/* Finds the neurons whose columns have the values that a group asks for. */
#ifndef NT_RUNTIME_CONNECTOME_MATCH_H
#define NT_RUNTIME_CONNECTOME_MATCH_H

#include "runtime/connectome/draft.h"
#include "runtime/connectome/number_set.h"
#include "runtime/formats/tree.h"

typedef struct nt_matcher {
    nt_draft *draft;
    const nt_connectome *connectome;
    struct nt_value_index *columns; /* numbered as the draft's */
    size_t unmatched;               /* values that no neuron has */
    nt_name_list unsuggested;       /* the later of these, which share one warning */
} nt_matcher;

/* It needs nt_matcher_finish whatever it returns. */
bool nt_matcher_start(nt_matcher *matcher, nt_draft *draft, const nt_connectome *connectome);
void nt_matcher_finish(nt_matcher *matcher);

/* Adds to `chosen` the neurons that match in every column of `map`, which defines `group`. */
bool nt_matcher_choose(nt_matcher *matcher, const nt_tree *map, const char *group,
                       nt_number_set *chosen);

/* The values of one column's match: its own, or those under `prefix` or `exactly`. */
const nt_tree *nt_match_values(const nt_tree *match);

/* Says that no neuron has the value, and offers the nearest of `known`. It is false. */
bool nt_fail_unmatched(nt_failure *failure, const nt_place *place, const char *value,
                       const nt_names *known, const char *column);

#endif
