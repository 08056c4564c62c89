/* What each forecast node has learned, for the end of a run. Of a batch, it is the first stream's.
 */
#ifndef NT_TOOLS_NEUROTICK_EXPLANATIONS_H
#define NT_TOOLS_NEUROTICK_EXPLANATIONS_H

#include <jansson.h>
#include <neurotick/neurotick.h>
#include <stdio.h>

void print_explanations(nt_engine *engine, FILE *to);

/* Adds the key "forecasts", if there are any. False when out of memory. */
bool add_explanations(nt_engine *engine, json_t *all);

#endif
