/* Compares names whatever their case and punctuation. */
#ifndef NT_RUNTIME_CONNECTOME_WORDS_H
#define NT_RUNTIME_CONNECTOME_WORDS_H

#include <stdbool.h>

/* Whether two names have the same letters and digits, in any case: `Root ID` and `root_id`. */
bool nt_same_words(const char *a, const char *b);

/* The same for any of `names`, which end with NULL. */
bool nt_is_among(const char *text, const char *const *names);

#endif
