/* Short forms of the API that fail the test when a call fails. */
#include <zlib.h>

#include "tests/support/harness.h"

nt_engine *open_text(const char *text, const nt_options *options) {
    nt_error error;
    nt_engine *engine = nt_open_text(text, "model.yaml", options, &error);
    if (!engine)
        fail_msg("%s", error.message);
    return engine;
}

void check(nt_engine *engine, nt_status status) {
    if (status != NT_OK)
        fail_msg("%s", nt_last_error(engine));
}

void put(nt_engine *engine, const char *input, const float *values) {
    nt_port port = nt_input(engine, input);
    check(engine, port == NT_NO_PORT
                      ? NT_ERROR_ARGUMENT
                      : nt_write(engine, port, values, nt_port_at(engine, port)->size));
}

void put_one(nt_engine *engine, const char *input, float value) {
    check(engine, nt_write(engine, nt_input(engine, input), &value, 1));
}

void step(nt_engine *engine, int ticks) {
    while (ticks--)
        check(engine, nt_step(engine));
}

const float *output(nt_engine *engine, const char *name) {
    const float *values = nt_view(engine, nt_output(engine, name));
    check(engine, values ? NT_OK : NT_ERROR_ARGUMENT);
    return values;
}

static size_t tensor_bytes(nt_engine *engine, const char *name) {
    const nt_tensor_info *info = nt_tensor_find(engine, name);
    check(engine, info ? NT_OK : NT_ERROR_ARGUMENT);
    return info ? info->bytes : 1;
}

void set_tensor(nt_engine *engine, const char *name, const void *data) {
    check(engine, nt_tensor_write(engine, name, data, tensor_bytes(engine, name)));
}

void *tensor(nt_engine *engine, const char *name) {
    size_t bytes = tensor_bytes(engine, name);
    void *data = scratch(bytes, 1);
    check(engine, nt_tensor_read(engine, name, data, bytes));
    return data;
}

uint32_t tensor_crc(nt_engine *engine, const char *name) {
    size_t bytes = tensor_bytes(engine, name);
    void *data = malloc(bytes);
    check(engine, nt_tensor_read(engine, name, data, bytes));
    uint32_t crc = (uint32_t)crc32_z(0, data, bytes);
    free(data);
    return crc;
}

uint32_t spike_crc(nt_engine *engine, size_t *count) {
    nt_port port = nt_spikes(engine, NULL);
    size_t neurons = nt_port_at(engine, port)->size;
    uint32_t *spikes = malloc(neurons * sizeof *spikes);
    check(engine, nt_read_spikes(engine, port, spikes, neurons, count));
    uint32_t crc = (uint32_t)crc32_z(0, (const Bytef *)spikes, *count * sizeof *spikes);
    free(spikes);
    return crc;
}

static uLong add_spike_times(uLong crc, nt_engine *engine, nt_port port) {
    size_t count = 0;
    check(engine, nt_read_spike_times(engine, port, NULL, NULL, 0, &count));
    uint32_t *lists = malloc((2 * count + 1) * sizeof *lists);
    check(engine, nt_read_spike_times(engine, port, lists, lists + count, count, &count));
    crc = crc32_z(crc, (const Bytef *)lists, 2 * count * sizeof *lists);
    free(lists);
    return crc;
}

uint32_t frame_crc(nt_engine *engine) {
    uLong crc = 0;
    const nt_port_info *info = NULL;
    for (nt_port port = 0; (info = nt_port_at(engine, port)); ++port) {
        size_t bytes = info->type == NT_BIT
                           ? nt_divide_up(info->size, 8)
                           : info->size * (info->type == NT_F64 || info->type == NT_I64 ? 8 : 4);
        if (info->kind == NT_PORT_INPUT || info->kind == NT_PORT_GONE)
            continue;
        assert_non_null(nt_view(engine, port));
        crc = crc32_z(crc, nt_view(engine, port), bytes);
        if (info->steps)
            crc = add_spike_times(crc, engine, port);
    }
    return (uint32_t)crc;
}

void assert_same_tensors(nt_engine *a, nt_engine *b) {
    const nt_tensor_info *info = NULL;
    for (size_t i = 0; (info = nt_tensor_at(a, i)); ++i) {
        const bool saved = !strstr(info->name, ".run_scores");
        if (saved && tensor_crc(a, info->name) != tensor_crc(b, info->name))
            fail_msg("'%s' differs between %s and %s", info->name, nt_describe(a)->device,
                     nt_describe(b)->device);
    }
}

void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("\n  \"%s\"\nlacks\n  \"%s\"", text, part);
}

void assert_refused(const char *text, const nt_options *options, nt_status status,
                    const char *part) {
    nt_error error;
    if (nt_open_text(text, "model.yaml", options, &error))
        fail_msg("this opened, though \"%s\" was expected:\n%s", part, text);
    assert_contains(error.message, part);
    assert_int_equal(error.status, status);
}

double relative_error(const float *ours, const double *reference, size_t count) {
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < count; ++i) {
        error += pow(ours[i] - reference[i], 2);
        size += pow(reference[i], 2);
    }
    return error == 0 ? 0 : sqrt(error / size);
}
