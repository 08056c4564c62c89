/* The statistics as JSON, for `neurotick ctl`, `run --json` and the stream. */
#include "runtime/engine/stats_json.h"

#include <stdlib.h>

#include "runtime/engine/engine.h"
#include "runtime/formats/json.h"

/* Buckets that lie closer than this are joined. */
#define BUCKET_RATIO 1.04

static json_t *latency_json(nt_latency latency) {
    return json_pack("{sfsfsfsf}", "p50", (double)latency.p50_ns / 1000, "p99",
                     (double)latency.p99_ns / 1000, "p999", (double)latency.p999_ns / 1000, "max",
                     (double)latency.max_ns / 1000);
}

static json_t *plugins_json(const nt_engine *engine) {
    json_t *all = json_object();
    nt_plugin_stats plugin;
    for (size_t i = 0; nt_plugin_at(engine, i, &plugin, sizeof plugin); ++i)
        json_object_set_new(all, plugin.name,
                            json_pack("{sfsfsI}", "mean_us", (double)plugin.mean_ns / 1000,
                                      "max_us", (double)plugin.max_ns / 1000, "dropped_logs",
                                      (json_int_t)plugin.dropped_logs));
    return all;
}

static json_t *histogram_json(const nt_engine *engine) {
    nt_bucket *buckets = nt_allocate(NT_HISTOGRAM_BUCKETS, sizeof *buckets);
    const size_t count = buckets ? nt_stats_histogram(engine, buckets, NT_HISTOGRAM_BUCKETS) : 0;
    json_t *all = json_array();
    uint64_t sum = 0;
    for (size_t i = 0, first = 0; i < count; ++i) {
        sum += buckets[i].count;
        if (i + 1 < count &&
            (double)buckets[i + 1].up_to_ns < BUCKET_RATIO * (double)buckets[first].up_to_ns)
            continue;
        json_array_append_new(
            all, json_pack("[fI]", (double)buckets[i].up_to_ns / 1000, (json_int_t)sum));
        sum = 0;
        first = i + 1;
    }
    free(buckets);
    return all;
}

json_t *nt_stats_object(const nt_engine *engine) {
    nt_stats stats;
    nt_stats_read(engine, &stats, sizeof stats);
    json_t *all = json_pack("{sIsfsosososo}", "ticks", (json_int_t)stats.ticks, "tick_us",
                            stats.tick_ns / 1000, "act_us", latency_json(stats.act), "settle_us",
                            latency_json(stats.settle), "wake_us", latency_json(stats.wake),
                            "boundary_us", latency_json(stats.boundary));
#define ADD(name) json_object_set_new(all, #name, json_integer((json_int_t)stats.name));
    NT_COUNTERS(ADD)
    json_t *losses = json_object();
    nt_loss loss;
    for (size_t i = 0; nt_loss_at(engine, i, &loss, sizeof loss); ++i)
        json_object_set_new(losses, loss.name,
                            json_pack("{sIsososo}", "ticks", (json_int_t)loss.ticks, "latest",
                                      nt_json_number(loss.latest), "recent",
                                      nt_json_number(loss.recent), "mean",
                                      nt_json_number(loss.mean)));
    json_object_set_new(all, "loss", losses);
    json_object_set_new(all, "plugins", plugins_json(engine));
    return all;
}

char *nt_stats_json(const nt_engine *engine, bool for_stream) {
    json_t *all = nt_stats_object(engine);
    if (for_stream)
        json_object_set_new(all, "act_histogram", histogram_json(engine));
    return nt_json_finish(all, !for_stream);
}
