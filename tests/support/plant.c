/* The plant moves by a wave and some jitter, and its labels have a little noise. */
#include "tests/support/plant.h"

#include "kernels/support/random.h"

double draw_between(uint64_t *seed, double min, double max) {
    return min + (max - min) * nt_random_unit(seed);
}

plant draw_plant(uint64_t seed) {
    plant p = {.seed = nt_mix(seed)};
    for (size_t i = 0; i < PLANT_INPUTS; ++i) {
        p.pace[i] = 0.02 * ((double)i + draw_between(&p.seed, 1, 1.5));
        for (size_t k = 0; k < PLANT_LABELS; ++k)
            p.weight[k][i] = ((i + k) % 2 ? -1 : 1) * draw_between(&p.seed, 0.4, 0.8);
    }
    for (size_t i = 0; i < NT_COUNT(p.scale); ++i)
        p.scale[i] = 1;
    return p;
}

void draw_units(plant *p) {
    for (size_t i = 0; i < NT_COUNT(p->scale); ++i) {
        p->scale[i] = pow(10, draw_between(&p->seed, -6, 5));
        const double offset = pow(10, draw_between(&p->seed, 0, 4));
        p->offset[i] = draw_between(&p->seed, 0, 1) < 0.5 ? offset * p->scale[i] : 0;
    }
}

static plant_tick tick_of(const plant *p, uint64_t tick) {
    plant_tick t = {.tick = tick, .gain = 1};
    for (size_t i = 0; i < PLANT_INPUTS; ++i)
        t.x[i] =
            0.8 * sin(p->pace[i] * (double)tick + (double)i) + 0.2 * noise_at(tick, i, p->seed);
    for (size_t k = 0; k < PLANT_LABELS; ++k)
        t.label_error[k] = 0.01 * noise_at(tick, PLANT_INPUTS + k, p->seed);
    if (p->trouble && tick >= p->from && tick < p->until)
        p->trouble(p, &t);
    return t;
}

static double truth_of(const plant *p, const plant_tick *t, size_t channel) {
    double sum = 0;
    for (size_t i = 0; i < PLANT_INPUTS; ++i)
        sum += p->weight[channel][i] * t->x[i];
    return t->gain * sum;
}

typedef struct trial {
    const plant *p;
    double squares[PLANT_LABELS];
    plant_errors errors;
} trial;

static bool write_tick(nt_engine *engine, uint64_t tick, void *user) {
    const plant *p = ((const trial *)user)->p;
    const plant_tick t = tick_of(p, tick);
    float values[PLANT_INPUTS + PLANT_LABELS];
    for (size_t i = 0; i < NT_COUNT(values); ++i) {
        const size_t k = i - PLANT_INPUTS;
        const double value =
            i < PLANT_INPUTS ? t.x[i] + t.x_error[i] : truth_of(p, &t, k) + t.label_error[k];
        values[i] = (float)(p->offset[i] + p->scale[i] * value);
    }
    put(engine, "x", values);
    put(engine, "label", values + PLANT_INPUTS);
    return true;
}

static bool read_tick(nt_engine *engine, uint64_t tick, void *user) {
    trial *t = user;
    const plant_tick now = tick_of(t->p, tick);
    for (size_t k = 0; k < PLANT_LABELS; ++k) {
        const double answer = (output(engine, "y")[k] - t->p->offset[PLANT_INPUTS + k]) /
                              t->p->scale[PLANT_INPUTS + k];
        const double error = answer - truth_of(t->p, &now, k);
        t->squares[k] += error * error;
        t->errors.worst = fmax(t->errors.worst, fabs(error));
        t->errors.greatest_answer = fmax(t->errors.greatest_answer, fabs(answer));
    }
    return true;
}

plant_errors run_plant(nt_engine *engine, const plant *p, uint64_t until) {
    trial t = {.p = p};
    const uint64_t ticks = until - nt_tick(engine);
    check(engine, nt_run(engine, &(nt_run_options){.size = sizeof(nt_run_options),
                                                   .ticks = ticks,
                                                   .before = write_tick,
                                                   .after = read_tick,
                                                   .user = &t,
                                                   .pace = NT_PACE_OPEN_LOOP}));
    assert_int_equal(stats_of(engine).replaced_outputs, 0);
    t.errors.rms = sqrt(fmax(t.squares[0], t.squares[1]) / (double)ticks);
    return t.errors;
}
