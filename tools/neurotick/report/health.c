/* The report's latency, and the ticks at which a guard acted or something went wrong. */
#include <stdlib.h>

#include "runtime/engine/engine.h"
#include "tools/neurotick/report/section.h"

/* It shows in a tick's flags, or else as a rise in a counter. */
typedef struct event {
    const char *name;
    unsigned flag;
    size_t counter; /* an offset in nt_statistics */
} event;

#define COUNTER(field) 0, offsetof(nt_statistics, field)

static const event events[] = {
    {"An input was replaced", NT_INPUT_REPLACED, 0},
    {"An input was stale", NT_INPUT_STALE, 0},
    {"An output was limited", NT_OUTPUT_LIMITED, 0},
    {"An output was replaced", NT_OUTPUT_REPLACED, 0},
    {"An output was unsure", NT_OUTPUT_UNSURE, 0},
    {"Nothing was learned", COUNTER(unlearned_ticks)},
    {"A sample was an outlier", COUNTER(outliers)},
    {"A value was clipped", COUNTER(clipped_values)},
    {"A gradient was skipped", NT_GRADIENT_SKIPPED, 0},
    {"Learning was rolled back", NT_ROLLED_BACK, 0},
    {"The model was edited", NT_EDITED, 0},
    {"A tick overran", COUNTER(overruns)},
};

typedef struct health {
    uint64_t counted[NT_COUNT(events)];
    size_t first_event;
    size_t act_series;
} health;

static bool open_health(void *state, report_context *context, nt_failure *failure) {
    (void)failure;
    health *self = state;
    self->first_event = timeline_reserve(&context->timeline, NT_COUNT(events));
    self->act_series = timeline_reserve(&context->timeline, 1);
    return true;
}

static bool has_risen(const nt_statistics *statistics, size_t counter, uint64_t *counted) {
    const uint64_t before = *counted;
    *counted = nt_counter_get((const nt_counter *)((const char *)statistics + counter));
    return *counted > before;
}

/* A GPU that runs ahead times no single tick. */
static void take_health(void *state, report_context *context) {
    health *self = state;
    const nt_engine *engine = context->engine;
    float *row = context->timeline.row;
    const unsigned flags = nt_tick_flags(engine);
    for (size_t i = 0; i < NT_COUNT(events); ++i) {
        const bool happened =
            events[i].flag ? flags & events[i].flag
                           : has_risen(&engine->statistics, events[i].counter, &self->counted[i]);
        row[self->first_event + i] = happened ? 1 : 0;
    }
    if (engine->io.driver != NT_DRIVEN_OPEN_LOOP || !engine->backend->banks[0].count)
        row[self->act_series] = (float)engine->progress.act_ns / 1000;
}

/* Pairs of a bucket's upper end, in microseconds, and its count. */
static json_t *histogram_json(const nt_engine *engine) {
    nt_bucket *buckets = calloc(NT_HISTOGRAM_BUCKETS, sizeof *buckets);
    const size_t count = buckets ? nt_stats_histogram(engine, buckets, NT_HISTOGRAM_BUCKETS) : 0;
    json_t *list = buckets ? json_array() : NULL;
    for (size_t i = 0; i < count; ++i)
        list = appended(list, json_pack("[fI]", (double)buckets[i].up_to_ns / 1000,
                                        (json_int_t)buckets[i].count));
    free(buckets);
    return list;
}

static json_t *health_json(const void *state, report_context *context) {
    const health *self = state;
    const timeline *t = &context->timeline;
    json_t *happened = json_array();
    for (size_t i = 0; i < NT_COUNT(events); ++i) {
        const json_int_t ticks = (json_int_t)timeline_total(t, self->first_event + i).sum;
        if (ticks)
            happened = appended(
                happened, json_pack("{sssIso}", "name", events[i].name, "ticks", ticks, "values",
                                    timeline_series_json(t, self->first_event + i)));
    }
    return json_pack("{sososo}", "events", happened, "act_us",
                     timeline_series_json(t, self->act_series), "histogram",
                     histogram_json(context->engine));
}

const report_section health_section = {"health", sizeof(health), open_health, take_health,
                                       health_json};
