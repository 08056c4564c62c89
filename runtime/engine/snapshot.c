/* Reads and writes tensors at the boundary: one by name, or all of them as a snapshot. */
#include <stdlib.h>
#include <string.h>

#include "runtime/engine/engine.h"
#include "runtime/engine/snapshot.h"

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

/* Something that a snapshot keeps: a tensor, or else the engine's own memory at `stored.data`. */
typedef struct item {
    nt_stored_tensor stored;
    nt_kept kept;
    const nt_tensor *tensor;
} item;

/* An output may gain or lose its rate limit between a save and a load. */
#define OUTPUT_PREFIX "output:"

static bool is_optional(const char *name) {
    return strncmp(name, OUTPUT_PREFIX, strlen(OUTPUT_PREFIX)) == 0;
}

typedef struct inventory {
    nt_pool pool;
    item *items;
    size_t count;
    uint32_t update[4];
} inventory;

static item own_item(const char *name, nt_element element, size_t rows, size_t columns, void *data,
                     uint64_t meaning) {
    return (item){
        {name, element, 2, {rows, columns}, nt_element_bytes(element, rows * columns), data},
        {NT_TENSOR_STATE, meaning},
        NULL};
}

static bool take_inventory(nt_engine *engine, inventory *all) {
    const nt_plan *plan = &engine->plan;
    const nt_update_state u = engine->update;
    const size_t batch = plan->model->batch;
    *all = (inventory){.update = {u.until_start, u.until_due, u.in_flight, u.late}};
    item *next = all->items =
        nt_pool_take(&all->pool, engine->tensor_count + engine->port_count + 2, sizeof *next);
    if (!next)
        return nt_fail_memory(&engine->failure);
    for (const nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next) {
        if (tensor->role != NT_TENSOR_CONSTANT)
            *next++ = (item){nt_stored_like(tensor), {tensor->role, tensor->meaning}, tensor};
    }
    for (const nt_signal *input = plan->signals; input && !input->node; input = input->next) {
        const char *name = nt_pool_format(&all->pool, "input:%s", input->name);
        if (!name)
            return nt_fail_memory(&engine->failure);
        *next++ = own_item(name, NT_ELEMENT_F32, batch, input->size,
                           engine->inputs + input->input_offset, input->meaning);
    }
    for (size_t i = 0; i < engine->port_count; ++i) {
        const nt_output_guard *guard = &engine->ports[i]->output_guard;
        if (!guard->most_step)
            continue;
        const char *name =
            nt_pool_format(&all->pool, OUTPUT_PREFIX "%s", engine->ports[i]->info.name);
        if (!name)
            return nt_fail_memory(&engine->failure);
        *next++ = own_item(name, NT_ELEMENT_F64, batch, guard->size, guard->ramp, 0);
    }
    *next++ = own_item("engine:streams", NT_ELEMENT_U32, batch,
                       sizeof(nt_stream_clock) / sizeof(uint32_t),
                       nt_clock_streams(nt_engine_clock(engine)), 0);
    *next++ = own_item("engine:update", NT_ELEMENT_U32, 1, NT_COUNT(all->update), all->update, 0);
    all->count = (size_t)(next - all->items);
    return true;
}

static bool fill_snapshot(nt_engine *engine, const inventory *all, nt_snapshot *snapshot) {
    nt_pool *pool = &snapshot->pool;
    snapshot->tick = engine->tick;
    snapshot->contents =
        (nt_safetensors){.tensors = nt_pool_take(pool, all->count, sizeof(nt_stored_tensor)),
                         .tensor_count = all->count};
    snapshot->kept = nt_pool_take(pool, all->count, sizeof *snapshot->kept);
    if (!snapshot->contents.tensors || !snapshot->kept)
        return nt_fail_memory(&engine->failure);
    for (size_t i = 0; i < all->count; ++i) {
        const item *from = &all->items[i];
        nt_stored_tensor *saved = &snapshot->contents.tensors[i];
        snapshot->kept[i] = from->kept;
        *saved = from->stored;
        saved->name = nt_pool_format(pool, "%s", saved->name);
        saved->data = nt_pool_take(pool, saved->bytes, 1);
        if (!saved->name || !saved->data)
            return nt_fail_memory(&engine->failure);
        if (!from->tensor)
            memcpy(saved->data, from->stored.data, saved->bytes);
        else if (!read_tensor(engine, from->tensor, saved->data))
            return false;
    }
    return true;
}

