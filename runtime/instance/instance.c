/* Builds an instance, warms it up, and frees it. */
#include "runtime/instance/instance.h"

#include <stdlib.h>
#include <string.h>

#include "graphs/plan/build.h"
#include "runtime/system/job_thread.h"
#include "runtime/system/machine_memory.h"

nt_instance *nt_instance_describe(nt_model_file *file, bool new_weights, nt_failure *failure) {
    nt_instance *instance = nt_allocate(1, sizeof *instance);
    if (!instance) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    instance->file = nt_model_file_hold(file);
    bool described = nt_plan_describe(&instance->plan, &file->model, nt_memory_limit(), failure);
    if (described && file->weights_path && new_weights)
        described =
            nt_weights_load(&instance->weights, file, &instance->plan, &instance->pool, failure);
    else if (described && file->weights_path)
        nt_weights_load_fitting(file, &instance->plan);
    if (described)
        return instance;
    nt_instance_free(instance);
    return NULL;
}

bool nt_instance_read(nt_instance *instance, const nt_tensor *tensor, void *data,
                      nt_failure *failure) {
    nt_backend *backend = instance->backend;
    return backend->calls->read(backend, data, nt_tensor_data(tensor), tensor->bytes, failure);
}

bool nt_instance_write(nt_instance *instance, const nt_tensor *tensor, const void *data,
                       nt_failure *failure) {
    nt_backend *backend = instance->backend;
    return backend->calls->write(backend, nt_tensor_data(tensor), data, tensor->bytes, failure);
}

bool nt_instance_refresh(nt_instance *instance, nt_failure *failure) {
    nt_backend *backend = instance->backend;
    return backend->calls->refresh(backend, failure) && backend->calls->finish(backend, failure);
}

static bool place_plan(nt_instance *instance, nt_failure *failure) {
    nt_backend *backend = instance->backend;
    nt_plan *plan = &instance->plan;
    bool placed = backend->calls->place(backend, &plan->arena, failure);
    for (nt_node *node = plan->first; placed && node; node = node->next)
        placed = backend->calls->place(backend, &node->arena, failure);
    return placed;
}

/* Each step runs alone, since a GPU has only so long to answer. */
static bool build_tables(nt_instance *instance, nt_failure *failure) {
    nt_backend *backend = instance->backend;
    nt_steps steps = {0};
    nt_arena tables = {0};
    nt_emitter emitter = {.plan = &instance->plan, .steps = &steps, .tables = &tables};
    for (const nt_node *node = instance->plan.first; node; node = node->next) {
        if (node->traits.builds_tables)
            nt_emit_node(&emitter, node, NT_PHASE_BUILD);
    }
    bool built = !tables.exhausted || nt_fail_memory(failure);
    for (size_t i = 0; built && i < steps.count; ++i)
        built = backend->calls->time(backend, &(nt_steps){.items = steps.items + i, .count = 1},
                                     &(int64_t){0}, 1, failure);
    nt_steps_release(&steps);
    return built;
}

/* Each slot gets a plain settle, and then one that starts an update. The last also applies the
 * update before it. */
static bool warm_up_set(nt_backend *backend, const nt_plan *plan, nt_failure *failure) {
    const nt_backend_calls *calls = backend->calls;
    const unsigned ticks = plan->update_every ? 2 * NT_SLOTS : NT_SLOTS;
    bool warm = true;
    for (unsigned tick = 0; warm && tick < ticks; ++tick) {
        nt_routine routine =
            nt_settle_routine(tick > NT_SLOTS && plan->update_delay, tick >= NT_SLOTS);
        warm = calls->act(backend, tick % NT_SLOTS, failure) &&
               calls->settle(backend, tick % NT_SLOTS, routine, failure);
    }
    for (unsigned slot = 0; warm && backend->arms && slot < NT_SLOTS; ++slot)
        warm = calls->arm(backend, slot, failure) && calls->act(backend, slot, failure);
    return warm;
}

