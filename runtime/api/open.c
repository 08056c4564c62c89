/* The public calls that open and close an engine. */
#include <stdlib.h>
#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/control/control.h"
#include "runtime/engine/stats_json.h"

const char *nt_version(void) {
    return NT_VERSION;
}

const char *nt_last_error(const nt_engine *engine) {
    return engine->failure.message;
}

static char *stats_for_stream(const void *engine) {
    return nt_stats_json(engine, true);
}

/* Gives the engine's parts what they need of each other. */
static void connect_parts(nt_engine *engine, const nt_options *options) {
    engine->io.statistics = &engine->statistics;
    engine->plugin_shared.io = &engine->io;
    engine->stream_shared =
        (nt_stream_shared){.stats = {&engine->statistics.stream_drops, stats_for_stream, engine},
                           .disabled = options->no_stream};
    engine->updates.host_waits = options->wait_for_updates;
}

static bool start(nt_engine *engine, nt_model_file *file, const nt_options *options) {
    nt_failure *failure = &engine->failure;
    if (!nt_plugin_finder_open(&engine->plugin_shared.finder, options, failure))
        return false;
    connect_parts(engine, options);
    engine->plugins = nt_plugins_create(&engine->plugin_shared, file, NULL, failure);
    engine->instance = engine->plugins && nt_topics_declare(file, failure)
                           ? nt_instance_describe(file, true, failure)
                           : NULL;
    if (!engine->instance ||
        !nt_hardware_select_backend(&engine->hardware, options, &engine->instance,
                                    &engine->statistics.losses, failure))
        return false;
    nt_instance *instance = engine->instance;
    engine->io.table =
        nt_port_table_make(&instance->plan, file, NULL, &engine->io.catalog, failure);
    if (!engine->io.table || !nt_plugins_activate(engine->plugins, engine->io.table, failure) ||
        !nt_stream_make(&engine->stream, &engine->stream_shared, instance, engine->io.table, NULL,
                        failure))
        return false;
    nt_engine_adopt(engine, instance, engine->io.table);
    nt_stream_begin(engine->stream);
    nt_set_learning(engine, true);
    nt_updates_reset(&engine->updates, &instance->plan);
    return true;
}

static bool build(nt_engine *engine, const char *path, const char *text, const nt_options *given) {
    nt_failure *failure = &engine->failure;
    nt_options options;
    if (!nt_read_sized(&options, sizeof options, given, "nt_options", failure))
        return false;
    if (!path || (options.override_count && !options.overrides))
        return nt_engine_refuse(engine, "%s is NULL", path ? "'overrides'" : "the model");
    const nt_model_request request = {.path = path,
                                      .text = text,
                                      .length = text ? strlen(text) : 0,
                                      .overrides = options.overrides,
                                      .override_count = options.override_count,
                                      .data_directory = options.data_directory,
                                      .progress = {options.progress, options.user}};
    const uint64_t stamp = text ? 0 : nt_file_stamp(path);
    nt_model_file *file = nt_model_file_read(&request, failure);
    const bool started = file && start(engine, file, &options);
    nt_model_file_drop(file);
    return started && nt_control_start(engine, &request, stamp);
}

static nt_engine *open_engine(const char *path, const char *text, const nt_options *options,
                              nt_error *error) {
    nt_engine *engine = nt_allocate(1, sizeof *engine);
    /* Constants must round the same whatever mode the host has set. */
    nt_float_mode host_mode = nt_float_mode_swap(NT_FLOAT_EXACT);
    bool opened = engine && build(engine, path, text, options);
    nt_float_mode_swap(host_mode);
    if (error)
        *error =
            engine ? (nt_error){.status = NT_OK} : (nt_error){NT_ERROR_MEMORY, "out of memory"};
    if (opened)
        return engine;
    if (engine)
        nt_write_error(&engine->failure, error);
    nt_close(engine);
    return NULL;
}

nt_engine *nt_open(const char *path, const nt_options *options, nt_error *error) {
    return open_engine(path, NULL, options, error);
}

nt_engine *nt_open_text(const char *text, const char *name, const nt_options *options,
                        nt_error *error) {
    return open_engine(!text ? NULL : name ? name : "model", text, options, error);
}

void nt_close(nt_engine *engine) {
    if (!engine)
        return;
    nt_control_stop(engine);
    nt_stream_free(engine->stream);
    nt_plugins_free(engine->plugins);
    nt_instance_free(engine->instance);
    nt_io_release(&engine->io);
    nt_workers_stop(engine->hardware.workers);
    nt_pool_release(&engine->statistics.losses.pool);
    nt_plugin_shared_release(&engine->plugin_shared);
    free(engine);
}
