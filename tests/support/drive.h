/* Made-up inputs for models that learn. */
#ifndef NT_TESTS_SUPPORT_DRIVE_H
#define NT_TESTS_SUPPORT_DRIVE_H

#include "tests/support/harness.h"

/* A value within 1 of 0 that follows from its arguments, and is new for each of them. */
float noise_at(uint64_t tick, size_t channel, uint64_t seed);

/* Writes noise_at(tick, k, seed) to each value k of an input, and returns those until the next
 * call. */
const float *put_noise(nt_engine *engine, const char *input, uint64_t tick, uint64_t seed);

/* Runs ticks with noise in `x`, and in `label` twice the first channels of x from `late` ticks ago.
 */
void teach(nt_engine *engine, int ticks, uint64_t late);

/* CRC-32 of all parameters. */
uint32_t parameter_crc(nt_engine *engine);

nt_loss loss_of(const nt_engine *engine, size_t index);
nt_stats stats_of(const nt_engine *engine);

/* |a - b| / |b|. */
double difference(const float *a, const float *b, size_t count);

#endif
