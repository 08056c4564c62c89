/* The end of a run, in figures. */
#include "tools/neurotick/summary.h"

#include <inttypes.h>
#include <stdlib.h>

#include "runtime/engine/stats_json.h"
#include "tools/neurotick/console.h"
#include "tools/neurotick/explanations.h"
#include "tools/neurotick/troubles.h"

static void print_figures(const nt_engine *engine, const nt_stats *stats, double seconds,
                          FILE *to) {
    const nt_engine_info *info = nt_describe(engine);
    fprintf(to, "%" PRIu64 " ticks in %.2f s on %s (%s), %.1f us a tick, %" PRIu64 " overruns\n",
            stats->ticks, seconds, info->backend, info->device, stats->tick_ns / 1000,
            stats->overruns);
    fprintf(to, "why %s: %s\n", info->backend, info->reason);
    print_latency_header(to, "latency, us");
    print_latency_row(to, "act", &stats->act);
    print_latency_row(to, "settle", &stats->settle);
    print_latency_row(to, "start after deadline", &stats->wake);
    print_latency_row(to, "edits and snapshots", &stats->boundary);
    if (stats->updates)
        fprintf(to, "%" PRIu64 " updates, %" PRIu64 " late\n", stats->updates, stats->late_updates);
    if (stats->resting_updates)
        fprintf(to, "%" PRIu64 " took no step, since the labels stood still and were fitted\n",
                stats->resting_updates);
    if (stats->replaced_inputs || stats->limited_outputs || stats->replaced_outputs)
        fprintf(to,
                "guards: %" PRIu64 " input values replaced, %" PRIu64
                " output values limited and %" PRIu64 " replaced\n",
                stats->replaced_inputs, stats->limited_outputs, stats->replaced_outputs);
    if (stats->skipped_gradients || stats->rollbacks)
        fprintf(to, "%" PRIu64 " gradients skipped, %" PRIu64 " rollbacks\n",
                stats->skipped_gradients, stats->rollbacks);
    if (stats->reloads || stats->reload_errors)
        fprintf(to, "%" PRIu64 " edits accepted, %" PRIu64 " refused\n", stats->reloads,
                stats->reload_errors);
    if (stats->saves || stats->save_errors)
        fprintf(to, "%" PRIu64 " checkpoints saved, %" PRIu64 " failed\n", stats->saves,
                stats->save_errors);
    if (stats->stream_drops)
        fprintf(to, "%" PRIu64 " records were not streamed, since the publisher fell behind\n",
                stats->stream_drops);
    nt_plugin_stats plugin;
    for (size_t i = 0; nt_plugin_at(engine, i, &plugin, sizeof plugin); ++i)
        fprintf(to, "plugin '%s': %.2f us a tick, at most %.1f%s\n", plugin.name,
                (double)plugin.mean_ns / 1000, (double)plugin.max_ns / 1000,
                plugin.dropped_logs ? "; some of its log was dropped" : "");
    print_arming(to, stats);
}

void print_summary(nt_engine *engine, const loss_curves *curves, double seconds, FILE *to) {
    nt_stats stats;
    nt_stats_read(engine, &stats, sizeof stats);
    print_figures(engine, &stats, seconds, to);
    print_troubles(engine, to);
    loss_curves_print(curves, engine, to);
    print_explanations(engine, to);
}

bool print_summary_json(nt_engine *engine, const loss_curves *curves, double seconds,
                        nt_failure *failure) {
    const nt_engine_info *info = nt_describe(engine);
    json_t *all = nt_stats_object(engine);
    const bool whole = json_object_update_new(all, json_pack("{sfssso}", "seconds", seconds,
                                                             "backend", info->backend, "device",
                                                             nt_json_text(info->device))) == 0 &&
                       loss_curves_add_json(curves, engine, json_object_get(all, "loss")) &&
                       add_explanations(engine, all);
    char *text = nt_json_finish(all, false);
    const bool made = whole && text;
    if (made)
        puts(text);
    free(text);
    print_troubles(engine, stderr);
    return made || nt_fail_memory(failure);
}
