/* Checks each value that is written to an input, and saturates or refuses a bad one. */
#include "runtime/ports/input_guard.h"

#include <math.h>
#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/ports/range_check.h"

bool nt_input_guard_open(nt_input_guard *guard, const nt_model *model, const nt_model_input *input,
                         const nt_signal *signal, nt_pool *pool) {
    *guard = (nt_input_guard){.input = input, .min = -INFINITY, .max = INFINITY};
    for (size_t i = 0; i < input->size; ++i) {
        guard->min = fmaxf(guard->min, input->min[i]);
        guard->max = fminf(guard->max, input->max[i]);
    }
    return nt_sensor_open(&guard->sensor, model, input, signal, pool);
}

static bool is_taken(const nt_model_input *input, size_t channel, float value) {
    return (value >= input->min[channel] && value <= input->max[channel]) ||
           (input->hold == NT_HOLD_TARGET && isnan(value));
}

static float nearest_in_range(const nt_model_input *input, size_t channel, float value) {
    return fminf(fmaxf(isnan(value) ? 0 : value, input->min[channel]), input->max[channel]);
}

float nt_input_idle_value(const nt_model_input *input, size_t channel) {
    if (input->indices)
        return NT_NO_INDEX;
    if (input->hold != NT_HOLD_LEVEL)
        return input->hold == NT_HOLD_TARGET ? NAN : 0;
    return nearest_in_range(input, channel, 0);
}

/* Only a limit that the model gives saturates. A value beyond the default range is garbage. */
static bool saturates(const nt_model_input *input, size_t channel, float value) {
    if (input->hold == NT_HOLD_TARGET || !isfinite(value))
        return false;
    return value < input->min[channel] ? input->min[channel] != -NT_WIDEST_READING
                                       : input->max[channel] != NT_WIDEST_READING;
}

static void note_bad_value(nt_sensor *sensor, size_t stream, size_t channel) {
    nt_sensor_unpack(sensor);
    nt_sensor_state *state = &sensor->states[stream];
    if (state->held == NT_SENSOR_SOUND && sensor->reach && sensor->reach->channels[channel])
        state->held = NT_SENSOR_BAD_VALUE;
}

static void note_write(nt_sensor *sensor, size_t stream, nt_write_kind kind, uint64_t tick) {
    nt_sensor_state *state = &sensor->states[stream];
    state->held = kind == NT_WRITE_STAND_IN ? NT_SENSOR_STAND_IN : NT_SENSOR_SOUND;
    if (kind == NT_WRITE_READING ||
        (kind == NT_WRITE_REPEAT && !nt_sensor_is_written(sensor, stream)))
        nt_cadence_note_write(&state->cadence, &sensor->rule);
    if (kind != NT_WRITE_STAND_IN && sensor->first_reading[stream] == NT_NO_READING)
        sensor->first_reading[stream] = tick;
}

void nt_input_guard_note_reading(nt_input_guard *guard, size_t stream, uint64_t tick) {
    nt_sensor_unpack(&guard->sensor);
    note_write(&guard->sensor, stream, NT_WRITE_READING, tick);
    ++guard->sensor.writes;
}

void nt_input_guard_note_write(nt_input_guard *guard, nt_write_kind kind, uint64_t tick) {
    nt_sensor *sensor = &guard->sensor;
    for (size_t stream = 0; stream < nt_sensor_state_count(sensor); ++stream)
        note_write(sensor, stream, kind, tick);
    sensor->writes += kind == NT_WRITE_READING ? sensor->streams : 0;
    if (!sensor->alike)
        nt_sensor_pack(sensor);
}

static void write_each(nt_input_guard *guard, size_t stream, const float *values, float *held,
                       uint64_t tick) {
    const nt_model_input *input = guard->input;
    nt_sensor *sensor = &guard->sensor;
    for (size_t i = 0; i < input->size; ++i) {
        if (is_taken(input, i, values[i])) {
            held[i] = values[i];
            continue;
        }
        note_bad_value(sensor, stream, i);
        if (saturates(input, i, values[i])) {
            held[i] = nearest_in_range(input, i, values[i]);
            ++guard->stats.saturated_values;
            guard->stats.saturated_channel = i;
            continue;
        }
        ++guard->stats.refused_values;
        guard->stats.refused_channel = i;
        if (sensor->first_reading[stream] == tick)
            sensor->first_reading[stream] = NT_NO_READING;
    }
}

/* Comparing a NaN would stop a host that traps invalid operations. */
void nt_input_guard_write(nt_input_guard *guard, const float *values, float *held,
                          nt_write_kind kind, uint64_t tick) {
    const size_t size = guard->input->size;
    const size_t streams = guard->sensor.streams;
    const nt_float_mode host_mode = nt_float_mode_swap(NT_FLOAT_EXACT);
    const bool all_good = nt_all_in_range(values, streams * size, guard->min, guard->max);
    nt_input_guard_note_write(guard, kind, tick);
    if (all_good)
        memcpy(held, values, streams * size * sizeof *values);
    for (size_t stream = 0; !all_good && stream < streams; ++stream)
        write_each(guard, stream, values + stream * size, held + stream * size, tick);
    nt_float_mode_swap(host_mode);
}

void nt_input_guard_vet(nt_input_guard *guard, float *held) {
    const nt_model_input *input = guard->input;
    const bool level = input->hold == NT_HOLD_LEVEL && !input->indices;
    for (size_t stream = 0; stream < guard->sensor.streams; ++stream, held += input->size) {
        for (size_t i = 0; i < input->size; ++i) {
            if (!isnan(held[i]) && is_taken(input, i, held[i]))
                continue;
            held[i] = level ? nearest_in_range(input, i, held[i]) : nt_input_idle_value(input, i);
            if (level && nt_sensor_is_written(&guard->sensor, stream))
                note_bad_value(&guard->sensor, stream, i);
        }
    }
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
            *value = nearest_in_range(input, i, *value);
            within = false;
        }
    }
    nt_float_mode_swap(host_mode);
    return within;
}
