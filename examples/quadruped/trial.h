/* One trial of the quadruped: 40 s of commands, with some motors weakened after 10 s. */
#ifndef EXAMPLES_QUADRUPED_TRIAL_H
#define EXAMPLES_QUADRUPED_TRIAL_H

#include <stdbool.h>
#include <stddef.h>

#define MAX_OVERRIDES 24

typedef struct trial {
    const char *robot;
    const char *model;
    const char *overrides[MAX_OVERRIDES];
    size_t override_count;
    const char *motors; /* a pattern for the names of those that weaken */
    double strength;
    unsigned seed;  /* of the sensors' noise */
    bool real_time; /* and stream, for the viewer */
} trial;

/* The errors are those of the velocity, in m/s, over the last 4 s of the last five commands. */
typedef struct outcome {
    bool fell;
    double mean;          /* the length of each command's mean error, averaged */
    double instantaneous; /* the RMS length */
    double seconds;       /* until it fell, or the end */
} outcome;

/* Reports its own failure. */
bool run_trial(const trial *t, outcome *result);

#endif
