/* The `remote` plugin, against a publisher of this test's own. */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "kernels/support/processor.h"
#include "runtime/stream/pub_socket.h"
#include "runtime/system/local_socket.h"
#include "tests/support/editing.h"

static const char *model(const char *keys) {
    return text_of(
        HEAD "plugins:\n  goal: {use: remote, size: 2, fallback: [7, 8], stale: old, %s}\n"
             "nodes: {copy: {op: scale, from: goal}}\noutputs: {y: copy, stale: old}\nfade: 0s\n",
        keys);
}

/* Sends it again and again, until the model has it. */
static void deliver(nt_engine *engine, nt_pub_socket *publisher, float first) {
    char message[13] = "goal";
    memcpy(message + 5, (float[]){first, -1}, 8);
    const int64_t start = nt_now_ns();
    do {
        assert_true(nt_now_ns() - start < PATIENCE_NS);
        nt_pub_attend(publisher);
        nt_pub_send(publisher, message, sizeof message);
        usleep(1000);
        step(engine, 1);
    } while (output(engine, "y")[0] != first);
    assert_true(output(engine, "y")[1] == -1 && *output(engine, "stale") == 0);
}

static void assert_stale(nt_engine *engine) {
    step(engine, 1);
    assert_memory_equal(output(engine, "y"), ((float[]){7, 8}), 8);
    assert_true(*output(engine, "stale") == 1 && nt_tick_flags(engine) == NT_INPUT_STALE);
}

TEST(it_falls_back_while_nothing_comes_and_follows_a_restart) {
    nt_engine *engine = open_text(model("address: ipc://far, timeout: 200ms"), way_at(0));
    assert_stale(engine);
    for (int life = 1; life <= 2; ++life) {
        nt_pub_socket *publisher = nt_pub_open("ipc://far", &(nt_failure){0});
        deliver(engine, publisher, (float)life);
        nt_pub_close(publisher);
        for (const int64_t start = nt_now_ns(); *output(engine, "stale") == 0; step(engine, 1))
            assert_true(output(engine, "y")[0] == (float)life && nt_now_ns() - start < PATIENCE_NS);
        assert_stale(engine);
    }
    nt_close(engine);
}

TEST(a_value_outlasts_wrong_messages_and_an_edit) {
    nt_engine *engine = open_text(model("address: ipc://far, timeout: 100s"), way_at(0));
    listener heard = {0};
    serve(engine, (nt_services){0}, &heard);
    nt_pub_socket *publisher = nt_pub_open("ipc://far", &(nt_failure){0});
    deliver(engine, publisher, 3);
    tick_until(engine, &heard, 1);
    nt_pub_send(publisher, "goals\0001234567", 13);
    nt_pub_send(publisher, "goal\0001234", 9);
    nt_pub_send(publisher, "goal\000123456789012", 17);
    tick_until(engine, &heard, 2);
    assert_contains(heard.text, "wrong number of values");
    assert_true(output(engine, "y")[0] == 3);
    command(engine, NT_SET, "plugins.goal.timeout=200s");
    step(engine, 1);
    assert_true(output(engine, "y")[0] == 3);
    deliver(engine, publisher, 4);
    nt_pub_close(publisher);
    nt_close(engine);
}

TEST(values_that_the_guard_refuses_time_out_to_a_fallback_that_it_takes) {
    nt_engine *engine = open_text(text_of("%sinputs: {goal: {size: 2, min: -1, max: 5}}",
                                          model("address: ipc://far, timeout: 200ms")),
                                  way_at(0));
    nt_pub_socket *publisher = nt_pub_open("ipc://far", &(nt_failure){0});
    static const float bad_values[] = {NAN, -1e13F};
    for (size_t i = 0; i < NT_COUNT(bad_values); ++i) {
        deliver(engine, publisher, 3);
        char message[13] = "goal";
        memcpy(message + 5, (float[]){bad_values[i], 0}, 8);
        for (const int64_t start = nt_now_ns(); *output(engine, "stale") == 0; step(engine, 1)) {
            assert_true(output(engine, "y")[1] == -1 && nt_now_ns() - start < PATIENCE_NS);
            nt_pub_send(publisher, message, sizeof message);
            usleep(1000);
        }
        assert_memory_equal(output(engine, "y"), ((float[]){5, 5}), 8);
    }
    char beyond[13] = "goal";
    memcpy(beyond + 5, (float[]){-6, 0}, 8);
    for (const int64_t start = nt_now_ns(); *output(engine, "stale") == 1; step(engine, 1)) {
        assert_true(nt_now_ns() - start < PATIENCE_NS);
        nt_pub_send(publisher, beyond, sizeof beyond);
        usleep(1000);
    }
    assert_memory_equal(output(engine, "y"), ((float[]){-1, 0}), 8);
    assert_int_equal(nt_tick_flags(engine), NT_INPUT_REPLACED);
    nt_pub_close(publisher);
    nt_close(engine);
}

