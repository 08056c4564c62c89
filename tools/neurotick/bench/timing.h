/* What the cases share in taking and reporting times. */
#ifndef NT_TOOLS_NEUROTICK_BENCH_TIMING_H
#define NT_TOOLS_NEUROTICK_BENCH_TIMING_H

#include "graphs/plan/steps.h"
#include "runtime/system/realtime.h"
#include "tools/neurotick/command.h"

/* Applies --cpu, --priority and --lock-memory, for a loop that is not nt_run's. Needs
 * nt_realtime_leave whatever it returns. */
bool bench_enter(nt_realtime *realtime, const request *r, const nt_engine *engine,
                 nt_failure *failure);

/* Also sorts them. */
double bench_median_us(int64_t *times_ns, size_t count);

/* The median of launches of these steps, after a few to warm up. Releases steps and tables. */
bool bench_time_steps(nt_engine *engine, nt_steps *steps, nt_arena *tables, double *median_us,
                      nt_failure *failure);

/* Opens a JSON object, up to the comma after the fields that every case has. Those say which row it
 * is; see results.c. */
void bench_print_json_head(const request *r, const nt_engine *engine);

#endif
