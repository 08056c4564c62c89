/* Ends an error about an unknown name with the nearest known one, or else with the choices. */
#ifndef NT_GRAPHS_MODEL_SUGGEST_H
#define NT_GRAPHS_MODEL_SUGGEST_H

#include "kernels/support/failure.h"

#define NT_SUGGESTION_LISTED 12

/* Start with `{.unknown = name}` and offer every known name. They must outlive it. */
typedef struct nt_suggestion {
    const char *unknown;
    const char *best;
    size_t best_distance;
    size_t offered;
    const char *listed[NT_SUGGESTION_LISTED];
} nt_suggestion;

void nt_suggestion_offer(nt_suggestion *suggestion, const char *known);

void nt_suggestion_append(const nt_suggestion *suggestion, nt_failure *failure);

/* The position of the unknown name among `choices`, which end with NULL; or else -1, with all of
 * them offered. */
int nt_suggestion_find(nt_suggestion *suggestion, const char *const *choices);

/* Sets the failure, appends the suggestion, and is false. */
#define nt_fail_suggesting(failure, kind, place, suggestion, ...)                                  \
    (nt_failure_set(failure, kind, place, __VA_ARGS__), nt_suggestion_append(suggestion, failure), \
     false)

#endif
