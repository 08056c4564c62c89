/* What the fuzz targets share. Each runs in a scratch folder, on a machine that seems to have
 * little memory. */
#ifndef NT_TESTS_FUZZ_FUZZ_H
#define NT_TESTS_FUZZ_FUZZ_H

#include <stdlib.h>
#include <string.h>

#include <neurotick/neurotick.h>

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

extern const nt_options fuzz_options;

void fuzz_write(const char *path, const void *data, size_t size);

/* Whether the text could name a path outside the folder. */
static inline bool fuzz_may_stray(const uint8_t *data, size_t size) {
    return memchr(data, '/', size) || memchr(data, '\\', size);
}

/* Aborts unless it opens. */
nt_engine *fuzz_open(const char *model);

/* Aborts unless the ticks succeed. */
void fuzz_tick(nt_engine *engine, int ticks);

/* Most kinds of state, in a few hundred values. */
extern const char fuzz_model[];

#endif
