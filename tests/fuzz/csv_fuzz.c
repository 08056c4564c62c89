/* A table, as an edge list and as a neuron table. */
#include "tests/fuzz/fuzz.h"

#include "kernels/support/portable.h"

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
    return 0;
}
