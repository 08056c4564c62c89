/* `neurotick run`: the main thread ticks, a second one records, and a third shows the status line.
 */
#include <inttypes.h>
#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/system/nap.h"
#include "runtime/system/replace.h"
#include "runtime/system/thread.h"
#include "tools/neurotick/console.h"
#include "tools/neurotick/log/input_log.h"
#include "tools/neurotick/message_queue.h"
#include "tools/neurotick/overwrite.h"
#include "tools/neurotick/rate_table.h"
#include "tools/neurotick/recorder.h"
#include "tools/neurotick/report/report.h"
#include "tools/neurotick/services.h"
#include "tools/neurotick/signals.h"
#include "tools/neurotick/summary.h"

#define STATUS_EVERY_NS (200 * NT_MILLISECOND_NS)
#define ROUND_NS (10 * NT_MILLISECOND_NS)
#define SHOWN_CHANNELS 4

typedef struct session {
    nt_engine *engine;
    input_log inputs;
    recorder recorder;
    rate_table rates;
    run_report report;
    loss_curves curves;
    atomic_bool finished;
    double seconds;
    /* The start of the first output, for the status line. It is not bound, so edits may change it.
     */
    nt_port shown_port;
    _Atomic(const nt_port_info *) shown;
    _Atomic float shown_values[SHOWN_CHANNELS];
} session;

static bool before_tick(nt_engine *engine, uint64_t tick, void *user) {
    input_log_feed(&((session *)user)->inputs, engine, tick);
    return true;
}

static bool after_tick(nt_engine *engine, uint64_t tick, void *user) {
    session *s = user;
    recorder_take(&s->recorder, tick);
    rate_table_count(&s->rates, engine);
    report_take(&s->report);
    loss_curves_note(&s->curves, engine);
    const nt_port_info *shown = nt_port_at(engine, s->shown_port);
    const float *values = shown && shown->size ? nt_view(engine, s->shown_port) : NULL;
    atomic_store_explicit(&s->shown, values ? shown : NULL, memory_order_release);
    for (size_t k = 0; values && k < SHOWN_CHANNELS && k < shown->size; ++k)
        atomic_store_explicit(&s->shown_values[k], values[k], memory_order_relaxed);
    return true;
}

static void show_status(session *s) {
    nt_stats stats;
    nt_stats_read(s->engine, &stats, sizeof stats);
    const nt_port_info *shown = s->shown;
    char values[160] = "";
    nt_loss loss;
    if (nt_loss_at(s->engine, 0, &loss, sizeof loss) && loss.ticks)
        snprintf(values, sizeof values, "  loss %.3g", loss.recent);
    if (shown)
        snprintf(values + strlen(values), sizeof values - strlen(values), "  %s", shown->name);
    for (size_t k = 0; shown && k < SHOWN_CHANNELS && k < shown->size; ++k)
        snprintf(values + strlen(values), sizeof values - strlen(values), " %.3g",
                 (double)atomic_load_explicit(&s->shown_values[k], memory_order_relaxed));
    console_status("tick %" PRIu64 "  act p50 %.1f p99 %.1f us  overruns %" PRIu64 "%s",
                   stats.ticks, (double)stats.act.p50_ns / 1000, (double)stats.act.p99_ns / 1000,
                   stats.overruns, values);
}

static void *attend(void *user) {
    session *s = user;
    for (int64_t next_status = nt_now_ns() + STATUS_EVERY_NS; !s->finished;) {
        signals_attend(s->engine);
        if (nt_now_ns() >= next_status && message_queue_is_empty()) {
            show_status(s);
            next_status = nt_now_ns() + STATUS_EVERY_NS;
        }
        nt_nap(ROUND_NS);
    }
    return NULL;
}

static nt_status tick(session *s, const request *r) {
    nt_run_options options = request_run_options(r);
    options.pace = r->run.free_run ? NT_PACE_OPEN_LOOP : NT_PACE_REAL_TIME;
    options.before = before_tick;
    options.after = after_tick;
    options.user = s;
    uint64_t end = input_log_end(&s->inputs);
    if (r->ticking.ticks != NOT_GIVEN)
        options.ticks = (uint64_t)r->ticking.ticks;
    else if (end > nt_tick(s->engine))
        options.ticks = end - nt_tick(s->engine);
    bool endless = r->ticking.ticks == NOT_GIVEN && !r->ticking.input;
    return options.ticks || endless ? nt_run(s->engine, &options) : NT_OK;
}

