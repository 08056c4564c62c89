/* The guard on inputs. */
#include "runtime/engine/input_guard.h"

#include <math.h>
#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/engine/within.h"

nt_input_guard nt_input_guard_for(const nt_model_input *input) {
    nt_input_guard guard = {input, -INFINITY, INFINITY};
    for (size_t i = 0; i < input->size; ++i) {
        guard.least = fmaxf(guard.least, input->least[i]);
        guard.most = fminf(guard.most, input->most[i]);
    }
    return guard;
}

static bool is_taken(const nt_model_input *input, size_t channel, float value) {
    return (value >= input->least[channel] && value <= input->most[channel]) ||
           (input->hold == NT_HOLD_TARGET && isnan(value));
}

static size_t write_each(const nt_model_input *input, size_t streams, const float *values,
                         float *held, nt_clock *clock) {
    const bool target = input->hold == NT_HOLD_TARGET;
    size_t replaced = 0;
    for (size_t stream = 0; stream < streams;
         ++stream, values += input->size, held += input->size) {
        for (size_t i = 0; i < input->size; ++i) {
            if (is_taken(input, i, values[i])) {
                held[i] = values[i];
                continue;
            }
            ++replaced;
            if (!target)
                nt_clock_streams(clock)[stream].clean = 0;
        }
    }
    return replaced;
}

/* Comparing a NaN would stop a host that traps invalid operations. */
size_t nt_input_guard_write(const nt_input_guard *guard, size_t streams, const float *values,
                            float *held, nt_clock *clock) {
    const size_t count = streams * guard->input->size;
    const nt_float_mode host_mode = nt_float_mode_swap(NT_FLOAT_EXACT);
    size_t replaced = 0;
    if (nt_all_within(values, count, guard->least, guard->most))
        memcpy(held, values, count * sizeof *values);
    else
        replaced = write_each(guard->input, streams, values, held, clock);
    nt_float_mode_swap(host_mode);
    return replaced;
}

bool nt_input_guard_confine(const nt_input_guard *guard, size_t streams, const uint32_t *order,
                            float *values) {
    const nt_model_input *input = guard->input;
    const nt_float_mode host_mode = nt_float_mode_swap(NT_FLOAT_EXACT);
    bool within = true;
    for (size_t stream = 0; stream < streams; ++stream, values += input->size) {
        for (size_t i = 0; i < input->size; ++i) {
            float *value = &values[order ? order[i] : i];
            if (is_taken(input, i, *value))
                continue;
            *value = fminf(fmaxf(isnan(*value) ? 0 : *value, input->least[i]), input->most[i]);
            within = false;
        }
    }
    nt_float_mode_swap(host_mode);
    return within;
}

size_t nt_index_guard_write(const nt_model_input *input, size_t count, const float *values,
                            float *held) {
    const nt_float_mode host_mode = nt_float_mode_swap(NT_FLOAT_EXACT);
    const float most = input->most[0];
    size_t skipped = 0;
    for (size_t i = 0; i < count; ++i) {
        const float value = values[i];
        const bool good = value >= NT_NO_INDEX && value <= most && (float)(int32_t)value == value;
        held[i] = good ? value : NT_NO_INDEX;
        skipped += !good;
    }
    nt_float_mode_swap(host_mode);
    return skipped;
}

size_t nt_index_guard_write_list(const nt_model_input *input, const uint32_t *indices, size_t count,
                                 float *held) {
    size_t kept = 0;
    for (size_t i = 0; i < count && kept < input->size; ++i) {
        if (indices[i] < input->indices)
            held[kept++] = (float)indices[i];
    }
    for (size_t i = kept; i < input->size; ++i)
        held[i] = NT_NO_INDEX;
    return count - kept;
}