/* Runs each program once, so that no first tick loads code or faults in pages. */
static bool warm_up(nt_instance *instance, nt_failure *failure) {
    nt_backend *backend = instance->backend;
    const nt_backend_calls *calls = backend->calls;
    const nt_plan *plan = &instance->plan;
    bool warm = nt_instance_refresh(instance, failure);
    for (nt_due due = 0; warm && due < nt_beats_sets(&plan->beats); ++due) {
        backend->due = due;
        warm = !nt_beats_can_be_due(&plan->beats, due) ||
               (warm_up_set(backend, plan, failure) && calls->finish(backend, failure));
    }
    for (unsigned bank = 0; warm && bank < NT_BANKS && backend->banks[bank].count; ++bank)
        warm =
            calls->span_start(backend, bank, failure) && calls->span_wait(backend, bank, failure);
    warm = warm && calls->finish(backend, failure);
    for (unsigned slot = 0; warm && plan->update_every && slot < NT_SLOTS; ++slot)
        memset(nt_frames_at(&backend->slots, slot).outputs + plan->update_status_offset, 0,
               plan->learner_count * sizeof(uint32_t));
    backend->arming = (nt_arming_counts){0};
    return warm;
}

/* Leaves each tensor at the `first` of its entry among `tensors`. */
static bool compile(nt_instance *instance, const nt_instance_tensor *tensors, nt_failure *failure) {
    nt_backend *backend = instance->backend;
    bool compiled =
        backend->calls->compile(backend, &instance->plan, failure) && warm_up(instance, failure);
    for (size_t i = 0; compiled && i < instance->tensor_count; ++i)
        compiled = !tensors[i].first ||
                   nt_instance_write(instance, tensors[i].tensor, tensors[i].first, failure);
    instance->info.act_launches = backend->act_launches;
    instance->info.settle_launches = backend->settle_launches;
    instance->info.device_bytes = backend->device_bytes;
    return compiled && nt_instance_refresh(instance, failure);
}

static bool read_tensors(nt_instance *instance, nt_instance_tensor *tensors, nt_pool *pool,
                         nt_failure *failure) {
    for (size_t i = 0; i < instance->tensor_count; ++i) {
        const nt_tensor *tensor = tensors[i].tensor = instance->tensors[i].tensor;
        if (tensor->role == NT_TENSOR_CONSTANT)
            continue;
        tensors[i].first = nt_pool_take(pool, tensor->bytes, 1);
        if (!tensors[i].first)
            return nt_fail_memory(failure);
        if (!nt_instance_read(instance, tensor, tensors[i].first, failure))
            return false;
    }
    return true;
}

bool nt_instance_build(nt_instance *instance, nt_named_list *losses, nt_failure *failure) {
    if (!nt_plan_lay_out(&instance->plan, &instance->backend->target, failure) ||
        !place_plan(instance, failure) || !build_tables(instance, failure) ||
        !nt_instance_list_contents(instance, failure))
        return false;
    instance->losses = nt_losses_find(losses, &instance->plan, &instance->pool);
    instance->tallied = nt_pool_take(&instance->pool, instance->plan.tally_count, sizeof(uint64_t));
    return ((instance->losses && instance->tallied) || nt_fail_memory(failure)) &&
           read_tensors(instance, instance->tensors, &instance->pool, failure) &&
           compile(instance, instance->tensors, failure);
}

bool nt_instance_recompile(nt_instance *instance, nt_failure *failure) {
    nt_pool pool = {0};
    nt_instance_tensor *present = nt_pool_take(&pool, instance->tensor_count, sizeof *present);
    const bool compiled = present ? read_tensors(instance, present, &pool, failure) &&
                                        compile(instance, present, failure)
                                  : nt_fail_memory(failure);
    nt_pool_release(&pool);
    return compiled;
}

void nt_instance_free(nt_instance *instance) {
    if (!instance)
        return;
    nt_backend *backend = instance->backend;
    if (backend) {
        for (nt_node *node = instance->plan.first; node; node = node->next)
            backend->calls->release(backend, &node->arena);
        backend->calls->release(backend, &instance->plan.arena);
        backend->calls->close(backend);
    }
    nt_job_thread_stop(instance->job_thread);
    nt_plan_release(&instance->plan);
    nt_model_file_drop(instance->file);
    nt_pool_release(&instance->pool);
    free(instance);
}
