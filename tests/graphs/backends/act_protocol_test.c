/* The host's side of armed launch, against a device that is slow, gives up or faults. */
#include <sched.h>

#include "kernels/support/processor.h"
#include "kernels/support/random.h"
#include "tests/support/fake_device.h"
#include "tests/support/harness.h"

#define PATIENT (1000 * NT_SECOND_NS)
#define SMALL 40
#define LARGE (NT_WATCHED_BYTES / 4 + 4)

typedef struct host {
    fake_device *fake;
    uint64_t random;
    uint32_t state;
    unsigned slot;
    nt_failure failure;
} host;

/* Now and then an input, or an output, has the marker's own bits. */
static bool act(host *h) {
    nt_act_protocol *protocol = &h->fake->protocol;
    const size_t words = h->fake->settings.words;
    const nt_frame frame = nt_frames_at(&protocol->frames, h->slot);
    uint32_t *inputs = (uint32_t *)frame.inputs;
    for (size_t i = 0; i < words; ++i)
        inputs[i] = (uint32_t)nt_random_next(&h->random);
    if (inputs[0] % 4 == 0)
        inputs[inputs[1] % SMALL] = NT_NOT_ARRIVED - (inputs[2] % 2 ? h->state : 0);
    if (!nt_act_protocol_start(protocol, h->slot, &h->failure) ||
        !nt_act_protocol_await(protocol, h->slot, &h->failure))
        return false;
    for (size_t i = 0; i < words; ++i)
        assert_int_equal(__atomic_load_n((const uint32_t *)frame.outputs + i, __ATOMIC_RELAXED),
                         (uint32_t)(inputs[i] + h->state));
    h->state += inputs[0];
    fake_settle(h->fake);
    h->slot = (h->slot + 1) % NT_SLOTS;
    return true;
}

static bool arm(host *h) {
    return nt_act_protocol_arm(&h->fake->protocol, h->slot, &h->failure);
}

static bool disarm(host *h) {
    return nt_act_protocol_disarm(&h->fake->protocol, &h->failure);
}

static void await_give_up(const host *h) {
    while (!__atomic_load_n(h->fake->protocol.gave_up, __ATOMIC_ACQUIRE))
        sched_yield();
}

/* Who wins a race depends on the machine. So in each ten ticks, one act is sure to be answered, and
 * if the device's patience has an end, one is sure to give up. */
static const nt_arming_counts *run(fake_settings settings, int ticks, int64_t host_dawdle_ns) {
    host h = {.fake = fake_open(settings)};
    const nt_arming_counts *counts = &h.fake->counts;
    for (int tick = 0; tick < ticks; ++tick) {
        h.fake->waits_for_ever = tick % 10 == 0;
        assert_true(arm(&h) && arm(&h));
        if (tick % 10 == 9 && settings.patience_ns < PATIENT)
            await_give_up(&h);
        else
            dawdle(&h.random, host_dawdle_ns);
        assert_true(act(&h));
    }
    fake_close(h.fake);
    assert_int_equal(counts->answers + counts->second_attempts, ticks);
    assert_int_equal(counts->give_ups, counts->second_attempts);
    return counts;
}

TEST(a_patient_device_answers_each_act_however_slow_it_is) {
    assert_int_equal(run((fake_settings){SMALL, PATIENT, 20000}, 1000, 50000)->answers, 1000);
    assert_int_equal(run((fake_settings){LARGE, PATIENT, 20000}, 200, 50000)->answers, 200);
}

TEST(a_host_that_comes_around_the_give_up_time_gets_right_answers) {
    for (size_t words = SMALL; words <= LARGE; words += LARGE - SMALL) {
        const int ticks = words == SMALL ? 5000 : 500;
        const nt_arming_counts *counts = run((fake_settings){words, 30000, 5000}, ticks, 200000);
        assert_in_range(counts->answers, ticks / 10, ticks - ticks / 10);
    }
}

TEST(a_give_up_in_any_one_block_means_a_second_attempt) {
    host h = {.fake = fake_open((fake_settings){SMALL, PATIENT, 5000})};
    for (int tick = 0; tick < 500; ++tick) {
        const int block = tick % (FAKE_BLOCKS + 1);
        h.fake->impatient_block = block;
        assert_true(arm(&h));
        while (block < FAKE_BLOCKS && !h.fake->a_block_gave_up)
            sched_yield();
        assert_true(act(&h));
        h.fake->a_block_gave_up = false;
    }
    assert_int_equal(h.fake->counts.answers, 100);
    assert_int_equal(h.fake->counts.second_attempts, 400);
    fake_close(h.fake);
}

