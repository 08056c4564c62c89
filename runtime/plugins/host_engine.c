/* The host's calls about the whole engine: the pace and clock of its ticks, and its statistics. */
#include <stdio.h>

#include "kernels/support/processor.h"
#include "runtime/plugins/plugin_instance.h"
#include "runtime/stats/losses.h"

/* Over a year, and far from overflowing a deadline. */
#define MAX_PATIENCE_NS (INT64_C(1) << 55)

typedef void take_figure(void *user, const char *name, double value);

static void take_clock(const nt_plugin_host *host, int64_t patience_ns) {
    nt_plugin_instance *plugin = nt_plugin_instance_of(host);
    if (plugin->phase != NT_PLUGIN_IS_CREATING || patience_ns <= 0)
        host->refuse(host, NULL, "the clock must be taken in `create`, with a patience above 0");
    else
        plugin->cue.patience_ns = patience_ns < MAX_PATIENCE_NS ? patience_ns : MAX_PATIENCE_NS;
}

static void cue(const nt_plugin_host *host) {
    nt_cue_give(&nt_plugin_instance_of(host)->cue);
}

static void give_latency(const char *what, const nt_histogram *histogram, take_figure *take,
                         void *user) {
    const nt_latency latency = nt_histogram_summary(histogram);
    const struct {
        const char *name;
        uint64_t ns;
    } figures[] = {{"p50", latency.p50_ns}, {"p99", latency.p99_ns}, {"max", latency.max_ns}};
    for (size_t i = 0; i < sizeof figures / sizeof *figures; ++i) {
        char name[32];
        snprintf(name, sizeof name, "%s_%s_us", what, figures[i].name);
        take(user, name, (double)figures[i].ns / NT_MICROSECOND_NS);
    }
}

static void statistics(const nt_plugin_host *host, take_figure *take, void *user) {
    const nt_statistics *all = nt_plugin_instance_of(host)->shared->io->statistics;
    if (!take)
        return;
    take(user, "ticks", (double)nt_histogram_summary(&all->act).count);
    give_latency("act", &all->act, take, user);
    give_latency("settle", &all->settle, take, user);
    give_latency("wake", &all->wake, take, user);
    nt_loss loss;
    for (size_t i = 0; nt_losses_read(&all->losses, i, &loss); ++i) {
        char name[128];
        snprintf(name, sizeof name, "loss.%s", loss.name);
        take(user, name, loss.recent);
    }
#define GIVE(name) take(user, #name, (double)nt_counter_get(&all->name));
    NT_COUNTERS(GIVE)
#undef GIVE
}

static void need_real_time(const nt_plugin_host *host) {
    nt_plugin_instance_of(host)->needs_real_time = true;
}

void nt_host_offer_engine(nt_plugin_host *host) {
    host->take_clock = take_clock;
    host->cue = cue;
    host->statistics = statistics;
    host->need_real_time = need_real_time;
}
