/* A made-up linear plant in random units, for the tests of learners that take care of themselves.
 * Its model has the inputs `x` and `label`, and the output `y`. */
#ifndef NT_TESTS_SUPPORT_PLANT_H
#define NT_TESTS_SUPPORT_PLANT_H

#include "tests/support/drive.h"

#define PLANT_INPUTS 3
#define PLANT_LABELS 2
#define PLANT_PORTS                                                                                \
    HEAD "inputs: {x: {size: 3, timeout: never}, label: {size: 2, kind: target}}\n"                \
         "outputs: {y: fit}\n"

/* One tick, in units in which every signal is of about size 1. */
typedef struct plant_tick {
    uint64_t tick;
    double x[PLANT_INPUTS];
    double gain;                  /* of the plant */
    double x_error[PLANT_INPUTS]; /* these two are added to what the model is told */
    double label_error[PLANT_LABELS];
} plant_tick;

typedef struct plant plant;
struct plant {
    uint64_t seed;
    double pace[PLANT_INPUTS];
    double weight[PLANT_LABELS][PLANT_INPUTS];
    double scale[PLANT_INPUTS + PLANT_LABELS]; /* the inputs', and then the labels' */
    double offset[PLANT_INPUTS + PLANT_LABELS];
    /* What happens to it, or NULL, and the particulars. */
    void (*trouble)(const plant *p, plant_tick *t);
    uint64_t from;
    uint64_t until;
    size_t channel;
    double size;
};

/* Its units are all 1, and its offsets 0. */
plant draw_plant(uint64_t seed);

/* Gives each signal a unit from 1e-6 to 1e5, and every other one an offset of up to 1e4 units. */
void draw_units(plant *p);

double draw_between(uint64_t *seed, double min, double max);

typedef struct plant_errors {
    double rms; /* of the worse channel */
    double worst;
    double greatest_answer;
} plant_errors;

/* Runs until that tick. */
plant_errors run_plant(nt_engine *engine, const plant *p, uint64_t until);

#endif
