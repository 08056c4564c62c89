/* Reads a file of `bench --json`, and gathers the repeated runs of each row. */
#ifndef NT_TOOLS_NEUROTICK_BENCH_RESULTS_H
#define NT_TOOLS_NEUROTICK_BENCH_RESULTS_H

#include <jansson.h>

#include "kernels/support/failure.h"

/* Returns {row's title: {figure's name: [its value at each run, ascending]}}, with rows and figures
 * in the file's order. The caller releases it. NULL with a failure. */
json_t *bench_read_results(const char *path, nt_failure *failure);

#endif
