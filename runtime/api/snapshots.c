/* The public calls that take and restore snapshots, save and load checkpoints, and reset. */
#include "runtime/checkpoint/checkpoint.h"
#include "runtime/control/control.h"
#include "runtime/engine/capture.h"
#include "runtime/engine/restore.h"

nt_snapshot *nt_snapshot_take(nt_engine *engine) {
    if (!nt_control_enter(engine))
        return NULL;
    nt_snapshot *snapshot = nt_capture_all(engine, true, &engine->failure);
    if (snapshot)
        snapshot->lineage = nt_lineage_hold(engine->control->versions.lineage);
    nt_control_leave(engine);
    nt_engine_checked(engine, snapshot);
    return snapshot;
}

nt_status nt_snapshot_restore(nt_engine *engine, const nt_snapshot *snapshot) {
    if (!(snapshot || nt_engine_refuse(engine, "the snapshot is NULL")) ||
        !nt_control_enter(engine))
        return nt_engine_status(engine, false);
    const bool restored = nt_engine_restore(engine, snapshot);
    if (restored)
        nt_versions_set_lineage(&engine->control->versions, snapshot->lineage,
                                snapshot->contents.digest);
    nt_control_leave(engine);
    return nt_engine_status(engine, restored);
}

nt_status nt_snapshot_write(const nt_snapshot *snapshot, const char *path, nt_error *error) {
    nt_failure failure = {0};
    nt_checkpoint_save(snapshot, path, snapshot ? snapshot->lineage : NULL, NULL, &failure);
    return nt_write_error(&failure, error);
}

nt_snapshot *nt_snapshot_read(const char *path, nt_error *error) {
    nt_failure failure = {0};
    nt_snapshot *snapshot = nt_checkpoint_read(path, &failure);
    nt_write_error(&failure, error);
    return snapshot;
}

nt_status nt_save(nt_engine *engine, const char *path) {
    return path ? nt_command_run(engine, NT_SAVE, path)
                : nt_engine_status(engine, nt_engine_refuse(engine, "the path is NULL"));
}

nt_status nt_load(nt_engine *engine, const char *path) {
    nt_snapshot *snapshot = nt_checkpoint_read(path, &engine->failure);
    nt_status status =
        snapshot ? nt_snapshot_restore(engine, snapshot) : nt_engine_status(engine, false);
    const bool misfits = status == NT_ERROR_ARGUMENT || status == NT_ERROR_DATA;
    if (snapshot && misfits && engine->io.driver != NT_DRIVEN_OPEN_LOOP) {
        const nt_failure misfit = engine->failure;
        status = nt_engine_status(
            engine, nt_fail(&engine->failure, NT_FAILED_DATA, "%s: %s", path, misfit.message));
    }
    nt_snapshot_free(snapshot);
    return status;
}

/* An autosave holds the control's lock, so none can write the old weights under the new lineage. */
static bool start_new_lineage(nt_engine *engine) {
    if (!nt_control_enter(engine))
        return false;
    nt_versions_set_lineage(&engine->control->versions, NULL, NT_NO_DIGEST);
    nt_control_leave(engine);
    return true;
}

nt_status nt_reset(nt_engine *engine, nt_reset_scope scope) {
    if (scope == NT_RESET_ALL && !start_new_lineage(engine))
        return nt_engine_status(engine, false);
    return nt_engine_status(engine, nt_engine_reset(engine, scope));
}
