/* What a planner makes of its rollouts' costs: weights, an action, and the next warm start. A CPU
 * runs these functions alone, and a GPU with all the threads of a block. */
#ifndef NT_KERNELS_MPPI_CHOOSE_H
#define NT_KERNELS_MPPI_CHOOSE_H

#include "kernels/mppi/mppi.h"

NT_BEGIN_C

#define NT_MPPI_LEAST_WEIGHT 1e-6F /* beside the best rollout's; any less counts as 0 */
#define NT_MPPI_EXPLORED_HORIZONS 10

#ifdef __CUDA_ARCH__
#define NT_QUICK(function) __##function
#define NT_THREAD threadIdx.x
#define NT_THREADS blockDim.x
#else
#define NT_QUICK(function) function
#define NT_THREAD 0
#define NT_THREADS 1
#endif
#define NT_OVER_ROLLOUTS(k, a)                                                                     \
    NT_UNROLL for (uint32_t k = NT_THREAD; (k) < (a)->rollouts; (k) += NT_THREADS)

/* Every thread gets the sum, or the least, over all of them, in a fixed order. */
NT_SHARED nt_total nt_mppi_fold(nt_total value, bool least) {
#ifdef __CUDA_ARCH__
    __shared__ float of_warps[32];
    NT_FOLD_LANES(value, least ? fminf(value, nt_other) : value + nt_other);
    __syncthreads();
    of_warps[threadIdx.x / 32] = value;
    __syncthreads();
    value = NT_LANE < blockDim.x / 32 ? of_warps[NT_LANE] : least ? INFINITY : 0;
    NT_FOLD_LANES(value, least ? fminf(value, nt_other) : value + nt_other);
#else
    (void)least;
#endif
    return value;
}

/* The geometric mean of how far the costs are above the least. Unlike their mean, it hardly moves
 * for a few that are vast. */
NT_SHARED float nt_mppi_spread(const nt_mppi_arguments *a, float least) {
    nt_total logs = 0;
    nt_total count = 0;
    NT_OVER_ROLLOUTS(k, a) {
        const float excess = a->costs[k] - least;
        const bool counts = isfinite(excess) && excess > 0;
        logs += counts ? NT_QUICK(logf)(excess) : 0;
        count += counts ? 1.0F : 0.0F;
    }
    logs = nt_mppi_fold(logs, false);
    count = nt_mppi_fold(count, false);
    return count > 0 ? expf((float)(logs / count)) : 1;
}

/* How costs become weights. */
typedef struct nt_mppi_scale {
    float least;
    float coldness;
} nt_mppi_scale;

NT_SHARED nt_mppi_scale nt_mppi_scale_of(const nt_mppi_arguments *a) {
    float least = INFINITY;
    NT_OVER_ROLLOUTS(k, a) {
        least = isfinite(a->costs[k]) && a->costs[k] < least ? a->costs[k] : least;
    }
    least = (float)nt_mppi_fold(least, true);
    const nt_mppi_scale scale = {
        least, 1 / fmaxf(a->settings->temperature * nt_mppi_spread(a, least), 1e-37F)};
    return scale;
}

/* Noise that runs on from tick to tick, as a rollout's does from step to step. */
NT_SHARED float nt_mppi_exploration(const nt_mppi_arguments *a, uint32_t action) {
    if (!a->clock->learning)
        return 0;
    const uint64_t knot = a->clock->tick / a->knot_steps;
    const float share = (float)(a->clock->tick % a->knot_steps) / (float)a->knot_steps;
    const float before = nt_mppi_normal(nt_mppi_key(~a->seed, knot), action);
    const float after = nt_mppi_normal(nt_mppi_key(~a->seed, knot + 1), action);
    return a->settings->explore * *a->ignorance * a->channels[action].noise *
           (before + share * (after - before));
}

