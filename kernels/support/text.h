/* Letter case, for ASCII alone and whatever the host's locale. */
#ifndef NT_KERNELS_SUPPORT_TEXT_H
#define NT_KERNELS_SUPPORT_TEXT_H

#include <stdbool.h>

static inline int nt_lower(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static inline bool nt_same_ignoring_case(const char *a, const char *b) {
    for (; *a && nt_lower(*a) == nt_lower(*b); ++a)
        ++b;
    return *a == *b;
}

#endif
