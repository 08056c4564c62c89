/* A thread that stands in for a GPU behind graphs/backends/act_protocol.h.
 *
 * Its act gives output i as input i plus the state, and its settle adds the act's first input to
 * the state. So a stale input, a stale output or a wrong commit all show. */
#ifndef NT_TESTS_SUPPORT_FAKE_DEVICE_H
#define NT_TESTS_SUPPORT_FAKE_DEVICE_H

#include "graphs/backends/act_protocol.h"
#include <pthread.h>
#include <stdatomic.h>

#define FAKE_QUEUE 16
#define FAKE_BLOCKS 4

typedef struct fake_settings {
    size_t words; /* of inputs and of outputs; a multiple of 4 */
    int64_t patience_ns;
    int64_t dawdle_ns; /* it waits a random time up to this at each point of its work */
} fake_settings;

typedef struct fake_device {
    nt_act_protocol_device base;
    fake_settings settings;
    nt_act_protocol protocol;
    nt_arming_counts counts;
    atomic_bool faulted; /* it does no more work, and waits for it fail */
    atomic_bool refuses_launches;
    atomic_bool waits_for_ever; /* whatever its settings say */
    atomic_int impatient_block; /* it gives up at once, before the others look; or FAKE_BLOCKS */
    atomic_bool a_block_gave_up;

    unsigned queue[FAKE_QUEUE];
    _Atomic size_t queued;
    _Atomic size_t finished;
    atomic_bool quit;
    pthread_t thread;
    uint64_t random;
    uint32_t *staged;
    uint32_t state;
    nt_word_range range;
    uint32_t flags[1 + 2 * NT_SLOTS];
} fake_device;

fake_device *fake_open(fake_settings settings);
void fake_settle(fake_device *fake);
void fake_close(fake_device *fake);

/* Waits a random time up to `max_ns`, letting other threads run. */
void dawdle(uint64_t *random, int64_t max_ns);

#endif
