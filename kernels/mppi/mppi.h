/* The kernels of op: mppi. Act is `rollouts` and then `choose`. Settle is `shift`, which makes the
 * next warm start, and `pack`, which takes up what was learned. */
#ifndef NT_KERNELS_MPPI_MPPI_H
#define NT_KERNELS_MPPI_MPPI_H

#include "kernels/mppi/action_limits.h"
#include "kernels/mppi/program.h"

NT_BEGIN_C

#define NT_MPPI_WARP_ROLLOUTS 16 /* that a warp carries */
#define NT_MPPI_WARP_STRIDE 20   /* floats from one of its slots to the next, to spread the banks */
#define NT_MPPI_SPARE_SLOTS 64   /* after those, for reads whose values are dropped */
#define NT_MPPI_CPU_ROLLOUTS 32  /* that a thread carries, at most */

typedef struct nt_mppi_channel {
    float min, max;
    float noise; /* the standard deviation of the boldest rollouts */
} nt_mppi_channel;

typedef struct nt_mppi_settings {
    float temperature;
    float explore;
} nt_mppi_settings;

/* Checkpoints hold these as they are, as f32. */
typedef struct nt_mppi_doubt {
    float error;  /* recent means of squares: of how far a channel was from its prediction, */
    float change; /* and from where it was before */
} nt_mppi_doubt;

typedef struct nt_mppi_arguments {
    nt_rollout_program program;
    uint32_t rollouts;
    uint32_t steps;
    uint32_t knot_steps; /* from one draw of noise to the next */
    uint32_t actions;
    uint32_t states;
    uint32_t action_slot;
    uint32_t next_slot;
    uint32_t seed;
    const nt_clock *clock;
    const nt_mppi_channel *channels; /* [actions] */
    const float *limits;             /* [NT_ACTION_LIMITS, actions] */
    const nt_mppi_settings *settings;
    float *plans;     /* [2, steps, actions]: those of even and of odd ticks */
    float *costs;     /* [rollouts], and room for whole groups */
    float *weights;   /* [rollouts], and then their sum */
    float *workspace; /* the slots, where a GPU's shared memory does not have them */
    float *y;         /* [actions] */
    float *path;      /* [steps, states], of rollout 0 */
    float *cost;
    float *samples;

    /* For exploring. */
    float *ignorance;      /* from 1 down to 0 */
    nt_mppi_doubt *doubts; /* [states] */
    float *expected;       /* [2, states]: the state at the tick before, and its successor */
    const float *state;    /* these two are the live signals */
    const float *next;
} nt_mppi_arguments;

typedef nt_mppi_arguments nt_mppi_rollouts_arguments, nt_mppi_choose_arguments,
    nt_mppi_shift_arguments, nt_mppi_pack_arguments;

NT_SHARED uint32_t nt_mppi_mix(uint32_t x) {
    x = (x ^ x >> 16) * 0x21f0aaadU;
    x = (x ^ x >> 15) * 0x735a2d97U;
    return x ^ x >> 15;
}

/* What all the noise of a tick follows from. */
NT_SHARED uint32_t nt_mppi_key(uint32_t seed, uint64_t tick) {
    return nt_mppi_mix(nt_mppi_mix(seed + (uint32_t)(tick >> 32)) + (uint32_t)tick);
}

/* About normal, as the sum of four bytes. Integers make it the same on every back end. */
NT_SHARED float nt_mppi_normal(uint32_t key, uint32_t index) {
    const uint32_t bits = nt_mppi_mix(key + index * 0x9e3779b9U);
    const uint32_t pairs = (bits & 0xff00ff) + (bits >> 8 & 0xff00ff);
    return (float)((int32_t)((pairs & 0xffff) + (pairs >> 16)) - 510) * (1 / 147.8F);
}

/* One step of one action, as all rollouts share it. */
typedef struct __attribute__((aligned(16))) nt_mppi_draw {
    nt_mppi_channel channel;
    float planned;
    float widening; /* from 0 at the first step, to nearly 1 at the last */
    float share;    /* of the way from one knot to the next */
    uint32_t key;
    uint32_t knot; /* the earlier one's part of an index */
} nt_mppi_draw;

/* An index has 16 bits for the rollout, 6 for the action, and 10 for the knot. */
#define NT_MPPI_MAX_ROLLOUTS (1 << 16)
#define NT_MPPI_MAX_ACTIONS (1 << 6)
#define NT_MPPI_MAX_STEPS 1000
#define NT_MPPI_NEXT_KNOT (1U << 22)

