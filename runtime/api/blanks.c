/* Fills a log's blank cells channel by channel, by the rules of docs/logs.md. */
#include "runtime/api/blanks.h"

#include <math.h>
#include <stdlib.h>

#include "runtime/engine/engine.h"
#include "runtime/formats/intervals.h"

#define MIN_SLOW_SAMPLES 10

/* One channel of a level. */
typedef struct series {
    nt_input_rows rows;
    double *sample_ticks; /* room for one more than the rows */
} series;

static float *cell(nt_input_rows rows, size_t row) {
    return rows.values + row * rows.stride;
}

static double tick_of(nt_input_rows rows, size_t row) {
    return (double)(rows.ticks ? rows.ticks[row] - rows.ticks[0] : row);
}

static size_t list_samples(series s, bool with_nan) {
    size_t count = 0;
    for (size_t row = 0; row < s.rows.count; ++row) {
        const float *value = cell(s.rows, row);
        if (with_nan ? !nt_is_blank(value) : !isnan(*value))
            s.sample_ticks[count++] = tick_of(s.rows, row);
    }
    return count;
}

/* NumPy and MATLAB have no blank, and write NaN between the samples of a slower sensor. */
static void blank_nans_if_slow(series s) {
    const size_t count = list_samples(s, false);
    if (count < MIN_SLOW_SAMPLES)
        return;
    const nt_intervals intervals = nt_intervals_of(s.sample_ticks, count);
    const double row_step = tick_of(s.rows, s.rows.count - 1) / (double)(s.rows.count - 1);
    if (!intervals.regular || intervals.median < 1.5 * row_step)
        return;
    for (size_t row = 0; row < s.rows.count; ++row) {
        if (isnan(*cell(s.rows, row)))
            nt_set_blank(cell(s.rows, row));
    }
}

/* In ticks: a silence over `longest` is a sensor that stopped, from `due` after its last sample. */
typedef struct silence_rule {
    double longest;
    double due;
} silence_rule;

static silence_rule rule_for(const nt_sensor *sensor, nt_intervals intervals) {
    const uint32_t timeout = sensor->input->timeout_ticks;
    if (timeout != NT_TIMEOUT_AUTO && timeout != NT_TIMEOUT_NEVER)
        return (silence_rule){timeout, timeout};
    if (timeout == NT_TIMEOUT_NEVER || intervals.median > sensor->rule.slowest_gap)
        return (silence_rule){INFINITY, INFINITY};
    return (silence_rule){intervals.longest, intervals.median};
}

static void hold_level(series s, const nt_sensor *sensor, float held) {
    blank_nans_if_slow(s);
    const size_t count = list_samples(s, true);
    const silence_rule rule = rule_for(sensor, nt_intervals_of(s.sample_ticks, count));
    s.sample_ticks[count] = tick_of(s.rows, s.rows.count - 1) + 1;
    double stopped_from = sensor->input->timeout_ticks == NT_TIMEOUT_NEVER ? INFINITY : 0;
    const double *sample = s.sample_ticks;
    for (size_t row = 0; row < s.rows.count; ++row) {
        float *value = cell(s.rows, row);
        if (nt_is_blank(value)) {
            *value = tick_of(s.rows, row) < stopped_from ? held : NAN;
            continue;
        }
        held = *value;
        stopped_from = sample[1] - sample[0] > rule.longest ? sample[0] + rule.due : INFINITY;
        ++sample;
    }
}

/* One channel of anything but a level. Where most cells are NaN, that stands for a blank too. */
static void clear_blanks(nt_input_rows rows, float idle) {
    size_t nans = 0;
    for (size_t row = 0; row < rows.count; ++row)
        nans += isnan(*cell(rows, row)) && !nt_is_blank(cell(rows, row));
    const bool nan_is_blank = nans >= MIN_SLOW_SAMPLES && 2 * nans > rows.count;
    for (size_t row = 0; row < rows.count; ++row) {
        float *value = cell(rows, row);
        if (nan_is_blank ? isnan(*value) : nt_is_blank(value))
            *value = idle;
    }
}

bool nt_fill_blanks(const nt_engine *engine, nt_port input, nt_input_rows rows) {
    const nt_port_entry *port = &engine->io.table->ports[input];
    const nt_model_input *model = port->guard.input;
    const size_t size = port->info->size;
    const float *held = (const float *)(engine->io.table->held + port->offset);
    bool *has_nan = calloc(size, sizeof *has_nan);
    double *sample_ticks = calloc(rows.count + 1, sizeof *sample_ticks);
    const bool room = has_nan && sample_ticks;
    for (size_t row = 0; room && row < rows.count; ++row) {
        for (size_t i = 0; i < size; ++i)
            has_nan[i] |= isnan(cell(rows, row)[i]) != 0;
    }
    for (size_t i = 0; room && i < size; ++i) {
        const size_t channel = i % model->size;
        const size_t column = port->order ? i - channel + port->order[channel] : i;
        if (!has_nan[column])
            continue;
        series s = {rows, sample_ticks};
        s.rows.values += column;
        if (model->hold == NT_HOLD_LEVEL && !model->indices)
            hold_level(s, &port->guard.sensor, held[i]);
        else
            clear_blanks(s.rows, nt_input_idle_value(model, channel));
    }
    free(has_nan);
    free(sample_ticks);
    return room;
}
