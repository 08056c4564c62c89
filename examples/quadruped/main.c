/* A published Go1 policy walks while its motors weaken. With no trial named, this prints a table of
 * controllers against faults. */
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trial.h"

#define SEEDS 10
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ROW_OVERRIDES 6

static const char usage[] =
    "Usage: example_quadruped POLICY.onnx [OPTION]...\n"
    "  --strength SHARE  run one trial, with motors at this share of their strength from 10 s on\n"
    "  --motors PATTERN  which, such as 'F?_calf' (default: all)\n"
    "  --seed N          of the sensors' noise; for the table, the first of ten (default 1)\n"
    "  --json            print the trial as JSON\n"
    "  --watch           run the trial in real time, for `neurotick view`\n"
    "  --set PATH=VALUE  override a key of the model\n"
    "  --model FILE      another model\n"
    "  --robot FILE      another robot, with the same names\n";

#define AIM(correction) ("nodes.aim.of='angle + wanted" correction "'")
#define INTEGRATOR                                                                                 \
    "nodes.measured={op: gather, from: [velocity, gyro], channels: [0, 1, 5]}",                    \
        "nodes.lag={op: formula, of: command - measured}",                                         \
        "nodes.drift={op: integrator, from: lag, min: -0.5, max: 0.5}",                            \
        "nodes.asked={op: add, from: [command, drift]}", "nodes.observation.from.6=asked"

/* Each is the model with some keys overridden. docs/examples.md says how the feedback was tuned. */
static const struct {
    const char *name;
    const char *overrides[ROW_OVERRIDES];
} controllers[] = {
    {"Policy", {AIM("")}},
    {"With integrator", {AIM(""), INTEGRATOR}},
    {"With learner", {AIM(" + help")}},
    {"With both", {AIM(" + help"), INTEGRATOR}},
    {"With torque feedback",
     {AIM(" + 0.3 * (wanted - delivered) + clamp(0.8 * shortfall, -1.5, 1.5)")}},
    {"The whole model", {NULL}},
};

static const struct {
    const char *name;
    const char *motors;
    double strength;
} faults[] = {{"Healthy", "*", 1},
              {"FR knee 30 %", "FR_calf", 0.3},
              {"All 30 %", "*", 0.3},
              {"All 25 %", "*", 0.25},
              {"Front knees 20 %", "F?_calf", 0.2}};

static bool print_cell(trial t) {
    outcome sum = {0};
    int falls = 0;
    for (int i = 0; i < SEEDS; ++i, ++t.seed) {
        outcome one;
        if (!run_trial(&t, &one))
            return false;
        falls += one.fell;
        sum.mean += one.fell ? 0 : one.mean;
        sum.instantaneous += one.fell ? 0 : one.instantaneous;
    }
    char errors[32] = "";
    char fallen[32] = "";
    if (falls < SEEDS)
        snprintf(errors, sizeof errors, "%.3f / %.3f%s", sum.mean / (SEEDS - falls),
                 sum.instantaneous / (SEEDS - falls), falls ? "; " : "");
    if (falls)
        snprintf(fallen, sizeof fallen, "%d fell", falls);
    printf(" | %s%-*s", errors, 21 - (int)strlen(errors), fallen);
    return fflush(stdout) == 0;
}

static bool print_table(const trial *given) {
    printf("Mean / instantaneous error in m/s, over those of %d seeds that did not fall\n%-20s",
           SEEDS, "");
    for (size_t i = 0; i < COUNT(faults); ++i)
        printf(" | %-21s", faults[i].name);
    for (size_t row = 0; row < COUNT(controllers); ++row) {
        trial t = *given;
        for (size_t i = 0; i < ROW_OVERRIDES && controllers[row].overrides[i]; ++i)
            t.overrides[t.override_count++] = controllers[row].overrides[i];
        printf("\n%-20s", controllers[row].name);
        for (size_t i = 0; i < COUNT(faults); ++i) {
            t.motors = faults[i].motors;
            t.strength = faults[i].strength;
            if (!print_cell(t))
                return false;
        }
    }
    printf("\n");
    return true;
}

/* A trial that fell has no errors to show. */
static bool print_trial(const trial *t, bool json) {
    outcome o;
    if (!run_trial(t, &o))
        return false;
    if (json && o.fell)
        printf("{\"fell\": true, \"mean\": null, \"instantaneous\": null, \"seconds\": %.2f}\n",
               o.seconds);
    else if (json)
        printf("{\"fell\": false, \"mean\": %.5f, \"instantaneous\": %.5f, \"seconds\": %.2f}\n",
               o.mean, o.instantaneous, o.seconds);
    else if (o.fell)
        printf("fell after %.2f s\n", o.seconds);
    else
        printf("did not fall; mean error %.3f m/s, instantaneous %.3f\n", o.mean, o.instantaneous);
    return true;
}

static bool read_number(const char *text, double max, double *number) {
    char *end = NULL;
    *number = strtod(text, &end);
    if (end != text && !*end && *number >= 0 && *number <= max)
        return true;
    fprintf(stderr, "'%s' is not a number from 0 to %.0f\n", text, max);
    return false;
}

typedef struct request {
    trial trial;
    bool single;
    bool json;
} request;

static bool read_option(request *r, int option) {
    trial *t = &r->trial;
    double seed = 0;
    r->single |= strchr("fmjw", option) != NULL;
    switch (option) {
    case 'f':
        return read_number(optarg, 1, &t->strength);
    case 'n':
        if (!read_number(optarg, UINT_MAX, &seed))
            return false;
        t->seed = (unsigned)seed;
        return true;
    case 'm':
        t->motors = optarg;
        return true;
    case 'j':
        return r->json = true;
    case 'w':
        return t->real_time = true;
    case 's':
        t->overrides[t->override_count++] = optarg;
        return t->override_count + ROW_OVERRIDES < MAX_OVERRIDES;
    case 'M':
        t->model = optarg;
        return true;
    case 'r':
        t->robot = optarg;
        return true;
    default:
        return false;
    }
}

/* The model looks for files beside itself, so it gets the whole path, in YAML's quotes. */
static bool name_policy(const char *given, char *override) {
    char path[PATH_MAX];
    if (!realpath(given, path)) {
        perror(given);
        return false;
    }
    override = stpcpy(override, "nodes.policy.file='");
    for (const char *c = path; *c; *override++ = *c++) {
        if (*c == '\'')
            *override++ = '\'';
    }
    stpcpy(override, "'");
    return true;
}

int main(int count, char **arguments) {
    static const struct option options[] = {{"strength", required_argument, NULL, 'f'},
                                            {"motors", required_argument, NULL, 'm'},
                                            {"seed", required_argument, NULL, 'n'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"watch", no_argument, NULL, 'w'},
                                            {"set", required_argument, NULL, 's'},
                                            {"model", required_argument, NULL, 'M'},
                                            {"robot", required_argument, NULL, 'r'},
                                            {0}};
    static char policy[2 * PATH_MAX + 32];
    request r = {.trial = {.robot = EXAMPLES "/quadruped/robot.xml",
                           .model = EXAMPLES "/quadruped/model.yaml",
                           .overrides = {policy},
                           .override_count = 1,
                           .motors = "*",
                           .strength = 1,
                           .seed = 1}};
    bool good = true;
    for (int option = 0; good && (option = getopt_long(count, arguments, "", options, NULL)) != -1;)
        good = read_option(&r, option);
    if (!good || optind != count - 1) {
        fputs(usage, stderr);
        return 2;
    }
    return !(name_policy(arguments[optind], policy) &&
             (r.single ? print_trial(&r.trial, r.json) : print_table(&r.trial)));
}
