/* Applies an output's fallback, spread, fade, limits and rate, and keeps their state in edits. */
#include "runtime/ports/output_guard.h"

#include <float.h>
#include <string.h>

#include "graphs/plan/op.h"
#include "kernels/support/processor.h"
#include "runtime/ports/range_check.h"
#include <math.h>

static double clamp(double value, double min, double max) {
    return fmin(fmax(value, min), max);
}

static bool read_key(const nt_value *key, float otherwise, uint32_t size, float *values,
                     nt_failure *failure) {
    for (size_t i = 0; i < size; ++i)
        values[i] = otherwise;
    return !key->given || nt_read_per_channel(key, size, values, failure);
}

static bool settle_channel(nt_output_guard *guard, const nt_model_output *output, size_t i,
                           nt_failure *failure) {
    guard->min[i] = fmaxf(guard->min[i], -FLT_MAX);
    guard->max[i] = fminf(guard->max[i], FLT_MAX);
    if (guard->min[i] > guard->max[i])
        return nt_fail_model(failure, &output->max->place,
                             "'min' is above 'max' for channel %zu of output '%s'", i,
                             output->name);
    const float fallback = (float)clamp(guard->fallback[i], guard->min[i], guard->max[i]);
    if (output->fallback->given && fallback != guard->fallback[i])
        return nt_fail_model(failure, &output->fallback->place,
                             "'fallback' is outside the limits for channel %zu of output '%s'", i,
                             output->name);
    for (size_t stream = 0; stream < guard->streams; ++stream)
        guard->fallback[stream * guard->size + i] = fallback;
    guard->min_of_all = fmaxf(guard->min_of_all, guard->min[i]);
    guard->max_of_all = fminf(guard->max_of_all, guard->max[i]);
    return true;
}

static bool open_spread(nt_output_guard *guard, const nt_value *max_spread, const nt_signal *spread,
                        nt_pool *pool, nt_failure *failure) {
    guard->spread_size = spread->size;
    guard->max_spread = nt_pool_take(pool, guard->size, sizeof *guard->max_spread);
    guard->trust = nt_pool_take(pool, guard->streams * guard->size, sizeof *guard->trust);
    if (!guard->max_spread || !guard->trust)
        return nt_fail_memory(failure);
    return nt_read_per_channel(max_spread, (uint32_t)guard->size, guard->max_spread, failure);
}

bool nt_output_guard_open(nt_output_guard *guard, const nt_model *model,
                          const nt_model_output *output, const nt_export *export, nt_pool *pool,
                          nt_failure *failure) {
    const nt_signal *signal = export->signal;
    /* An input has passed its own guard, and a target's NaN means something. */
    if (!signal->node && !output->min->given && !output->max->given && !output->max_rate->given &&
        !output->fallback->given && !output->fallback_input)
        return true;
    const size_t size = signal->size;
    float *memory =
        nt_pool_take(pool, size * (3 + (2 + NT_ORIGINS) * (size_t)model->batch), sizeof *memory);
    if (!memory)
        return nt_fail_memory(failure);
    float *steps = memory + 2 * size;
    *guard = (nt_output_guard){.size = size,
                               .streams = model->batch,
                               .min = memory,
                               .max = memory + size,
                               .fallback = memory + 3 * size,
                               .min_of_all = -FLT_MAX,
                               .max_of_all = FLT_MAX,
                               .has_fallback = output->fallback->given,
                               .sent = memory + (3 + (size_t)model->batch) * size,
                               .origins = memory + (3 + 2 * (size_t)model->batch) * size,
                               .fade_ticks = model->fade_ticks,
                               .learned = signal->learned};
    if (output->max_rate->given) {
        guard->max_step = steps;
        guard->ramp = nt_pool_take(pool, size * model->batch, sizeof *guard->ramp);
        if (!guard->ramp)
            return nt_fail_memory(failure);
    }
    if (output->fallback_input) {
        guard->poses = nt_pool_take(pool, model->batch, sizeof *guard->poses);
        if (!guard->poses)
            return nt_fail_memory(failure);
    }
    if (export->spread &&
        !open_spread(guard, output->max_spread, export->spread->signal, pool, failure))
        return false;
    bool good = read_key(output->min, -FLT_MAX, signal->size, guard->min, failure) &&
                read_key(output->max, FLT_MAX, signal->size, guard->max, failure) &&
                read_key(output->max_rate, 0, signal->size, steps, failure) &&
                read_key(output->fallback, 0, signal->size, guard->fallback, failure);
    for (size_t i = 0; good && i < size; ++i) {
        steps[i] = (float)fmin(FLT_MAX, steps[i] * ((double)model->period_ns / NT_SECOND_NS));
        good = settle_channel(guard, output, i, failure);
    }
    nt_output_guard_reset(guard);
    return good;
}

