/* The inputs that `neurotick bench` makes up. */
#include <math.h>

#include "tools/neurotick/bench/model.h"

bool bench_make_ramp(input_log *inputs, const nt_engine *engine, nt_failure *failure) {
    float *values = input_log_add(inputs, engine, 0);
    for (size_t i = 0; values && i < inputs->port_count; ++i) {
        for (size_t k = 0; k < nt_port_at(engine, inputs->ports[i])->size; ++k)
            *values++ = (float)(0.2 * (double)(k % 16) / 15);
    }
    return values || nt_fail_memory(failure);
}

bool bench_make_waves(input_log *inputs, const nt_engine *engine, size_t ticks,
                      nt_failure *failure) {
    for (size_t tick = 0; tick < ticks; ++tick) {
        float *values = input_log_add(inputs, engine, tick);
        if (!values)
            return nt_fail_memory(failure);
        for (size_t k = 0; k < inputs->width; ++k)
            values[k] = (float)sin((double)k + (double)tick * 0.01 * (double)(1 + k % 29));
    }
    return true;
}