#define GREETING "\0SP\0\0\x20\0\0"

/* Plays a publisher that sends the plugin these bytes, `piece` at a time. Returns its socket. */
static int speak(const nt_listener *at, const void *bytes, size_t count, size_t piece) {
    int peer = -1;
    for (const int64_t start = nt_now_ns(); (peer = nt_socket_accept(at->socket)) < 0; usleep(1000))
        assert_true(nt_now_ns() - start < PATIENCE_NS);
    for (size_t done = 0; done < count; done += piece, usleep(1000))
        send(peer, (const char *)bytes + done, nt_min_size(piece, count - done), MSG_NOSIGNAL);
    return peer;
}

TEST(a_publisher_that_breaks_the_protocol_is_hung_up_on) {
    nt_engine *engine = open_text(model("address: ipc://far, timeout: 100s"), way_at(0));
    nt_listener at;
    assert_true(nt_listener_open(&at, "far", &(nt_failure){0}));
    char good[8 + 9 + 13] = GREETING "\1\0\0\0\0\0\0\0\15goal";
    memcpy(good + 22, (float[]){3, -1}, 8);
    /* The message's kind, the high bytes of its size, and the greeting's protocol. */
    static const size_t places[] = {8, 9, 10, 11, 12, 0, 1, 2, 3, 4, 5};
    for (size_t i = 0; i < NT_COUNT(places); ++i) {
        uint8_t bad[sizeof good];
        memcpy(bad, good, sizeof bad);
        bad[places[i]] ^= (uint8_t)(64 + 62 * noise_at(i, 0, 5));
        const int peer = speak(&at, bad, sizeof bad, sizeof bad);
        char heard[16];
        for (const int64_t start = nt_now_ns();; usleep(1000)) {
            const ssize_t got = recv(peer, heard, sizeof heard, MSG_DONTWAIT);
            if (got == 0 || (got < 0 && errno != EAGAIN))
                break;
            assert_true(nt_now_ns() - start < PATIENCE_NS);
        }
        close(peer);
    }
    for (size_t cut = 0; cut < sizeof good; ++cut)
        close(speak(&at, good, cut, sizeof good));
    assert_stale(engine);
    const int peer = speak(&at, good, sizeof good, 1);
    for (const int64_t start = nt_now_ns(); output(engine, "y")[0] != 3; step(engine, 1))
        assert_true(nt_now_ns() - start < PATIENCE_NS);
    /* Half a message does not hold up the close. */
    send(peer, good + 8, 12, MSG_NOSIGNAL);
    nt_close(engine);
    close(peer);
    nt_listener_close(&at);
}

TEST(long_messages_of_other_topics_are_passed_over) {
    nt_engine *engine = open_text(model("address: ipc://far, timeout: 100s"), way_at(0));
    nt_pub_socket *publisher = nt_pub_open("ipc://far", &(nt_failure){0});
    static char image[3 << 20] = "image";
    deliver(engine, publisher, 1);
    for (int i = 2; i < 6; ++i) {
        nt_pub_send(publisher, image, i == 2 ? 0 : sizeof image / (size_t)(i - 2));
        deliver(engine, publisher, (float)i);
    }
    assert_int_equal(nt_pub_arrivals(publisher), 1);
    nt_pub_close(publisher);
    nt_close(engine);
}

TEST(wrong_keys_are_refused) {
    assert_refused(model("address: tcp://127.0.0.1:8471"), way_at(0), NT_ERROR_MODEL,
                   "`neurotick relay`");
    assert_refused(model(text_of("address: ipc://%0108d", 0)), way_at(0), NT_ERROR_MODEL,
                   "1 to 107 bytes");
    assert_refused(model("timeout: 1s"), way_at(0), NT_ERROR_MODEL, "address");
    assert_refused(model("address: ipc://far, timeout: 0s"), way_at(0), NT_ERROR_MODEL, "above 0");
}

TEST_MAIN(cmocka_unit_test(it_falls_back_while_nothing_comes_and_follows_a_restart),
          cmocka_unit_test(a_value_outlasts_wrong_messages_and_an_edit),
          cmocka_unit_test(values_that_the_guard_refuses_time_out_to_a_fallback_that_it_takes),
          cmocka_unit_test(a_publisher_that_breaks_the_protocol_is_hung_up_on),
          cmocka_unit_test(long_messages_of_other_topics_are_passed_over),
          cmocka_unit_test(wrong_keys_are_refused))