/* One channel of the action. The first also keeps the weights, and sets the other ports. */
NT_SHARED void nt_mppi_choose(const nt_mppi_arguments *a, nt_mppi_scale scale, uint32_t action) {
    const nt_mppi_draw draw = nt_mppi_draw_at(a, 0, action);
    nt_total sum = 0;
    nt_total squares = 0;
    nt_total weighted = 0;
    NT_OVER_ROLLOUTS(k, a) {
        const float cost = a->costs[k];
        float weight = NT_QUICK(expf)((scale.least - cost) * scale.coldness);
        weight = isfinite(cost) && weight > NT_MPPI_LEAST_WEIGHT ? weight : 0;
        if (!action)
            a->weights[k] = weight;
        sum += weight;
        squares += weight * weight;
        weighted += weight > 0 ? weight * nt_mppi_action(draw, k) : 0;
    }
    sum = nt_mppi_fold(sum, false);
    squares = nt_mppi_fold(squares, false);
    weighted = nt_mppi_fold(weighted, false);
    if (NT_THREAD != 0)
        return;
    const nt_mppi_channel range = nt_mppi_narrow(a, draw.channel, NT_ACTION_MIN, action);
    const nt_mppi_channel sendable = nt_mppi_narrow(a, range, NT_ACTION_LOW, action);
    a->y[action] =
        sum > 0 ? nt_mppi_clamp(sendable, (float)(weighted / sum) + nt_mppi_exploration(a, action))
                : NAN;
    if (action)
        return;
    a->weights[a->rollouts] = (float)sum;
    *a->cost = a->costs[0];
    *a->samples = sum > 0 ? (float)(sum * sum / squares) : 0;
}

/* One value of the next tick's plan. Its last step repeats the one before. */
NT_SHARED void nt_mppi_shift_one(const nt_mppi_arguments *a, uint32_t index) {
    const uint32_t step = index / a->actions;
    const nt_mppi_draw draw = nt_mppi_draw_at(a, step + (step + 1 < a->steps), index % a->actions);
    nt_total weighted = 0;
    NT_OVER_ROLLOUTS(k, a) {
        if (a->weights[k] > 0)
            weighted += a->weights[k] * nt_mppi_action(draw, k);
    }
    weighted = nt_mppi_fold(weighted, false);
    const float sum = a->weights[a->rollouts];
    if (NT_THREAD == 0)
        a->plans[(a->clock->tick + 1) % 2 * a->steps * a->actions + index] =
            nt_mppi_clamp(draw.channel, sum > 0 ? (float)(weighted / sum) : 0);
}

/* Ignorance follows the share of the state's change that the model leaves unexplained, in its worst
 * channel. It never rises, since noise alone would raise it once the plant is held still. One warp
 * does this. */
NT_SHARED void nt_mppi_note_doubt(const nt_mppi_arguments *a) {
    const bool teaches = nt_clock_teaches(a->clock, 0, 1);
    const float pace = 1 / (float)a->steps;
    float worst = 0;
    NT_ACROSS(i, 0, a->states) {
        const float change = a->state[i] - a->expected[i];
        const float error = a->state[i] - a->expected[a->states + i];
        nt_mppi_doubt *doubt = &a->doubts[i];
        if (teaches && isfinite(change * change + error * error)) {
            doubt->change += pace * (change * change - doubt->change);
            doubt->error += pace * (error * error - doubt->error);
        }
        worst = fmaxf(worst, doubt->error < doubt->change ? doubt->error / doubt->change
                             : doubt->error > 0           ? 1
                                                          : 0);
        a->expected[i] = a->state[i];
        a->expected[a->states + i] = a->next[i];
    }
    NT_MAX_LANES(worst);
    if (NT_LANE != 0 || !teaches)
        return;
    const float slowest = *a->ignorance - pace / NT_MPPI_EXPLORED_HORIZONS;
    *a->ignorance = fmaxf(fminf(fmaxf(worst, *a->ignorance - pace), slowest), 0);
}

NT_END_C

#endif
