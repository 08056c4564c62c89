/* Checks what the host gives against the model, and writes it over the running state. */
#include "runtime/engine/restore.h"

#include <string.h>

#include "runtime/checkpoint/column_order.h"
#include "runtime/engine/saved_state.h"
#include "runtime/engine/settle.h"

/* Each I64 tensor counts ticks or steps. Within these bounds, their differences cannot overflow. */
static bool check_counts(nt_engine *engine, const char *name, nt_element element, const char *data,
                         size_t bytes) {
    for (size_t at = 0; element == NT_ELEMENT_I64 && at < bytes; at += sizeof(int64_t)) {
        int64_t count = 0;
        memcpy(&count, data + at, sizeof count);
        if (count < INT64_MIN / 2 || count > INT64_MAX / 4)
            return nt_engine_refuse(engine, "'%s' counts ticks, and cannot hold %lld", name,
                                    (long long)count);
    }
    return true;
}

static bool write_tensor(nt_engine *engine, const nt_tensor *tensor, const void *data) {
    ++engine->handover.rewrites;
    return nt_engine_checked(engine,
                             nt_instance_write(engine->instance, tensor, data, &engine->failure));
}

static bool refresh(nt_engine *engine) {
    return nt_engine_checked(engine, nt_instance_refresh(engine->instance, &engine->failure));
}

static bool read_for_learner(void *user, const nt_tensor *tensor, void *to) {
    nt_engine *engine = user;
    return nt_engine_checked(engine,
                             nt_instance_read(engine->instance, tensor, to, &engine->failure));
}

static bool write_for_learner(void *user, const nt_tensor *tensor, const void *from) {
    return write_tensor(user, tensor, from);
}

/* `learner` may be NULL. */
static bool tell_learner(nt_engine *engine, const nt_node *learner, nt_learner_event event) {
    const nt_tensor_access access = {read_for_learner, write_for_learner, engine, engine->io.tick};
    return !learner || !learner->op->learner->notice ||
           learner->op->learner->notice(learner, event, &access);
}

bool nt_engine_write_tensor(nt_engine *engine, const nt_tensor *tensor, const void *data) {
    return check_counts(engine, tensor->name, tensor->element, data, tensor->bytes) &&
           nt_engine_reach_boundary(engine) && write_tensor(engine, tensor, data) &&
           tell_learner(engine, tensor->claim ? tensor->claim->learner : NULL,
                        NT_PARAMETER_WRITTEN) &&
           refresh(engine);
}

#define OTHER_MODEL "the snapshot is of another model: "

static bool check_item(nt_engine *engine, const nt_saved_item *ours, const nt_snapshot *snapshot) {
    const char *name = ours->stored.name;
    const nt_stored_tensor *saved = NULL;
    const nt_fit fit = nt_snapshot_match(snapshot, &ours->stored, ours->kept.fingerprint, &saved);
    char shapes[2][200];
    /* What was learned may be missing, but is never thrown away. */
    if (ours->optional && (fit == NT_FIT_MISSING || ours->kept.role == NT_TENSOR_STATE))
        return true;
    if (fit == NT_FIT_MISSING)
        return nt_engine_refuse(engine, OTHER_MODEL "its '%s' is missing", name);
    if (fit == NT_FIT_OTHER_SHAPE)
        return nt_engine_refuse(engine, OTHER_MODEL "its '%s' is %s, and this one's is %s", name,
                                nt_stored_describe(saved, &shapes[0]),
                                nt_stored_describe(&ours->stored, &shapes[1]));
    return fit == NT_FITS ||
           nt_engine_refuse(engine, OTHER_MODEL "its '%s' is for other channels, neurons or edges",
                            name);
}

static bool check_fit(nt_engine *engine, const nt_saved_state *all, const nt_snapshot *snapshot) {
    for (size_t i = 0; i < all->count; ++i) {
        if (!check_item(engine, &all->items[i], snapshot))
            return false;
    }
    for (size_t i = 0; i < snapshot->contents.tensor_count; ++i) {
        const char *name = snapshot->contents.tensors[i].name;
        const nt_stored_tensor *saved = &snapshot->contents.tensors[i];
        if (!check_counts(engine, name, saved->element, saved->data, saved->bytes))
            return false;
        size_t k = 0;
        while (k < all->count && strcmp(all->items[k].stored.name, name) != 0)
            ++k;
        if (k == all->count && !nt_saved_item_may_be_extra(name))
            return nt_engine_refuse(engine, OTHER_MODEL "this one has no '%.200s'", name);
    }
    return true;
}

