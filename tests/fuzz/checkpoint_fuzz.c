/* A checkpoint is refused, or else the model goes on from it. Its checksum is put right first. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <zlib.h>

#include "runtime/formats/safetensors_header.h"

#define BEFORE_DIGITS "\"" NT_CHECKSUM_KEY "\":\""
#define DIGITS NT_CHECKSUM_DIGITS

static void write_with_checksum(const uint8_t *data, size_t size) {
    char *copy = calloc(size + 1, 1);
    if (!copy)
        abort();
    memcpy(copy, data, size);
    char *key = memmem(copy, size, BEFORE_DIGITS, strlen(BEFORE_DIGITS));
    if (key && (size_t)(key - copy) + strlen(BEFORE_DIGITS) + DIGITS <= size) {
        char *place = memset(key + strlen(BEFORE_DIGITS), '0', DIGITS);
        char digits[DIGITS + 1];
        snprintf(digits, sizeof digits, "%08x", (unsigned)crc32_z(0, (const Bytef *)copy, size));
        memcpy(place, digits, DIGITS);
    }
    fuzz_write("c", copy, size);
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static nt_engine *engine;
    if (!engine)
        engine = fuzz_open(fuzz_model);
    write_with_checksum(data, size);
    if (nt_load(engine, "c") == NT_OK)
        fuzz_tick(engine, 8);
    return 0;
}
