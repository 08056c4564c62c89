/* Frames go through a retina into a spiking network, and a readout learns from its rates whether a
 * bar is on the left or on the right. Usage: example_bars [MODEL [DATA_FOLDER [OVERRIDE]]] */
#include <stdio.h>
#include <stdlib.h>

#include <neurotick/neurotick.h>

#define ROWS 48
#define COLUMNS 64
#define BAR 10
#define TRIAL_TICKS 100
#define LESSONS 200
#define TESTS 200

/* A bright bar anywhere in its half, on a dark and noisy ground. */
static void show_bar(nt_inbox *camera, int side, unsigned *seed) {
    static uint8_t pixels[ROWS][COLUMNS];
    const int first = side * COLUMNS / 2 + rand_r(seed) % (COLUMNS / 2 - BAR + 1);
    for (int row = 0; row < ROWS; ++row) {
        for (int column = 0; column < COLUMNS; ++column)
            pixels[row][column] =
                (uint8_t)(rand_r(seed) % 40 + (column >= first && column < first + BAR ? 200 : 0));
    }
    /* A real camera's thread would make this call, at its own rate. */
    nt_inbox_put(camera, pixels, sizeof pixels, (uint32_t[]){ROWS, COLUMNS, 1});
}

/* Returns how many it got right, or -1. Labels come in the second half of a lesson. */
static int run_trials(nt_engine *engine, nt_inbox *camera, int trials, bool labelled,
                      unsigned seed) {
    const nt_port label = nt_input(engine, "side");
    const nt_port votes = nt_output(engine, "votes");
    int right = 0;
    for (int trial = 0; trial < trials; ++trial) {
        const int side = rand_r(&seed) > RAND_MAX / 2;
        float vote[2];
        show_bar(camera, side, &seed);
        for (int tick = 0; tick < TRIAL_TICKS; ++tick) {
            if ((labelled && tick >= TRIAL_TICKS / 2 &&
                 nt_write(engine, label, &(float){(float)side}, 1)) ||
                nt_step(engine))
                return -1;
        }
        if (nt_read(engine, votes, vote, 2))
            return -1;
        right += (vote[1] > vote[0]) == side;
    }
    return right;
}

int main(int count, char **arguments) {
    const nt_options options = {sizeof options, .data_directory = count > 2 ? arguments[2] : NULL,
                                .overrides = (const char *const *)arguments + 3,
                                .override_count = count > 3};
    nt_error error;
    nt_engine *engine =
        nt_open(count > 1 ? arguments[1] : EXAMPLES "/bars/model.yaml", &options, &error);
    if (!engine) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    nt_inbox *camera = nt_inbox_open(engine, "camera", (size_t)ROWS * COLUMNS);
    const bool taught = camera && run_trials(engine, camera, LESSONS, true, 1) >= 0;
    const int right = taught ? run_trials(engine, camera, TESTS, false, 2) : -1;
    if (right < 0)
        fprintf(stderr, "%s\n", nt_last_error(engine));
    else
        printf("after %d lessons, %.1f %% of %d new frames are right\n", LESSONS,
               100.0 * right / TESTS, TESTS);
    nt_close(engine);
    return right < 0;
}
