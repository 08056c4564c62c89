/* The control thread's round, its start and its end, and how the host takes its lock. */
#include "runtime/control/control.h"

#include <inttypes.h>
#include <stdlib.h>

#include "kernels/support/processor.h"
#include "runtime/control/commands.h"
#include "runtime/engine/settle.h"
#include "runtime/system/nap.h"

/* The thread polls for signals, saved files and rollbacks, since none of those can wake it. */
#define ROUND_NS (10 * NT_MILLISECOND_NS)
#define NAP_NS (100 * NT_MICROSECOND_NS)

static void tell(const nt_control *control, const nt_queued_command *queued, nt_notice_kind kind,
                 const char *answer, const nt_failure *failure) {
    char reason[sizeof failure->message + 1];
    snprintf(reason, sizeof reason, "%s\n", failure->message);
    const nt_notice notice = {kind, queued->command, answer ? NT_OK : (nt_status)failure->kind,
                              answer ? answer : reason};
    nt_services_notify(&control->services, &notice);
    if (queued->client >= 0)
        nt_server_reply(queued->client, answer != NULL, notice.text);
}

static void carry_out(nt_control *control, const nt_queued_command *queued, nt_notice_kind kind,
                      bool watched) {
    nt_failure failure = {0};
    nt_command_call call = {.control = control, .watched = watched, .failure = &failure};
    char *answer = nt_command_call_run(&call, queued->command, queued->argument);
    if (!call.dropped)
        tell(control, queued, kind, answer, &failure);
    free(answer);
    nt_command_call_release(&call);
}

static void tell_of_rollback(nt_control *control) {
    const uint64_t tick = nt_counter_get(&control->engine->statistics.rolled_back_at);
    if (tick == control->told_rollback)
        return;
    control->told_rollback = tick;
    char text[160];
    snprintf(text, sizeof text,
             "learning diverged, and went back to its last good parameters at tick %" PRIu64
             "; is 'learning_rate' too high?\n",
             tick);
    nt_services_notify(&control->services, &(nt_notice){.kind = NT_NOTICE_ROLLBACK, .text = text});
}

static void do_round(nt_control *control) {
    const nt_queued_command reload = {.command = NT_RELOAD, .client = -1};
    if (atomic_exchange(&control->reload_wanted, false))
        carry_out(control, &reload, NT_NOTICE_COMMAND, false);
    if (control->services.watcher && nt_watcher_poll(control->services.watcher))
        carry_out(control, &reload, NT_NOTICE_COMMAND, true);
    if (!nt_services_autosave_is_due(&control->services))
        return;
    carry_out(control, &(nt_queued_command){.command = NT_SAVE, .client = -1}, NT_NOTICE_AUTOSAVE,
              false);
    nt_services_note_autosave(&control->services);
}

static void *attend(void *argument) {
    static const nt_failure closed = {NT_FAILED_SYSTEM, "the engine was closed first"};
    nt_control *control = argument;
    for (bool done = false; !done;) {
        bool closing = false;
        nt_queued_command *queued = nt_command_queue_take(&control->queue, ROUND_NS, &closing);
        while (control->host_waits)
            nt_nap(NAP_NS);
        pthread_mutex_lock(&control->lock);
        if (queued && closing && queued->command != NT_SAVE)
            tell(control, queued, NT_NOTICE_COMMAND, NULL, &closed);
        else if (queued)
            carry_out(control, queued, NT_NOTICE_COMMAND, false);
        nt_services_pass_on_logs(&control->services, control->engine->plugins);
        tell_of_rollback(control);
        if (!closing)
            do_round(control);
        pthread_mutex_unlock(&control->lock);
        done = closing && !queued;
        nt_queued_command_free(queued);
    }
    control->finished = true;
    return NULL;
}

bool nt_control_enter(nt_engine *engine) {
    nt_control *control = engine->control;
    if (!nt_engine_reach_boundary(engine))
        return false;
    control->host_waits = true;
    while (pthread_mutex_trylock(&control->lock) != 0) {
        nt_engine_pass_boundary(engine, true);
        nt_nap(NAP_NS);
    }
    control->host_waits = false;
    /* A thread that the command starts must not inherit the one core of a pinned host. */
    cpu_set_t wider;
    pthread_getaffinity_np(pthread_self(), sizeof wider, &control->host_cpus);
    CPU_OR(&wider, &control->host_cpus, &control->open_cpus);
    pthread_setaffinity_np(pthread_self(), sizeof wider, &wider);
    return true;
}

void nt_control_leave(nt_engine *engine) {
    pthread_setaffinity_np(pthread_self(), sizeof(cpu_set_t), &engine->control->host_cpus);
    pthread_mutex_unlock(&engine->control->lock);
}

static void free_control(nt_control *control) {
    nt_services_end(&control->services);
    nt_versions_release(&control->versions);
    nt_command_queue_release(&control->queue);
    pthread_mutex_destroy(&control->lock);
    free(control->answer);
    free(control);
}

bool nt_control_start(nt_engine *engine, const nt_model_request *request, uint64_t stamp) {
    nt_control *control = nt_allocate(1, sizeof *control);
    if (!control)
        return nt_fail_memory(&engine->failure);
    *control = (nt_control){
        .engine = engine, .lock = PTHREAD_MUTEX_INITIALIZER, .services = NT_NO_SERVICES};
    nt_command_queue_init(&control->queue);
    pthread_getaffinity_np(pthread_self(), sizeof control->open_cpus, &control->open_cpus);
    const nt_instance *first = engine->instance;
    const bool opened =
        nt_versions_open(&control->versions, first->file, first->weights.digest, request, stamp);
    if (opened ? nt_thread_start(&control->thread, attend, control, &engine->failure)
               : nt_fail_memory(&engine->failure)) {
        engine->control = control;
        return true;
    }
    free_control(control);
    return false;
}

void nt_control_stop(nt_engine *engine) {
    nt_control *control = engine->control;
    if (!control)
        return;
    nt_command_queue_close(&control->queue);
    for (; !control->finished; nt_nap(NAP_NS)) {
        if (!engine->handover.offered)
            continue;
        nt_engine_finish(engine);
        nt_engine_pass_boundary(engine, true);
    }
    pthread_join(control->thread, NULL);
    free_control(control);
}
