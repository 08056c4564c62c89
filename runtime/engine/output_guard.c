/* The guard on outputs. */
#include "runtime/engine/output_guard.h"

#include <float.h>

#include "graphs/op.h"
#include "kernels/support/processor.h"
#include "runtime/engine/within.h"

static double clamp(double value, double least, double most) {
    return fmin(fmax(value, least), most);
}

static bool read_key(const nt_value *key, float otherwise, uint32_t size, float *values,
                     nt_failure *failure) {
    for (size_t i = 0; i < size; ++i)
        values[i] = otherwise;
    return !key->given || nt_read_per_channel(key, size, values, failure);
}

static bool settle_channel(nt_output_guard *guard, const nt_model_output *output, size_t i,
                           nt_failure *failure) {
    if (guard->least[i] > guard->most[i])
        return nt_fail_model(failure, &output->most->place,
                             "'min' is above 'max' for channel %zu of output '%s'", i,
                             output->name);
    const float fallback = (float)clamp(guard->fallback[i], guard->least[i], guard->most[i]);
    if (output->fallback->given && fallback != guard->fallback[i])
        return nt_fail_model(failure, &output->fallback->place,
                             "'fallback' is outside the limits for channel %zu of output '%s'", i,
                             output->name);
    guard->fallback[i] = fallback;
    for (size_t stream = 0; guard->ramp && stream < guard->streams; ++stream)
        guard->ramp[stream * guard->size + i] = fallback;
    guard->least_of_all = fmaxf(guard->least_of_all, guard->least[i]);
    guard->most_of_all = fminf(guard->most_of_all, guard->most[i]);
    return true;
}

bool nt_output_guard_open(nt_output_guard *guard, const nt_model *model,
                          const nt_model_output *output, const nt_signal *signal, nt_pool *pool,
                          nt_failure *failure) {
    /* An input has passed its own guard, and a target's NaN means something. */
    if (!signal->node && !output->least->given && !output->most->given &&
        !output->most_rate->given && !output->fallback->given)
        return true;
    const size_t size = signal->size;
    float *memory = nt_pool_take(pool, size * (4 + (size_t)model->batch), sizeof *memory);
    if (!memory)
        return nt_fail_memory(failure);
    float *steps = memory + 2 * size;
    *guard = (nt_output_guard){.size = size,
                               .streams = model->batch,
                               .least = memory,
                               .most = memory + size,
                               .fallback = memory + 3 * size,
                               .least_of_all = -FLT_MAX,
                               .most_of_all = FLT_MAX,
                               .sent = memory + 4 * size};
    if (output->most_rate->given) {
        guard->most_step = steps;
        guard->ramp = nt_pool_take(pool, size * model->batch, sizeof *guard->ramp);
        if (!guard->ramp)
            return nt_fail_memory(failure);
    }
    bool good = read_key(output->least, -FLT_MAX, signal->size, guard->least, failure) &&
                read_key(output->most, FLT_MAX, signal->size, guard->most, failure) &&
                read_key(output->most_rate, 0, signal->size, steps, failure) &&
                read_key(output->fallback, 0, signal->size, guard->fallback, failure);
    for (size_t i = 0; good && i < size; ++i) {
        steps[i] = (float)fmin(FLT_MAX, steps[i] * ((double)model->period_ns / NT_SECOND_NS));
        good = settle_channel(guard, output, i, failure);
    }
    return good;
}

/* The limits come last, since a restored ramp may be from a model with wider ones. */
static void guard_each(const nt_output_guard *g, const float *values, nt_output_changes *changes) {
    for (size_t stream = 0, at = 0; stream < g->streams; ++stream) {
        for (size_t i = 0; i < g->size; ++i, ++at) {
            const bool finite = isfinite(values[at]);
            double value = finite ? values[at] : g->fallback[i];
            if (g->ramp)
                value = clamp(value, g->ramp[at] - g->most_step[i], g->ramp[at] + g->most_step[i]);
            value = clamp(value, g->least[i], g->most[i]);
            if (g->ramp)
                g->ramp[at] = value;
            g->sent[at] = (float)value;
            changes->replaced += !finite;
            changes->limited += finite && g->sent[at] != values[at];
        }
    }
}

/* Comparing a NaN would stop a host that traps invalid operations. */
const float *nt_output_guard_apply(const nt_output_guard *guard, const float *values,
                                   nt_output_changes *changes) {
    const nt_float_mode host_mode = nt_float_mode_swap(NT_FLOAT_EXACT);
    const bool passes = !guard->ramp && nt_all_within(values, guard->streams * guard->size,
                                                      guard->least_of_all, guard->most_of_all);
    if (!passes)
        guard_each(guard, values, changes);
    nt_float_mode_swap(host_mode);
    return passes ? values : guard->sent;
}
