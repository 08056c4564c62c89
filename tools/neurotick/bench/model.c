/* Times a model as a host would feel it: at its cadence, and as fast as it goes. */
#include "tools/neurotick/bench/model.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/support/memory.h"
#include "kernels/support/processor.h"
#include "runtime/engine/engine.h"
#include "runtime/stats/histogram.h"
#include "tools/neurotick/bench/timing.h"
#include "tools/neurotick/console.h"

#define DEFAULT_TICKS 5000
#define WAVE_TICKS 1024

static const struct {
    const char *title;
    const char *field;
    nt_pace pace;
    bool reads; /* each tick's spikes, with their steps */
} unpaced[] = {{"free-running", "free_tick_us", NT_PACE_OPEN_LOOP, false},
               {"open loop", "open_tick_us", NT_PACE_OPEN_LOOP, true},
               {"closed loop", "closed_tick_us", NT_PACE_FREE, true}};

typedef struct timing {
    input_log inputs;
    int64_t started;
    uint64_t spikes;
    nt_latency response; /* from before the inputs are written until the outputs are readable */
    nt_latency whole;    /* the same, until the tick has also settled and learned */
    nt_stats paced;
    double unpaced_ns[NT_COUNT(unpaced)]; /* a tick */
    uint32_t *fired;                      /* room for the neurons and steps of the largest port */
    nt_histogram histogram;
} timing;

static bool feed(nt_engine *engine, uint64_t tick, void *user) {
    input_log *inputs = &((timing *)user)->inputs;
    input_log_feed(inputs, engine, tick % input_log_end(inputs));
    return true;
}

static bool start_clock(nt_engine *engine, uint64_t tick, void *user) {
    ((timing *)user)->started = nt_now_ns();
    return feed(engine, tick, user);
}

/* Returns the number of spikes. */
static size_t read_port(timing *t, nt_engine *engine, nt_port port) {
    const nt_port_info *info = nt_port_at(engine, port);
    uint32_t *steps = t->fired + info->size;
    size_t count = 0;
    if (info->steps > 32) {
        nt_read_spike_times(engine, port, t->fired, steps, info->size, &count);
        return count;
    }
    nt_read_spike_steps(engine, port, t->fired, steps, info->size, &count);
    size_t spikes = 0;
    for (size_t i = 0; i < count; ++i) {
        for (uint32_t left = steps[i]; left; left &= left - 1)
            ++spikes;
    }
    return spikes;
}

static bool read_spikes(nt_engine *engine, uint64_t tick, void *user) {
    (void)tick;
    timing *t = user;
    const nt_port_info *info = NULL;
    for (nt_port port = 0; (info = nt_port_at(engine, port)); ++port) {
        if (info->kind == NT_PORT_SPIKES)
            t->spikes += read_port(t, engine, port);
    }
    return true;
}

static bool stop_clock(nt_engine *engine, uint64_t tick, void *user) {
    timing *t = user;
    nt_histogram_add(&t->histogram, nt_now_ns() - t->started);
    return read_spikes(engine, tick, user);
}

static nt_status time_unpaced(timing *t, nt_engine *engine, nt_run_options options, size_t way) {
    options.pace = unpaced[way].pace;
    options.before = feed;
    options.after = unpaced[way].reads ? read_spikes : NULL;
    t->spikes = 0;
    const int64_t start = nt_now_ns();
    const nt_status status = nt_run(engine, &options);
    t->unpaced_ns[way] = (double)(nt_now_ns() - start) / (double)options.ticks;
    return status;
}

/* The host owns the clock here, since it has to wait for the end of each tick. */
static bool time_whole_ticks(timing *t, nt_engine *engine, const request *r,
                             const nt_run_options *options, nt_failure *failure) {
    const atomic_bool never = false;
    nt_realtime realtime;
    bool good = bench_enter(&realtime, r, engine, failure);
    nt_histogram_clear(&t->histogram);
    for (uint64_t tick = 0; good && tick < options->ticks; ++tick) {
        nt_wait_until(t->started + nt_describe(engine)->period_ns, options->spin_ns, &never);
        start_clock(engine, tick, t);
        good =
            passed(engine, nt_step(engine), failure) && passed(engine, nt_finish(engine), failure);
        nt_histogram_add(&t->histogram, nt_now_ns() - t->started);
    }
    nt_realtime_leave(&realtime);
    t->whole = nt_histogram_summary(&t->histogram);
    return good;
}

