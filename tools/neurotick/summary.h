/* What `neurotick run` prints at its end: a table on stderr, or JSON on stdout. */
#ifndef NT_TOOLS_NEUROTICK_SUMMARY_H
#define NT_TOOLS_NEUROTICK_SUMMARY_H

#include "tools/neurotick/forecast_scores.h"
#include "tools/neurotick/loss_curves.h"

/* `start` has the forecasts' scores from before the first tick. */
void print_summary(nt_engine *engine, const loss_curves *curves, const forecast_scores *start,
                   double seconds, FILE *to);
bool print_summary_json(nt_engine *engine, const loss_curves *curves, const forecast_scores *start,
                        double seconds, nt_failure *failure);

#endif
