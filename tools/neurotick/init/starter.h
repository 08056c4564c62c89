/* A model that `init` is writing, and what its three writers share. */
#ifndef NT_TOOLS_NEUROTICK_INIT_STARTER_H
#define NT_TOOLS_NEUROTICK_INIT_STARTER_H

#include "tools/neurotick/command.h"
#include "tools/neurotick/init/spelling.h"

typedef struct starter {
    const request *r;
    const char *source; /* the user's file */
    const char *name;   /* of the model's file, for commands */
    const char *folder; /* in which that lies, or NULL if stdout is no file */
    FILE *to;           /* takes the model */
    char *text;
    size_t length;
    FILE *notes; /* takes whole lines for stderr, which are shown once the model is good */
    char *noted;
    size_t noted_length;
    nt_pool pool;
    nt_failure failure;
} starter;

/* Needs starter_release whatever it returns. */
bool starter_open(starter *s, const request *r);
void starter_release(starter *s);

/* Drops what was written so far. */
void starter_rewind(starter *s);

/* A data file as the model names it: from the model's folder if it lies within that, and otherwise
 * from the root. NULL if it fails. */
const char *starter_path(starter *s, const char *path);

/* A line of comment, after `indent` spaces. A doubt goes to stderr too. */
void starter_comment(starter *s, int indent, const char *format, ...) NT_PRINTF(3);
void starter_doubt(starter *s, int indent, const char *format, ...) NT_PRINTF(3);

/* Writes `neurotick run MODEL` and `words`, which end with NULL, as a comment and for stderr.
 * Each writer calls it before any doubt. */
void starter_suggest_run(starter *s, const char *const *words);

/* A path that no command takes for an option. NULL when out of memory. */
const char *starter_argument(starter *s, const char *path);

/* Adds the parts of `word`, between its commas. False when out of memory. */
bool starter_split(starter *s, const char *word, word_list *into);

/* These open a model on a CPU: `text` as the file `name`, or what was written so far. NULL with
 * `failure` if it is refused. */
nt_engine *starter_open_text(starter *s, const char *text, const char *name);
nt_engine *starter_try(starter *s);

/* Passes on the warnings of that engine. */
void starter_note_warnings(starter *s, const nt_engine *engine);

/* Shows that what was written opens, and passes on its warnings. */
bool starter_check(starter *s);

/* Each writes a whole model, and shows that it opens. */
bool write_forecast_model(starter *s);
bool write_policy_model(starter *s);
bool write_network_model(starter *s);

#endif