static size_t count_of(const nt_output_guard *guard) {
    return guard->streams * guard->size;
}

static float *origin(const nt_output_guard *guard, size_t which) {
    return guard->origins + which * count_of(guard);
}

static void set_origins(nt_output_guard *guard, size_t at, float value) {
    for (size_t which = 0; which < NT_ORIGINS; ++which)
        origin(guard, which)[at] = value;
}

void nt_output_guard_reset(nt_output_guard *guard) {
    const bool goes_on = guard->ramp && guard->has_sent;
    for (size_t at = 0; at < count_of(guard); ++at) {
        set_origins(guard, at, goes_on ? (float)guard->ramp[at] : guard->fallback[at]);
        if (guard->ramp && !goes_on)
            guard->ramp[at] = NAN;
        if (guard->trust)
            guard->trust[at] = 1;
    }
    for (size_t stream = 0; guard->poses && !guard->has_sent && stream < guard->streams; ++stream)
        guard->poses[stream] = NT_POSE_AWAITED;
    guard->fade_left = 0;
}

/* The first pose that is measured says where the output starts. A checkpoint's ramp stands only if
 * the pose has not moved since. */
void nt_output_guard_follow(nt_output_guard *guard, size_t stream, const float *pose,
                            const uint32_t *order, bool saved) {
    const nt_pose known = guard->poses[stream];
    for (size_t k = 0; k < guard->size; ++k) {
        const size_t i = order ? order[k] : k;
        const size_t at = stream * guard->size + i;
        const float value = (float)clamp(pose[k], guard->min[i], guard->max[i]);
        const float before = guard->fallback[at];
        guard->fallback[at] = value;
        if (saved || known == NT_POSE_KNOWN)
            continue;
        const bool moved = guard->ramp && fabsf(value - before) > guard->max_step[i];
        if (known == NT_POSE_SAVED && !moved)
            continue;
        set_origins(guard, at, value);
        if (guard->ramp)
            guard->ramp[at] = value;
    }
    guard->poses[stream] = saved ? NT_POSE_SAVED : NT_POSE_KNOWN;
}

static void carry_poses(nt_output_guard *guard, const nt_output_guard *old, bool has_sent) {
    for (size_t stream = 0; stream < guard->streams; ++stream)
        guard->poses[stream] = old->poses && old->ramp ? old->poses[stream]
                               : has_sent              ? NT_POSE_KNOWN
                                                       : NT_POSE_AWAITED;
    for (size_t at = 0; old->poses && at < count_of(guard); ++at)
        guard->fallback[at] = (float)clamp(old->fallback[at], guard->min[at % guard->size],
                                           guard->max[at % guard->size]);
}

