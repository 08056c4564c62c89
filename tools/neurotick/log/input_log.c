/* Holds a log's rows, and plays them into an engine. */
#include "tools/neurotick/log/input_log.h"

#include <stdlib.h>

#include "runtime/engine/withhold.h"

bool input_log_list_ports(input_log *log, const nt_engine *engine) {
    const nt_port_info *info = NULL;
    log->port_count = log->width = 0;
    for (nt_port port = 0; (info = nt_port_at(engine, port)); ++port) {
        if (info->kind != NT_PORT_INPUT || nt_fed_by(engine, port))
            continue;
        if (!nt_reserve(&log->ports, &log->port_capacity, log->port_count + 1, sizeof port))
            return false;
        log->ports[log->port_count++] = port;
        log->width += info->size;
    }
    return true;
}

float *input_log_add(input_log *log, const nt_engine *engine, uint64_t tick) {
    if (!log->rows && !input_log_list_ports(log, engine))
        return NULL;
    if (!nt_reserve(&log->ticks, &log->tick_capacity, log->rows + 1, sizeof *log->ticks) ||
        !nt_reserve(&log->values, &log->value_capacity, (log->rows + 1) * log->width + 1,
                    sizeof *log->values))
        return NULL;
    log->ticks[log->rows] = tick;
    return log->values + log->rows++ * log->width;
}

/* Tells the engine of a gap that lasts or ends at `tick`, and returns whether one lasts. */
static bool pass_gaps(input_log *log, nt_engine *engine, uint64_t tick) {
    while (log->gaps_passed < log->gap_count && log->gaps[log->gaps_passed].end_tick < tick)
        ++log->gaps_passed;
    if (log->gaps_passed == log->gap_count || log->gaps[log->gaps_passed].first_tick > tick)
        return false;
    const log_gap *gap = &log->gaps[log->gaps_passed];
    if (gap->breaks)
        nt_engine_note_break(engine);
    else if (gap->lost_periods)
        nt_engine_note_skip(engine, gap->lost_periods);
    return tick < gap->end_tick;
}

void input_log_feed(input_log *log, nt_engine *engine, uint64_t tick) {
    if (log->reached && log->ticks[log->reached - 1] > tick)
        log->reached = log->gaps_passed = 0;
    while (log->reached < log->rows && log->ticks[log->reached] <= tick)
        ++log->reached;
    if (!log->reached)
        return;
    const float *values = log->values + (log->reached - 1) * log->width;
    const bool fresh = log->ticks[log->reached - 1] == tick;
    const nt_write_kind held = pass_gaps(log, engine, tick) ? NT_WRITE_STAND_IN : NT_WRITE_REPEAT;
    for (size_t i = 0; i < log->port_count; ++i) {
        const nt_port_info *input = nt_port_at(engine, log->ports[i]);
        if (fresh || input->input_kind == NT_LEVEL)
            nt_io_write(&engine->io, log->ports[i], values, fresh ? NT_WRITE_READING : held);
        values += input->size;
    }
}

void input_log_bind(const input_log *log, nt_engine *engine) {
    for (size_t i = 0; i < log->port_count; ++i)
        nt_input(engine, nt_port_at(engine, log->ports[i])->name);
}

uint64_t input_log_end(const input_log *log) {
    return log->rows ? log->ticks[log->rows - 1] + 1 : 0;
}

void input_log_release(input_log *log) {
    free(log->values);
    free(log->ticks);
    free(log->gaps);
    free(log->ports);
    *log = (input_log){0};
}
