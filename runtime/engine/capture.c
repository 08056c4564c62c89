/* Lays a snapshot's tensors end to end, first in the back end's staging memory and then in the
 * host's. */
#include "runtime/engine/capture.h"

#include "graphs/plan/reload.h"
#include "runtime/checkpoint/column_order.h"
#include "runtime/engine/saved_state.h"

static bool is_wanted(const nt_capture *capture, const nt_saved_item *item) {
    if (item->tensor && item->tensor->tensor->flags & NT_TENSOR_UNSAVED)
        return false;
    return !capture->learned_only || (item->tensor && item->kept.role != NT_TENSOR_STATE &&
                                      !nt_tensor_is_bookkeeping(item->tensor->tensor));
}

static size_t padded(const nt_saved_item *item) {
    return nt_round_up(item->stored.bytes, NT_CACHE_LINE);
}

static bool allocate(nt_capture *capture, const nt_saved_state *all) {
    for (const nt_saved_item *item = all->items; item < all->items + all->count; ++item)
        capture->fetch.bytes += item->tensor && is_wanted(capture, item) ? padded(item) : 0;
    nt_snapshot *snapshot = capture->snapshot = nt_allocate(1, sizeof *snapshot);
    if (!snapshot)
        return false;
    snapshot->contents.tensors =
        nt_pool_take(&snapshot->pool, all->count, sizeof(nt_stored_tensor));
    snapshot->kept = nt_pool_take(&snapshot->pool, all->count, sizeof *snapshot->kept);
    capture->fetch.to = nt_pool_take(&snapshot->pool, capture->fetch.bytes, 1);
    return snapshot->contents.tensors && snapshot->kept && capture->fetch.to;
}

static bool add_moves(nt_capture *capture, const nt_saved_state *all, char *staged,
                      nt_transfer *transfer) {
    nt_snapshot *snapshot = capture->snapshot;
    size_t offset = 0;
    for (const nt_saved_item *item = all->items; item < all->items + all->count; ++item) {
        if (!is_wanted(capture, item))
            continue;
        snapshot->kept[snapshot->contents.tensor_count] = item->kept;
        nt_stored_tensor *saved = &snapshot->contents.tensors[snapshot->contents.tensor_count++];
        *saved = item->stored;
        saved->name = nt_pool_format(&snapshot->pool, "%s", saved->name);
        saved->data = item->tensor ? (char *)capture->fetch.to + offset
                                   : nt_pool_take(&snapshot->pool, saved->bytes, 1);
        if (!saved->name || !saved->data)
            return false;
        if (item->tensor)
            nt_transfer_add_tensor(transfer, staged + offset, item->tensor->tensor);
        else
            nt_transfer_add(transfer, &transfer->own,
                            (nt_move){saved->data, item->stored.data, saved->bytes});
        offset += item->tensor ? padded(item) : 0;
    }
    return true;
}

static char *staging_memory(nt_capture *capture, nt_engine *engine, nt_failure *failure) {
    const size_t bytes = capture->fetch.bytes + capture->spare_bytes;
    engine->handover.arming_paused = bytes > capture->backend->staged_bytes;
    char *staged = capture->backend->calls->staging_memory(capture->backend, bytes, failure);
    engine->handover.arming_paused = false;
    capture->fetch.from = staged;
    capture->spare = staged ? staged + capture->fetch.bytes : NULL;
    return staged;
}

bool nt_capture_prepare(nt_capture *capture, nt_engine *engine, nt_change *change,
                        nt_failure *failure) {
    capture->backend = change->instance ? change->instance->backend : engine->backend;
    change->saves_guards = !capture->learned_only;
    change->awaits_job |= change->saves_guards;
    nt_saved_state all;
    const bool listed = nt_saved_state_list(&all, engine, failure) &&
                        (allocate(capture, &all) || nt_fail_memory(failure));
    char *staged = listed ? staging_memory(capture, engine, failure) : NULL;
    const bool prepared =
        staged && (add_moves(capture, &all, staged, &change->transfer) || nt_fail_memory(failure));
    nt_pool_release(&all.pool);
    return prepared;
}

bool nt_capture_fetch(nt_capture *capture, const nt_change *change, nt_failure *failure) {
    capture->snapshot->tick = change->tick;
    return capture->backend->calls->copy_staged(capture->backend, capture->fetch, failure);
}

bool nt_capture_note_columns(nt_capture *capture, const nt_engine *engine, nt_failure *failure) {
    return nt_column_order_note(capture->snapshot, &engine->instance->plan) ||
           nt_fail_memory(failure);
}

nt_snapshot *nt_capture_all(nt_engine *engine, bool direct, nt_failure *failure) {
    nt_change change = nt_change_for(engine);
    nt_capture capture = {0};
    const bool taken = nt_capture_prepare(&capture, engine, &change, failure) &&
                       nt_change_make(engine, &change, direct, failure) &&
                       nt_capture_fetch(&capture, &change, failure);
    nt_change_release(engine, &change, direct);
    if (taken && nt_capture_note_columns(&capture, engine, failure))
        return capture.snapshot;
    nt_snapshot_free(capture.snapshot);
    return NULL;
}
