/* A MuJoCo arm follows a path under gravity, and halfway picks up a payload. This compares PD
 * control with the same plus a learned torque. Usage: example_mujoco_arm [PLOT.svg] */
#include <math.h>
#include <stdio.h>

#include "arm.h"

#define SEEDS 5
#define START_TICKS 1000 /* the model starts from nothing */
#define RECOVERY_TICKS 5000

static double rms_mrad(const errors *e, int first_tick, int end_tick) {
    double sum = 0;
    for (int window = first_tick / WINDOW; window < end_tick / WINDOW; ++window)
        sum += e->of_window[window];
    return 1000 * sqrt(sum * WINDOW / (end_tick - first_tick));
}

static void print_stretch(const errors *alone, const errors *learned, int first_tick,
                          int end_tick) {
    const double without = rms_mrad(alone, first_tick, end_tick);
    const double with = rms_mrad(learned, first_tick, end_tick);
    printf("  %7.2f %7.2f %6.1fx", without, with, without / with);
}

/* The worst window before the payload, against PD control in that window. */
static double worst_ratio(const errors *alone, const errors *learned) {
    double worst = 0;
    for (int window = 0; window < PAYLOAD_TICK / WINDOW; ++window)
        worst = fmax(worst, sqrt(learned->of_window[window] / alone->of_window[window]));
    return worst;
}

int main(int count, char **arguments) {
    static errors alone[SEEDS];
    static errors learned[SEEDS];
    printf("RMS error of the angles, in mrad\n"
           "           before the payload   without its first 1 s        from 5 s after it"
           "   worst 100 ms\n"
           "seed       PD learned  better       PD learned  better       PD learned  better"
           "  against PD\n");
    for (unsigned i = 0; i < SEEDS; ++i) {
        if (!run_trial(i + 1, false, &alone[i]) || !run_trial(i + 1, true, &learned[i]))
            return 1;
        printf("%4u", i + 1);
        print_stretch(&alone[i], &learned[i], 0, PAYLOAD_TICK);
        print_stretch(&alone[i], &learned[i], START_TICKS, PAYLOAD_TICK);
        print_stretch(&alone[i], &learned[i], PAYLOAD_TICK + RECOVERY_TICKS, TICKS);
        printf("  %9.2fx\n", worst_ratio(&alone[i], &learned[i]));
    }
    const char *plot = count > 1 ? arguments[1] : "arm.svg";
    if (!write_plot(plot, alone, learned, SEEDS)) {
        perror(plot);
        return 1;
    }
    printf("wrote %s\n", plot);
    return 0;
}
