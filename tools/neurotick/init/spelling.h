/* Spells users' names so that they stay text: in YAML, in a comment, and for a shell. */
#ifndef NT_TOOLS_NEUROTICK_INIT_SPELLING_H
#define NT_TOOLS_NEUROTICK_INIT_SPELLING_H

#include <stdio.h>

#include "kernels/support/portable.h"

/* YAML can hold no other text. */
bool is_utf8(const char *text);

/* A scalar that reads back as `text`, which is UTF-8, in any place of a YAML file. */
void put_scalar(FILE *to, const char *text);

/* A list in brackets, on several lines if it is long. Those start with `indent` spaces. */
void put_list(FILE *to, const char *const *items, size_t count, int indent);

/* Text for within one line. What could end the line or steer a terminal becomes '?'. */
void put_inert(FILE *to, const char *text);

/* One word that a shell takes as it is, on one line. */
void put_shell_word(FILE *to, const char *word);

/* The shortest exact spelling of a duration, such as 250us or 60Hz. */
typedef struct duration_text {
    char text[32];
} duration_text;
duration_text spell_duration(int64_t nanoseconds);

#endif
