/* A rate clamp, as in closed-loop optogenetics: each millisecond the host counts the spikes of
 * layer 5's excitatory cells in the cortical microcircuit, and sets a current into them that holds
 * their rate at a target. Arguments are overrides, such as nodes.cortex.scale=1. */
#include <stdio.h>
#include <stdlib.h>

#include <neurotick/neurotick.h>

#define HOLD_TICKS 1000
#define SETTLING_TICKS 400
#define GAIN 0.05F /* pA a tick, for each Hz of error */
#define MAX_OVERRIDES 32

static const float targets_hz[] = {7, 15, 3, 25, 10};

/* Runs a tick, and returns the group's rate in it. A population's neurons are consecutive. */
static float measure(nt_engine *engine, const nt_group_info *group, uint32_t *spikes) {
    const nt_port port = nt_spikes(engine, NULL);
    size_t count = 0;
    size_t own = 0;
    nt_act(engine);
    nt_read_spikes(engine, port, spikes, nt_port_at(engine, port)->size, &count);
    nt_settle(engine);
    for (size_t i = 0; i < count; ++i)
        own += spikes[i] - group->neurons[0] < group->count;
    return 1000 * (float)own / (float)group->count;
}

static void clamp(nt_engine *engine, uint32_t *spikes) {
    const nt_group_info *layer5 = nt_group(engine, NULL, "L5E");
    const nt_port light = nt_input(engine, "light");
    float current = 0;
    printf("target_hz  rate_hz  current_pa\n");
    for (size_t i = 0; i < sizeof targets_hz / sizeof *targets_hz; ++i) {
        float sum = 0;
        for (int tick = 0; tick < HOLD_TICKS; ++tick) {
            nt_write(engine, light, &current, 1);
            const float rate = measure(engine, layer5, spikes);
            current += GAIN * (targets_hz[i] - rate);
            sum += tick < SETTLING_TICKS ? 0 : rate;
        }
        printf("%9.1f %8.2f %11.1f\n", targets_hz[i], sum / (HOLD_TICKS - SETTLING_TICKS), current);
    }
}

int main(int count, char **arguments) {
    const char *overrides[MAX_OVERRIDES] = {"inputs={light: 1}",
                                            "nodes.cortex.drive={from: light, group: L5E}"};
    nt_options options = {sizeof options, .overrides = overrides, .override_count = 2};
    for (int i = 1; i < count && options.override_count < MAX_OVERRIDES; ++i)
        overrides[options.override_count++] = arguments[i];
    nt_error error;
    nt_engine *engine = nt_open(EXAMPLES "/../configs/microcircuit.yaml", &options, &error);
    if (!engine) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    uint32_t *spikes = calloc(nt_port_at(engine, nt_spikes(engine, NULL))->size, sizeof *spikes);
    const bool has_room = spikes;
    if (has_room)
        clamp(engine, spikes);
    free(spikes);
    nt_close(engine);
    return !has_room;
}
