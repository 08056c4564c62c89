/* `decoder`: turns the rates of groups, against their resting level, into commands or a winner. */
#include <math.h>
#include <string.h>

#include <neurotick/plugin.h>

#define NO_WINNER (-1)
#define HASH_FACTOR UINT64_C(1099511628211)

typedef enum mode {
    ANALOGUE,
    OPPOSED,
    WINNER
} mode;

static const char *const modes[] = {"analogue", "opposed", "winner", NULL};

/* All zeros is its start. */
typedef struct memory {
    uint64_t ticks;
    uint32_t leader;   /* the winner plus 1 */
    double channels[]; /* each one's resting level, and then each one's latest excess over that */
} memory;

typedef struct decoder {
    const nt_plugin_host *host;
    const nt_plugin_port *rates;
    const nt_plugin_port *input;
    mode mode;
    size_t groups;
    uint64_t settle;
    uint64_t rest;
    double *resting; /* if it is given, and not measured */
    double *gain;
    double threshold;
    double margin;
    memory *memory;
    float *values;
} decoder;

static void *create(const nt_plugin_host *host) {
    decoder *self = host->allocate(host, 1, sizeof *self);
    if (!self)
        return NULL;
    self->host = host;
    self->mode = (mode)host->choice(host, "mode", modes);
    self->groups = (size_t)host->integer(host, "groups", NULL, 1, 1 << 20);
    self->threshold = host->number(host, "threshold", "0", 0, 1e9);
    if (host->streams != 1)
        host->refuse(host, NULL, "it decodes one stream, so 'batch' must be 1");
    if (self->mode == OPPOSED && self->groups % 2)
        host->refuse(host, "groups", "opposed groups come in pairs");
    const size_t commands =
        self->mode == WINNER ? 1 : self->groups / (self->mode == OPPOSED ? 2 : 1);
    self->rates = host->watch(host, host->text(host, "from", NULL), self->groups);
    self->input =
        host->feed(host, host->text(host, "input", host->name), commands, NT_PLUGIN_LEVEL);
    self->values = host->allocate(host, commands, sizeof *self->values);
    if (self->mode == WINNER) {
        self->margin = host->number(host, "margin", "0", 0, 1e9);
    } else {
        self->gain = host->allocate(host, commands, sizeof *self->gain);
        host->numbers(host, "gain", "1", self->gain, commands);
    }
    if (host->count(host, "resting")) {
        self->resting = host->allocate(host, self->groups, sizeof *self->resting);
        host->numbers(host, "resting", NULL, self->resting, self->groups);
    } else {
        self->settle = host->ticks(host, "settle", "500ms");
        self->rest = host->ticks(host, "rest", "1s");
    }
    return self;
}

/* An edit keeps the measured levels only if they would be measured in the same way. */
static uint32_t version_of(const decoder *self) {
    uint64_t hash = (self->settle * HASH_FACTOR + self->rest) * 2 + (self->resting != NULL);
    for (const char *c = self->host->text(self->host, "from", NULL); *c; ++c)
        hash = hash * HASH_FACTOR + (unsigned char)*c;
    return (uint32_t)(hash ^ hash >> 32);
}

static void activate(void *plugin) {
    decoder *self = plugin;
    if (self->rates->type != NT_PLUGIN_F32)
        self->host->refuse(self->host, "from", "it must hold rates, such as brain.rates");
    self->memory = self->host->state(self->host, sizeof(memory) + 2 * self->groups * sizeof(double),
                                     version_of(self));
}

static double *excesses(const decoder *self) {
    return self->memory->channels + self->groups;
}

/* What is within the threshold of 0 is 0, and the rest goes on from there. */
static double beyond(double value, double threshold) {
    return copysign(fmax(0, fabs(value) - threshold), value);
}

static void before_act(void *plugin, uint64_t tick) {
    (void)tick;
    const decoder *self = plugin;
    const double *excess = excesses(self);
    for (size_t i = 0; self->mode != WINNER && i < self->input->size; ++i) {
        const double drive = self->mode == OPPOSED ? excess[2 * i] - excess[2 * i + 1] : excess[i];
        self->values[i] = (float)(self->gain[i] * beyond(drive, self->threshold) + 0.0);
    }
    if (self->mode == WINNER)
        self->values[0] = (float)(NO_WINNER + (double)self->memory->leader);
    self->host->write(self->host, self->input, self->values);
}

/* A group wins above the threshold. It stays until another beats it by the margin, or it falls that
 * far below the threshold. */
static uint32_t elect(const decoder *self) {
    const double *excess = excesses(self);
    const uint32_t leader = self->memory->leader;
    uint32_t best = 0;
    for (uint32_t i = 1; i < self->groups; ++i)
        best = excess[i] > excess[best] ? i : best;
    const bool stays =
        leader && leader <= self->groups && excess[leader - 1] > self->threshold - self->margin;
    if (excess[best] > self->threshold &&
        (!stays || excess[best] > excess[leader - 1] + self->margin))
        return best + 1;
    return stays ? leader : 0;
}

static bool all_finite(const float *values, size_t count) {
    while (count && isfinite(values[count - 1]))
        --count;
    return !count;
}

static void after_act(void *plugin, uint64_t tick) {
    (void)tick;
    const decoder *self = plugin;
    const float *rates = self->host->read(self->host, self->rates);
    /* A tap has no guard. Such a tick gives no command, and does not count. */
    if (!all_finite(rates, self->groups)) {
        memset(excesses(self), 0, self->groups * sizeof(double));
        self->memory->leader = 0;
        return;
    }
    const uint64_t ticks = ++self->memory->ticks;
    const bool measures = ticks <= self->settle + self->rest;
    double *level = self->memory->channels;
    for (size_t i = 0; i < self->groups; ++i) {
        if (measures && ticks > self->settle)
            level[i] += (rates[i] - level[i]) / (double)(ticks - self->settle);
        excesses(self)[i] = measures ? 0 : rates[i] - (self->resting ? self->resting[i] : level[i]);
    }
    self->memory->leader = self->mode == WINNER && !measures ? elect(self) : 0;
}

const nt_plugin_class nt_plugin_entry = {NT_PLUGIN_HEAD,           .id = "decoder",
                                         .create = create,         .activate = activate,
                                         .before_act = before_act, .after_act = after_act};