static bool measure(timing *t, nt_engine *engine, const request *r, nt_failure *failure) {
    nt_run_options options = request_run_options(r);
    options.ticks = r->ticking.ticks == NOT_GIVEN ? DEFAULT_TICKS : (uint64_t)r->ticking.ticks;
    options.spin_ns =
        r->ticking.spin_ns == NOT_GIVEN ? nt_describe(engine)->period_ns : options.spin_ns;
    options.user = t;
    options.before = start_clock;
    options.after = stop_clock;
    nt_set_learning(engine, !r->ticking.no_learning);
    nt_stats_clear(engine);
    bool good = passed(engine, nt_run(engine, &options), failure);
    nt_stats_read(engine, &t->paced, sizeof t->paced);
    t->response = nt_histogram_summary(&t->histogram);
    /* Waiting for a tick's end would call off the next one's armed act. */
    if (good && t->paced.updates == t->paced.ticks && !t->paced.armed_acts)
        good = time_whole_ticks(t, engine, r, &options, failure);
    for (size_t way = 0; good && way < NT_COUNT(unpaced); ++way)
        good = passed(engine, time_unpaced(t, engine, options, way), failure);
    return good;
}

static bool runs_trials(const nt_engine *engine) {
    const nt_port_info *info = NULL;
    for (nt_port port = 0; (info = nt_port_at(engine, port)); ++port) {
        if (info->kind == NT_PORT_SPIKES && info->streams > 1)
            return true;
    }
    return false;
}

/* The scalar twin would take minutes over a GPU's rollouts or trials. */
static bool has_vector_twin(const nt_engine *engine) {
    return (bench_has_planner(engine) || runs_trials(engine)) &&
           strcmp(nt_describe(engine)->backend, "cuda") == 0;
}

static void print_table(const timing *t, const nt_engine *engine, const request *r) {
    const nt_engine_info *info = nt_describe(engine);
    char title[64];
    snprintf(title, sizeof title, "at %g Hz, us", (double)NT_SECOND_NS / (double)info->period_ns);
    printf("%s on %s (%s)\n", r->model, info->backend, info->device);
    printf("agrees with the %s over %u ticks\n", has_vector_twin(engine) ? "CPU" : "scalar twin",
           bench_checked_ticks(engine));
    print_latency_header(stdout, title);
    print_latency_row(stdout, "inputs to outputs", &t->response);
    print_latency_row(stdout, "settle", &t->paced.settle);
    if (t->whole.count)
        print_latency_row(stdout, "inputs to new weights", &t->whole);
    printf("%" PRIu64 " ticks, %" PRIu64 " overruns", t->paced.ticks, t->paced.overruns);
    if (t->paced.updates)
        printf(", %" PRIu64 " updates, %" PRIu64 " late", t->paced.updates, t->paced.late_updates);
    if (t->spikes)
        printf(", %.0f spikes a tick", (double)t->spikes / (double)t->paced.ticks);
    printf("\n");
    print_arming(stdout, &t->paced);
    for (size_t way = 0; way < NT_COUNT(unpaced); ++way)
        printf("%s: %.2f us a tick, %.1f times real time\n", unpaced[way].title,
               t->unpaced_ns[way] / 1000, (double)info->period_ns / t->unpaced_ns[way]);
    printf("\n");
}

