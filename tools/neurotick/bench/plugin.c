/* Runs the least model with and without the plugin, in turns, and takes the median difference. */
#include "tools/neurotick/bench/plugin.h"

#include <neurotick/plugin.h>

#include "kernels/support/processor.h"
#include "tools/neurotick/bench/timing.h"

#define ROUNDS 101
#define TICKS 6400
#define MODEL "version: 1\nperiod: 1ms\ninputs: {x: 1}\nnodes: {y: {op: scale, from: x}}\n"

static void *create(const nt_plugin_host *host) {
    return (void *)host;
}

static void do_nothing(void *plugin, uint64_t tick) {
    (void)plugin;
    (void)tick;
}

static int64_t time_round(nt_engine *engine) {
    const int64_t start = nt_now_ns();
    for (int tick = 0; tick < TICKS; ++tick)
        nt_step(engine);
    return nt_now_ns() - start;
}

static int compare(const request *r, nt_engine *without, nt_engine *with) {
    nt_failure failure;
    nt_realtime realtime;
    const bool entered = bench_enter(&realtime, r, with, &failure);
    int64_t more_ns[ROUNDS];
    for (int round = 0; entered && round < ROUNDS; ++round) {
        more_ns[round] = -time_round(without);
        more_ns[round] += time_round(with);
    }
    nt_realtime_leave(&realtime);
    if (!entered)
        return report_failure(failure.message);
    const double us = bench_median_us(more_ns, ROUNDS) / TICKS;
    if (r->ticking.json)
        bench_print_json_head(r, with);
    printf(r->ticking.json ? "\"plugin_us\": %.4f}\n" : "an idle plugin adds %.4f us a tick\n\n",
           us);
    return EXIT_DONE;
}

/* A plugin runs on the host whatever the back end, and the CPU's tick hides it least. */
int bench_idle_plugin(const request *r) {
    static const nt_plugin_class idle = {NT_PLUGIN_HEAD, "idle", create, .before_act = do_nothing,
                                         .after_act = do_nothing};
    const nt_options options = {sizeof options, .backend = "cpu",
                                .plugins = (const nt_plugin_class *[]){&idle}, .plugin_count = 1};
    nt_engine *without = open_model(r, MODEL, &options);
    nt_engine *with = without ? open_model(r, MODEL "plugins: {it: {use: idle}}", &options) : NULL;
    const int status = with ? compare(r, without, with) : EXIT_FAILED;
    nt_close(without);
    nt_close(with);
    return status;
}
