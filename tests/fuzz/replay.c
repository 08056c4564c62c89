/* Without libFuzzer: runs a target on each file that is named. */
#include "tests/fuzz/fuzz.h"

#include "tests/support/harness.h"

#define MOST_BYTES (1 << 20)

int main(int count, char **arguments) {
    LLVMFuzzerInitialize(&count, &arguments);
    uint8_t *data = scratch(MOST_BYTES, 1);
    for (int i = 1; i < count; ++i) {
        puts(arguments[i]);
        FILE *file = open_file(arguments[i], "r");
        const size_t size = fread(data, 1, MOST_BYTES, file);
        fclose(file);
        LLVMFuzzerTestOneInput(data, size);
    }
    return count < 2;
}
