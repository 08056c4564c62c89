/* The report's outputs, as their guards sent them. Of a batch, it has the first stream's. */
#include "tools/neurotick/log/channel_name.h"
#include "tools/neurotick/report/section.h"

#define MAX_CHANNELS 64

/* It is not bound, so an edit may change it, and its plots then end. */
typedef struct plotted_output {
    nt_port port;
    const nt_port_info *info;
    size_t channels;
    size_t first_series;
} plotted_output;

typedef struct outputs {
    plotted_output items[MAX_CHANNELS];
    size_t count;
    size_t left_out; /* channels */
} outputs;

/* The outputs take channels in turn, so that a wide one leaves room for the others. */
static bool open_outputs(void *state, report_context *context, nt_failure *failure) {
    (void)failure;
    outputs *self = state;
    const nt_port_info *info = NULL;
    for (nt_port port = 0; (info = nt_port_at(context->engine, port)); ++port) {
        if (info->kind != NT_PORT_OUTPUT || info->type != NT_F32)
            continue;
        self->left_out += info->size / info->streams;
        if (self->count < MAX_CHANNELS)
            self->items[self->count++] = (plotted_output){.port = port, .info = info};
    }
    const size_t plotted = nt_min_size(self->left_out, MAX_CHANNELS);
    for (size_t turn = 0, taken = 0; taken < plotted; ++turn) {
        plotted_output *o = &self->items[turn % self->count];
        const bool has_more = o->channels < o->info->size / o->info->streams;
        o->channels += has_more;
        taken += has_more;
    }
    self->left_out -= plotted;
    for (plotted_output *o = self->items; o < self->items + self->count; ++o)
        o->first_series = timeline_reserve(&context->timeline, o->channels);
    return true;
}

static void take_outputs(void *state, report_context *context) {
    const outputs *self = state;
    for (const plotted_output *o = self->items; o < self->items + self->count; ++o) {
        const nt_port_info *now = nt_port_at(context->engine, o->port);
        const bool same = now->size == o->info->size && now->type == NT_F32;
        const float *values = same ? nt_view(context->engine, o->port) : NULL;
        for (size_t k = 0; values && k < o->channels; ++k)
            context->timeline.row[o->first_series + k] = values[k];
    }
}

static json_t *channel_json(const plotted_output *o, size_t channel, const timeline *t) {
    char buffer[CHANNEL_NAME_BYTES];
    const char *name = o->info->names && !o->info->columns
                           ? o->info->names[channel]
                           : channel_name(o->info, channel, &buffer);
    return json_pack("{sssoso}", "output", o->info->name, "name", nt_json_text(name), "values",
                     timeline_series_json(t, o->first_series + channel));
}

static json_t *outputs_json(const void *state, report_context *context) {
    const outputs *self = state;
    json_t *channels = json_array();
    for (const plotted_output *o = self->items; o < self->items + self->count; ++o) {
        for (size_t k = 0; k < o->channels; ++k)
            channels = appended(channels, channel_json(o, k, &context->timeline));
    }
    return json_pack("{sosI}", "channels", channels, "left_out", (json_int_t)self->left_out);
}

const report_section outputs_section = {"outputs", sizeof(outputs), open_outputs, take_outputs,
                                        outputs_json};
