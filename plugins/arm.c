/* `arm`: a simulated arm of two joints in a vertical plane. It follows a path under PD control,
 * plus the model's torque, and feeds the model what it should do and what it did. */
#include <math.h>
#include <stdio.h>

#include <neurotick/plugin.h>

#define TURN 6.283185307179586
#define GRAVITY 9.81
#define LONGEST_PERIOD_NS 5000000

/* In metres and kilograms. A link's mass is at its far end. */
static const double lengths[2] = {0.35, 0.3};
static const double masses[2] = {1.2, 0.8};
static const double viscous_friction = 0.3;
static const double max_torque = 40;
static const double stiffness[2] = {120, 40};
static const double damping[2] = {14, 3.5};

/* The angles, from the horizontal and from the first link, and their first two derivatives. */
typedef struct motion {
    double angle[2];
    double speed[2];
    double acceleration[2];
} motion;

typedef struct arm_state {
    double time;
    motion now;
    motion measured; /* at the last tick, with the acceleration that `applied` gave */
    double applied[2];
    double squares; /* of the error, since the last report */
    uint64_t counted;
} arm_state;

typedef struct arm {
    const nt_plugin_host *host;
    const nt_plugin_port *desired;
    const nt_plugin_port *measured;
    const nt_plugin_port *applied;
    const nt_plugin_port *error;
    const nt_plugin_port *torque;
    double payload;
    uint64_t payload_from;
    uint64_t help_from;
    uint64_t report_every;
    arm_state *state;
} arm;

static motion path_at(double time) {
    static const double centres[2] = {0.3, 0.9};
    static const double reaches[2] = {0.6, 0.7};
    static const double hertz[2] = {0.43, 0.71};
    motion m;
    for (int i = 0; i < 2; ++i) {
        const double pace = TURN * hertz[i];
        m.angle[i] = centres[i] - reaches[i] * cos(pace * time);
        m.speed[i] = reaches[i] * pace * sin(pace * time);
        m.acceleration[i] = reaches[i] * pace * pace * cos(pace * time);
    }
    return m;
}

/* Solves M(angle) acceleration = torque - Coriolis - gravity - friction. */
static void accelerate(motion *m, const double *torque, double payload) {
    const double tip = masses[1] + payload;
    const double outer = tip * lengths[1] * lengths[1];
    const double coupling = tip * lengths[0] * lengths[1];
    const double m01 = outer + coupling * cos(m->angle[1]);
    const double m00 = (masses[0] + tip) * lengths[0] * lengths[0] + 2 * m01 - outer;
    const double swing = coupling * sin(m->angle[1]);
    const double weight = tip * GRAVITY * lengths[1] * cos(m->angle[0] + m->angle[1]);
    const double net[2] = {
        torque[0] + swing * m->speed[1] * (2 * m->speed[0] + m->speed[1]) - weight -
            (masses[0] + tip) * GRAVITY * lengths[0] * cos(m->angle[0]) -
            viscous_friction * m->speed[0],
        torque[1] - swing * m->speed[0] * m->speed[0] - weight - viscous_friction * m->speed[1]};
    const double determinant = m00 * outer - m01 * m01;
    m->acceleration[0] = (outer * net[0] - m01 * net[1]) / determinant;
    m->acceleration[1] = (m00 * net[1] - m01 * net[0]) / determinant;
}

static void *create(const nt_plugin_host *host) {
    arm *self = host->allocate(host, 1, sizeof *self);
    if (!self)
        return NULL;
    if (host->streams != 1 || host->period_ns > LONGEST_PERIOD_NS)
        host->refuse(host, NULL, "it needs a 'batch' of 1, and a 'period' of at most 5ms");
    self->host = host;
    self->desired = host->feed(host, host->text(host, "desired", "desired"), 6, NT_PLUGIN_LEVEL);
    self->measured = host->feed(host, host->text(host, "measured", "measured"), 6, NT_PLUGIN_LEVEL);
    self->applied = host->feed(host, host->text(host, "applied", "applied"), 2, NT_PLUGIN_TARGET);
    self->error = host->feed(host, host->text(host, "error", "error"), 1, NT_PLUGIN_LEVEL);
    self->torque = host->watch(host, host->text(host, "torque", "torque"), 2);
    self->payload = host->number(host, "payload", "0", 0, 3);
    self->payload_from = host->ticks(host, "payload_from", "0s");
    self->help_from = host->ticks(host, "help_from", "0s");
    self->report_every = host->ticks(host, "report_every", "0s");
    return self;
}

