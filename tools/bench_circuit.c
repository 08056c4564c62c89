/* Times a spiking model by the recipe of Senk et al. (2026): for each seed, 500 ms of warm-up, and
 * then wall seconds for a model second. The second figure is for a closed loop that reads every
 * spike.
 *
 * bench_circuit MODEL cpu|cuda THREADS SEEDS SECONDS [PATH=VALUE]... */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include <neurotick/neurotick.h>

#include "kernels/support/processor.h"

#define FIXED_ARGUMENTS 6
#define MAX_LISTED (1 << 20)

typedef struct reader {
    nt_port port;
    uint32_t neurons[MAX_LISTED];
    uint32_t steps[MAX_LISTED];
    size_t spikes;
} reader;

static double seconds_since(int64_t start_ns) {
    return (double)(nt_now_ns() - start_ns) / 1e9;
}

static bool read_spikes(nt_engine *engine, uint64_t tick, void *user) {
    (void)tick;
    reader *r = user;
    size_t count = 0;
    const nt_status status =
        nt_read_spike_times(engine, r->port, r->neurons, r->steps, MAX_LISTED, &count);
    r->spikes += count;
    return status == NT_OK;
}

/* Returns the real-time factor, or -1. With a reader, the loop is closed. */
static double run(nt_engine *engine, double model_seconds, reader *r) {
    const nt_run_options options = {
        sizeof options, .after = r ? read_spikes : NULL, .user = r,
        .ticks = (uint64_t)(1e9 * model_seconds / (double)nt_describe(engine)->period_ns + 0.5),
        .pace = r ? NT_PACE_FREE : NT_PACE_OPEN_LOOP};
    const int64_t start = nt_now_ns();
    if (nt_run(engine, &options) == NT_OK && nt_finish(engine) == NT_OK)
        return seconds_since(start) / model_seconds;
    fprintf(stderr, "%s\n", nt_last_error(engine));
    return -1;
}

static bool time_seed(const char *path, const nt_options *options, double seconds) {
    static reader r;
    nt_error error;
    const int64_t start = nt_now_ns();
    nt_engine *engine = nt_open(path, options, &error);
    const double opening = seconds_since(start);
    if (!engine) {
        fprintf(stderr, "%s\n", error.message);
        return false;
    }
    r.port = nt_spikes(engine, NULL);
    r.spikes = 0;
    const double open_loop = run(engine, 0.5, NULL) < 0 ? -1 : run(engine, seconds, NULL);
    const double closed_loop = open_loop < 0 ? -1 : run(engine, seconds, &r);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (closed_loop >= 0)
        printf("{\"device\": \"%s\", \"open_s\": %.3f, \"factor\": %.4f, \"closed_loop_factor\": "
               "%.4f, "
               "\"rate_hz\": %.3f, \"device_gb\": %.3f, \"host_gb\": %.3f}\n",
               nt_describe(engine)->device, opening, open_loop, closed_loop,
               (double)r.spikes / seconds / (double)nt_port_at(engine, r.port)->size,
               (double)nt_describe(engine)->device_bytes / 1e9,
               (double)usage.ru_maxrss * 1024 / 1e9);
    fflush(stdout);
    nt_close(engine);
    return closed_loop >= 0;
}

int main(int count, char **arguments) {
    if (count < FIXED_ARGUMENTS || !(strtod(arguments[5], NULL) >= 0.1)) {
        fprintf(stderr,
                "usage: bench_circuit MODEL cpu|cuda THREADS SEEDS SECONDS [PATH=VALUE]...\n");
        return 2;
    }
    const double seconds = strtod(arguments[5], NULL);
    /* The seed takes the place of the last fixed argument, ahead of the other overrides. */
    char seeding[32];
    arguments[FIXED_ARGUMENTS - 1] = seeding;
    const nt_options options = {sizeof options, .backend = arguments[2],
                                .threads = (unsigned)strtoul(arguments[3], NULL, 10),
                                .overrides = (const char *const *)arguments + FIXED_ARGUMENTS - 1,
                                .override_count = (size_t)count - FIXED_ARGUMENTS + 1};
    for (unsigned long seed = 1; seed <= strtoul(arguments[4], NULL, 10); ++seed) {
        snprintf(seeding, sizeof seeding, "seed=%lu", seed);
        if (!time_seed(arguments[1], &options, seconds))
            return 1;
    }
    return 0;
}
