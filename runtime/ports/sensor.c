/* Marks the ticks at which an input had a stand-in, and decides whether the input is stale. */
#include "runtime/ports/sensor.h"

#include <string.h>

static size_t mark_count(const nt_sensor *sensor) {
    return 32 * sensor->mark_words;
}

static bool is_marked(const nt_sensor *sensor, size_t stream, uint64_t tick) {
    const size_t at = tick & (mark_count(sensor) - 1);
    return sensor->marks[stream * sensor->mark_words + at / 32] >> at % 32 & 1;
}

static void set_mark(nt_sensor *sensor, size_t stream, uint64_t tick, bool set) {
    const size_t at = tick & (mark_count(sensor) - 1);
    uint32_t *word = &sensor->marks[stream * sensor->mark_words + at / 32];
    *word = (*word & ~(UINT32_C(1) << at % 32)) | (uint32_t)set << at % 32;
}

bool nt_sensor_open(nt_sensor *sensor, const nt_model *model, const nt_model_input *input,
                    const nt_signal *signal, nt_pool *pool) {
    const nt_reach *reach = input->hold == NT_HOLD_TARGET ? NULL : signal->reach;
    *sensor = (nt_sensor){.input = input,
                          .reach = reach,
                          .rule = nt_cadence_rule_for(model->period_ns),
                          .streams = model->batch,
                          .mark_words = reach != NULL};
    while (reach && mark_count(sensor) <= reach->delays[reach->delay_count - 1])
        sensor->mark_words *= 2;
    sensor->states = nt_pool_take(pool, sensor->streams, sizeof *sensor->states);
    sensor->marks = nt_pool_take(pool, sensor->streams * sensor->mark_words, sizeof(uint32_t));
    sensor->first_reading = nt_pool_take(pool, sensor->streams, sizeof(uint64_t));
    return sensor->states && sensor->marks && sensor->first_reading;
}

void nt_sensor_reset(nt_sensor *sensor, bool loaded) {
    sensor->alike = false;
    for (size_t stream = 0; stream < sensor->streams; ++stream) {
        sensor->states[stream] = (nt_sensor_state){.cadence.phase = loaded ? NT_CADENCE_FIRST_RUN
                                                                           : NT_CADENCE_UNWRITTEN};
        sensor->first_reading[stream] = NT_NO_READING;
    }
    memset(sensor->marks, 0, sensor->streams * sensor->mark_words * sizeof *sensor->marks);
}

void nt_sensor_pack(nt_sensor *sensor) {
    for (size_t stream = 0; stream < sensor->streams; ++stream) {
        if (sensor->first_reading[stream] == NT_NO_READING ||
            memcmp(&sensor->states[stream], sensor->states, sizeof *sensor->states) != 0)
            return;
    }
    sensor->alike = true;
}

void nt_sensor_carry(nt_sensor *sensor, const nt_sensor *old, uint64_t tick) {
    memcpy(sensor->states, old->states, sensor->streams * sizeof *sensor->states);
    memcpy(sensor->first_reading, old->first_reading, sensor->streams * sizeof(uint64_t));
    sensor->writes = old->writes;
    if (sensor->mark_words == old->mark_words) {
        memcpy(sensor->marks, old->marks, sensor->streams * sensor->mark_words * sizeof(uint32_t));
        return;
    }
    const size_t kept = nt_min_size(mark_count(sensor), mark_count(old));
    for (size_t stream = 0; stream < sensor->streams; ++stream) {
        if (!sensor->states[stream].marked)
            continue;
        sensor->states[stream].marked = (uint32_t)mark_count(sensor);
        for (size_t back = 1; back <= kept; ++back)
            set_mark(sensor, stream, tick - back, is_marked(old, stream, tick - back));
    }
}

void nt_sensor_check_saved_cadence(nt_sensor *sensor, size_t stream) {
    nt_cadence *cadence = &sensor->states[stream].cadence;
    if (sensor->writes == sensor->streams && nt_cadence_has_stopped(cadence))
        *cadence = (nt_cadence){.phase = NT_CADENCE_FIRST_RUN, .idle = cadence->idle};
}

bool nt_sensor_is_stale(const nt_sensor *sensor, size_t stream) {
    const nt_sensor_state *state = &sensor->states[stream];
    const uint32_t timeout = sensor->input->timeout_ticks;
    if (timeout == NT_TIMEOUT_NEVER)
        return false;
    if (state->held == NT_SENSOR_STAND_IN)
        return true;
    if (timeout == NT_TIMEOUT_AUTO)
        return nt_cadence_has_stopped(&state->cadence);
    return state->cadence.idle >= timeout || !nt_sensor_is_written(sensor, stream);
}

/* A history repeats a stream's first value for all the ticks before it. */
static void start_stream(nt_sensor *sensor, size_t stream, bool stand_in) {
    nt_sensor_state *state = &sensor->states[stream];
    if (stand_in || state->marked)
        memset(sensor->marks + stream * sensor->mark_words, stand_in ? 0xff : 0,
               sensor->mark_words * sizeof *sensor->marks);
    state->marked = 0;
    state->lingering = 0;
}

bool nt_sensor_spoils(nt_sensor *sensor, size_t stream, uint64_t tick, uint32_t age,
                      bool stand_in) {
    nt_sensor_state *state = &sensor->states[stream];
    const nt_reach *reach = sensor->reach;
    if (age == 0)
        start_stream(sensor, stream, stand_in);
    const bool carried = stand_in || state->lingering;
    if (!carried && !state->marked)
        return false;
    if (stand_in)
        state->lingering = nt_reach_linger(reach, state->lingering, reach->span);
    else
        state->lingering -= state->lingering > 0;
    set_mark(sensor, stream, tick, carried);
    state->marked = carried ? (uint32_t)mark_count(sensor) : state->marked - 1;
    for (size_t i = 0; i < reach->delay_count; ++i) {
        if (is_marked(sensor, stream, tick - reach->delays[i]))
            return true;
    }
    return false;
}
