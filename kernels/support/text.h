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

/* In so many bytes of UTF-8. */
static inline size_t nt_count_characters(const char *text, size_t bytes) {
    size_t count = 0;
    for (size_t i = 0; i < bytes; ++i)
        count += (text[i] & 0xc0) != 0x80;
    return count;
}

#endif