static bool resume_updates(nt_engine *engine) {
    const nt_plan *plan = &engine->instance->plan;
    if (nt_updates_resume(&engine->updates, plan))
        return true;
    bool told = true;
    for (size_t i = 0; told && i < plan->learner_count; ++i)
        told = !plan->learners[i].every ||
               tell_learner(engine, plan->learners[i].node, NT_UPDATE_DROPPED);
    return told;
}

static bool put_back(nt_engine *engine, const nt_saved_state *all, const nt_snapshot *snapshot) {
    engine->guards = (nt_guard_state){0};
    engine->skips = (nt_skips){0};
    engine->unsent_ticks = 0;
    nt_port_table_begin_load(engine->io.table);
    for (const nt_saved_item *to = all->items; to < all->items + all->count; ++to) {
        const nt_stored_tensor *saved = NULL;
        if (to->stays && *to->stays)
            continue;
        const nt_fit fit = nt_snapshot_match(snapshot, &to->stored, to->kept.fingerprint, &saved);
        if (to->plugin && fit != NT_FITS && fit != NT_FIT_MISSING)
            to->plugin->host.log(&to->plugin->host, "the state that was saved for it is of another "
                                                    "plugin, size or version, so it starts afresh");
        const void *data = fit == NT_FITS ? saved->data : to->first;
        if (!to->tensor && data)
            memcpy(to->stored.data, data, to->stored.bytes);
        if (to->tensor && !write_tensor(engine, to->tensor->tensor, data))
            return false;
    }
    nt_port_table_end_load(engine->io.table);
    engine->io.tick = nt_io_clock(&engine->io)->tick = snapshot->tick;
    nt_io_clock(&engine->io)->flags = 0;
    engine->io.outputs = NULL;
    return resume_updates(engine) && refresh(engine);
}

bool nt_engine_restore(nt_engine *engine, const nt_snapshot *snapshot) {
    nt_saved_state all = {0};
    bool restored = nt_saved_state_list(&all, engine, &engine->failure) &&
                    nt_column_order_check(snapshot, &engine->instance->plan, "the snapshot", NULL,
                                          &engine->failure) &&
                    check_fit(engine, &all, snapshot) && nt_engine_reach_boundary(engine) &&
                    put_back(engine, &all, snapshot);
    nt_pool_release(&all.pool);
    return restored;
}

static bool count_trials(nt_engine *engine, const nt_tensor *tensor) {
    int64_t past = 0;
    if (!nt_engine_checked(engine,
                           nt_instance_read(engine->instance, tensor, &past, &engine->failure)))
        return false;
    past += engine->instance->plan.model->batch;
    return write_tensor(engine, tensor, &past);
}

static bool reset_tensor(nt_engine *engine, const nt_instance_tensor *entry, nt_reset_scope scope) {
    const nt_tensor *tensor = entry->tensor;
    if (scope == NT_RESET_NEXT_TRIALS && tensor->flags & NT_TENSOR_COUNTS_TRIALS)
        return count_trials(engine, tensor);
    if (scope == NT_RESET_NEXT_TRIALS && tensor->flags & NT_TENSOR_GENERATOR)
        return true;
    if (!entry->first || (scope != NT_RESET_ALL && tensor->role != NT_TENSOR_STATE))
        return true;
    return write_tensor(engine, tensor, entry->first);
}

bool nt_engine_reset(nt_engine *engine, nt_reset_scope scope) {
    const nt_instance *instance = engine->instance;
    bool reset = nt_engine_reach_boundary(engine);
    for (size_t i = 0; reset && i < instance->tensor_count; ++i)
        reset = reset_tensor(engine, &instance->tensors[i], scope);
    if (!reset)
        return false;
    nt_port_table_reset(engine->io.table);
    nt_plugins_reset(engine->plugins);
    engine->io.tick = 0;
    engine->io.outputs = NULL;
    nt_updates_reset(&engine->updates, &instance->plan);
    engine->guards = (nt_guard_state){0};
    engine->skips = (nt_skips){0};
    engine->unsent_ticks = 0;
    return refresh(engine);
}
