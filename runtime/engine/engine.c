/* Puts an instance in its place in the engine, and looks up the ports and streams that a host
 * names. */
#include "runtime/engine/engine.h"

#include <string.h>

#include "graphs/model/suggest.h"

void nt_engine_count_arming(nt_engine *engine) {
    nt_statistics *s = &engine->statistics;
    nt_arming_counts *counts = &engine->backend->arming;
    nt_counter_add(&s->armed_acts, counts->answers);
    nt_counter_add(&s->give_ups, counts->give_ups);
    nt_counter_add(&s->second_attempts, counts->second_attempts);
    nt_counter_add(&s->disarms, counts->disarms);
    *counts = (nt_arming_counts){0};
}

void nt_engine_adopt(nt_engine *engine, nt_instance *instance, nt_port_table *table) {
    const uint64_t generation =
        engine->info.generation + (engine->instance && engine->instance != instance);
    engine->instance = instance;
    engine->backend = instance->backend;
    engine->backend->target.executor = nt_workers_executor(engine->hardware.workers);
    engine->io.table = table;
    engine->info = instance->info;
    engine->info.generation = generation;
    engine->info.backend =
        nt_backend_names[engine->hardware.cuda ? NT_BACKEND_CUDA : NT_BACKEND_CPU];
    engine->info.device = memcpy(engine->hardware.device, engine->backend->description,
                                 sizeof engine->hardware.device);
    engine->info.reason = engine->hardware.reason;
    nt_losses_show(&engine->statistics.losses, &instance->plan, instance->losses);
    nt_plugins_show(engine->plugins, &engine->plugin_shared);
}

nt_port nt_engine_find_port(nt_engine *engine, nt_port_kind kind, const char *name) {
    const char *what = kind == NT_PORT_INPUT    ? "input"
                       : kind == NT_PORT_OUTPUT ? "output"
                                                : "spiking node";
    nt_suggestion suggestion = {.unknown = name ? name : ""};
    nt_port last = NT_NO_PORT;
    for (size_t i = 0; i < engine->io.table->count; ++i) {
        const nt_port_info *info = engine->io.table->ports[i].info;
        if (info->kind != kind)
            continue;
        const char *known = kind == NT_PORT_SPIKES ? info->node : info->name;
        last = (nt_port)i;
        if (name && strcmp(known, name) == 0)
            return last;
        nt_suggestion_offer(&suggestion, known);
    }
    if (!name && kind == NT_PORT_SPIKES && suggestion.offered == 1)
        return last;
    if (name)
        (void)nt_engine_refuse(engine, "the model has no %s '%s'", what, name);
    else
        (void)nt_engine_refuse(engine, "say which %s is meant", what);
    nt_suggestion_append(&suggestion, &engine->failure);
    return NT_NO_PORT;
}

bool nt_engine_has_stream(nt_engine *engine, size_t stream) {
    const uint32_t streams = engine->instance->plan.model->batch;
    return stream < streams ||
           nt_engine_refuse(engine, "there is no stream %zu: the model has %u, counted from 0",
                            stream, streams);
}