static void print_json(const timing *t, const nt_engine *engine, const request *r) {
    bench_print_json_head(r, engine);
    print_latency_json(stdout, "response_us", &t->response);
    printf(", ");
    print_latency_json(stdout, "settle_us", &t->paced.settle);
    if (t->whole.count) {
        printf(", ");
        print_latency_json(stdout, "learned_us", &t->whole);
    }
    printf(", ");
    print_arming_json(stdout, &t->paced);
    printf(", \"updates\": %" PRIu64 ", \"late_updates\": %" PRIu64, t->paced.updates,
           t->paced.late_updates);
    printf(", \"period_us\": %.3f", (double)nt_describe(engine)->period_ns / 1000);
    for (size_t way = 0; way < NT_COUNT(unpaced); ++way)
        printf(", \"%s\": %.3f", unpaced[way].field, t->unpaced_ns[way] / 1000);
    printf(", \"spikes\": %" PRIu64 ", \"ticks\": %" PRIu64 ", \"overruns\": %" PRIu64 "}\n",
           t->spikes, t->paced.ticks, t->paced.overruns);
}

static int check_and_time(timing *t, nt_engine *engine, const request *r, const char *text) {
    nt_failure failure;
    nt_loss loss;
    if (!nt_plugins_allow_any_pace(engine->plugins, &failure))
        return report_failure(failure.message);
    if (!(r->ticking.input ? read_input(&t->inputs, r, engine, &failure)
          : nt_loss_at(engine, 0, &loss, sizeof loss)
              ? bench_make_waves(&t->inputs, engine, WAVE_TICKS, &failure)
              : bench_make_ramp(&t->inputs, engine, &failure)))
        return report_failure(failure.message);
    size_t max = 0;
    for (nt_port port = 0; nt_port_at(engine, port); ++port)
        max = nt_max_size(max, nt_port_at(engine, port)->size);
    t->fired = nt_allocate(2 * max, sizeof *t->fired);
    if (!t->fired)
        return report_failure("out of memory");
    nt_options plain = request_engine_options(r);
    plain.backend = "cpu";
    plain.simd = has_vector_twin(engine) ? NULL : "scalar";
    plain.threads = 1;
    plain.wait_for_updates = true;
    const bool learns = nt_loss_at(engine, 0, &loss, sizeof loss);
    nt_engine *twin = open_model(r, text, &plain);
    nt_engine *nudged = twin && learns ? open_model(r, text, &plain) : NULL;
    const bool opened = twin && (nudged || !learns);
    const bool agree = opened && bench_verify(engine, twin, nudged, &t->inputs, &failure);
    nt_close(nudged);
    nt_close(twin);
    if (!opened)
        return EXIT_FAILED;
    if (!agree || !measure(t, engine, r, &failure))
        return report_failure(failure.message);
    (r->ticking.json ? print_json : print_table)(t, engine, r);
    return EXIT_DONE;
}

static int bench_launch(const request *r, const char *text, bool *on_gpu) {
    timing *t = nt_allocate(1, sizeof *t);
    if (!t)
        return report_failure("out of memory");
    nt_options options = request_engine_options(r);
    options.wait_for_updates = true;
    nt_engine *engine = open_model(r, text, &options);
    *on_gpu = engine && strcmp(nt_describe(engine)->backend, "cuda") == 0;
    int status = engine ? check_and_time(t, engine, r, text) : EXIT_FAILED;
    nt_close(engine);
    input_log_release(&t->inputs);
    free(t->fired);
    free(t);
    return status;
}

/* Unless the request names a way to launch, a GPU is timed in all three. */
int bench_model(const request *r, const char *text) {
    static const struct {
        const char *launch;
        bool no_graphs;
    } ways[] = {{"on_time", false}, {"on_time", true}, {"armed", false}};
    bool on_gpu = true;
    if (r->open.launch || r->open.no_graphs)
        return bench_launch(r, text, &on_gpu);
    int status = EXIT_DONE;
    for (size_t i = 0; status == EXIT_DONE && on_gpu && i < NT_COUNT(ways); ++i) {
        request one = *r;
        one.open.launch = ways[i].launch;
        one.open.no_graphs = ways[i].no_graphs;
        status = bench_launch(&one, text, &on_gpu);
    }
    return status;
}
