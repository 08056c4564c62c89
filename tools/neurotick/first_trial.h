/* The number by which a recording knows the first trial of a batch. */
#ifndef NT_TOOLS_NEUROTICK_FIRST_TRIAL_H
#define NT_TOOLS_NEUROTICK_FIRST_TRIAL_H

#include <neurotick/neurotick.h>

/* The `trial` with which a single run of the node would give its stream 0. It blocks. Without a
 * batch, it is 0. */
int64_t first_trial(nt_engine *engine, const char *node);

#endif
