/* The decoder, on messages made by hand from docs/wire-format.md, and on broken ones. */
#include "kernels/support/random.h"
#include "runtime/stream/decoder.h"
#include "runtime/stream/ring.h"
#include "tests/support/harness.h"

typedef struct message {
    char bytes[256];
    size_t size;
} message;

enum {
    VERSION_AT = 2,
    KIND_AT = 4,
    TYPE_AT = 5,
    FIRST_PART_AT = 26
};

static void append(message *m, uint64_t value, size_t bytes) {
    for (size_t i = 0; i < bytes; ++i)
        m->bytes[m->size++] = (char)(value >> 8 * i);
}

/* Of the topic "t", at generation 7, with 9 records dropped. */
static message headed(nt_record_kind kind, uint64_t sequence) {
    message m = {"t", 2};
    append(&m, 1, 2);
    append(&m, kind, 1);
    append(&m, NT_F32, 1);
    append(&m, 7, 4);
    append(&m, sequence, 8);
    append(&m, 9, 8);
    return m;
}

static message with_part(message m, uint64_t tick, uint32_t total, uint32_t offset,
                         const char *data, size_t bytes) {
    append(&m, tick, 8);
    append(&m, tick + 1000, 8);
    append(&m, total, 4);
    append(&m, offset, 4);
    append(&m, bytes, 4);
    memcpy(m.bytes + m.size, data, bytes);
    m.size += bytes;
    return m;
}

static message whole(nt_record_kind kind, const char *data, uint32_t bytes) {
    return with_part(headed(kind, 0), 5, bytes, 0, data, bytes);
}

/* It is copied to memory of just its size, so that a sanitizer sees any read past it. */
static size_t records_in(nt_decoder *decoder, message m) {
    char *copy = malloc(m.size + !m.size);
    assert_non_null(copy);
    memcpy(copy, m.bytes, m.size);
    nt_decoder_take(decoder, copy, m.size);
    size_t count = 0;
    for (nt_record record; nt_decoder_next(decoder, &record);)
        ++count;
    free(copy);
    return count;
}

static void assert_rejected(message m) {
    nt_decoder decoder = {0};
    assert_int_equal(records_in(&decoder, m), 0);
    assert_int_equal(decoder.stats.rejected_messages, 1);
    assert_int_equal(records_in(&decoder, whole(NT_RECORD_SPIKES, "\3", 1)), 1);
    nt_decoder_release(&decoder);
}

static message changed(message m, size_t at, int byte) {
    m.bytes[at] = (char)byte;
    return m;
}

TEST(the_manuals_example) {
    const uint64_t tick = UINT64_C(1) << 40;
    const message m =
        with_part(with_part(headed(NT_RECORD_SPIKES, 3), tick, 4, 0, "\x03\x00\xC8\x01", 4),
                  tick + 1, 0, 0, "", 0);
    nt_decoder decoder = {0};
    nt_record record;
    nt_decoder_take(&decoder, m.bytes, m.size);
    assert_true(nt_decoder_next(&decoder, &record));
    assert_string_equal(record.topic, "t");
    assert_true(record.count == 3 && record.tick == tick && record.time_ns == (int64_t)tick + 1000);
    assert_true(record.sequence == 3 && record.generation == 7 &&
                decoder.stats.dropped_records == 9);
    assert_memory_equal(record.data, ((uint32_t[]){3, 4, 205}), 12);
    assert_true(nt_decoder_next(&decoder, &record) && record.count == 0 && record.tick == tick + 1);
    assert_false(nt_decoder_next(&decoder, &record));
    nt_decoder_release(&decoder);
}

TEST(a_message_cut_at_any_byte_is_rejected) {
    for (message m = whole(NT_RECORD_VALUES, "12345678", 8); m.size--;)
        assert_rejected(m);
}

TEST(so_is_one_that_is_wrong) {
    const message good = whole(NT_RECORD_VALUES, "1234", 4);
    assert_rejected(changed(good, VERSION_AT, 2));
    assert_rejected(changed(good, VERSION_AT, 0));
    assert_rejected(changed(good, KIND_AT, 3));
    assert_rejected(changed(good, TYPE_AT, 4));
    assert_rejected(changed(good, 0, '"'));
    assert_rejected(changed(good, 0, 0));
    assert_rejected(whole(NT_RECORD_VALUES, "123", 3));
    assert_rejected(whole(NT_RECORD_SPIKES, "\x80", 1));
    assert_rejected(whole(NT_RECORD_SPIKES, "\xFF\xFF\xFF\xFF\x1F", 5));
    assert_rejected(with_part(headed(NT_RECORD_VALUES, 0), 5, UINT32_MAX, 0, "1234", 4));
    assert_rejected(with_part(headed(NT_RECORD_VALUES, 0), 5, 8, UINT32_MAX - 1, "1234", 4));
}

