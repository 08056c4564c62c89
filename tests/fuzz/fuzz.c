/* The targets' surroundings. */
#include "tests/fuzz/fuzz.h"

#include "tests/support/harness.h"

#include <unistd.h>

#define SEEMING_MEMORY (16 << 20)

const nt_options fuzz_options = {sizeof(nt_options), .backend = "cpu", .wait_for_updates = true,
                                 .no_stream = true};

const char fuzz_model[] =
    HEAD "inputs: {x: {size: 1, min: -9, max: 9}, seen: {size: 2, indices: 3}}\n"
         "plugins: {label: {use: signal, size: 1, shape: sine, frequency: 9}}\n"
         "nodes:\n"
         "  a: {op: lif, generate: {neurons: 5, degree: 3, groups: {g: 4}}, baseline_max: 2, "
         "noise: {kicks: 1, amount: 1},\n"
         "      stimulate: {from: x, group: g, amount: 1}, rates: {groups: g}, plasticity: {pre: "
         "g, post: g, reward: label}}\n"
         "  b: {op: lif_exp, generate: {neurons: 3}, step: 1ms, delay: 1ms, refractory: 2ms, "
         "activate: {ids: 0, rate: 500}}\n"
         "  wide: {op: sparse, from: [seen, b.spikes], units: 1}\n"
         "  scaled: {op: standardize, from: a.rates, warm_up: 5ms}\n"
         "  both: {op: concat, from: [wide, scaled]}\n"
         "  core: {op: cfc, from: both, units: 1}\n"
         "  fit: {op: rls, from: x, target: label, horizon: 1ms}\n"
         "outputs: {y: {from: core, max_rate: 50}, z: fit}\n"
         "learn: {output: core, target: label, window: 2ms, every: 3ms, delay: 2ms, replay: "
         "{length: 5ms, windows: 1}}\n";

/* NOLINTBEGIN(bugprone-reserved-identifier) */
long __real_sysconf(int name), __wrap_sysconf(int name);

long __wrap_sysconf(int name) {
    return name == _SC_PHYS_PAGES ? SEEMING_MEMORY / __real_sysconf(_SC_PAGESIZE)
                                  : __real_sysconf(name);
}
/* NOLINTEND(bugprone-reserved-identifier) */

int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    (void)count;
    harness_start(1, *arguments);
    write_file("e.csv", "pre,post,weight\n1,2,3\n2,1,-1\n");
    write_file("n.csv", "id,class\n1,in\n2,out\n");
    return 0;
}

void fuzz_write(const char *path, const void *data, size_t size) {
    FILE *file = open_file(path, "w");
    if (fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
}

nt_engine *fuzz_open(const char *model) {
    nt_engine *engine = nt_open_text(model, NULL, &fuzz_options, NULL);
    if (!engine)
        abort();
    return engine;
}

void fuzz_tick(nt_engine *engine, int ticks) {
    for (int tick = 0; tick < ticks; ++tick) {
        if (nt_step(engine) != NT_OK)
            abort();
    }
}
