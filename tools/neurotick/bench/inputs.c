/* The inputs that `neurotick bench` makes up. */
#include <math.h>

#include "kernels/support/random.h"
#include "tools/neurotick/bench/model.h"

static float made_up(const nt_port_info *input, size_t channel, size_t column, const size_t *tick) {
    if (input->indices)
        return (float)(nt_mix((tick ? *tick << 32 : 0) + column + 1) % input->indices);
    return (float)(tick ? sin((double)column + (double)*tick * 0.01 * (double)(1 + column % 29))
                        : 0.2 * (double)(channel % 16) / 15);
}

/* Without a tick, it is the ramp. */
static bool add_row(input_log *inputs, const nt_engine *engine, const size_t *tick) {
    float *values = input_log_add(inputs, engine, tick ? *tick : 0);
    for (size_t i = 0, column = 0; values && i < inputs->port_count; ++i) {
        const nt_port_info *input = nt_port_at(engine, inputs->ports[i]);
        for (size_t k = 0; k < input->size; ++k, ++column)
            values[column] = made_up(input, k, column, tick);
    }
    return values;
}

bool bench_make_ramp(input_log *inputs, const nt_engine *engine, nt_failure *failure) {
    return add_row(inputs, engine, NULL) || nt_fail_memory(failure);
}

bool bench_make_waves(input_log *inputs, const nt_engine *engine, size_t ticks,
                      nt_failure *failure) {
    for (size_t tick = 0; tick < ticks; ++tick) {
        if (!add_row(inputs, engine, &tick))
            return nt_fail_memory(failure);
    }
    return true;
}
