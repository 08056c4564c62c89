/* What the files of the MuJoCo example share. */
#ifndef EXAMPLES_MUJOCO_ARM_ARM_H
#define EXAMPLES_MUJOCO_ARM_ARM_H

#include <stdbool.h>

#define TICKS 40000
#define PAYLOAD_TICK (TICKS / 2)
#define WINDOW 100 /* ticks */
#define WINDOWS (TICKS / WINDOW)

/* The mean squared error of the angles in each window, in square radians. */
typedef struct errors {
    double of_window[WINDOWS];
} errors;

/* Follows the seed's path, with the model's torque added if it `learns`. Reports its own failure.
 */
bool run_trial(unsigned seed, bool learns, errors *result);

/* An SVG of each seed's two trials. */
bool write_plot(const char *path, const errors *alone, const errors *learned, int seeds);

#endif
