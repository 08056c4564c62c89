/* The commands, but for the edits, and the host's calls that give them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "graphs/model/suggest.h"
#include "kernels/support/processor.h"
#include "runtime/checkpoint/checkpoint.h"
#include "runtime/control/state.h"
#include "runtime/engine/capture.h"

const char *const nt_command_names[] = {"reload", "set",      "unset", "revert", "save",
                                        "freeze", "unfreeze", "get",   NULL};

bool nt_command_check(nt_command command, const char *argument, nt_failure *failure) {
    if ((unsigned)command >= NT_COUNT(nt_command_names) - 1)
        return nt_fail(failure, NT_FAILED_ARGUMENT, "%d is not a command", (int)command);
    if (!argument && (command == NT_SET || command == NT_UNSET))
        return nt_fail(failure, NT_FAILED_ARGUMENT, "'%s' needs %s", nt_command_names[command],
                       command == NT_SET ? "PATH=VALUE" : "a key's path");
    return !argument || (command != NT_REVERT && command != NT_FREEZE && command != NT_UNFREEZE) ||
           nt_fail(failure, NT_FAILED_ARGUMENT, "'%s' takes no argument",
                   nt_command_names[command]);
}

bool nt_control_save(nt_control *control, const nt_snapshot *snapshot, const char *path,
                     FILE *report, nt_failure *failure) {
    char *kept = NULL;
    size_t length = 0;
    FILE *lines = open_memstream(&kept, &length);
    if (!lines)
        return nt_fail_memory(failure);
    const bool saved = nt_checkpoint_save(snapshot, path, control->lineage, lines, failure);
    fclose(lines);
    if (saved)
        fprintf(report, "saved %s at tick %" PRIu64 "\n%s", path, snapshot->tick, kept ? kept : "");
    free(kept);
    return saved;
}

static bool save(nt_command_call *call, const char *path) {
    nt_control *control = call->control;
    path = path ? path : control->services.checkpoint;
    if (!path)
        return nt_fail(call->failure, NT_FAILED_ARGUMENT,
                       "name a file to save to, since this run has no checkpoint of its own");
    nt_snapshot *snapshot = nt_capture_all(control->engine, call->direct, call->failure);
    const bool saved = snapshot &&

                       nt_control_save(control, snapshot, path, call->answer, call->failure);
    nt_snapshot_free(snapshot);
    return saved;
}

static bool switch_learning(nt_command_call *call, bool on) {
    call->change.learning = on ? NT_SWITCH_ON : NT_SWITCH_OFF;
    if (!nt_change_make(call->control->engine, &call->change, call->direct, call->failure))
        return false;
    fprintf(call->answer, "learning is %s from tick %" PRIu64 "\n", on ? "on" : "off",
            call->change.tick);
    return true;
}

static bool get(nt_command_call *call, const char *path) {
    const nt_entries *entries = &call->control->file->entries;
    const nt_entry *named = path ? nt_entries_find(entries, path) : NULL;
    const size_t length = path ? strlen(path) : 0;
    nt_suggestion suggestion = {.unknown = path ? path : ""};
    size_t listed = 0;
    for (uint32_t i = 0; i < entries->paths.count; ++i) {
        const char *own = nt_names_text(&entries->paths, i);
        nt_suggestion_offer(&suggestion, own);
        if (entries->items[i].text &&
            (!path || (strncmp(own, path, length) == 0 && own[length] == '.')))
            listed += fprintf(call->answer, "%s: %s\n", own, entries->items[i].text) > 0;
    }
    if (named && !listed)
        fprintf(call->answer, "%s\n", named->text ? named->text : "null");
    if (named || listed)
        return true;
    (void)nt_fail(call->failure, NT_FAILED_ARGUMENT, "the model has no key '%.200s'",
                  suggestion.unknown);
    if (suggestion.best)
        nt_suggestion_append(&suggestion, call->failure);
    return false;
}

/* The ticking thread may clear these counters meanwhile. */
static bool counted(const nt_command_call *call, bool succeeded, nt_counter *successes,
                    nt_counter *failures) {
    atomic_fetch_add(succeeded ? successes : failures, !call->dropped);
    return succeeded;
}

static bool dispatch(nt_command_call *call, nt_command command, const char *argument) {
    nt_statistics *statistics = &call->control->engine->statistics;
    switch (command) {
    case NT_SAVE:
        return counted(call, save(call, argument), &statistics->saves, &statistics->save_errors);
    case NT_FREEZE:
    case NT_UNFREEZE:
        return switch_learning(call, command == NT_UNFREEZE);
    case NT_GET:
        return get(call, argument);
    default:
        return counted(call, nt_command_call_edit(call, command, argument), &statistics->reloads,
                       &statistics->reload_errors);
    }
}

char *nt_command_call_run(nt_command_call *call, nt_command command, const char *argument) {
    char *answer = NULL;
    size_t length = 0;
    call->change = nt_change_for(call->control->engine);
    call->answer = open_memstream(&answer, &length);
    if (!call->answer) {
        (void)nt_fail_memory(call->failure);
        return NULL;
    }
    /* Constants must round the same whatever mode the host has set. */
    const nt_float_mode host_mode = nt_float_mode_swap(NT_FLOAT_EXACT);
    const bool done = dispatch(call, command, argument);
    nt_float_mode_swap(host_mode);
    fclose(call->answer);
    if (command != NT_GET && !call->dropped)
        nt_stream_tell(call->control->engine->stream, nt_command_names[command], done,
                       done && answer ? answer : call->failure->message);
    if (done && (answer || nt_fail_memory(call->failure)))
        return answer;
    free(answer);
    return NULL;
}

nt_status nt_command_run(nt_engine *engine, nt_command command, const char *argument) {
    if (!nt_command_check(command, argument, &engine->failure) || !nt_control_enter(engine))
        return nt_engine_status(engine, false);
    nt_control *control = engine->control;
    nt_command_call call = {.control = control, .direct = true, .failure = &engine->failure};
    char *answer = nt_command_call_run(&call, command, argument);
    const nt_status status = nt_engine_status(engine, nt_engine_checked(engine, answer));
    nt_command_call_release(&call);
    nt_control_leave(engine);
    if (answer) {
        free(control->answer);
        control->answer = answer;
    }
    return status;
}

const char *nt_last_answer(const nt_engine *engine) {
    return engine->control->answer ? engine->control->answer : "";
}

nt_status nt_command_post(nt_engine *engine, nt_command command, const char *argument,
                          nt_error *error) {
    nt_failure failure = {0};
    nt_control_queue(engine->control, command, argument, -1, &failure);
    return nt_write_error(&failure, error);
}

void nt_reload_soon(nt_engine *engine) {
    atomic_store(&engine->control->reload_wanted, true);
}
