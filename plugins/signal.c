/* `signal`: feeds an input with a constant, a sine, steps or Poisson events. */
#include <math.h>

#include <neurotick/plugin.h>

#define TURN 6.283185307179586
#define MAX_EVENTS_A_TICK 100

typedef enum shape {
    CONSTANT,
    SINE,
    STEPS,
    POISSON
} shape;

static const char *const shapes[] = {"constant", "sine", "steps", "poisson", NULL};

typedef struct generator {
    const nt_plugin_host *host;
    const nt_plugin_port *input;
    shape shape;
    size_t channels;
    double *offset;    /* these are [channels]; this is also a constant's value */
    double *amplitude; /* or what one event adds */
    double *step;      /* a sine's turns in a tick, or the chance of no event in one */
    double *phase;     /* in turns */
    double *levels;    /* of the steps */
    size_t level_count;
    uint64_t hold;
    double *turns; /* the state: so an edit of the frequency makes no jump */
    float *values;
} generator;

static void *create(const nt_plugin_host *host) {
    generator *self = host->allocate(host, 1, sizeof *self);
    if (!self)
        return NULL;
    self->host = host;
    self->shape = (shape)host->choice(host, "shape", shapes);
    const size_t size =
        host->count(host, "size") ? (size_t)host->integer(host, "size", NULL, 1, 1 << 24) : 0;
    self->input = host->feed(host, host->text(host, "input", host->name), size,
                             self->shape == POISSON ? NT_PLUGIN_EVENT : NT_PLUGIN_LEVEL);
    return self;
}

static double *read_numbers(const generator *self, const char *key, const char *fallback,
                            size_t count) {
    double *values = self->host->allocate(self->host, count, sizeof *values);
    self->host->numbers(self->host, key, fallback, values, count);
    return values;
}

static void activate_sine(generator *self, double period) {
    self->offset = read_numbers(self, "offset", "0", self->channels);
    self->amplitude = read_numbers(self, "amplitude", "1", self->channels);
    self->step = read_numbers(self, "frequency", NULL, self->channels);
    self->phase = read_numbers(self, "phase", "0", self->channels);
    self->turns = self->host->state(self->host, self->channels * sizeof *self->turns, 1);
    for (size_t i = 0; self->turns && i < self->channels; ++i) {
        self->step[i] *= period;
        self->phase[i] /= TURN;
    }
}

static void activate_poisson(generator *self, double period) {
    self->amplitude = read_numbers(self, "amount", "1", self->channels);
    self->step = read_numbers(self, "rate", NULL, self->channels);
    for (size_t i = 0; self->step && i < self->channels; ++i) {
        const double mean = self->step[i] * period;
        if (mean < 0 || mean > MAX_EVENTS_A_TICK)
            self->host->refuse(self->host, "rate",
                               "'rate' must come to between 0 and 100 events a tick");
        self->step[i] = exp(-mean);
    }
}

static void activate(void *plugin) {
    generator *self = plugin;
    const nt_plugin_host *host = self->host;
    const double period = (double)host->period_ns / 1e9;
    self->channels = self->input->size / host->streams;
    self->values = host->allocate(host, self->input->size, sizeof *self->values);
    if (self->shape == CONSTANT) {
        self->offset = read_numbers(self, "value", NULL, self->channels);
    } else if (self->shape == SINE) {
        activate_sine(self, period);
    } else if (self->shape == POISSON) {
        activate_poisson(self, period);
    } else {
        self->level_count = host->count(host, "values");
        self->levels = read_numbers(self, "values", NULL, self->level_count);
        self->hold = host->ticks(host, "hold", NULL);
        if (!self->level_count || !self->hold)
            host->refuse(host, self->hold ? "values" : "hold",
                         "steps need 'values', and a 'hold' above 0");
    }
}

/* SplitMix64's output function. */
static uint64_t scramble(uint64_t x) {
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

/* Multiplies uniform draws until they fall below `none`. They follow from `key`, so there is no
 * state. */
static double count_events(uint64_t key, double none) {
    double events = -1;
    for (double product = 1; events < 0 || product > none; ++events) {
        key += UINT64_C(0x9e3779b97f4a7c15);
        product *= (double)(scramble(key) >> 11) * 0x1p-53;
    }
    return events;
}

static double value_at(const generator *self, uint64_t tick, size_t index) {
    const size_t i = index % self->channels;
    switch (self->shape) {
    case SINE:
        return self->offset[i] + self->amplitude[i] * sin(TURN * (self->turns[i] + self->phase[i]));
    case STEPS:
        return self->levels[tick / self->hold % self->level_count];
    case POISSON:
        return self->amplitude[i] *
               count_events(scramble(scramble(self->host->seed + tick) + index), self->step[i]);
    default:
        return self->offset[i];
    }
}

static void before_act(void *plugin, uint64_t tick) {
    const generator *self = plugin;
    for (size_t index = 0; index < self->input->size; ++index)
        self->values[index] = (float)value_at(self, tick, index);
    for (size_t i = 0; self->turns && i < self->channels; ++i)
        self->turns[i] = fmod(self->turns[i] + self->step[i], 1);
    self->host->write(self->host, self->input, self->values);
}

const nt_plugin_class nt_plugin_entry = {NT_PLUGIN_HEAD, .id = "signal", .create = create,
                                         .activate = activate, .before_act = before_act};
