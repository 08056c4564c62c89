/* Opens and closes an engine. */
#include <stdlib.h>
#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/engine/engine.h"
#include "runtime/engine/snapshot.h"

_Static_assert(+NT_ERROR_SYSTEM == +NT_FAILED_SYSTEM, "statuses are failure kinds");
_Static_assert(sizeof(((nt_error *)0)->message) == sizeof(((nt_failure *)0)->message),
               "messages are copied whole");

const char *nt_version(void) {
    return NT_VERSION;
}

const char *nt_last_error(const nt_engine *engine) {
    return engine->failure.message;
}

bool nt_read_sized(void *ours, size_t our_size, const void *theirs, const char *name,
                   nt_failure *failure) {
    memset(ours, 0, our_size);
    if (!theirs)
        return true;
    size_t size = *(const size_t *)theirs;
    if (size < sizeof size || size > 4096)
        return nt_fail(failure, NT_FAILED_ARGUMENT, "set the field 'size' to sizeof(%s)", name);
    for (size_t i = our_size; i < size; ++i) {
        if (((const char *)theirs)[i])
            return nt_fail(failure, NT_FAILED_ARGUMENT,
                           "%s sets a field that neurotick %s does not have", name, NT_VERSION);
    }
    memcpy(ours, theirs, nt_min_size(size, our_size));
    return true;
}

nt_status nt_write_error(const nt_failure *failure, nt_error *error) {
    if (error) {
        error->status = (nt_status)failure->kind;
        memcpy(error->message, failure->message, sizeof error->message);
    }
    return (nt_status)failure->kind;
}

void nt_write_sized(void *theirs, size_t their_size, const void *ours, size_t our_size) {
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, nt_min_size(their_size, our_size));
}

static bool warm_up(nt_engine *engine) {
    nt_backend *backend = engine->backend;
    const nt_backend_calls *calls = backend->calls;
    nt_failure *failure = &engine->failure;
    bool warm = calls->rebuild(backend, failure);
    const nt_plan *plan = &engine->plan;
    /* Each slot has a plain settle and one that updates. The last of those applies the one before.
     */
    const unsigned ticks = plan->update_every ? 2 * NT_SLOTS : NT_SLOTS;
    for (unsigned tick = 0; warm && tick < ticks; ++tick) {
        nt_routine routine =
            nt_settle_routine(tick > NT_SLOTS && plan->update_delay, tick >= NT_SLOTS);
        warm = calls->act(backend, tick % NT_SLOTS, failure) &&
               calls->settle(backend, tick % NT_SLOTS, routine, failure);
    }
    for (unsigned slot = 0; warm && backend->arms && slot < NT_SLOTS; ++slot)
        warm = calls->arm(backend, slot, failure) && calls->act(backend, slot, failure);
    for (unsigned bank = 0; warm && bank < NT_BANKS && backend->banks[bank].count; ++bank)
        warm =
            calls->span_start(backend, bank, failure) && calls->span_wait(backend, bank, failure);
    return warm;
}

bool nt_engine_compile(nt_engine *engine) {
    nt_backend *backend = engine->backend;
    nt_snapshot *before = nt_snapshot_take(engine);
    bool compiled = before &&
                    nt_engine_checked(
                        engine, backend->calls->compile(backend, &engine->plan, &engine->failure) &&
                                    warm_up(engine)) &&
                    nt_snapshot_restore(engine, before) == NT_OK;
    nt_stats_clear(engine);
    if (engine->fresh)
        nt_snapshot_free(before);
    else
        engine->fresh = before;
    engine->info.act_launches = backend->act_launches;
    engine->info.settle_launches = backend->settle_launches;
    engine->info.device_bytes = backend->device_bytes;
    return compiled;
}

static bool place_plan(nt_engine *engine) {
    nt_backend *backend = engine->backend;
    nt_plan *plan = &engine->plan;
    bool placed = nt_plan_lay_out(plan, &backend->target, &engine->failure) &&
                  backend->calls->place(backend, &plan->arena, &engine->failure);
    for (nt_node *node = plan->first; placed && node; node = node->next)
        placed = backend->calls->place(backend, &node->arena, &engine->failure);
    return placed;
}

static bool build(nt_engine *engine, const char *path, const char *text, const nt_options *given) {
    nt_failure *failure = &engine->failure;
    nt_options options;
    if (!nt_read_sized(&options, sizeof options, given, "nt_options", failure))
        return false;
    if (!path || (options.override_count && !options.overrides))
        return nt_engine_refuse(engine, "%s is NULL", path ? "'overrides'" : "the model");
    engine->waits_for_updates = options.wait_for_updates;
    nt_model_request request = {path,
                                text,
                                options.overrides,
                                options.override_count,
                                options.data_directory,
                                {options.progress, options.user}};
    return nt_model_file_read(&engine->file, &request, failure) &&
           nt_plan_describe(&engine->plan, &engine->file.model, failure) &&
           (!engine->file.weights_path || nt_weights_load(&engine->plan, engine->file.weights_path,
                                                          &engine->file.weights->place, failure)) &&
           nt_engine_choose_backend(engine, &options) && place_plan(engine) &&
           nt_engine_list_ports(engine) && nt_engine_list_contents(engine) &&
           nt_engine_start_learning(engine) && nt_engine_compile(engine);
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
    nt_backend *backend = engine->backend;
    if (backend) {
        for (nt_node *node = engine->plan.first; node; node = node->next)
            backend->calls->release(backend, &node->arena);
        backend->calls->release(backend, &engine->plan.arena);
        backend->calls->close(backend);
    }
    nt_sideline_stop(engine->sideline);
    nt_workers_stop(engine->workers);
    nt_snapshot_free(engine->fresh);
    nt_plan_release(&engine->plan);
    nt_model_file_release(&engine->file);
    nt_pool_release(&engine->pool);
    free(engine->ports);
    free(engine);
}
