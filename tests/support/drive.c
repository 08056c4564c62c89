/* Feeds made-up inputs to models that learn, and looks at what came of it. */
#include "tests/support/drive.h"

#include "kernels/support/random.h"

#define MAX_VALUES 256

float noise_at(uint64_t tick, size_t channel, uint64_t seed) {
    uint64_t state = nt_mix(nt_mix(tick) + channel) + seed;
    return (float)(2 * nt_random_unit(&state) - 1);
}

static size_t size_of(nt_engine *engine, const char *input) {
    const nt_port_info *info = nt_port_at(engine, nt_input(engine, input));
    assert_true(info && info->size <= MAX_VALUES);
    return info && info->size <= MAX_VALUES ? info->size : 0;
}

const float *put_noise(nt_engine *engine, const char *input, uint64_t tick, uint64_t seed) {
    static float values[MAX_VALUES];
    for (size_t k = size_of(engine, input); k--;)
        values[k] = noise_at(tick, k, seed);
    put(engine, input, values);
    return values;
}

void teach(nt_engine *engine, int ticks, uint64_t late) {
    const size_t streams = nt_describe(engine)->batch;
    const size_t inputs = size_of(engine, "x") / streams;
    const size_t outputs = size_of(engine, "label") / streams;
    float labels[MAX_VALUES];
    while (ticks--) {
        for (size_t k = 0; k < streams * outputs; ++k)
            labels[k] = 2 * noise_at(nt_tick(engine) - late, k / outputs * inputs + k % outputs, 0);
        put_noise(engine, "x", nt_tick(engine), 0);
        put(engine, "label", labels);
        step(engine, 1);
    }
}

uint32_t parameter_crc(nt_engine *engine) {
    uint32_t crc = 0;
    const nt_tensor_info *info = NULL;
    for (size_t i = 0; (info = nt_tensor_at(engine, i)); ++i)
        crc = info->role == NT_PARAMETER ? crc * 31 + tensor_crc(engine, info->name) : crc;
    return crc;
}

nt_loss loss_of(const nt_engine *engine, size_t index) {
    nt_loss loss = {0};
    assert_true(nt_loss_at(engine, index, &loss, sizeof loss));
    return loss;
}

nt_stats stats_of(const nt_engine *engine) {
    nt_stats stats;
    nt_stats_read(engine, &stats, sizeof stats);
    return stats;
}

double difference(const float *a, const float *b, size_t count) {
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < count; ++i) {
        error += pow((double)a[i] - b[i], 2);
        size += pow(b[i], 2);
    }
    return error == 0 ? 0 : sqrt(error / size);
}
