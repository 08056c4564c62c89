/* Reading spikes from frames that are made by hand, with many steps and many trials. */
#include "runtime/ports/spike_view.h"

#include "kernels/support/random.h"
#include "tests/support/harness.h"

#define MAX_SPIKES 8192

/* A frame, and its spikes by neuron and then by step. */
typedef struct example {
    nt_port_info info;
    uint32_t *frame;
    uint32_t neurons[MAX_SPIKES];
    uint32_t steps[MAX_SPIKES];
    size_t count;
    size_t fired;
} example;

static void add_neuron(example *e, uint32_t neuron, size_t rank, uint64_t *seed) {
    const nt_port_info *info = &e->info;
    uint32_t *words = e->frame + nt_steps_start(info->size) +
                      nt_steps_index(nt_steps_tiles(info->size), neuron / NT_STEPS_TILE, rank);
    const size_t stride = nt_steps_plane_words(info->size);
    for (size_t plane = 0; plane < nt_steps_planes(info->steps); ++plane)
        words[plane * stride] = 0;
    e->frame[neuron / 32] |= 1U << neuron % 32;
    ++e->fired;
    for (size_t at = nt_random_next(seed) % info->steps; at < info->steps;
         at += 1 + nt_random_next(seed) % info->steps) {
        words[at / 32 * stride] |= 1U << at % 32;
        e->neurons[e->count] = neuron;
        e->steps[e->count++] = (uint32_t)at;
    }
}

/* One tile in seven has spikes, and so has the last neuron. Steps that no spike has are junk. */
static example *make_example(size_t neurons, size_t streams, size_t steps, bool marks_silence) {
    example *e = scratch(1, sizeof *e);
    const size_t size = neurons * streams;
    e->info = (nt_port_info){.type = NT_BIT, .size = size, .streams = streams, .steps = steps};
    e->frame = scratch(nt_steps_end(size, steps) + 16, sizeof *e->frame);
    uint32_t *silent = e->frame + nt_steps_silent_tiles(size, steps);
    for (uint32_t *word = e->frame + nt_steps_start(size); word < silent; ++word)
        *word = 0xdeadbeef;
    uint64_t seed = steps;
    for (size_t tile = 0; tile < nt_steps_tiles(size); ++tile) {
        size_t rank = 0;
        for (size_t i = tile * NT_STEPS_TILE; i < nt_min_size(size, (tile + 1) * NT_STEPS_TILE);
             ++i) {
            if ((tile % 7 == 1 && nt_random_next(&seed) % 20 == 0) || i + 1 == size)
                add_neuron(e, (uint32_t)i, rank++, &seed);
        }
        silent[tile / 32] |= (uint32_t)(marks_silence && !rank) << tile % 32;
    }
    return e;
}

static void assert_lists(const example *e, const uint32_t *frame) {
    static uint32_t neurons[MAX_SPIKES];
    static uint32_t steps[MAX_SPIKES];
    assert_int_equal(nt_spike_view_list(&e->info, frame, neurons, NULL, MAX_SPIKES), e->fired);
    assert_int_equal(neurons[e->fired - 1], e->info.size - 1);
    assert_int_equal(nt_spike_view_list_times(&e->info, frame, NULL, NULL, 0), e->count);
    for (size_t room = e->count / 2; room <= e->count; room += e->count - e->count / 2) {
        neurons[room] = steps[room] = UINT32_MAX;
        assert_int_equal(nt_spike_view_list_times(&e->info, frame, neurons, steps, room), e->count);
        assert_memory_equal(neurons, e->neurons, room * sizeof *neurons);
        assert_memory_equal(steps, e->steps, room * sizeof *steps);
        assert_true(neurons[room] == UINT32_MAX && steps[room] == UINT32_MAX);
    }
}

TEST(every_spike_is_listed_whatever_the_number_of_steps) {
    static const size_t steps[] = {1, 32, 33, 100, 65536};
    for (size_t i = 0; i < NT_COUNT(steps); ++i) {
        const example *e = make_example(1100, 1, steps[i], false);
        assert_lists(e, e->frame);
    }
}

TEST(a_batch_is_read_alike_whether_or_not_its_silent_tiles_are_marked) {
    for (int marks = 0; marks < 2; ++marks) {
        const example *e = make_example(1301, 30, 70, marks);
        assert_lists(e, e->frame);
    }
}

TEST(a_copy_keeps_every_plane) {
    const example *e = make_example(1301, 3, 100, true);
    uint32_t *copy = scratch(nt_steps_end(e->info.size, e->info.steps) + 16, sizeof *copy);
    memcpy(copy, e->frame, nt_steps_start(e->info.size) * sizeof *copy);
    nt_spike_view_copy_steps(&e->info, copy, e->frame);
    assert_lists(e, copy);
}

static void assert_builds_agree(const nt_port_info *info, const uint32_t *bits, size_t room) {
    static nt_neuron_lister *const builds[] = NT_SIMD_BUILDS(nt_list_neurons);
    uint32_t *wanted = scratch(room + 1, sizeof *wanted);
    uint32_t *listed = scratch(room + 1, sizeof *listed);
    const size_t count = nt_list_neurons_scalar(info, bits, wanted, room);
    for (nt_simd simd = NT_SIMD_SCALAR + 1; simd < NT_SIMD_COUNT; ++simd) {
        if (!nt_simd_available(simd))
            continue;
        memset(listed, 0xff, (room + 1) * sizeof *listed);
        assert_int_equal(builds[simd](info, bits, listed, room), count);
        assert_memory_equal(listed, wanted, nt_min_size(count, room) * sizeof *listed);
        assert_int_equal(listed[room], UINT32_MAX);
    }
}

TEST(each_instruction_set_lists_the_same_neurons_into_any_room) {
    static const size_t sizes[] = {1, 512, 4097, 9000};
    static const uint64_t rarities[] = {1, 3, 40, 3000};
    uint64_t seed = 1;
    for (size_t i = 0; i < NT_COUNT(sizes) * NT_COUNT(rarities); ++i) {
        const nt_port_info info = {.type = NT_BIT, .size = sizes[i % NT_COUNT(sizes)]};
        uint32_t *bits = scratch(nt_steps_start(info.size), sizeof *bits);
        size_t count = 0;
        for (size_t n = 0; n < info.size; ++n) {
            const bool fires = nt_random_next(&seed) % rarities[i / NT_COUNT(sizes)] == 0;
            bits[n / 32] |= (uint32_t)fires << n % 32;
            count += fires;
        }
        const size_t rooms[] = {0, count / 2, count, count + 63, count + 64};
        for (size_t k = 0; k < NT_COUNT(rooms); ++k)
            assert_builds_agree(&info, bits, rooms[k]);
    }
}

TEST_MAIN(cmocka_unit_test(each_instruction_set_lists_the_same_neurons_into_any_room),
          cmocka_unit_test(every_spike_is_listed_whatever_the_number_of_steps),
          cmocka_unit_test(a_batch_is_read_alike_whether_or_not_its_silent_tiles_are_marked),
          cmocka_unit_test(a_copy_keeps_every_plane))
