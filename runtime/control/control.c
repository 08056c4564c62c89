/* The control thread: its queue, its round, its start and its end. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/control/server.h"
#include "runtime/engine/settle.h"

/* It has to look for signals, saved files and rollbacks, since none of those can wake it. */
#define ROUND_NS (10 * NT_MILLISECOND_NS)
#define NAP_NS (100 * NT_MICROSECOND_NS)
#define MAX_QUEUED 256
#define MAX_QUEUED_BY_CLIENTS 32 /* each holds a descriptor */

static void nap(void) {
    nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

static void free_queued(nt_queued_command *queued) {
    if (queued)
        free(queued->argument);
    free(queued);
}

bool nt_control_queue(nt_control *control, nt_command command, const char *argument, int client,
                      nt_failure *failure) {
    if (!nt_command_check(command, argument, failure))
        return false;
    nt_queued_command *queued = nt_allocate(1, sizeof *queued);
    if (queued)
        *queued = (nt_queued_command){NULL, command, argument ? strdup(argument) : NULL, client};
    if (!queued || (argument && !queued->argument)) {
        free_queued(queued);
        return nt_fail_memory(failure);
    }
    pthread_mutex_lock(&control->queue_lock);
    const size_t max = client < 0 ? MAX_QUEUED : MAX_QUEUED_BY_CLIENTS;
    const bool taken = !control->closing && control->queued_count < max;
    if (taken) {
        NT_APPEND(nt_queued_command, control->queue, queued);
        ++control->queued_count;
        pthread_cond_signal(&control->queued);
    }
    pthread_mutex_unlock(&control->queue_lock);
    if (taken)
        return true;
    free_queued(queued);
    return nt_fail(failure, NT_FAILED_SYSTEM,
                   "the engine is closing, or %zu commands wait for it to tick", max);
}

/* Waits for up to a round. */
static nt_queued_command *next_queued(nt_control *control, bool *closing) {
    const int64_t until = nt_now_ns() + ROUND_NS;
    pthread_mutex_lock(&control->queue_lock);
    if (!control->queue && !control->closing)
        pthread_cond_timedwait(&control->queued, &control->queue_lock,
                               &(struct timespec){until / NT_SECOND_NS, until % NT_SECOND_NS});
    nt_queued_command *queued = control->queue;
    if (queued) {
        control->queue = queued->next;
        --control->queued_count;
    }
    *closing = control->closing;
    pthread_mutex_unlock(&control->queue_lock);
    return queued;
}

static void notify(const nt_control *control, const nt_notice *notice) {
    if (control->services.notify)
        control->services.notify(control->services.user, notice);
}

static void tell_line(void *control, const char *line) {
    notify(control, &(nt_notice){.kind = NT_NOTICE_PLUGIN, .text = line});
}

/* With nobody to hear them, lines wait. */
static void pass_on_logs(nt_control *control, const nt_plugin_set *plugins) {
    if (control->services.notify)
        nt_plugins_pass_on_logs(plugins, tell_line, control);
}

void nt_command_call_release(nt_command_call *call) {
    if (call->change.made)
        pass_on_logs(call->control, call->change.plugins);
    nt_change_release(call->control->engine, &call->change, call->direct);
}

static void tell(const nt_control *control, const nt_queued_command *queued, nt_notice_kind kind,
                 const char *answer, const nt_failure *failure) {
    char reason[sizeof failure->message + 1];
    snprintf(reason, sizeof reason, "%s\n", failure->message);
    const nt_notice notice = {kind, queued->command, answer ? NT_OK : (nt_status)failure->kind,
                              answer ? answer : reason};
    notify(control, &notice);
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
    notify(control, &(nt_notice){.kind = NT_NOTICE_ROLLBACK, .text = text});
}

static void do_round(nt_control *control) {
    const nt_queued_command reload = {.command = NT_RELOAD, .client = -1};
    if (atomic_exchange(&control->reload_wanted, false))
        carry_out(control, &reload, NT_NOTICE_COMMAND, false);
    if (control->watcher && nt_watcher_poll(control->watcher))
        carry_out(control, &reload, NT_NOTICE_COMMAND, true);
    const int64_t interval = control->services.autosave_ns;
    if (!interval || nt_now_ns() < control->next_autosave_ns)
        return;
    carry_out(control, &(nt_queued_command){.command = NT_SAVE, .client = -1}, NT_NOTICE_AUTOSAVE,
              false);
    const int64_t now = nt_now_ns();
    control->next_autosave_ns =
        (now - control->next_autosave_ns < interval ? control->next_autosave_ns : now) + interval;
}

static void *attend(void *argument) {
    static const nt_failure closed = {NT_FAILED_SYSTEM, "the engine was closed first"};
    nt_control *control = argument;
    for (bool done = false; !done;) {
        bool closing = false;
        nt_queued_command *queued = next_queued(control, &closing);
        while (control->host_waits)
            nap();
        pthread_mutex_lock(&control->lock);
        if (queued && closing && queued->command != NT_SAVE)
            tell(control, queued, NT_NOTICE_COMMAND, NULL, &closed);
        else if (queued)
            carry_out(control, queued, NT_NOTICE_COMMAND, false);
        pass_on_logs(control, control->engine->plugins);
        tell_of_rollback(control);
        if (!closing)
            do_round(control);
        pthread_mutex_unlock(&control->lock);
        done = closing && !queued;
        free_queued(queued);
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
        nap();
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

nt_lineage *nt_control_lineage(const nt_engine *engine) {
    return engine->control->lineage;
}

void nt_control_go_on_from(nt_engine *engine, nt_lineage *lineage, uint64_t digest) {
    nt_lineage *old = engine->control->lineage;
    if (!lineage && nt_lineage_has(old, digest))
        return;
    engine->control->lineage = lineage ? nt_lineage_hold(lineage) : nt_lineage_start(digest);
    nt_lineage_drop(old);
}

static void free_control(nt_control *control) {
    nt_control_end_services(control);
    nt_model_file_drop(control->file);
    nt_undo_release(&control->undo);
    nt_lineage_drop(control->lineage);
    nt_pool_release(&control->pool);
    pthread_mutex_destroy(&control->lock);
    pthread_mutex_destroy(&control->queue_lock);
    pthread_cond_destroy(&control->queued);
    free(control->answer);
    free(control);
}

bool nt_control_start(nt_engine *engine, const nt_model_request *request, uint64_t stamp) {
    nt_control *control = nt_allocate(1, sizeof *control);
    if (!control)
        return nt_fail_memory(&engine->failure);
    *control = (nt_control){.engine = engine,
                            .queue_lock = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .file = nt_model_file_hold(engine->instance->file),
                            .lineage = nt_lineage_start(engine->instance->weights.digest),
                            .claim = -1,
                            .from_file = !request->text,
                            .stamp = stamp};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&control->queued, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_getaffinity_np(pthread_self(), sizeof control->open_cpus, &control->open_cpus);
    nt_pool *pool = &control->pool;
    control->folder = nt_path_from(NULL, ".", pool);
    control->model_path = nt_pool_format(pool, "%s", request->path);
    control->data_directory =
        request->data_directory ? nt_pool_format(pool, "%s", request->data_directory) : NULL;
    const bool named = control->lineage && control->folder && control->model_path &&
                       !request->data_directory == !control->data_directory;
    if (named ? nt_thread_start(&control->thread, attend, control, &engine->failure)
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
    pthread_mutex_lock(&control->queue_lock);
    control->closing = true;
    pthread_cond_signal(&control->queued);
    pthread_mutex_unlock(&control->queue_lock);
    for (; !control->finished; nap()) {
        if (!engine->handover.offered)
            continue;
        nt_engine_finish(engine);
        nt_engine_pass_boundary(engine, true);
    }
    pthread_join(control->thread, NULL);
    free_control(control);
}