/* An output that had no guard may have sent a NaN. */
void nt_output_guard_carry(nt_output_guard *guard, const nt_output_guard *old, const float *sent) {
    guard->has_sent = old->has_sent;
    guard->stats = old->stats;
    sent = old->has_sent ? sent : NULL;
    for (size_t at = 0; guard->ramp && at < count_of(guard); ++at)
        guard->ramp[at] = old->ramp ? old->ramp[at] : sent ? sent[at] : NAN;
    if (guard->poses)
        carry_poses(guard, old, sent);
    if (guard->trust && old->trust)
        memcpy(guard->trust, old->trust, count_of(guard) * sizeof *guard->trust);
    if (!guard->size || !old->size)
        return;
    memcpy(guard->origins, old->origins, NT_ORIGINS * count_of(guard) * sizeof(float));
    /* The share that is left stays the same, if the length of a fade has changed. */
    guard->fade_left = (uint32_t)(old->fade_left * (guard->fade_ticks + UINT64_C(1)) /
                                  (old->fade_ticks + UINT64_C(1)));
}

const float *nt_output_guard_show(nt_output_guard *guard, const float *values) {
    for (size_t at = 0; at < count_of(guard); ++at) {
        const size_t i = at % guard->size;
        if (guard->ramp && guard->has_sent && isfinite(guard->ramp[at]))
            guard->sent[at] = (float)guard->ramp[at];
        else if (values && isfinite(values[at]))
            guard->sent[at] = (float)clamp(values[at], guard->min[i], guard->max[i]);
        else
            guard->sent[at] = guard->fallback[at];
    }
    return guard->sent;
}

void nt_output_guard_note_update(nt_output_guard *guard, const float *sent, bool last_was_sound) {
    const size_t bytes = count_of(guard) * sizeof *sent;
    if (last_was_sound)
        memcpy(origin(guard, NT_ORIGIN_SOUND), origin(guard, NT_ORIGIN_UNJUDGED), bytes);
    memcpy(origin(guard, NT_ORIGIN_UNJUDGED), sent, bytes);
}

static bool is_held(const nt_output_guard *guard, size_t at) {
    return guard->trust && guard->trust[at] == 0;
}

/* A channel that its spread holds has sent nothing of a diverged learner's, so it stays put. */
void nt_output_guard_fade(nt_output_guard *guard, const float *values) {
    const float *from = values ? values : origin(guard, NT_ORIGIN_SOUND);
    for (size_t at = 0; at < count_of(guard); ++at) {
        const bool stays = !values && is_held(guard, at);
        guard->origins[at] = isfinite(from[at]) && !stays ? from[at] : guard->fallback[at];
    }
    guard->fade_left = guard->fade_ticks;
}

/* 1 up to half of the limit, and 0 from the limit on. */
static double trust_at(float spread, float limit) {
    if (isinf(limit))
        return 1;
    const double width = fabsf(spread);
    return width < limit ? fmin(1, 2 - 2 * width / limit) : 0;
}

/* Trust falls at once, and rises no quicker than a fade, so a spread that flickers cannot make the
 * output chatter. */
void nt_output_guard_weigh(nt_output_guard *guard, const float *spreads) {
    const nt_float_mode host_mode = nt_float_mode_swap(NT_FLOAT_EXACT);
    const double rise = 1 / (guard->fade_ticks + 1.0);
    const size_t stride = guard->spread_size > 1;
    double *trust = guard->trust;
    for (size_t stream = 0; stream < guard->streams; ++stream, spreads += guard->spread_size) {
        for (size_t i = 0; i < guard->size; ++i, ++trust)
            *trust = clamp(*trust + rise, 0, trust_at(spreads[i * stride], guard->max_spread[i]));
    }
    nt_float_mode_swap(host_mode);
}

/* Before anything is sent, a ramp may be missing, or from a checkpoint of wider limits. */
static void start_ramp(nt_output_guard *g, size_t at, size_t i, float answer) {
    if (isfinite(g->ramp[at])) {
        g->ramp[at] = clamp(g->ramp[at], g->min[i], g->max[i]);
        return;
    }
    const bool from_answer = !g->has_fallback && isfinite(answer) && !is_held(g, at);
    g->ramp[at] = from_answer ? clamp(answer, g->min[i], g->max[i]) : g->fallback[at];
    set_origins(g, at, (float)g->ramp[at]);
}