TEST(an_act_can_be_called_off_and_armed_again_or_not) {
    host h = {.fake = fake_open((fake_settings){SMALL, PATIENT, 10000})};
    for (int tick = 0; tick < 900; ++tick) {
        assert_true(arm(&h));
        dawdle(&h.random, 30000);
        assert_true(tick % 3 == 0 || (disarm(&h) && disarm(&h)));
        assert_true(tick % 3 != 1 || arm(&h));
        assert_true(act(&h));
    }
    assert_int_equal(h.fake->counts.disarms, 600);
    assert_int_equal(h.fake->counts.answers, 600);
    fake_close(h.fake);
}

TEST(a_fault_or_a_refused_launch_is_an_error_and_no_hang) {
    for (int way = 0; way < 4; ++way) {
        host h = {.fake = fake_open((fake_settings){SMALL, way == 3 ? 0 : PATIENT, 0})};
        assert_true(act(&h) && (way == 2 || arm(&h)));
        while (way == 3 && h.fake->finished != h.fake->queued)
            sched_yield();
        *(way < 2 ? &h.fake->faulted : &h.fake->refuses_launches) = true;
        assert_false(way == 1 ? disarm(&h) : way == 2 ? arm(&h) : act(&h));
        assert_int_equal(h.failure.kind, NT_FAILED_DEVICE);
        assert_false(h.fake->protocol.armed);
        fake_close(h.fake);
    }
}

TEST(late_spikes_are_awaited_and_joined_after_an_armed_act) {
    const nt_late_spikes late = {(const uint32_t[]){3, 3, 40, [33] = 63}, 2, 2 * sizeof(uint32_t)};
    const nt_signal spikes = {.late = &late};
    const nt_output_words words = {(nt_word_range[]){{0, 2}, {2, 4}}, 2, 1, &spikes};
    uint32_t outputs[4] = {0};
    nt_output_words_mark(&words, (char *)outputs);
    outputs[0] = 1;
    outputs[1] = 2;
    assert_true(nt_output_words_arrived(&words, (char *)outputs, &(nt_arrival){0}));
    assert_false(nt_output_words_arrived(&words, (char *)outputs, &(nt_arrival){.armed = true}));
    outputs[2] = 1;
    outputs[3] = 1 << 1;
    assert_true(nt_output_words_arrived(&words, (char *)outputs, &(nt_arrival){.armed = true}));
    nt_output_words_join(&words, (char *)outputs);
    assert_int_equal(outputs[0], 1 | 1 << 3);
    assert_int_equal(outputs[1], 2 | 1U << 31);
}

TEST(short_and_long_outputs_are_marked_to_their_last_word_and_no_further) {
    static _Alignas(NT_CACHE_LINE) uint32_t outputs[2048];
    for (size_t count = 1021; count < 1030; ++count) {
        const nt_output_words words = {.ranges = &(nt_word_range){16, 16 + count}, .count = 1};
        memset(outputs, 0, sizeof outputs);
        nt_output_words_mark(&words, (char *)outputs);
        for (size_t i = 0; i < NT_COUNT(outputs); ++i)
            assert_int_equal(outputs[i], i >= 16 && i < 16 + count ? NT_NOT_ARRIVED : 0);
    }
}

TEST_MAIN(cmocka_unit_test(short_and_long_outputs_are_marked_to_their_last_word_and_no_further),
          cmocka_unit_test(late_spikes_are_awaited_and_joined_after_an_armed_act),
          cmocka_unit_test(a_patient_device_answers_each_act_however_slow_it_is),
          cmocka_unit_test(a_host_that_comes_around_the_give_up_time_gets_right_answers),
          cmocka_unit_test(a_give_up_in_any_one_block_means_a_second_attempt),
          cmocka_unit_test(an_act_can_be_called_off_and_armed_again_or_not),
          cmocka_unit_test(a_fault_or_a_refused_launch_is_an_error_and_no_hang))
