/* What `neurotick run` prints at its end: a table on stderr, or JSON on stdout. */
#ifndef NT_TOOLS_NEUROTICK_SUMMARY_H
#define NT_TOOLS_NEUROTICK_SUMMARY_H

#include "tools/neurotick/loss_curves.h"

void print_summary(nt_engine *engine, const loss_curves *curves, double seconds, FILE *to);
bool print_summary_json(nt_engine *engine, const loss_curves *curves, double seconds,
                        nt_failure *failure);

#endif
