/* Threads share a lif_exp network that is busy enough, and give the scalar twin's bits. */
#include "tests/support/harness.h"

static const char *model_of(unsigned batch, unsigned neurons, const char *keys) {
    return text_of(HEAD "batch: %u\nnodes:\n  net:\n    op: lif_exp\n"
                        "    generate: {neurons: %u, degree: 9}\n"
                        "    groups: {all: {}, some: {id: {prefix: ['0', '1']}}}\n"
                        "    rates: {groups: [some, all], neurons: some}\n%s"
                        "outputs: {rates: net.rates, each: net.neuron_rates}\n",
                   batch, neurons, keys);
}

/* Sets every bit of the spikes in flight, also those past the last neuron. It ticks first, since
 * threads share a network only once it has been busy. */
static void flood(nt_engine *engine) {
    step(engine, 2);
    const size_t bytes = nt_tensor_find(engine, "net.in_flight")->bytes;
    set_tensor(engine, "net.in_flight", memset(scratch(bytes, 1), 0xff, bytes));
}

static void compare_with_twin(const char *model, bool floods) {
    enum {
        TICKS = 25
    };
    static const unsigned thread_counts[] = {1, 3, 8};
    uint32_t frames[TICKS];
    nt_engine *twin = open_text(model, &scalar_twin);
    if (floods)
        flood(twin);
    for (size_t tick = 0; tick < TICKS; ++tick) {
        step(twin, 1);
        frames[tick] = frame_crc(twin);
    }
    size_t spikes = 0;
    spike_crc(twin, &spikes);
    assert_true(spikes > 50);
    for (size_t i = 0; i < NT_COUNT(thread_counts); ++i) {
        nt_options options = *way_at(0);
        options.threads = thread_counts[i];
        nt_engine *engine = open_text(model, &options);
        if (floods)
            flood(engine);
        for (size_t tick = 0; tick < TICKS; ++tick) {
            step(engine, 1);
            assert_int_equal(frame_crc(engine), frames[tick]);
        }
        assert_same_tensors(engine, twin);
        nt_close(engine);
    }
    nt_close(twin);
}

#define SPREADING "    synapse_scale: 1.5\n    activate: {group: some, rate: 200}\n"

TEST(activity_spreads_from_one_thread_to_many) {
    compare_with_twin(model_of(1, 9001, SPREADING), false);
}

TEST(taps_of_the_spikes_state_show_the_same_with_any_threads) {
    compare_with_twin(text_of("%staps: net.last_spike\n", model_of(1, 9001, SPREADING)), false);
    compare_with_twin(text_of("%staps: net.in_flight\n", model_of(1, 9001, SPREADING)), false);
}

TEST(trials_share_their_parts_also_where_threads_outnumber_those) {
    compare_with_twin(model_of(7, 701, SPREADING), false);
}

TEST(more_spikes_land_in_a_tick_than_there_are_neurons) {
    compare_with_twin(model_of(1, 4001, "    activate: {group: all, rate: 4000}\n"), true);
}

TEST(a_written_state_with_bits_for_no_neuron_is_cleared_as_it_lands) {
    compare_with_twin(model_of(1, 4001, SPREADING), true);
}

TEST_MAIN(cmocka_unit_test(activity_spreads_from_one_thread_to_many),
          cmocka_unit_test(taps_of_the_spikes_state_show_the_same_with_any_threads),
          cmocka_unit_test(trials_share_their_parts_also_where_threads_outnumber_those),
          cmocka_unit_test(more_spikes_land_in_a_tick_than_there_are_neurons),
          cmocka_unit_test(a_written_state_with_bits_for_no_neuron_is_cleared_as_it_lands))
