/* Dispatches a command, and carries out those that are no edits. */
#include "runtime/control/commands.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "graphs/model/suggest.h"
#include "kernels/support/processor.h"
#include "runtime/control/command_names.h"
#include "runtime/control/edit.h"
#include "runtime/engine/capture.h"

static bool save(nt_command_call *call, const char *path) {
    nt_control *control = call->control;
    path = path ? path : control->services.settings.checkpoint;
    if (!path)
        return nt_fail(call->failure, NT_FAILED_ARGUMENT,
                       "name a file to save to, since this run has no checkpoint of its own");
    nt_snapshot *snapshot = nt_capture_all(control->engine, call->direct, call->failure);
    const bool saved =
        snapshot &&

        nt_versions_save(&control->versions, snapshot, path, call->answer, call->failure);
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
    const nt_entries *entries = &call->control->versions.file->entries;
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

/* This runs beside the ticks. A command touches the engine only through the call's change. */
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
    case NT_RELOAD:
    case NT_SET:
    case NT_UNSET:
    case NT_REVERT:
        break;
    }
    return counted(call, nt_command_call_edit(call, command, argument), &statistics->reloads,
                   &statistics->reload_errors);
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

void nt_command_call_release(nt_command_call *call) {
    if (call->change.made)
        nt_services_pass_on_logs(&call->control->services, call->change.plugins);
    nt_change_release(call->control->engine, &call->change, call->direct);
}
