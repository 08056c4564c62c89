/* A host that owns the clock: it touches a network for a second, and watches the motor neurons.
 * Usage: loop configs/network.yaml */
#include <stdio.h>

#include <neurotick/neurotick.h>

#define TOUCHED 500

int main(int count, char **arguments) {
    nt_error error;
    nt_engine *engine = nt_open(count > 1 ? arguments[1] : "configs/network.yaml", NULL, &error);
    if (!engine) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    nt_port touch = nt_input(engine, "touch");
    nt_port rates = nt_output(engine, "rates");

    float pressure[TOUCHED] = {0};
    float hertz[3];
    for (int tick = 0; tick < 1000; ++tick) {
        pressure[tick / 2] = 0.2F;
        if (nt_write(engine, touch, pressure, TOUCHED) || nt_act(engine) ||
            nt_read(engine, rates, hertz, 3) || nt_settle(engine)) {
            fprintf(stderr, "%s\n", nt_last_error(engine));
            nt_close(engine);
            return 1;
        }
        if (tick % 200 == 199)
            printf("tick %d: sensory %.0f Hz, motor %.0f Hz\n", tick, hertz[0], hertz[2]);
    }
    nt_close(engine);
    return 0;
}
