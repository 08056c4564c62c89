/* Says why a run did not learn from some ticks, or changed or dropped some samples. */
#ifndef NT_TOOLS_NEUROTICK_TROUBLES_H
#define NT_TOOLS_NEUROTICK_TROUBLES_H

#include <stdio.h>

#include <neurotick/neurotick.h>

/* A line for each cause, and nothing for a sound run. */
void print_troubles(const nt_engine *engine, FILE *to);

#endif
