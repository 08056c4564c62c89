/* What the C tests share: a scratch folder, the ways to run a model, and short forms of the API.
 * A test program's argument is `cpu` or `cuda`; with no GPU, the second reports "skipped".
 * `cuda-once` runs only the first way, and `cuda-small` does that as if the GPU were a small one.
 * `cuda-small-tensor` leaves it its tensor cores. A second argument is a pattern for the cases to
 * run. */
#ifndef NT_TESTS_SUPPORT_HARNESS_H
#define NT_TESTS_SUPPORT_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <neurotick/neurotick.h>

#include "kernels/support/portable.h"

#define HEAD "version: 1\nperiod: 1ms\n"

/* Enters a fresh scratch folder, which goes at exit. */
void harness_start(int count, char **arguments);

/* Exits as skipped unless NEUROTICK_TEST_DATA was set. */
void harness_need_data(void);

bool testing_cuda(void);

/* Each way to run on the back end under test: every instruction set with 1 and 2 threads, or
 * graphs on, off and armed. NULL past the last. The first is the one that users get. */
const nt_options *way_at(size_t index);
#define FOR_EACH_WAY() for (const nt_options *way = way_at(0); way; way = way_after(way))
const nt_options *way_after(const nt_options *way);
const char *way_name(const nt_options *way);

extern const nt_options scalar_twin;

/* Stops the program if it cannot be opened. */
FILE *open_file(const char *path, const char *mode);
void write_file(const char *path, const char *text);

/* Text that lasts until exit. */
const char *text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Zeroed memory that lasts until exit. */
void *scratch(size_t count, size_t size);

/* These fail the test, with the library's message, unless all goes well. */
nt_engine *open_text(const char *text, const nt_options *options);
void check(nt_engine *engine, nt_status status);
void put(nt_engine *engine, const char *input, const float *values);
void put_one(nt_engine *engine, const char *input, float value);
void step(nt_engine *engine, int ticks);
const float *output(nt_engine *engine, const char *name);
void set_tensor(nt_engine *engine, const char *name, const void *data);

/* A copy that lasts until exit. */
void *tensor(nt_engine *engine, const char *name);

/* CRC-32 of a tensor, and of the latest act's ascending spike indices. */
uint32_t tensor_crc(nt_engine *engine, const char *name);
uint32_t spike_crc(nt_engine *engine, size_t *count);

/* CRC-32 of every output, spike port and tap. */
uint32_t frame_crc(nt_engine *engine);

/* Asserts that every tensor has the same bits in both, but for those that no checkpoint has. */
void assert_same_tensors(nt_engine *a, nt_engine *b);

void assert_contains(const char *text, const char *part);

/* Asserts that the model is refused with `status`, in a message that holds `part`. */
void assert_refused(const char *text, const nt_options *options, nt_status status,
                    const char *part);

/* |ours - reference| / |reference|, over all values. */
double relative_error(const float *ours, const double *reference, size_t count);

#define assert_below(value, max)                                                                   \
    do {                                                                                           \
        double measured = (value);                                                                 \
        if (!(measured < (max)))                                                                   \
            fail_msg("%s is %g, and should be below %g", #value, measured, (double)(max));         \
    } while (0)

#define TEST_MAIN(...)                                                                             \
    int main(int count, char **arguments) {                                                        \
        harness_start(count, arguments);                                                           \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests(tests, NULL, NULL) != 0;                                     \
    }

#define TEST(name) static void name(__attribute__((unused)) void **state)

#endif
