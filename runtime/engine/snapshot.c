/* Reads and writes tensors at the boundary: one by name, or all of them as a snapshot. */
#include <stdlib.h>
#include <string.h>

#include "kernels/support/random.h"
#include "runtime/engine/engine.h"

typedef struct saved_tensor {
    const char *name;
    uint64_t identity;
    void *data;
} saved_tensor;

struct nt_snapshot {
    nt_pool pool;
    uint64_t tick;
    nt_update_state update;
    uint64_t input_identity;
    char *inputs;
    saved_tensor *tensors;
    size_t count;
};

static bool read_tensor(nt_engine *engine, const nt_tensor *tensor, void *data) {
    nt_backend *backend = engine->backend;
    return nt_engine_checked(engine,
                             backend->calls->read(backend, data, nt_bound_address(tensor->binding),
                                                  tensor->bytes, &engine->failure));
}

static bool write_tensor(nt_engine *engine, const nt_tensor *tensor, const void *data) {
    nt_backend *backend = engine->backend;
    return nt_engine_checked(engine,
                             backend->calls->write(backend, nt_bound_address(tensor->binding), data,
                                                   tensor->bytes, &engine->failure));
}

static bool rebuild(nt_engine *engine) {
    return nt_engine_checked(engine,
                             engine->backend->calls->rebuild(engine->backend, &engine->failure));
}

static const nt_tensor *find_sized(nt_engine *engine, const char *name, const void *data,
                                   size_t bytes) {
    const nt_tensor_info *info = nt_tensor_find(engine, name);
    if (!info)
        return NULL;
    if (data && bytes == info->bytes)
        return ((const nt_engine_tensor *)info)->tensor;
    (void)nt_engine_refuse(engine, "tensor '%s' has %zu bytes, and the call has room for %zu", name,
                           info->bytes, data ? bytes : 0);
    return NULL;
}

nt_status nt_tensor_read(nt_engine *engine, const char *name, void *data, size_t bytes) {
    const nt_tensor *tensor = find_sized(engine, name, data, bytes);
    return nt_engine_status(engine, tensor && nt_engine_reach_boundary(engine) &&
                                        read_tensor(engine, tensor, data));
}

nt_status nt_tensor_write(nt_engine *engine, const char *name, const void *data, size_t bytes) {
    const nt_tensor *tensor = find_sized(engine, name, data, bytes);
    bool writable =
        tensor && (tensor->role != NT_TENSOR_CONSTANT ||
                   nt_engine_refuse(
                       engine, "tensor '%s' follows from the model, and cannot be written", name));
    return nt_engine_status(engine, writable && nt_engine_reach_boundary(engine) &&
                                        write_tensor(engine, tensor, data) && rebuild(engine));
}

static uint64_t tensor_identity(const nt_tensor *tensor) {
    return nt_hash(tensor->meaning + tensor->element, tensor->shape, sizeof tensor->shape);
}

static uint64_t input_identity(const nt_plan *plan) {
    uint64_t identity = plan->model->batch;
    for (const nt_signal *signal = plan->signals; signal && !signal->node; signal = signal->next)
        identity = nt_mix(identity + signal->meaning);
    return identity;
}

static bool fill_snapshot(nt_engine *engine, nt_snapshot *snapshot) {
    const nt_plan *plan = &engine->plan;
    snapshot->tick = engine->tick;
    snapshot->update = engine->update;
    snapshot->input_identity = input_identity(plan);
    snapshot->inputs = nt_pool_text(&snapshot->pool, engine->inputs, plan->input_bytes);
    snapshot->tensors = nt_pool_take(&snapshot->pool, engine->tensor_count, sizeof(saved_tensor));
    if (!snapshot->inputs || !snapshot->tensors)
        return nt_fail_memory(&engine->failure);
    for (const nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next) {
        if (tensor->role == NT_TENSOR_CONSTANT)
            continue;
        saved_tensor *saved = &snapshot->tensors[snapshot->count++];
        *saved = (saved_tensor){nt_pool_format(&snapshot->pool, "%s", tensor->name),
                                tensor_identity(tensor),
                                nt_pool_take(&snapshot->pool, tensor->bytes, 1)};
        if (!saved->name || !saved->data)
            return nt_fail_memory(&engine->failure);
        if (!read_tensor(engine, tensor, saved->data))
            return false;
    }
    return true;
}

nt_snapshot *nt_snapshot_take(nt_engine *engine) {
    nt_snapshot *snapshot = nt_allocate(1, sizeof *snapshot);
    if ((snapshot || nt_fail_memory(&engine->failure)) && nt_engine_reach_boundary(engine) &&
        fill_snapshot(engine, snapshot))
        return snapshot;
    nt_snapshot_free(snapshot);
    return NULL;
}

void nt_snapshot_free(nt_snapshot *snapshot) {
    if (snapshot)
        nt_pool_release(&snapshot->pool);
    free(snapshot);
}

static const saved_tensor *find_saved(const nt_snapshot *snapshot, const char *name) {
    for (size_t i = 0; i < snapshot->count; ++i) {
        if (strcmp(snapshot->tensors[i].name, name) == 0)
            return &snapshot->tensors[i];
    }
    return NULL;
}

static bool check_fit(nt_engine *engine, const nt_snapshot *snapshot) {
    if (!snapshot)
        return nt_engine_refuse(engine, "the snapshot is NULL");
    for (const nt_tensor *tensor = engine->plan.tensors; tensor; tensor = tensor->next) {
        const saved_tensor *saved = find_saved(snapshot, tensor->name);
        if (tensor->role != NT_TENSOR_CONSTANT &&
            (!saved || saved->identity != tensor_identity(tensor)))
            return nt_engine_refuse(engine, "the snapshot is of another model: its '%s' %s",
                                    tensor->name,
                                    saved ? "has another shape or meaning" : "is missing");
    }
    for (size_t i = 0; i < snapshot->count; ++i) {
        if (!nt_plan_find_tensor(&engine->plan, snapshot->tensors[i].name))
            return nt_engine_refuse(engine,
                                    "the snapshot is of another model: this one has no '%s'",
                                    snapshot->tensors[i].name);
    }
    return snapshot->input_identity == input_identity(&engine->plan) ||
           nt_engine_refuse(engine, "the snapshot is of another model: its inputs differ");
}

static bool restore(nt_engine *engine, const nt_snapshot *snapshot, bool parameters_too) {
    if (!nt_engine_reach_boundary(engine))
        return false;
    for (const nt_tensor *tensor = engine->plan.tensors; tensor; tensor = tensor->next) {
        bool wanted = tensor->role == NT_TENSOR_STATE ||
                      (tensor->role != NT_TENSOR_CONSTANT && parameters_too);
        if (wanted && !write_tensor(engine, tensor, find_saved(snapshot, tensor->name)->data))
            return false;
    }
    const bool learning = nt_engine_clock(engine)->learning;
    memcpy(engine->inputs, snapshot->inputs, engine->plan.input_bytes);
    nt_set_learning(engine, learning);
    if (!nt_engine_resume_updates(engine, snapshot->update))
        return false;
    engine->tick = snapshot->tick;
    engine->outputs = NULL;
    return rebuild(engine);
}

nt_status nt_snapshot_restore(nt_engine *engine, const nt_snapshot *snapshot) {
    return nt_engine_status(engine, check_fit(engine, snapshot) && restore(engine, snapshot, true));
}

nt_status nt_reset(nt_engine *engine, nt_reset_scope scope) {
    return nt_engine_status(engine, restore(engine, engine->fresh, scope == NT_RESET_ALL));
}
