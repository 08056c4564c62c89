/* The report's losses, each at the ticks that had a label. */
#include "tools/neurotick/report/section.h"

#define MAX_LOSSES 8

typedef struct losses {
    const char *names[MAX_LOSSES]; /* the engine's own pointers; an edit may add one */
    uint64_t labelled[MAX_LOSSES];
    size_t count;
    size_t first_series;
} losses;

static bool open_losses(void *state, report_context *context, nt_failure *failure) {
    (void)failure;
    ((losses *)state)->first_series = timeline_reserve(&context->timeline, MAX_LOSSES);
    return true;
}

static void take_losses(void *state, report_context *context) {
    losses *self = state;
    nt_loss loss;
    for (size_t i = 0; i < MAX_LOSSES && nt_loss_at(context->engine, i, &loss, sizeof loss); ++i) {
        size_t own = 0;
        while (own < self->count && self->names[own] != loss.name)
            ++own;
        if (own == MAX_LOSSES || loss.ticks == self->labelled[own])
            continue;
        self->count += own == self->count;
        self->names[own] = loss.name;
        self->labelled[own] = loss.ticks;
        context->timeline.row[self->first_series + own] = (float)loss.latest;
    }
}

static json_t *losses_json(const void *state, report_context *context) {
    const losses *self = state;
    json_t *list = json_array();
    for (size_t i = 0; i < self->count; ++i)
        list = appended(
            list, json_pack("{ssso}", "name", self->names[i], "values",
                            timeline_series_json(&context->timeline, self->first_series + i)));
    return list;
}

const report_section losses_section = {"losses", sizeof(losses), open_losses, take_losses,
                                       losses_json};
