/* Compares names letter by letter, skipping punctuation. */
#include "runtime/connectome/words.h"

#include <string.h>

#include "kernels/support/text.h"

static const char *skip_punctuation(const char *c) {
    while (*c && strchr(" _-.:/?<>#()", *c))
        ++c;
    return c;
}

bool nt_same_words(const char *a, const char *b) {
    for (;; ++a, ++b) {
        a = skip_punctuation(a);
        b = skip_punctuation(b);
        if (nt_lower(*a) != nt_lower(*b))
            return false;
        if (!*a)
            return true;
    }
}

bool nt_is_among(const char *text, const char *const *names) {
    while (*names && !nt_same_words(text, *names))
        ++names;
    return *names;
}
