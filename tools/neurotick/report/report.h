/* `run --report`: gathers a run in fixed memory, and writes one page when it ends. */
#ifndef NT_TOOLS_NEUROTICK_REPORT_REPORT_H
#define NT_TOOLS_NEUROTICK_REPORT_REPORT_H

#include "tools/neurotick/csv_file.h"
#include "tools/neurotick/loss_curves.h"
#include "tools/neurotick/report/section.h"

#define REPORT_SECTIONS 5

/* Starts zeroed, and does not move. */
typedef struct run_report {
    csv_file file;
    report_context context;
    void *states[REPORT_SECTIONS];
    uint64_t first_tick;
} run_report;

/* How the run went. */
typedef struct run_outcome {
    const request *r;
    const loss_curves *curves;
    double seconds;
    const char *log_notes; /* whole lines */
    const char *failure;   /* what ended it, or NULL */
} run_outcome;

/* Needs report_close whatever it returns. It makes taps, so it comes before the first tick. */
bool report_open(run_report *self, nt_engine *engine, const request *r, nt_failure *failure);

/* For the ticking thread, after act. It allocates nothing, and its work does not grow with the run.
 */
void report_take(run_report *self);

/* Writes the page, unless the run failed before its first tick. */
bool report_close(run_report *self, const run_outcome *outcome, nt_failure *failure);

#endif
