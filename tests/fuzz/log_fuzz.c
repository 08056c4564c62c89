/* A table as an input log, for each kind of input. */
#include "tests/fuzz/fuzz.h"

#include "runtime/api/blanks.h"
#include "tools/neurotick/log/input_log.h"

#define HEAD "version: 1\nperiod: 1ms\n"

static void check_and_play(input_log *log, nt_engine *engine) {
    for (size_t row = 1; row < log->rows; ++row) {
        if (log->ticks[row] <= log->ticks[row - 1])
            abort();
    }
    for (size_t i = 0; i < log->rows * log->width; ++i) {
        if (nt_is_blank(&log->values[i]))
            abort();
    }
    for (size_t row = 0; row < log->rows && row < 40; ++row) {
        input_log_feed(log, engine, log->ticks[row / 2] + row % 2);
        fuzz_tick(engine, 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const models[] = {
        HEAD "inputs: {x: 1, seen: {size: 2, indices: 3}}\n"
             "nodes: {n: {op: sparse, from: seen, units: 1}}",
        HEAD "inputs: {x: 1}\nnodes: {n: {op: scale, from: x}}",
        HEAD "inputs: {x: 1, hit: {size: 1, kind: event}, y: {size: 1, kind: target}}\n"
             "nodes: {h: {op: history, from: x, lags: 2ms}, n: {op: rls, from: h, target: y}}"};
    static nt_engine *engines[NT_COUNT(models)];
    const log_request requests[] = {{.path = "t.csv"},
                                    {.path = "t.csv", .time_column = "x", .time_unit = "ms"}};
    fuzz_write("t.csv", data, size);
    for (size_t i = 0; i < NT_COUNT(models) * NT_COUNT(requests); ++i) {
        nt_engine **engine = &engines[i % NT_COUNT(models)];
        *engine = *engine ? *engine : fuzz_open(models[i % NT_COUNT(models)]);
        input_log log = {0};
        if (input_log_read(&log, &requests[i / NT_COUNT(models)], *engine, &(nt_failure){0}))
            check_and_play(&log, *engine);
        input_log_release(&log);
    }
    return 0;
}
