/* The host's side of armed launch, against a device that is slow, gives up or faults. */
#include <unistd.h>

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
    nt_acting *acting = &h->fake->acting;
    const size_t words = h->fake->settings.words;
    const nt_frame frame = nt_frames_at(&acting->frames, h->slot);
    uint32_t *inputs = (uint32_t *)frame.inputs;
    for (size_t i = 0; i < words; ++i)
        inputs[i] = (uint32_t)nt_random_next(&h->random);
    if (inputs[0] % 4 == 0)
        inputs[inputs[1] % SMALL] = NT_NOT_ARRIVED - (inputs[2] % 2 ? h->state : 0);
    if (!nt_acting_start(acting, h->slot, &h->failure) ||
        !nt_acting_await(acting, h->slot, &h->failure))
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
    return nt_acting_arm(&h->fake->acting, h->slot, &h->failure);
}

static bool disarm(host *h) {
    return nt_acting_disarm(&h->fake->acting, &h->failure);
}

/* On a busy machine a yield decides little. So the host also hurries and sleeps, and goes on until
 * it has met both outcomes. */
static const nt_arming_counts *run(fake_settings settings, int ticks, int64_t host_dawdle_ns) {
    host h = {.fake = fake_open(settings)};
    const nt_arming_counts *counts = &h.fake->counts;
    const bool may_give_up = settings.impatient_block || settings.patience_ns < PATIENT;
    int tick = 0;
    for (; tick < ticks ||
           (tick < 100 * ticks && may_give_up && !(counts->answers && counts->give_ups));
         ++tick) {
        assert_true(arm(&h) && arm(&h));
        if (tick % 10 == 9)
            usleep(200);
        else if (tick % 10)
            dawdle(&h.random, host_dawdle_ns);
        assert_true(act(&h));
    }
    fake_close(h.fake);
    assert_int_equal(counts->answers + counts->second_attempts, tick);
    assert_int_equal(counts->give_ups, counts->second_attempts);
    return counts;
}

TEST(a_patient_device_answers_each_act_however_slow_it_is) {
    assert_int_equal(run((fake_settings){SMALL, PATIENT, 20000, false}, 1000, 50000)->answers,
                     1000);
    assert_int_equal(run((fake_settings){LARGE, PATIENT, 20000, false}, 200, 50000)->answers, 200);
}

TEST(a_host_that_comes_around_the_give_up_time_gets_right_answers) {
    for (size_t words = SMALL; words <= LARGE; words += LARGE - SMALL) {
        const nt_arming_counts *counts =
            run((fake_settings){words, 30000, 5000, false}, words == SMALL ? 5000 : 500, 200000);
        assert_true(counts->answers > 0 && counts->give_ups > 0);
    }
}

TEST(a_give_up_in_any_one_block_means_a_second_attempt) {
    const nt_arming_counts *counts = run((fake_settings){SMALL, PATIENT, 5000, true}, 2000, 50000);
    assert_true(counts->answers > 0 && counts->give_ups > 0);
}

TEST(an_act_can_be_called_off_and_armed_again_or_not) {
    host h = {.fake = fake_open((fake_settings){SMALL, PATIENT, 10000, false})};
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
        host h = {.fake = fake_open((fake_settings){SMALL, way == 3 ? 0 : PATIENT, 0, false})};
        assert_true(act(&h) && (way == 2 || arm(&h)));
        while (way == 3 && h.fake->finished != h.fake->queued)
            sched_yield();
        *(way < 2 ? &h.fake->faulted : &h.fake->refuses_launches) = true;
        assert_false(way == 1 ? disarm(&h) : way == 2 ? arm(&h) : act(&h));
        assert_int_equal(h.failure.kind, NT_FAILED_DEVICE);
        assert_false(h.fake->acting.armed);
        fake_close(h.fake);
    }
}

TEST_MAIN(cmocka_unit_test(a_patient_device_answers_each_act_however_slow_it_is),
          cmocka_unit_test(a_host_that_comes_around_the_give_up_time_gets_right_answers),
          cmocka_unit_test(a_give_up_in_any_one_block_means_a_second_attempt),
          cmocka_unit_test(an_act_can_be_called_off_and_armed_again_or_not),
          cmocka_unit_test(a_fault_or_a_refused_launch_is_an_error_and_no_hang))
