/* `cartpole`: a simulated pole on a cart, which the model pushes along a rail. Each episode starts
 * with the pole hanging. The equations are those of Florian (2007), without friction. */
#include <math.h>
#include <stdio.h>

#include <neurotick/plugin.h>

#define TURN 6.283185307179586
#define GRAVITY 9.81
#define SUBSTEPS 20
#define LONGEST_PERIOD_NS 50000000

/* In metres, kilograms, seconds and radians. */
static const double cart_mass = 1;
static const double pole_mass = 0.1;
static const double half_length = 0.5;
static const double max_force = 10;
static const double rail_end = 1.8;
static const double upright_within = 0.2;
static const double seconds_to_hold = 1;

enum {
    POSITION,
    ANGLE, /* from upright, and not wrapped */
    SPEED,
    SPIN,
    CHANNELS
};

static const double sensor_noise[CHANNELS] = {0.002, 0.005, 0.01, 0.02};

typedef struct cartpole_state {
    double now[CHANNELS];
    float sensed[CHANNELS];
    uint64_t random;
    uint64_t ticks; /* of all episodes */
    double upright_for;
    double first_held; /* the end of the first episode that held, or 0 */
} cartpole_state;

typedef struct cartpole {
    const nt_plugin_host *host;
    const nt_plugin_port *sensed;
    const nt_plugin_port *change;
    const nt_plugin_port *held;
    const nt_plugin_port *force;
    uint64_t episode;
    uint64_t seed;
    bool reports;
    cartpole_state *state;
} cartpole;

static double uniform(cartpole_state *state) {
    state->random = state->random * 6364136223846793005U + 1442695040888963407U;
    return ((double)(state->random >> 11) + 0.5) * 0x1p-53;
}

static double normal(cartpole_state *state) {
    const double radius = sqrt(-2 * log(uniform(state)));
    return radius * cos(TURN * uniform(state));
}

/* The ends of the rail stop the cart dead, which jolts the pole. */
static void advance(double *now, double force, double seconds) {
    const double sine = sin(now[ANGLE]);
    const double cosine = cos(now[ANGLE]);
    const double mass = cart_mass + pole_mass;
    const double push = (force + pole_mass * half_length * now[SPIN] * now[SPIN] * sine) / mass;
    const double turning = (GRAVITY * sine - cosine * push) /
                           (half_length * (4.0 / 3 - pole_mass * cosine * cosine / mass));
    now[SPEED] += seconds * (push - pole_mass * half_length * turning * cosine / mass);
    now[SPIN] += seconds * turning;
    if (fabs(now[POSITION] + seconds * now[SPEED]) > rail_end) {
        now[SPIN] += now[SPEED] * cosine / (half_length * 4 / 3);
        now[SPEED] = 0;
    }
    now[POSITION] += seconds * now[SPEED];
    now[ANGLE] += seconds * now[SPIN];
}

static void *create(const nt_plugin_host *host) {
    cartpole *self = host->allocate(host, 1, sizeof *self);
    if (!self)
        return NULL;
    if (host->streams != 1 || host->period_ns > LONGEST_PERIOD_NS)
        host->refuse(host, NULL, "it needs a 'batch' of 1, and a 'period' of at most 50ms");
    self->host = host;
    self->sensed = host->feed(host, host->text(host, "state", "state"), CHANNELS, NT_PLUGIN_LEVEL);
    self->change = host->feed(host, host->text(host, "change", "change"), 2, NT_PLUGIN_TARGET);
    self->held = host->feed(host, host->text(host, "held", "held"), 1, NT_PLUGIN_LEVEL);
    self->force = host->watch(host, host->text(host, "force", "force"), 1);
    self->episode = host->ticks(host, "episode", "5s");
    self->reports = host->number(host, "report", "0", 0, 1) > 0;
    self->seed = host->seed;
    if (!self->episode)
        host->refuse(host, "episode", "it must be at least a tick");
    return self;
}

static void activate(void *plugin) {
    cartpole *self = plugin;
    if (self->force->type != NT_PLUGIN_F32)
        self->host->refuse(self->host, "force", "it must hold numbers");
    self->state = self->host->state(self->host, sizeof *self->state, 1);
    if (self->state)
        self->state->random = self->seed;
}

/* Being put back at the start is no change to learn from. */
static void before_act(void *plugin, uint64_t tick) {
    (void)tick;
    const cartpole *self = plugin;
    cartpole_state *state = self->state;
    const bool starts = state->ticks % self->episode == 0;
    float change[CHANNELS];
    for (int i = 0; i < CHANNELS; ++i) {
        if (starts)
            state->now[i] = (i == ANGLE ? TURN / 2 : 0) + 0.05 * normal(state);
        const float sensed = (float)(state->now[i] + sensor_noise[i] * normal(state));
        change[i] = sensed - state->sensed[i];
        state->sensed[i] = sensed;
    }
    self->host->write(self->host, self->sensed, state->sensed);
    self->host->write(self->host, self->held, &(float){(float)state->first_held});
    if (!starts)
        self->host->write(self->host, self->change, change + SPEED);
}

static void end_episode(const cartpole *self, double seconds) {
    cartpole_state *state = self->state;
    const bool held = state->upright_for >= seconds_to_hold;
    if (held && state->first_held == 0)
        state->first_held = seconds;
    char line[80];
    snprintf(line, sizeof line, held ? "%5.0f s  upright for the last %.1f s" : "%5.0f s  not yet",
             seconds, state->upright_for);
    if (self->reports)
        self->host->log(self->host, line);
    state->upright_for = 0;
}

static void after_act(void *plugin, uint64_t tick) {
    (void)tick;
    const cartpole *self = plugin;
    cartpole_state *state = self->state;
    const double period = (double)self->host->period_ns / 1e9;
    const double asked = *(const float *)self->host->read(self->host, self->force);
    const double force = isfinite(asked) ? fmin(fmax(asked, -max_force), max_force) : 0;
    for (int i = 0; i < SUBSTEPS; ++i)
        advance(state->now, force, period / SUBSTEPS);
    const bool upright = fabs(remainder(state->now[ANGLE], TURN)) < upright_within;
    state->upright_for = upright ? state->upright_for + period : 0;
    if (++state->ticks % self->episode == 0)
        end_episode(self, (double)state->ticks * period);
}

const nt_plugin_class nt_plugin_entry = {NT_PLUGIN_HEAD,           .id = "cartpole",
                                         .create = create,         .activate = activate,
                                         .before_act = before_act, .after_act = after_act};
