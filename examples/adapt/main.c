/* Runs train.py's model at 1 kHz beside a pendulum whose mass doubles, and saves what it learns.
 * Usage: example_adapt MODEL CHECKPOINT */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <neurotick/neurotick.h>

typedef struct pendulum {
    nt_port x, target;
    float mass, angle, speed;
    unsigned seed;
} pendulum;

/* The speed that is measured now is the label of the last tick's prediction. */
static bool sense_and_push(nt_engine *engine, uint64_t tick, void *user) {
    (void)tick;
    pendulum *p = user;
    const float torque = 2 * (float)rand_r(&p->seed) / (float)RAND_MAX - 1;
    nt_write(engine, p->x, (const float[]){torque, p->angle}, 2);
    nt_write(engine, p->target, &p->speed, 1);
    p->speed = 0.8F * p->speed + 0.6F * torque / p->mass - 0.1F * sinf(p->angle);
    p->angle += 0.1F * p->speed;
    return true;
}

static bool run_second(nt_engine *engine, pendulum *p, float mass, bool learning) {
    const nt_run_options second = {sizeof second, .ticks = 1000, .before = sense_and_push,
                                   .user = p};
    p->mass = mass;
    nt_set_learning(engine, learning);
    nt_stats_clear(engine);
    nt_loss loss;
    if (nt_run(engine, &second) != NT_OK || !nt_loss_at(engine, 0, &loss, sizeof loss))
        return false;
    printf("mass %.0f, learning %-3s: squared error %.5f\n", (double)mass, learning ? "on" : "off",
           loss.mean);
    return true;
}

int main(int count, char **arguments) {
    nt_error error = {.message = "usage: example_adapt MODEL CHECKPOINT"};
    nt_engine *engine = count == 3 ? nt_open(arguments[1], NULL, &error) : NULL;
    if (!engine) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    pendulum p = {nt_input(engine, "x"), nt_input(engine, "target"), .seed = 1};
    bool ok = p.x != NT_NO_PORT && p.target != NT_NO_PORT && run_second(engine, &p, 1, false) &&
              run_second(engine, &p, 2, false);
    for (int second = 0; ok && second < 3; ++second)
        ok = run_second(engine, &p, 2, true);
    ok = ok && nt_save(engine, arguments[2]) == NT_OK;
    if (!ok)
        fprintf(stderr, "%s\n", nt_last_error(engine));
    nt_close(engine);
    return !ok;
}
