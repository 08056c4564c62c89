/* Pinning, medians and the head of a result. */
#include "tools/neurotick/bench/timing.h"

#include <stdlib.h>

#include "runtime/engine/engine.h"
#include "runtime/formats/json.h"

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

/* Takes over `value`. */
static void print_field(const char *name, json_t *value) {
    printf("\"%s\": ", name);
    json_dumpf(value, stdout, JSON_ENCODE_ANY);
    printf(", ");
    json_decref(value);
}

void bench_print_json_head(const request *r, const nt_engine *engine) {
    const nt_hardware *hardware = &engine->hardware;
    const char *launch = engine->backend->arms ? "armed" : "on_time";
    json_t *overrides = json_array();
    for (size_t i = 0; i < r->open.override_count; ++i)
        json_array_append_new(overrides, nt_json_text(r->open.overrides[i]));
    printf("{");
    print_field("case", nt_json_text(r->model));
    print_field("overrides", overrides);
    print_field("backend", nt_json_text(nt_describe(engine)->backend));
    print_field("device", nt_json_text(nt_describe(engine)->device));
    print_field("launch", hardware->cuda ? json_string(launch) : json_null());
    print_field("graphs", hardware->cuda ? json_boolean(hardware->gpu.graphs) : json_null());
    print_field("threads", json_integer(nt_target_threads(&engine->backend->target)));
    print_field("learning", json_boolean(!r->ticking.no_learning));
    print_field("input", r->ticking.input ? nt_json_text(r->ticking.input) : json_null());
}
