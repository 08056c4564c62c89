/* The public calls that read and clear the statistics. */
#include <string.h>

#include "runtime/engine/engine.h"

void nt_stats_read(const nt_engine *engine, nt_stats *stats, size_t size) {
    const nt_statistics *s = &engine->statistics;
    nt_stats ours = {.act = nt_histogram_summary(&s->act),
                     .settle = nt_histogram_summary(&s->settle),
                     .wake = nt_histogram_summary(&s->wake),
                     .boundary = nt_histogram_summary(&s->boundary)};
#define READ(name) ours.name = nt_counter_get(&s->name);
    NT_COUNTERS(READ)
    ours.ticks = ours.act.count;
    if (ours.ticks)
        ours.tick_ns =
            (double)(nt_counter_get(&s->act.total_ns) + nt_counter_get(&s->settle.total_ns)) /
            (double)ours.ticks;
    nt_write_sized(stats, size, &ours, sizeof ours);
}

bool nt_input_stats_read(const nt_engine *engine, nt_port port, nt_input_stats *stats,
                         size_t size) {
    const nt_port_info *info = nt_io_port_info(&engine->io, port);
    if (!info || info->kind != NT_PORT_INPUT)
        return false;
    const nt_port_entry *input = &engine->io.table->ports[port];
    nt_input_stats ours = input->guard.stats;
    if (input->order) {
        ours.refused_channel = input->order[ours.refused_channel];
        ours.saturated_channel = input->order[ours.saturated_channel];
    }
    nt_write_sized(stats, size, &ours, sizeof ours);
    return true;
}

size_t nt_stats_histogram(const nt_engine *engine, nt_bucket *buckets, size_t capacity) {
    return nt_histogram_list(&engine->statistics.act, buckets, capacity);
}

void nt_stats_clear(nt_engine *engine) {
    nt_statistics *s = &engine->statistics;
#define CLEAR(name) nt_counter_set(&s->name, 0);
    NT_COUNTERS(CLEAR)
    for (size_t i = 0; i < engine->io.table->file->model.input_count; ++i)
        engine->io.table->inputs[i]->guard.stats = (nt_input_stats){0};
    for (size_t i = 0; i < engine->io.table->file->model.output_count; ++i)
        engine->io.table->outputs[i]->output_guard.stats = (nt_output_stats){0};
    memset(engine->instance->tallied, 0, engine->instance->plan.tally_count * sizeof(uint64_t));
    nt_losses_clear(&engine->statistics.losses);
    nt_plugins_clear_times(&engine->plugin_shared);
    engine->pending.losses = NULL;
    nt_histogram_clear(&s->act);
    nt_histogram_clear(&s->settle);
    nt_histogram_clear(&s->wake);
    nt_histogram_clear(&s->boundary);
}

bool nt_loss_at(const nt_engine *engine, size_t index, nt_loss *loss, size_t size) {
    nt_loss ours;
    if (!nt_losses_read(&engine->statistics.losses, index, &ours))
        return false;
    nt_write_sized(loss, size, &ours, sizeof ours);
    return true;
}

bool nt_plugin_at(const nt_engine *engine, size_t index, nt_plugin_stats *stats, size_t size) {
    const nt_plugin_times *times = nt_named_list_at(&engine->plugin_shared.times, index);
    if (!times)
        return false;
    const uint64_t ticks = times->ticks;
    const nt_plugin_stats ours = {times->entry.name, ticks, ticks ? times->total_ns / ticks : 0,
                                  times->max_ns, times->dropped_logs};
    nt_write_sized(stats, size, &ours, sizeof ours);
    return true;
}
