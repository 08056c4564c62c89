/* Without libFuzzer: runs a target on each file that is named. */
#include "tests/fuzz/fuzz.h"

#include "tests/support/harness.h"

#define MAX_BYTES (1 << 20)

int main(int count, char **arguments) {
    LLVMFuzzerInitialize(&count, &arguments);
    uint8_t *data = scratch(MAX_BYTES, 1);
    for (int i = 1; i < count; ++i) {
        puts(arguments[i]);
        FILE *file = open_file(arguments[i], "r");
        const size_t size = fread(data, 1, MAX_BYTES, file);
        fclose(file);
        LLVMFuzzerTestOneInput(data, size);
    }
    return count < 2;
}