NT_SHARED const float *nt_mppi_plan(const nt_mppi_arguments *a) {
    return a->plans + a->clock->tick % 2 * a->steps * a->actions;
}

NT_SHARED float nt_mppi_clamp(nt_mppi_channel c, float x) {
    const float above = x > c.min ? x : c.min;
    return above < c.max ? above : c.max;
}

/* Brings a channel's range between the limit `lower` and the one after it. */
NT_SHARED nt_mppi_channel nt_mppi_narrow(const nt_mppi_arguments *a, nt_mppi_channel c,
                                         nt_action_limit lower, uint32_t action) {
    const uint32_t at = lower * a->actions + action;
    const nt_mppi_channel limits = {a->limits[at], a->limits[at + a->actions], 0};
    const nt_mppi_channel narrowed = {nt_mppi_clamp(limits, c.min), nt_mppi_clamp(limits, c.max),
                                      c.noise};
    return narrowed;
}

NT_SHARED nt_mppi_draw nt_mppi_draw_at(const nt_mppi_arguments *a, uint32_t step, uint32_t action) {
    const float late = (float)step / (float)a->steps;
    const nt_mppi_draw draw = {
        a->channels[action],
        nt_clock_streams(a->clock)->age ? nt_mppi_plan(a)[step * a->actions + action] : 0,
        late * late * late,
        (float)(step % a->knot_steps) / (float)a->knot_steps,
        nt_mppi_key(a->seed, a->clock->tick),
        step / a->knot_steps * NT_MPPI_NEXT_KNOT + action * NT_MPPI_MAX_ROLLOUTS};
    return draw;
}

/* The same for a rollout, whose model gets what the outputs' `min` and `max` leave of a draw. The
 * plan keeps the draws themselves, so that it can hold an action hard against those limits. */
NT_SHARED nt_mppi_draw nt_mppi_limited_draw_at(const nt_mppi_arguments *a, uint32_t step,
                                               uint32_t action) {
    nt_mppi_draw draw = nt_mppi_draw_at(a, step, action);
    draw.channel = nt_mppi_narrow(a, draw.channel, NT_ACTION_MIN, action);
    return draw;
}

/* Rollout 0 follows the plan as it is. The others take turns at four sizes of noise, each about a
 * third of the last, so that some search widely while others refine. Half of them widen towards the
 * plan's end, which is new and rough, while they leave its start nearly as it is. */
NT_SHARED float nt_mppi_action(nt_mppi_draw d, uint32_t rollout) {
    const uint32_t sizes_in_32nds = 32 | 10 << 8 | 3 << 16 | 1 << 24;
    const float early =
        (float)(int32_t)(rollout ? sizes_in_32nds >> rollout % 4 * 8 & 0xff : 0) / 32;
    const float size = d.channel.noise * (early + (rollout & 4 ? d.widening * (1 - early) : 0));
    const float before = nt_mppi_normal(d.key, d.knot + rollout);
    const float after = nt_mppi_normal(d.key, d.knot + NT_MPPI_NEXT_KNOT + rollout);
    return nt_mppi_clamp(d.channel, d.planned + size * (before + d.share * (after - before)));
}

/* The bytes of shared memory that a GPU's block needs for the program, and for each warp. */
NT_SHARED size_t nt_mppi_program_bytes(const nt_mppi_arguments *a) {
    return (a->program.starts[NT_SECTIONS] + 1) * sizeof(nt_instruction) +
           a->program.packed_floats * sizeof(float) +
           (size_t)a->steps * a->actions * sizeof(nt_mppi_draw);
}

NT_SHARED size_t nt_mppi_warp_bytes(const nt_mppi_arguments *a) {
    return ((size_t)a->program.slots + NT_MPPI_SPARE_SLOTS) * NT_MPPI_WARP_STRIDE * sizeof(float);
}

static inline bool nt_mppi_fits_on_chip(const nt_mppi_arguments *a, const nt_target *target) {
    return nt_mppi_program_bytes(a) + nt_mppi_warp_bytes(a) <= target->shared_bytes;
}

NT_KERNEL_DECLARE(mppi_rollouts);
NT_KERNEL_DECLARE(mppi_choose);
NT_KERNEL_DECLARE(mppi_shift);
NT_KERNEL_DECLARE(mppi_pack);
NT_SIMD_DECLARE(nt_cpu_function, nt_mppi_rollouts);

NT_END_C

#endif
