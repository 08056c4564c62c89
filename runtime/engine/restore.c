/* Reads and writes tensors between two ticks: one by name, or all of them as a snapshot. */
#include <stdlib.h>
#include <string.h>

#include "graphs/learning/gradient/learner.h"
#include "runtime/checkpoint/column_order.h"
#include "runtime/control/control.h"
#include "runtime/engine/capture.h"
#include "runtime/engine/saved_state.h"

/* Each I64 tensor counts ticks or steps. Within this, their differences cannot overflow. */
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
    ++engine->rewrites;
    return nt_engine_checked(engine,
                             nt_instance_write(engine->instance, tensor, data, &engine->failure));
}

static bool refresh(nt_engine *engine) {
    return nt_engine_checked(engine, nt_instance_refresh(engine->instance, &engine->failure));
}

static const nt_tensor *find_sized(nt_engine *engine, const char *name, const void *data,
                                   size_t bytes) {
    const nt_tensor_info *info = nt_tensor_find(engine, name);
    if (!info)
        return NULL;
    if (data && bytes == info->bytes)
        return ((const nt_instance_tensor *)info)->tensor;
    (void)nt_engine_refuse(engine, "tensor '%s' has %zu bytes, and the call has room for %zu", name,
                           info->bytes, data ? bytes : 0);
    return NULL;
}

nt_status nt_tensor_read(nt_engine *engine, const char *name, void *data, size_t bytes) {
    const nt_tensor *tensor = find_sized(engine, name, data, bytes);
    return nt_engine_status(
        engine, tensor && nt_engine_reach_boundary(engine) &&
                    nt_engine_checked(engine, nt_instance_read(engine->instance, tensor, data,
                                                               &engine->failure)));
}

/* The learner must not draw the host's own values anew, nor roll back to before them. */
static bool tell_learner(nt_engine *engine, const nt_tensor *written) {
    if (!written->gradient)
        return true;
    const nt_learner *learner = nt_learner_of(&engine->instance->plan);
    nt_survey_status status;
    if (!nt_engine_checked(engine, nt_instance_read(engine->instance, learner->safeguards.status,
                                                    &status, &engine->failure)))
        return false;
    if (status.origin == NT_WEIGHTS_UNSEEN)
        status.first_tick = (double)engine->tick;
    status.origin = NT_WEIGHTS_GIVEN;
    return write_tensor(engine, learner->safeguards.status, &status) &&
           write_tensor(engine, learner->watch, &(nt_rollback_state){0});
}

nt_status nt_tensor_write(nt_engine *engine, const char *name, const void *data, size_t bytes) {
    const nt_tensor *tensor = find_sized(engine, name, data, bytes);
    bool writable =
        tensor && (tensor->role != NT_TENSOR_CONSTANT ||
                   nt_engine_refuse(
                       engine, "tensor '%s' follows from the model, and cannot be written", name));
    return nt_engine_status(
        engine, writable && check_counts(engine, name, tensor->element, data, bytes) &&
                    nt_engine_reach_boundary(engine) && write_tensor(engine, tensor, data) &&
                    tell_learner(engine, tensor) && refresh(engine));
}

nt_snapshot *nt_snapshot_take(nt_engine *engine) {
    if (!nt_control_enter(engine))
        return NULL;
    nt_snapshot *snapshot = nt_capture_all(engine, true, &engine->failure);
    if (snapshot && !nt_column_order_note(snapshot, &engine->instance->plan)) {
        nt_snapshot_free(snapshot);
        snapshot = NULL;
        (void)nt_fail_memory(&engine->failure);
    }
    if (snapshot)
        snapshot->lineage = nt_lineage_hold(nt_control_lineage(engine));
    nt_control_leave(engine);
    nt_engine_checked(engine, snapshot);
    return snapshot;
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

/* No settle could apply the gradients of an update that is dropped, so they must not count. */
static bool resume_updates(nt_engine *engine) {
    const nt_plan *plan = &engine->instance->plan;
    return nt_engine_resume_updates(engine, engine->update) || !plan->update_every ||
           write_tensor(engine, nt_learner_of(plan)->labelled, &(uint32_t){0});
}

static bool put_back(nt_engine *engine, const nt_saved_state *all, const nt_snapshot *snapshot) {
    engine->guards = (nt_guard_state){0};
    engine->skips = (nt_skips){0};
    nt_port_table_begin_load(engine->table);
    for (const nt_saved_item *to = all->items; to < all->items + all->count; ++to) {
        const nt_stored_tensor *saved = NULL;
        if (to->stays && *to->stays)
            continue;
        const bool fits =
            nt_snapshot_match(snapshot, &to->stored, to->kept.fingerprint, &saved) == NT_FITS;
        if (to->plugin && saved && !fits)
            to->plugin->host.log(&to->plugin->host, "the state that was saved for it is of another "
                                                    "plugin, size or version, so it starts afresh");
        const void *data = fits ? saved->data : to->first;
        if (!to->tensor && data)
            memcpy(to->stored.data, data, to->stored.bytes);
        if (to->tensor && !write_tensor(engine, to->tensor->tensor, data))
            return false;
    }
    nt_port_table_end_load(engine->table);
    engine->tick = nt_engine_clock(engine)->tick = snapshot->tick;
    nt_engine_clock(engine)->flags = 0;
    engine->outputs = NULL;
    return resume_updates(engine) && refresh(engine);
}

nt_status nt_snapshot_restore(nt_engine *engine, const nt_snapshot *snapshot) {
    if (!(snapshot || nt_engine_refuse(engine, "the snapshot is NULL")) ||
        !nt_control_enter(engine))
        return nt_engine_status(engine, false);
    nt_saved_state all = {0};
    bool restored = nt_saved_state_list(&all, engine, &engine->failure) &&
                    nt_column_order_check(snapshot, &engine->instance->plan, "the snapshot", NULL,
                                          &engine->failure) &&
                    check_fit(engine, &all, snapshot) && nt_engine_reach_boundary(engine) &&
                    put_back(engine, &all, snapshot);
    if (restored)
        nt_control_go_on_from(engine, snapshot->lineage, snapshot->contents.digest);
    nt_control_leave(engine);
    nt_pool_release(&all.pool);
    return nt_engine_status(engine, restored);
}

/* No autosave of the weights that go can be under way, since that holds the control's lock. */
static bool start_new_lineage(nt_engine *engine) {
    if (!nt_control_enter(engine))
        return false;
    nt_control_go_on_from(engine, NULL, NT_NO_DIGEST);
    nt_control_leave(engine);
    return true;
}

nt_status nt_reset(nt_engine *engine, nt_reset_scope scope) {
    if (scope == NT_RESET_ALL && !start_new_lineage(engine))
        return nt_engine_status(engine, false);
    const nt_instance *instance = engine->instance;
    bool reset = nt_engine_reach_boundary(engine);
    for (size_t i = 0; reset && i < instance->tensor_count; ++i) {
        const nt_instance_tensor *entry = &instance->tensors[i];
        if (entry->first && (scope == NT_RESET_ALL || entry->tensor->role == NT_TENSOR_STATE))
            reset = write_tensor(engine, entry->tensor, entry->first);
    }
    if (!reset)
        return nt_engine_status(engine, false);
    nt_port_table_reset(engine->table);
    nt_plugins_reset(engine->plugins);
    engine->tick = 0;
    engine->outputs = NULL;
    engine->update = (nt_update_state){.until_start = instance->plan.update_every};
    engine->guards = (nt_guard_state){0};
    engine->skips = (nt_skips){0};
    return nt_engine_status(engine, refresh(engine));
}