TEST(the_limit_is_one_byte_under_a_mebibyte) {
    for (uint32_t size = (1 << 20) - 1; size <= 1 << 20; ++size) {
        const uint32_t bytes = size - FIRST_PART_AT - 28;
        message m = with_part(headed(NT_RECORD_JSON, 0), 5, bytes, 0, "", 0);
        m.size -= 4;
        append(&m, bytes, 4);
        nt_decoder decoder = {0};
        nt_decoder_take(&decoder, memcpy(scratch(size, 1), m.bytes, m.size), size);
        assert_int_equal(nt_decoder_next(&decoder, &(nt_record){0}), size < 1 << 20);
        nt_decoder_release(&decoder);
    }
}

TEST(gaps_are_counted_and_a_record_with_a_part_missing_is_passed_over) {
    static const struct {
        uint64_t sequence, tick;
        uint32_t offset;
        size_t records, lost;
    } parts[] = {{40, 1, 0, 0, 0}, {41, 1, 4, 1, 0}, {42, 2, 0, 0, 0}, {45, 3, 4, 0, 2},
                 {0, 0, 0, 0, 2},  {1, 0, 4, 1, 2},  {2, 0, 4, 0, 2}};
    nt_decoder decoder = {0};
    for (size_t i = 0; i < NT_COUNT(parts); ++i) {
        const message m = with_part(headed(NT_RECORD_VALUES, parts[i].sequence), parts[i].tick, 8,
                                    parts[i].offset, "1234", 4);
        assert_int_equal(records_in(&decoder, m), parts[i].records);
        assert_int_equal(decoder.stats.lost_messages, parts[i].lost);
    }
    nt_decoder_release(&decoder);
}

TEST(random_damage_is_survived) {
    nt_decoder decoder = {0};
    size_t records = 0;
    for (uint64_t round = 0; round < 100000; ++round) {
        message m = with_part(whole((nt_record_kind)(round % 3), "12345678", 8), 6, 8,
                              round % 2 ? 4 : 0, "1234", 4);
        const uint64_t draw = nt_mix(round);
        m = changed(changed(m, draw % m.size, (int)(draw >> 8 & 255)), (draw >> 16) % m.size,
                    (int)(draw >> 32 & 7));
        records += records_in(&decoder, m);
    }
    assert_true(records > 10000 && decoder.stats.rejected_messages > 10000);
    nt_decoder_release(&decoder);
}

TEST(the_ring_keeps_order_around_its_end_and_refuses_when_full) {
    nt_record_ring ring = {.memory = scratch(1024, 1), .capacity = 1024};
    char data[300];
    uint64_t pushed = 0;
    for (uint64_t popped = 0; popped < 5000; ++popped) {
        while (nt_ring_push(&ring, (nt_ring_entry){.tick = pushed, .bytes = pushed * 7 % 300},
                            memset(data, (int)(pushed % 100), sizeof data)))
            ++pushed;
        const nt_ring_entry *entry = nt_ring_peek(&ring);
        assert_true(entry && entry->tick == popped && entry->bytes == popped * 7 % 300);
        assert_memory_equal(entry + 1, memset(data, (int)(popped % 100), sizeof data),
                            entry->bytes);
        nt_ring_pop(&ring, entry);
    }
}

TEST_MAIN(cmocka_unit_test(the_manuals_example),
          cmocka_unit_test(a_message_cut_at_any_byte_is_rejected),
          cmocka_unit_test(so_is_one_that_is_wrong),
          cmocka_unit_test(the_limit_is_one_byte_under_a_mebibyte),
          cmocka_unit_test(gaps_are_counted_and_a_record_with_a_part_missing_is_passed_over),
          cmocka_unit_test(random_damage_is_survived),
          cmocka_unit_test(the_ring_keeps_order_around_its_end_and_refuses_when_full))