static void activate(void *plugin) {
    arm *self = plugin;
    if (self->torque->type != NT_PLUGIN_F32)
        self->host->refuse(self->host, "torque", "it must hold numbers");
    self->state = self->host->state(self->host, sizeof *self->state, 1);
    if (self->state)
        self->state->now = self->state->measured = path_at(0);
}

static void write_motion(const arm *self, const nt_plugin_port *port, const motion *m) {
    float values[6];
    for (int i = 0; i < 2; ++i) {
        values[i] = (float)m->angle[i];
        values[2 + i] = (float)m->speed[i];
        values[4 + i] = (float)m->acceleration[i];
    }
    self->host->write(self->host, port, values);
}

static double error_of(const motion *now, const motion *desired) {
    return hypot(desired->angle[0] - now->angle[0], desired->angle[1] - now->angle[1]) / sqrt(2);
}

static void before_act(void *plugin, uint64_t tick) {
    (void)tick;
    const arm *self = plugin;
    const arm_state *state = self->state;
    const motion desired = path_at(state->time);
    write_motion(self, self->desired, &desired);
    write_motion(self, self->measured, &state->measured);
    self->host->write(self->host, self->error,
                      &(float){(float)(1000 * error_of(&state->now, &desired))});
    if (state->time > 0)
        self->host->write(self->host, self->applied,
                          (float[]){(float)state->applied[0], (float)state->applied[1]});
}

/* The bar has a mark for each factor of 1.2 above 0.05 mrad. */
static void report(const arm *self, uint64_t tick, double error) {
    arm_state *state = self->state;
    state->squares += error * error;
    if (++state->counted < self->report_every)
        return;
    const double mrad = 1000 * sqrt(state->squares / (double)state->counted);
    char line[160];
    snprintf(line, sizeof line, "%5.1f s  %-18s off by %6.2f mrad  %.*s", state->time,
             tick < self->help_from                            ? "PD alone"
             : self->payload > 0 && tick >= self->payload_from ? "learning, payload"
                                                               : "learning",
             mrad, (int)fmin(fmax(1, log(mrad / 0.05) / log(1.2)), 40),
             "########################################");
    self->host->log(self->host, line);
    state->squares = 0;
    state->counted = 0;
}

static void after_act(void *plugin, uint64_t tick) {
    const arm *self = plugin;
    arm_state *state = self->state;
    motion *now = &state->now;
    const float *help = self->host->read(self->host, self->torque);
    const double period = (double)self->host->period_ns / 1e9;
    const motion desired = path_at(state->time);
    const double error = error_of(now, &desired);
    for (int i = 0; i < 2; ++i) {
        const double torque = stiffness[i] * (desired.angle[i] - now->angle[i]) +
                              damping[i] * (desired.speed[i] - now->speed[i]) +
                              (tick >= self->help_from && isfinite(help[i]) ? help[i] : 0);
        state->applied[i] = fmin(fmax(torque, -max_torque), max_torque);
    }
    accelerate(now, state->applied, tick >= self->payload_from ? self->payload : 0);
    state->measured = *now;
    for (int i = 0; i < 2; ++i) {
        now->speed[i] += now->acceleration[i] * period;
        now->angle[i] += now->speed[i] * period;
    }
    state->time += period;
    if (self->report_every)
        report(self, tick, error);
}

const nt_plugin_class nt_plugin_entry = {NT_PLUGIN_HEAD,           .id = "arm",
                                         .create = create,         .activate = activate,
                                         .before_act = before_act, .after_act = after_act};
