/* A table, as an edge list, a neuron table and an input log. */
#include "tests/fuzz/fuzz.h"

#include "tools/neurotick/log/input_log.h"

#define HEAD "version: 1\nperiod: 1ms\n"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const networks[] = {
        HEAD "nodes: {n: {op: lif_exp, edges: t.csv}}", HEAD
        "nodes: {n: {op: lif, edges: e.csv, neurons: t.csv, groups: {g: {class: [in, out]}}}}"};
    fuzz_write("t.csv", data, size);
    for (size_t i = 0; i < NT_COUNT(networks); ++i) {
        nt_engine *engine = nt_open_text(networks[i], NULL, &fuzz_options, NULL);
        fuzz_tick(engine, engine ? 1 : 0);
        nt_close(engine);
    }
    static nt_engine *fed;
    if (!fed)
        fed = fuzz_open(HEAD "inputs: {x: 1, seen: {size: 2, indices: 3}}\nnodes: {n: {op: sparse, "
                             "from: seen, units: 1}}");
    input_log log = {0};
    if (input_log_read(&log, &(log_request){.path = "t.csv"}, fed, &(nt_failure){0})) {
        input_log_feed(&log, fed, input_log_end(&log));
        fuzz_tick(fed, 1);
    }
    input_log_release(&log);
    return 0;
}
