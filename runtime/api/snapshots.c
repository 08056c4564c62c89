/* The public calls that take and restore snapshots, save and load checkpoints, and reset. */
#include "runtime/checkpoint/checkpoint.h"
#include "runtime/control/control.h"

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
    if (snapshot && misfits && engine->driver != NT_DRIVEN_OPEN_LOOP) {
        const nt_failure misfit = engine->failure;
        status = nt_engine_status(
            engine, nt_fail(&engine->failure, NT_FAILED_DATA, "%s: %s", path, misfit.message));
    }
    nt_snapshot_free(snapshot);
    return status;
}
