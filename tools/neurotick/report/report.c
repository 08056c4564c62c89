/* Passes each tick to the sections, and puts their data together. */
#include "tools/neurotick/report/report.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/engine/stats_json.h"
#include "tools/neurotick/report/page.h"
#include "tools/neurotick/summary.h"

#define DIGITS 7 /* as an f32 has */

static const report_section *const sections[REPORT_SECTIONS] = {
    &outputs_section, &predictions_section, &losses_section, &spikes_section, &health_section};

bool report_open(run_report *self, nt_engine *engine, const request *r, nt_failure *failure) {
    if (!r->run.report)
        return true;
    self->context.engine = engine;
    self->first_tick = nt_tick(engine);
    self->file.hurried = !r->run.free_run;
    if (!csv_file_open(&self->file, &r->run.report, PAGE_START, r, engine, failure))
        return false;
    for (size_t i = 0; i < REPORT_SECTIONS; ++i) {
        self->states[i] = nt_pool_take(&self->context.pool, 1, sections[i]->state_size);
        if (!self->states[i])
            return nt_fail_memory(failure);
        if (!sections[i]->open(self->states[i], &self->context, failure))
            return false;
    }
    return timeline_open(&self->context.timeline) || nt_fail_memory(failure);
}

void report_take(run_report *self) {
    if (!self->context.engine)
        return;
    for (size_t i = 0; i < REPORT_SECTIONS; ++i)
        sections[i]->take(self->states[i], &self->context);
    timeline_add(&self->context.timeline);
}

/* For the caller to free, or NULL. */
static char *make_data(run_report *self, const run_outcome *outcome) {
    const nt_engine_info *info = nt_describe(self->context.engine);
    const timeline *t = &self->context.timeline;
    json_t *all =
        json_pack("{sssssosIsIsIsIsIsbsbsfsososo}", "version", nt_version(), "backend",
                  info->backend, "device", nt_json_text(info->device), "period_ns",
                  (json_int_t)info->period_ns, "first_tick", (json_int_t)self->first_tick, "ticks",
                  (json_int_t)t->ticks, "batch", (json_int_t)info->batch, "rebuilds",
                  (json_int_t)info->generation, "free_run", outcome->r->run.free_run, "learning",
                  !outcome->r->ticking.no_learning, "seconds", outcome->seconds, "failure",
                  outcome->failure ? nt_json_text(outcome->failure) : json_null(), "stats",
                  nt_stats_object(self->context.engine), "stretches", timeline_stretches_json(t));
    bool whole = all;
    for (size_t i = 0; whole && i < REPORT_SECTIONS; ++i)
        whole = json_object_set_new(all, sections[i]->key,
                                    sections[i]->json(self->states[i], &self->context)) == 0;
    char *text = whole ? json_dumps(all, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS)) : NULL;
    json_decref(all);
    return text;
}

/* What the run prints, for the caller to free; or NULL. */
static char *make_summary(nt_engine *engine, const run_outcome *outcome) {
    char *text = NULL;
    size_t length = 0;
    FILE *to = open_memstream(&text, &length);
    if (!to)
        return NULL;
    for (const char *line = nt_describe(engine)->warnings; line && *line;
         line = strchr(line, '\n') + 1)
        fprintf(to, "warning: %.*s\n", (int)strcspn(line, "\n"), line);
    fputs(outcome->log_notes, to);
    print_summary(engine, outcome->curves, outcome->seconds, to);
    if (fclose(to) == 0)
        return text;
    free(text);
    return NULL;
}

/* An earlier report stays until all of this one is ready. */
static bool write_page(run_report *self, const run_outcome *outcome) {
    const request *r = outcome->r;
    const char *title = r->ticking.input ? nt_pool_format(&self->context.pool, "%s on %s", r->model,
                                                          r->ticking.input)
                                         : r->model;
    char *summary = make_summary(self->context.engine, outcome);
    char *data = make_data(self, outcome);
    const bool ready = title && summary && data;
    if (ready && csv_file_begin(&self->file))
        page_write(self->file.file, title, summary, data);
    free(summary);
    free(data);
    return ready;
}

bool report_close(run_report *self, const run_outcome *outcome, nt_failure *failure) {
    const bool wanted = self->context.engine && (!outcome->failure || self->context.timeline.ticks);
    const bool made = !wanted || write_page(self, outcome);
    timeline_release(&self->context.timeline);
    nt_pool_release(&self->context.pool);
    return csv_file_close(&self->file, failure) && (made || nt_fail_memory(failure));
}
