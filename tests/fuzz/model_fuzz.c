/* A model file is refused with a reason, or else it ticks. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (fuzz_may_stray(data, size))
        return 0;
    fuzz_write("m.yaml", data, size);
    nt_error error;
    nt_engine *engine = nt_open("m.yaml", &fuzz_options, &error);
    if (engine)
        fuzz_tick(engine, 4);
    else if (error.status == NT_OK || !*error.message)
        abort();
    nt_close(engine);
    return 0;
}
