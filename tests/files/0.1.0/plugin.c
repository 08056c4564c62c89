/* A plugin to copy. It watches a port, and feeds an input with that port's running mean:
 *
 *   plugins:
 *     smooth: {use: template, from: head, size: 2, input: smoothed, rate: 0.1}
 */
#include <math.h>

#include <neurotick/plugin.h>

typedef struct smoother {
    const nt_plugin_host *host;
    const nt_plugin_port *from;
    const nt_plugin_port *input;
    float rate;
    float *mean; /* the state, which edits and checkpoints carry */
} smoother;

/* Read the parameters and name the ports. The host checks them, and frees what it allocates. */
static void *create(const nt_plugin_host *host) {
    smoother *self = host->allocate(host, 1, sizeof *self);
    if (!self)
        return NULL;
    const size_t size = (size_t)host->integer(host, "size", NULL, 1, 1000000);
    self->host = host;
    self->rate = (float)host->number(host, "rate", "0.1", 0, 1);
    self->from = host->watch(host, host->text(host, "from", NULL), size);
    self->input = host->feed(host, host->text(host, "input", NULL), size, NT_PLUGIN_LEVEL);
    return self;
}

/* The ports now have their sizes and types. Raise the state's version when its layout changes. */
static void activate(void *plugin) {
    smoother *self = plugin;
    if (self->from->type != NT_PLUGIN_F32 || self->from->size != self->input->size)
        self->host->refuse(self->host, "from", "it must hold numbers for each stream");
    self->mean = self->host->state(self->host, self->input->size * sizeof *self->mean, 1);
}

/* These two are on the tick path: no allocation, no locks and no I/O. */
static void before_act(void *plugin, uint64_t tick) {
    (void)tick;
    const smoother *self = plugin;
    self->host->write(self->host, self->input, self->mean);
}

static void after_act(void *plugin, uint64_t tick) {
    (void)tick;
    const smoother *self = plugin;
    const float *values = self->host->read(self->host, self->from);
    for (size_t i = 0; i < self->from->size; ++i) {
        /* Only outputs are guarded, and one NaN would stay in the state for good. */
        const float mean = self->mean[i] + self->rate * (values[i] - self->mean[i]);
        self->mean[i] = isfinite(mean) ? mean : self->mean[i];
    }
}

const nt_plugin_class nt_plugin_entry = {NT_PLUGIN_HEAD,           .id = "template",
                                         .create = create,         .activate = activate,
                                         .before_act = before_act, .after_act = after_act};