/* A checkpoint that cannot be saved is found out before the run, not after it. */
static bool open_files(session *s, const request *r, nt_failure *failure) {
    if ((r->run.load && !passed(s->engine, nt_load(s->engine, r->run.load), failure)) ||
        (r->ticking.input && !read_input(&s->inputs, r, s->engine, failure)))
        return false;
    input_log_bind(&s->inputs, s->engine);
    if (r->run.load && r->ticking.input && r->ticking.ticks == NOT_GIVEN &&
        input_log_end(&s->inputs) <= nt_tick(s->engine))
        return nt_fail(failure, NT_FAILED_DATA,
                       "%s ends before tick %" PRIu64
                       ", where %s goes on; give --ticks to hold its last row",
                       r->ticking.input, nt_tick(s->engine), r->run.load);
    return (!r->run.save || nt_file_check_replaceable(r->run.save, failure)) &&
           recorder_open(&s->recorder, s->engine, r, failure) &&
           rate_table_open(&s->rates, s->engine, r, failure) &&
           report_open(&s->report, s->engine, r, failure) &&
           check_overwrite(r, &r->run.save, s->engine, failure);
}

static bool run_session(session *s, const request *r, nt_failure *failure) {
    while (nt_port_at(s->engine, s->shown_port) &&
           nt_port_at(s->engine, s->shown_port)->kind != NT_PORT_OUTPUT)
        ++s->shown_port;
    s->shown_port = nt_port_at(s->engine, s->shown_port) ? s->shown_port : NT_NO_PORT;
    pthread_t attendant = 0;
    if (!open_files(s, r, failure) || !loss_curves_open(&s->curves, s->engine, failure))
        return false;
    nt_set_learning(s->engine, !r->ticking.no_learning);
    signals_route(s->engine, !r->run.free_run);
    if (!await_subscribers(s->engine, r, failure) || !start_services(s->engine, r, failure) ||
        !recorder_start(&s->recorder, failure) || !nt_thread_start(&attendant, attend, s, failure))
        return false;
    int64_t start = nt_now_ns();
    nt_status status = tick(s, r);
    s->seconds = (double)(nt_now_ns() - start) / NT_SECOND_NS;
    status = status == NT_OK ? nt_finish(s->engine) : status;
    loss_curves_note(&s->curves, s->engine);
    atomic_store(&s->finished, true);
    pthread_join(attendant, NULL);
    console_clear();
    return passed(s->engine, status, failure);
}

/* The checkpoint comes first and the summary last, since a pipe or a terminal can block. `cause`
 * is why the run failed, or NULL. */
static int finish(session *s, const request *r, const char *cause) {
    const bool ran = !cause;
    nt_failure failure;
    int status = ran ? EXIT_DONE : EXIT_FAILED;
    if (ran && r->run.save && !save_at_end(s->engine, r->run.save, &failure))
        status = report_failure(failure.message);
    only_print_notices(s->engine);
    if (!recorder_close(&s->recorder, ran, &failure))
        status = report_failure(failure.message);
    if (!rate_table_close(&s->rates, s->engine, ran, &failure))
        status = report_failure(failure.message);
    const run_outcome outcome = {r, &s->curves, s->seconds, s->inputs.notes, cause};
    if (!report_close(&s->report, &outcome, &failure))
        status = report_failure(failure.message);
    if (ran && !r->ticking.json)
        print_summary(s->engine, &s->curves, s->seconds, stderr);
    else if (ran && !print_summary_json(s->engine, &s->curves, s->seconds, &failure))
        status = report_failure(failure.message);
    return status;
}

static int open_and_run(const request *r) {
    nt_options options = request_engine_options(r);
    options.no_stream = false;
    session s = {.engine = open_model(r, NULL, &options)};
    if (!s.engine)
        return EXIT_FAILED;
    if (!r->run.load && nt_describe(s.engine)->fresh_nodes)
        console_say("not in 'weights', so starting fresh: %s\n",
                    nt_describe(s.engine)->fresh_nodes);
    for (const char *line = nt_describe(s.engine)->warnings; line && *line;
         line = strchr(line, '\n') + 1)
        console_say("warning: %.*s\n", (int)strcspn(line, "\n"), line);
    nt_failure failure;
    const bool ran = run_session(&s, r, &failure);
    if (!ran)
        report_failure(failure.message);
    const int status = finish(&s, r, ran ? NULL : failure.message);
    signals_route(NULL, false);
    input_log_release(&s.inputs);
    loss_curves_release(&s.curves);
    nt_close(s.engine);
    return status;
}

int command_run(const request *r) {
    nt_failure failure;
    signals_start();
    if (!message_queue_start(&failure))
        return report_failure(failure.message);
    const int status = open_and_run(r);
    message_queue_end();
    return status;
}