nt_snapshot *nt_snapshot_take(nt_engine *engine) {
    nt_snapshot *snapshot = nt_allocate(1, sizeof *snapshot);
    inventory all = {0};
    bool taken = (snapshot || nt_fail_memory(&engine->failure)) &&
                 nt_engine_reach_boundary(engine) && take_inventory(engine, &all) &&
                 fill_snapshot(engine, &all, snapshot);
    nt_pool_release(&all.pool);
    if (taken)
        return snapshot;
    nt_snapshot_free(snapshot);
    return NULL;
}

void nt_snapshot_free(nt_snapshot *snapshot) {
    if (snapshot)
        nt_pool_release(&snapshot->pool);
    free(snapshot);
}

#define OTHER_MODEL "the snapshot is of another model: "

static bool check_item(nt_engine *engine, const item *ours, const nt_snapshot *snapshot) {
    const char *name = ours->stored.name;
    const nt_stored_tensor *saved = nt_safetensors_find(&snapshot->contents, name);
    char shapes[2][200];
    if (!saved)
        return is_optional(name) ||
               nt_engine_refuse(engine, OTHER_MODEL "its '%s' is missing", name);
    if (!nt_stored_alike(saved, &ours->stored))
        return nt_engine_refuse(engine, OTHER_MODEL "its '%s' is %s, and this one's is %s", name,
                                nt_stored_describe(saved, &shapes[0]),
                                nt_stored_describe(&ours->stored, &shapes[1]));
    return snapshot->kept[saved - snapshot->contents.tensors].meaning == ours->kept.meaning ||
           nt_engine_refuse(engine, OTHER_MODEL "its '%s' is for other channels, neurons or edges",
                            name);
}

static bool check_fit(nt_engine *engine, const inventory *all, const nt_snapshot *snapshot) {
    for (size_t i = 0; i < all->count; ++i) {
        if (!check_item(engine, &all->items[i], snapshot))
            return false;
    }
    for (size_t i = 0; i < snapshot->contents.tensor_count; ++i) {
        const char *name = snapshot->contents.tensors[i].name;
        size_t k = 0;
        while (k < all->count && strcmp(all->items[k].stored.name, name) != 0)
            ++k;
        if (k == all->count && !is_optional(name))
            return nt_engine_refuse(engine, OTHER_MODEL "this one has no '%.200s'", name);
    }
    return true;
}

static bool put_back(nt_engine *engine, inventory *all, const nt_snapshot *snapshot,
                     bool parameters_too) {
    for (const item *to = all->items; to < all->items + all->count; ++to) {
        const nt_stored_tensor *saved = nt_safetensors_find(&snapshot->contents, to->stored.name);
        if (!saved)
            continue;
        const void *data = saved->data;
        if (!to->tensor)
            memcpy(to->stored.data, data, to->stored.bytes);
        else if ((parameters_too || to->kept.role == NT_TENSOR_STATE) &&
                 !write_tensor(engine, to->tensor, data))
            return false;
    }
    nt_engine_vet_inputs(engine);
    engine->tick = nt_engine_clock(engine)->tick = snapshot->tick;
    nt_engine_clock(engine)->flags = 0;
    engine->outputs = NULL;
    const uint32_t *u = all->update;
    return nt_engine_resume_updates(engine, (nt_update_state){u[0], u[1], u[2], u[3]}) &&
           rebuild(engine);
}

static nt_status restore(nt_engine *engine, const nt_snapshot *snapshot, bool parameters_too) {
    inventory all = {0};
    bool restored = (snapshot || nt_engine_refuse(engine, "the snapshot is NULL")) &&
                    take_inventory(engine, &all) && check_fit(engine, &all, snapshot) &&
                    nt_engine_reach_boundary(engine) &&
                    put_back(engine, &all, snapshot, parameters_too);
    nt_pool_release(&all.pool);
    return nt_engine_status(engine, restored);
}

nt_status nt_snapshot_restore(nt_engine *engine, const nt_snapshot *snapshot) {
    return restore(engine, snapshot, true);
}

nt_status nt_reset(nt_engine *engine, nt_reset_scope scope) {
    return restore(engine, engine->fresh, scope == NT_RESET_ALL);
}
