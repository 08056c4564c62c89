/* The fake device. It reaches shared memory word by word, and in no more order than a GPU does. */
#include "tests/support/fake_device.h"

#include <sched.h>

#include "kernels/support/processor.h"
#include "kernels/support/random.h"
#include "tests/support/harness.h"

#define SETTLE (2 * NT_SLOTS) /* the other entries of the queue are 2 * slot + armed */

void dawdle(uint64_t *random, int64_t max_ns) {
    const int64_t until = nt_now_ns() + (int64_t)(nt_random_unit(random) * (double)max_ns);
    while (nt_now_ns() < until)
        sched_yield();
}

static uint32_t load(const uint32_t *word) {
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

/* Whether a block's share of the inputs came in time. */
static bool receive(fake_device *fake, size_t first, size_t end, int64_t deadline) {
    const uint32_t *mail = (const uint32_t *)(fake->protocol.mailbox + 1);
    const bool watched = fake->protocol.input_bytes <= NT_WATCHED_BYTES;
    for (size_t i = first; i < end;) {
        const uint32_t bell = load(&fake->protocol.mailbox->bell);
        if (bell == NT_BELL_RUNG || (watched && load(mail + i) != NT_NOT_ARRIVED)) {
            fake->staged[i] = load(mail + i);
            ++i;
        } else if (bell == NT_BELL_CALLED_OFF || fake->faulted ||
                   (!fake->waits_for_ever && nt_now_ns() > deadline)) {
            return false;
        } else {
            sched_yield();
        }
    }
    return true;
}

static void act(fake_device *fake, unsigned slot, bool armed) {
    const fake_settings s = fake->settings;
    const nt_frame frame = nt_frames_at(&fake->protocol.frames, slot);
    const int64_t deadline = nt_now_ns() + s.patience_ns;
    const size_t impatient = (size_t)fake->impatient_block;
    const size_t share = s.words / FAKE_BLOCKS;
    bool received = true;
    if (armed && impatient < FAKE_BLOCKS) {
        received = receive(fake, impatient * share, (impatient + 1) * share, 0);
        fake->a_block_gave_up = !received;
    }
    for (size_t block = 0; armed && block < FAKE_BLOCKS; ++block)
        received &=
            block == impatient || receive(fake, block * share, (block + 1) * share, deadline);
    if (!armed)
        memcpy(fake->staged, frame.inputs, fake->protocol.input_bytes);
    if (fake->faulted)
        return;
    if (!received)
        __atomic_store_n(fake->protocol.gave_up, 1, __ATOMIC_RELEASE);
    for (size_t i = s.words; i--;) {
        if (i % (s.words / 2) == 1)
            dawdle(&fake->random, s.dawdle_ns);
        __atomic_store_n((uint32_t *)frame.outputs + i, fake->staged[i] + fake->state,
                         __ATOMIC_RELEASE);
    }
    dawdle(&fake->random, s.dawdle_ns);
    __atomic_store_n(fake->protocol.done[slot][armed], 1, __ATOMIC_RELEASE);
}

static void *work(void *argument) {
    fake_device *fake = argument;
    while (!fake->quit) {
        if (fake->finished == fake->queued || fake->faulted) {
            sched_yield();
            continue;
        }
        const unsigned entry = fake->queue[fake->finished % FAKE_QUEUE];
        dawdle(&fake->random, fake->settings.dawdle_ns);
        if (entry == SETTLE)
            fake->state += fake->staged[0];
        else
            act(fake, entry / 2, entry % 2);
        ++fake->finished;
    }
    return NULL;
}

static void enqueue(fake_device *fake, unsigned entry) {
    assert_true(fake->queued - fake->finished < FAKE_QUEUE);
    fake->queue[fake->queued % FAKE_QUEUE] = entry;
    ++fake->queued;
}

static bool launch(nt_act_protocol_device *device, unsigned slot, bool armed, nt_failure *failure) {
    fake_device *fake = (fake_device *)device;
    if (fake->refuses_launches)
        return nt_fail(failure, NT_FAILED_DEVICE, "the launch was refused");
    enqueue(fake, 2 * slot + armed);
    return true;
}

static bool await(nt_act_protocol_device *device, bool (*ready)(void *context), void *context,
                  nt_failure *failure) {
    while (!ready(context)) {
        if (((fake_device *)device)->faulted)
            return nt_fail(failure, NT_FAILED_DEVICE, "the device faulted");
        sched_yield();
    }
    return true;
}

fake_device *fake_open(fake_settings settings) {
    fake_device *fake = scratch(1, sizeof *fake);
    const size_t bytes = settings.words * sizeof(uint32_t);
    fake->base = (nt_act_protocol_device){launch, await};
    fake->settings = settings;
    fake->impatient_block = FAKE_BLOCKS;
    fake->staged = scratch(bytes, 1);
    fake->range = (nt_word_range){0, settings.words};
    fake->protocol = (nt_act_protocol){
        .device = &fake->base,
        .frames = {scratch((size_t)2 * NT_SLOTS, bytes), NT_SLOTS, bytes, bytes, true},
        .input_bytes = bytes,
        .output_words = {.ranges = &fake->range, .count = 1},
        .mailbox = scratch(sizeof(nt_mailbox) + bytes, 1),
        .gave_up = fake->flags,
        .counts = &fake->counts};
    for (unsigned i = 0; i < 2 * NT_SLOTS; ++i)
        fake->protocol.done[i / 2][i % 2] = &fake->flags[1 + i];
    assert_int_equal(pthread_create(&fake->thread, NULL, work, fake), 0);
    return fake;
}

void fake_settle(fake_device *fake) {
    enqueue(fake, SETTLE);
}

void fake_close(fake_device *fake) {
    fake->quit = true;
    pthread_join(fake->thread, NULL);
}