double nt_output_guard_rate_start(const nt_output_guard *guard, size_t at) {
    const size_t i = at % guard->size;
    if (!guard->ramp)
        return NAN;
    if (!isfinite(guard->ramp[at]))
        return guard->has_fallback ? guard->fallback[at] : NAN;
    return guard->has_sent ? guard->ramp[at] : clamp(guard->ramp[at], guard->min[i], guard->max[i]);
}

static void note_change(uint64_t *values, uint64_t *latest_channel, size_t channel) {
    ++*values;
    *latest_channel = channel;
}

/* The rate comes last, so that limits which an edit has narrowed are reached without a jump. An
 * answer is limited before a blend too, since a small share of a wild one is still wild. */
static void guard_each(nt_output_guard *g, const float *values, nt_output_changes *changes) {
    const double old_share = g->fade_left / (g->fade_ticks + 1.0);
    for (size_t stream = 0, at = 0; stream < g->streams; ++stream) {
        const bool has_fallback = g->poses ? g->poses[stream] != NT_POSE_AWAITED : g->has_fallback;
        for (size_t i = 0; i < g->size; ++i, ++at) {
            if (g->ramp && !(g->has_sent && isfinite(g->ramp[at])))
                start_ramp(g, at, i, values[at]);
            const bool finite = isfinite(values[at]);
            const double stand_in = g->ramp && !has_fallback ? g->ramp[at] : g->fallback[at];
            double value = finite ? values[at] : stand_in;
            bool clipped = false;
            if (g->trust && finite) {
                const double trust = g->trust[at];
                const double answer = clamp(value, g->min[i], g->max[i]);
                clipped = trust > 0 && answer != value;
                value = trust * answer + (1 - trust) * stand_in;
                changes->unsure += trust < 1;
                if (trust < 1)
                    note_change(&g->stats.unsure_values, &g->stats.unsure_channel, i);
            }
            if (g->fade_left)
                value += old_share * (g->origins[at] - value);
            const float wanted = (float)value;
            value = clamp(value, g->min[i], g->max[i]);
            if (g->ramp)
                value = g->ramp[at] =
                    clamp(value, g->ramp[at] - g->max_step[i], g->ramp[at] + g->max_step[i]);
            g->sent[at] = (float)value;
            changes->replaced += !finite;
            const bool limited = clipped || (finite && g->sent[at] != wanted);
            changes->limited += limited;
            if (!finite)
                note_change(&g->stats.replaced_values, &g->stats.replaced_channel, i);
            else if (clipped || wanted < g->min[i] || wanted > g->max[i])
                note_change(&g->stats.clipped_values, &g->stats.clipped_channel, i);
            else if (limited)
                note_change(&g->stats.slowed_values, &g->stats.slowed_channel, i);
        }
    }
}

/* Comparing a NaN would stop a host that traps invalid operations. */
const float *nt_output_guard_apply(nt_output_guard *guard, const float *values,
                                   nt_output_changes *changes) {
    const nt_float_mode host_mode = nt_float_mode_swap(NT_FLOAT_EXACT);
    if (guard->fade_left > guard->fade_ticks)
        guard->fade_left = guard->fade_ticks;
    const bool passes =
        !guard->ramp && !guard->trust && !guard->fade_left &&
        nt_all_in_range(values, count_of(guard), guard->min_of_all, guard->max_of_all);
    if (!passes)
        guard_each(guard, values, changes);
    guard->has_sent = true;
    changes->faded |= guard->fade_left > 0;
    guard->fade_left -= guard->fade_left > 0;
    nt_float_mode_swap(host_mode);
    return passes ? values : guard->sent;
}
