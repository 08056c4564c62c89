/* Finds the nearest name by edit distance. */
#include "graphs/model/suggest.h"

#include <string.h>

#include "kernels/support/text.h"

#define LONGEST 64

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t rows[3][LONGEST + 1] = {{0}};
    for (size_t j = 0; j <= b_length; ++j)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; ++i) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; ++j) {
            size_t changed = above[j - 1] + (nt_lower(a[i - 1]) != nt_lower(b[j - 1]));
            row[j] = nt_min_size(changed, nt_min_size(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = nt_min_size(row[j], rows[(i + 1) % 3][j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void nt_suggestion_offer(nt_suggestion *suggestion, const char *known) {
    if (suggestion->offered < NT_SUGGESTION_LISTED)
        suggestion->listed[suggestion->offered] = known;
    ++suggestion->offered;
    size_t length = strlen(suggestion->unknown);
    size_t known_length = strlen(known);
    if (length > LONGEST || known_length > LONGEST)
        return;
    size_t distance = edit_distance(suggestion->unknown, length, known, known_length);
    bool near = distance <= nt_min_size((length + 1) / 3, 3);
    bool part = length >= 3 && known_length >= 3 &&
                (strstr(known, suggestion->unknown) || strstr(suggestion->unknown, known));
    if ((near || part) && (!suggestion->best || distance < suggestion->best_distance)) {
        suggestion->best = known;
        suggestion->best_distance = distance;
    }
}

int nt_suggestion_find(nt_suggestion *suggestion, const char *const *choices) {
    for (int i = 0; choices[i]; ++i) {
        if (strcmp(choices[i], suggestion->unknown) == 0)
            return i;
        nt_suggestion_offer(suggestion, choices[i]);
    }
    return -1;
}

void nt_suggestion_append(const nt_suggestion *suggestion, nt_failure *failure) {
    if (suggestion->best) {
        nt_failure_append(failure, " (did you mean '%s'?)", suggestion->best);
        return;
    }
    size_t listed = nt_min_size(suggestion->offered, NT_SUGGESTION_LISTED);
    for (size_t i = 0; i < listed; ++i)
        nt_failure_append(failure, "%s%s", i ? ", " : " (choose from: ", suggestion->listed[i]);
    if (suggestion->offered > listed)
        nt_failure_append(failure, " and %zu more", suggestion->offered - listed);
    nt_failure_append(failure, listed ? ")" : " (there are none)");
}
