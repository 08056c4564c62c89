/* A spiking network learns from reward alone to go left for one cue, and right for the other. */
#include <stdio.h>
#include <stdlib.h>

#include <neurotick/neurotick.h>

#define SEEDS 5
#define TRIALS 600
#define BLOCK 100 /* trials */

static void set(nt_engine *engine, const char *input, float value) {
    nt_write(engine, nt_input(engine, input), &value, 1);
}

static void wait_ms(nt_engine *engine, uint64_t ticks) {
    nt_run(engine, &(nt_run_options){sizeof(nt_run_options), .ticks = ticks, .pace = NT_PACE_FREE});
}

/* Returns whether it chose rightly. The reward is how much better that went than `expected`, since
 * steady praise would strengthen every synapse alike. */
static bool run_trial(nt_engine *engine, bool cue_is_b, float *expected) {
    const char *cue = cue_is_b ? "cue_b" : "cue_a";
    float rates[2] = {0};
    set(engine, cue, 0.1F);
    wait_ms(engine, 60);
    nt_read(engine, nt_output(engine, "rates"), rates, 2);
    const bool went_right = rates[1] > rates[0];
    const char *action = went_right ? "went_right" : "went_left";

    set(engine, action, 0.4F);
    wait_ms(engine, 30);
    set(engine, cue, 0);
    set(engine, action, 0);
    const float surprise = (went_right == cue_is_b ? 1.0F : -1.0F) - *expected;
    *expected += 0.05F * surprise;
    set(engine, "reward", surprise / 2);
    wait_ms(engine, 200);
    return went_right == cue_is_b;
}

/* Prints the share of right choices in each block, and adds those to `sums`. */
static bool run_seed(unsigned seed, bool plastic, int *sums) {
    char seeding[32];
    snprintf(seeding, sizeof seeding, "seed=%u", seed);
    const char *overrides[] = {seeding, "nodes.brain.plasticity.learning_rate=0"};
    const nt_options options = {sizeof options, .overrides = overrides,
                                .override_count = plastic ? 1 : 2};
    nt_error error;
    nt_engine *engine = nt_open(EXAMPLES "/two_choice/model.yaml", &options, &error);
    if (!engine) {
        fprintf(stderr, "%s\n", error.message);
        return false;
    }
    float expected = 0;
    printf("  seed %u:", seed);
    for (int block = 0; block < TRIALS / BLOCK; ++block) {
        int right = 0;
        for (int trial = 0; trial < BLOCK; ++trial)
            right += run_trial(engine, rand_r(&seed) > RAND_MAX / 2, &expected);
        printf(" %3d", 100 * right / BLOCK);
        sums[block] += right;
    }
    printf("\n");
    nt_close(engine);
    return true;
}

int main(void) {
    for (int plastic = 1; plastic >= 0; --plastic) {
        int sums[TRIALS / BLOCK] = {0};
        printf("plasticity %s: %% right, in each %d trials\n", plastic ? "on" : "off", BLOCK);
        for (unsigned seed = 1; seed <= SEEDS; ++seed) {
            if (!run_seed(seed, plastic, sums))
                return 1;
        }
        printf("  mean:  ");
        for (int block = 0; block < TRIALS / BLOCK; ++block)
            printf(" %3.0f", 100.0 * sums[block] / (SEEDS * BLOCK));
        printf("\n");
    }
    return 0;
}
