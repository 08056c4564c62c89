/* `neurotick run`: the main thread ticks, and a second one records and shows the status line. */
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/system/replace.h"
#include "runtime/system/workers.h"
#include "tools/neurotick/console.h"
#include "tools/neurotick/input_log.h"
#include "tools/neurotick/loss_curves.h"
#include "tools/neurotick/overwrite.h"
#include "tools/neurotick/recorder.h"

#define STATUS_EVERY_NS (200 * NT_MILLISECOND_NS)
#define SHOWN_CHANNELS 4

typedef struct session {
    nt_engine *engine;
    input_log inputs;
    recorder recorder;
    loss_curves curves;
    atomic_bool finished;
    /* The start of the first output, for the status line. */
    nt_port shown_port;
    const nt_port_info *shown;
    _Atomic float shown_values[SHOWN_CHANNELS];
} session;

static _Atomic(nt_engine *) interruptible;

static void interrupt(int number) {
    (void)number;
    nt_engine *engine = atomic_load(&interruptible);
    if (engine)
        nt_stop(engine);
}

/* The first signal ends the run cleanly, and a second one ends the process. */
static void stop_on_signals(nt_engine *engine) {
    atomic_store(&interruptible, engine);
    struct sigaction action = {.sa_handler = interrupt,
                               .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static bool before_tick(nt_engine *engine, uint64_t tick, void *user) {
    input_log_feed(&((session *)user)->inputs, engine, tick);
    return true;
}

static bool after_tick(nt_engine *engine, uint64_t tick, void *user) {
    session *s = user;
    recorder_take(&s->recorder, tick);
    loss_curves_note(&s->curves, engine);
    const float *values = s->shown ? nt_view(engine, s->shown_port) : NULL;
    for (size_t k = 0; values && k < SHOWN_CHANNELS && k < s->shown->size; ++k)
        atomic_store_explicit(&s->shown_values[k], values[k], memory_order_relaxed);
    return true;
}

static void show_status(session *s) {
    nt_stats stats;
    nt_stats_read(s->engine, &stats, sizeof stats);
    char values[160] = "";
    nt_loss loss;
    if (nt_loss_at(s->engine, 0, &loss, sizeof loss) && loss.ticks)
        snprintf(values, sizeof values, "  loss %.3g", loss.recent);
    if (s->shown)
        snprintf(values + strlen(values), sizeof values - strlen(values), "  %s", s->shown->name);
    for (size_t k = 0; s->shown && k < SHOWN_CHANNELS && k < s->shown->size; ++k)
        snprintf(values + strlen(values), sizeof values - strlen(values), " %.3g",
                 (double)atomic_load_explicit(&s->shown_values[k], memory_order_relaxed));
    console_status("tick %" PRIu64 "  act p50 %.1f p99 %.1f us  overruns %" PRIu64 "%s",
                   stats.ticks, (double)stats.act.p50_ns / 1000, (double)stats.act.p99_ns / 1000,
                   stats.overruns, values);
}

static void *attend(void *user) {
    session *s = user;
    for (int64_t next_status = nt_now_ns() + STATUS_EVERY_NS;;) {
        bool finished = atomic_load(&s->finished);
        bool wrote = recorder_write(&s->recorder);
        if (finished && !wrote)
            return NULL;
        if (nt_now_ns() >= next_status) {
            show_status(s);
            next_status = nt_now_ns() + STATUS_EVERY_NS;
        }
        if (!wrote)
            nanosleep(&(struct timespec){.tv_nsec = 5 * NT_MILLISECOND_NS}, NULL);
    }
}

static void print_summary(const session *s, const nt_stats *stats, double seconds) {
    const nt_engine *engine = s->engine;
    const nt_engine_info *info = nt_describe(engine);
    fprintf(
        stderr, "%" PRIu64 " ticks in %.2f s on %s (%s), %.1f us a tick, %" PRIu64 " overruns\n",
        stats->ticks, seconds, info->backend, info->device, stats->tick_ns / 1000, stats->overruns);
    print_latency_header(stderr, "latency, us");
    print_latency_row(stderr, "act", &stats->act);
    print_latency_row(stderr, "settle", &stats->settle);
    print_latency_row(stderr, "start after deadline", &stats->wake);
    if (stats->updates)
        fprintf(stderr, "%" PRIu64 " updates, %" PRIu64 " late\n", stats->updates,
                stats->late_updates);
    if (stats->replaced_inputs || stats->limited_outputs || stats->replaced_outputs)
        fprintf(stderr,
                "guards: %" PRIu64 " input values replaced, %" PRIu64
                " output values limited and %" PRIu64 " replaced\n",
                stats->replaced_inputs, stats->limited_outputs, stats->replaced_outputs);
    print_arming(stderr, stats);
    loss_curves_print(&s->curves, engine, stderr);
}

static void print_json(const session *s, const nt_stats *stats, double seconds) {
    const nt_engine *engine = s->engine;
    printf("{\"ticks\": %" PRIu64 ", \"seconds\": %.6f, ", stats->ticks, seconds);
    print_text_json(stdout, "backend", nt_describe(engine)->backend);
    printf(", ");
    print_text_json(stdout, "device", nt_describe(engine)->device);
    printf(", ");
    print_latency_json(stdout, "act_us", &stats->act);
    printf(", ");
    print_latency_json(stdout, "settle_us", &stats->settle);
    printf(", ");
    print_latency_json(stdout, "wake_us", &stats->wake);
    printf(", \"tick_us\": %.3f, \"overruns\": %" PRIu64 ", \"skipped_periods\": %" PRIu64,
           stats->tick_ns / 1000, stats->overruns, stats->skipped_periods);
    printf(", \"updates\": %" PRIu64 ", \"late_updates\": %" PRIu64 ", ", stats->updates,
           stats->late_updates);
    printf("\"replaced_inputs\": %" PRIu64 ", \"limited_outputs\": %" PRIu64
           ", \"replaced_outputs\": %" PRIu64 ", ",
           stats->replaced_inputs, stats->limited_outputs, stats->replaced_outputs);
    print_arming_json(stdout, stats);
    printf(", ");
    loss_curves_print_json(&s->curves, engine, stdout);
    /* No model is reloaded, so there is nothing to count. */
    printf(", \"reloads\": 0, \"reload_errors\": 0}\n");
}

static nt_status tick(session *s, const request *r) {
    nt_run_options options = request_run_options(r);
    options.pace = r->free_run ? NT_PACE_OPEN_LOOP : NT_PACE_REAL_TIME;
    options.before = before_tick;
    options.after = after_tick;
    options.user = s;
    uint64_t end = input_log_end(&s->inputs);
    if (r->ticks != NOT_GIVEN)
        options.ticks = (uint64_t)r->ticks;
    else if (end > nt_tick(s->engine))
        options.ticks = end - nt_tick(s->engine);
    bool endless = r->ticks == NOT_GIVEN && !r->input;
    return options.ticks || endless ? nt_run(s->engine, &options) : NT_OK;
}

static bool passed(const session *s, nt_status status, nt_failure *failure) {
    return status == NT_OK ||
           nt_fail(failure, (nt_failure_kind)status, "%s", nt_last_error(s->engine));
}

/* A checkpoint that cannot be saved is found out before the run, not after it. */
static bool open_files(session *s, const request *r, nt_failure *failure) {
    if ((r->load && !passed(s, nt_load(s->engine, r->load), failure)) ||
        (r->input && !input_log_read(&s->inputs, r->input, s->engine, failure)))
        return false;
    if (r->load && r->input && r->ticks == NOT_GIVEN &&
        input_log_end(&s->inputs) <= nt_tick(s->engine))
        return nt_fail(failure, NT_FAILED_DATA,
                       "%s ends before tick %" PRIu64
                       ", where %s goes on; give --ticks to hold its last row",
                       r->input, nt_tick(s->engine), r->load);
    return (!r->save || nt_file_check_replaceable(r->save, failure)) &&
           recorder_open(&s->recorder, s->engine, r, failure) &&
           check_overwrite(r, &r->save, s->engine, failure);
}

static bool run_session(session *s, const request *r, nt_failure *failure) {
    for (nt_port port = 0; !s->shown && nt_port_at(s->engine, port); s->shown_port = port++)
        s->shown = nt_port_at(s->engine, port)->kind == NT_PORT_OUTPUT ? nt_port_at(s->engine, port)
                                                                       : NULL;
    pthread_t attendant = 0;
    if (!open_files(s, r, failure) || !loss_curves_open(&s->curves, s->engine, failure))
        return false;
    nt_set_learning(s->engine, !r->no_learning);
    stop_on_signals(s->engine);
    if (!nt_thread_start(&attendant, attend, s, failure))
        return false;
    int64_t start = nt_now_ns();
    nt_status status = tick(s, r);
    double seconds = (double)(nt_now_ns() - start) / NT_SECOND_NS;
    status = status == NT_OK ? nt_finish(s->engine) : status;
    loss_curves_note(&s->curves, s->engine);
    atomic_store(&s->finished, true);
    pthread_join(attendant, NULL);
    console_clear();
    if (!passed(s, status, failure))
        return false;
    /* First, since printing can block. */
    const bool saved = !r->save || passed(s, nt_save(s->engine, r->save), failure);
    nt_stats stats;
    nt_stats_read(s->engine, &stats, sizeof stats);
    (r->json ? print_json : print_summary)(s, &stats, seconds);
    return saved;
}

int command_run(const request *r) {
    nt_options options = request_engine_options(r);
    session s = {.engine = open_model(r, NULL, &options)};
    if (!s.engine)
        return EXIT_FAILED;
    nt_failure failure;
    int status = run_session(&s, r, &failure) ? EXIT_DONE : report_failure(failure.message);
    if (!recorder_close(&s.recorder, &failure))
        status = report_failure(failure.message);
    atomic_store(&interruptible, NULL);
    input_log_release(&s.inputs);
    loss_curves_release(&s.curves);
    nt_close(s.engine);
    return status;
}
