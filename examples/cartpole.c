/* Runs configs/cartpole.yaml as fast as it can, until the pole has first been held upright. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include <neurotick/neurotick.h>

#define MOST_SECONDS 60
#define MOST_OVERRIDES 32

static int usage(void) {
    fprintf(stderr, "usage: example_cartpole [--seed N] [--json] [KEY=VALUE ...]\n");
    return 2;
}

/* Returns the seconds of experience, or 0 if it has not held by the end. */
static float learn(nt_engine *engine) {
    float seconds = 0;
    for (int tick = 0; seconds == 0 && tick <= MOST_SECONDS * 50; ++tick) {
        nt_step(engine);
        nt_read(engine, nt_output(engine, "first_held"), &seconds, 1);
    }
    return seconds;
}

int main(int count, char **arguments) {
    static const struct option flags[] = {
        {"seed", required_argument, NULL, 's'}, {"json", no_argument, NULL, 'j'}, {0}};
    char seed[64] = "seed=1";
    bool json = false;
    for (int flag = 0; (flag = getopt_long(count, arguments, "", flags, NULL)) != -1;) {
        if (flag == '?')
            return usage();
        if (flag == 's')
            snprintf(seed, sizeof seed, "seed=%s", optarg);
        json |= flag == 'j';
    }
    const char *overrides[MOST_OVERRIDES] = {seed, "plugins.plant.report=0"};
    nt_options options = {sizeof options, .overrides = overrides, .override_count = 2};
    while (optind < count && options.override_count < MOST_OVERRIDES)
        overrides[options.override_count++] = arguments[optind++];
    if (optind < count)
        return usage();

    nt_error error;
    nt_engine *engine = nt_open(EXAMPLES "/../configs/cartpole.yaml", &options, &error);
    if (!engine) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    const float seconds = learn(engine);
    nt_close(engine);
    if (seconds > 0)
        printf(json ? "{\"seconds\": %g}\n" : "It held after %g s of experience.\n", seconds);
    else
        puts(json ? "{\"seconds\": null}" : "It did not hold within a minute.");
    return 0;
}
