/* Pinning, medians and the head of a result. */
#include "tools/neurotick/bench/timing.h"

#include <stdlib.h>

#include "runtime/engine/engine.h"
#include "tools/neurotick/console.h"

#define WARM_LAUNCHES 3
#define TIMED_LAUNCHES 31

bool bench_enter(nt_realtime *realtime, const request *r, const nt_engine *engine,
                 nt_failure *failure) {
    const nt_run_options options = request_run_options(r);
    *realtime = (nt_realtime){.pin = options.pin,
                              .cpu = options.cpu,
                              .priority = options.priority,
                              .lock_memory = options.lock_memory,
                              .workers = engine->hardware.workers};
    return nt_realtime_enter(realtime, failure);
}

static int compare_times(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

double bench_median_us(int64_t *times_ns, size_t count) {
    qsort(times_ns, count, sizeof *times_ns, compare_times);
    const int64_t median = times_ns[count / 2];
    return (double)median / 1000;
}

bool bench_time_steps(nt_engine *engine, nt_steps *steps, nt_arena *tables, double *median_us,
                      nt_failure *failure) {
    nt_backend *backend = engine->backend;
    int64_t times[WARM_LAUNCHES + TIMED_LAUNCHES] = {0};
    const bool timed = (!tables->exhausted || nt_fail_memory(failure)) &&
                       backend->calls->place(backend, tables, failure) &&
                       backend->calls->time(backend, steps, times, NT_COUNT(times), failure);
    *median_us = bench_median_us(times + WARM_LAUNCHES, TIMED_LAUNCHES);
    backend->calls->release(backend, tables);
    nt_arena_release(tables);
    nt_steps_release(steps);
    return timed;
}

void bench_print_json_head(const char *name, const nt_engine *engine) {
    printf("{");
    print_text_json(stdout, "case", name);
    printf(", ");
    print_text_json(stdout, "backend", nt_describe(engine)->backend);
    printf(", ");
    print_text_json(stdout, "device", nt_describe(engine)->device);
    printf(", ");
}
