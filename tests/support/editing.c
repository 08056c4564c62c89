/* Short forms of the commands, and a listener for notices. */
#include "tests/support/editing.h"

#include <unistd.h>

const char *edited(const char *text, const char *from, const char *to) {
    assert_contains(text, from);
    const char *at = strstr(text, from);
    return at ? text_of("%.*s%s%s", (int)(at - text), text, to, at + strlen(from)) : text;
}

const char *command(nt_engine *engine, nt_command what, const char *argument) {
    check(engine, nt_command_run(engine, what, argument));
    return nt_last_answer(engine);
}

const char *reload(nt_engine *engine, const char *text) {
    return command(engine, NT_RELOAD, text);
}

void assert_command_fails(nt_engine *engine, nt_command what, const char *argument,
                          const char *part) {
    if (nt_command_run(engine, what, argument) == NT_OK)
        fail_msg("\"%s\" was expected, and not: %s", part, nt_last_answer(engine));
    assert_contains(nt_last_error(engine), part);
}

uint32_t run_on_noise(nt_engine *engine, int ticks) {
    uint32_t crc = 0;
    while (ticks--) {
        const nt_port_info *info = NULL;
        for (nt_port port = 0; (info = nt_port_at(engine, port)); ++port) {
            float values[256];
            for (size_t k = 0;
                 info->kind == NT_PORT_INPUT && k < info->size && k < NT_COUNT(values); ++k)
                values[k] = noise_at(nt_tick(engine), k, 0);
            if (info->kind == NT_PORT_INPUT)
                check(engine,
                      nt_write(engine, port, values, nt_min_size(info->size, NT_COUNT(values))));
        }
        step(engine, 1);
        crc = crc * 31 + frame_crc(engine);
    }
    return crc;
}

static void hear(void *user, const nt_notice *notice) {
    listener *heard = user;
    heard->kind = notice->kind;
    snprintf(heard->text, sizeof heard->text, "%s", notice->text);
    heard->failures += notice->status != NT_OK;
    ++heard->count;
}

void serve(nt_engine *engine, nt_services services, listener *heard) {
    services.size = sizeof services;
    services.notify = hear;
    services.user = heard;
    check(engine, nt_serve(engine, &services));
}

int tick_until(nt_engine *engine, const listener *heard, int count) {
    int ticks = 0;
    for (const int64_t start = nt_now_ns(); heard->count < count; ++ticks, usleep(100)) {
        assert_true(nt_now_ns() - start < PATIENCE_NS);
        run_on_noise(engine, 1);
    }
    return ticks;
}

const nt_options *hasty(const nt_options *way) {
    nt_options *options = memcpy(scratch(1, sizeof *way), way, sizeof *way);
    options->wait_for_updates = false;
    return options;
}
