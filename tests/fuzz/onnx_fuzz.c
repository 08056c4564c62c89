/* An ONNX file is refused with a reason, or else it ticks, trains where it can, and is exported. */
#include <stdio.h>

#include "tests/fuzz/fuzz.h"

static void open_and_tick(const char *const *overrides, size_t count) {
    nt_options options = fuzz_options;
    options.overrides = overrides;
    options.override_count = count;
    nt_error error;
    nt_engine *engine = nt_open("m.onnx", &options, &error);
    if (!engine && (error.status == NT_OK || !*error.message))
        abort();
    if (!engine)
        return;
    fuzz_tick(engine, 3);
    remove("out.onnx");
    if (!count && nt_save_onnx(engine, NULL, "out.onnx") != NT_OK && !*nt_last_error(engine))
        abort();
    nt_close(engine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const learning[] = {
        "nodes.policy.train='*'", "batch=2",
        "learn={output: policy, gradient: policy, window: 2ticks}"};
    fuzz_write("m.onnx", data, size);
    open_and_tick(learning, size % 4 ? 0 : sizeof learning / sizeof *learning);
    return 0;
}
