/* Keeps a run from writing over a file that it also uses for something else. */
#ifndef NT_TOOLS_NEUROTICK_OVERWRITE_H
#define NT_TOOLS_NEUROTICK_OVERWRITE_H

#include "tools/neurotick/command.h"

/* Fails if `*written`, which is one of the request's fields, names such a file. A checkpoint may
 * replace the one that the run started from, since that stays as the previous one. */
bool check_overwrite(const request *r, const char *const *written, const nt_engine *engine,
                     nt_failure *failure);

#endif
