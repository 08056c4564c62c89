/* Compares an engine with its scalar twin, tick by tick: spikes exactly, outputs within rounding.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/support/portable.h"
#include "runtime/engine/engine.h"
#include "runtime/ports/spike_view.h"
#include "tools/neurotick/bench/model.h"

#define TOLERANCE 1e-4
#define PLANNER_TOLERANCE 0.02 /* its weights are exponentials of costs, which may be in f16 */
#define NUDGES 10              /* how many times the effect of one may be put down to rounding */

typedef struct comparison {
    nt_engine *twin;
    input_log *inputs;
    nt_failure *failure;
    nt_engine *nudged;
    input_log nudged_inputs;
    double sensitivity; /* the farthest that the twins have been apart */
    bool agree;
} comparison;

bool bench_has_planner(const nt_engine *engine) {
    const nt_signal *signal = engine->instance->plan.signals;
    while (signal && !signal->path_of)
        signal = signal->next;
    return signal;
}

/* A planner starts from its last plan, so its rounding grows from tick to tick. */
unsigned bench_checked_ticks(const nt_engine *engine) {
    return bench_has_planner(engine) ? 2 : engine->instance->plan.learner_count ? 64 : 256;
}

/* From 0, if `b` is NULL. */
static double distance(const float *a, const float *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; ++i)
        sum += pow((double)a[i] - (b ? b[i] : 0), 2);
    return sqrt(sum);
}

static bool floats_agree(const float *ours, const float *twins, size_t count, double slack) {
    return distance(ours, twins, count) <= slack + TOLERANCE * distance(twins, NULL, count);
}

static bool outputs_agree(comparison *c, nt_engine *engine, nt_port port) {
    const size_t size = nt_port_at(engine, port)->size;
    const float *twins = nt_view(c->twin, port);
    if (c->nudged)
        c->sensitivity = fmax(c->sensitivity, distance(twins, nt_view(c->nudged, port), size));
    const double slack =
        bench_has_planner(engine) ? PLANNER_TOLERANCE * distance(twins, NULL, size) : 0;
    return floats_agree(nt_view(engine, port), twins, size,
                        slack + TOLERANCE + NUDGES * c->sensitivity) &&
           !(nt_tick_flags(engine) & NT_OUTPUT_REPLACED);
}

static bool spikes_agree(const nt_port_info *info, const uint32_t *ours, const uint32_t *twins) {
    bool agree = memcmp(ours, twins, nt_divide_up(info->size, 32) * sizeof *ours) == 0;
    nt_spike_walk twin = {.info = info, .bits = twins};
    NT_FOR_EACH_SPIKE(spike, info, ours) {
        agree = agree && nt_spike_walk_next(&twin) && twin.neuron == spike.neuron;
        for (size_t plane = 0; agree && plane < nt_spike_view_planes(info); ++plane)
            agree = nt_spike_walk_steps(&spike, plane) == nt_spike_walk_steps(&twin, plane);
    }
    return agree && !nt_spike_walk_next(&twin);
}

static bool feed(nt_engine *engine, uint64_t tick, void *user) {
    input_log *inputs = ((comparison *)user)->inputs;
    input_log_feed(inputs, engine, tick % input_log_end(inputs));
    return true;
}

static bool compare(nt_engine *engine, uint64_t tick, void *user) {
    comparison *c = user;
    feed(c->twin, tick, c);
    nt_step(c->twin);
    if (c->nudged) {
        input_log_feed(&c->nudged_inputs, c->nudged, tick % input_log_end(c->inputs));
        nt_step(c->nudged);
    }
    const nt_port_info *info = NULL;
    for (nt_port port = 0; c->agree && (info = nt_port_at(engine, port)); ++port) {
        if (info->kind == NT_PORT_SPIKES)
            c->agree = spikes_agree(info, nt_view(engine, port), nt_view(c->twin, port));
        else if (info->kind == NT_PORT_OUTPUT)
            c->agree = outputs_agree(c, engine, port);
        if (!c->agree)
            nt_failure_set(c->failure, NT_FAILED_DEVICE, NULL,
                           "'%s' is not finite, or differs from the scalar twin's, at tick %" PRIu64
                           ", so nothing was timed",
                           info->name, tick);
    }
    return c->agree;
}

static nt_status step_singly(nt_engine *engine, comparison *c) {
    nt_status status = NT_OK;
    for (uint64_t tick = 0; c->agree && tick < bench_checked_ticks(engine); ++tick) {
        feed(engine, tick, c);
        status = nt_step(engine);
        if (status != NT_OK)
            break;
        compare(engine, tick, c);
    }
    return status;
}

static bool verify_from_reset(nt_engine *engine, comparison *c, bool open_loop) {
    const nt_run_options options = {
        sizeof options, bench_checked_ticks(engine), feed, compare, c, .pace = NT_PACE_OPEN_LOOP};
    c->sensitivity = 0;
    if (nt_reset(c->twin, NT_RESET_ALL) != NT_OK ||
        (c->nudged && nt_reset(c->nudged, NT_RESET_ALL) != NT_OK))
        return nt_fail_memory(c->failure);
    if (nt_reset(engine, NT_RESET_ALL) != NT_OK ||
        (open_loop ? nt_run(engine, &options) : step_singly(engine, c)) != NT_OK)
        return nt_fail(c->failure, NT_FAILED_DEVICE, "%s", nt_last_error(engine));
    return c->agree;
}

static bool has_results(const nt_engine *engine) {
    const nt_port_info *info = NULL;
    for (nt_port port = 0; (info = nt_port_at(engine, port)); ++port) {
        if (info->kind == NT_PORT_SPIKES || info->kind == NT_PORT_OUTPUT)
            return true;
    }
    return false;
}

/* Whole numbers stay, since they may be indices. */
bool bench_verify(nt_engine *engine, nt_engine *twin, nt_engine *nudged, input_log *inputs,
                  nt_failure *failure) {
    if (!has_results(engine))
        return nt_fail(failure, NT_FAILED_MODEL,
                       "the model has no outputs or spikes to check, so nothing was timed");
    comparison c = {twin, inputs, failure, nudged, *inputs, .agree = true};
    const size_t count = nudged ? inputs->rows * inputs->width : 0;
    float *values = c.nudged_inputs.values = nt_allocate(count, sizeof *values);
    if (!values)
        return nt_fail_memory(failure);
    for (size_t i = 0; i < count; ++i)
        values[i] = nextafterf(inputs->values[i], truncf(inputs->values[i]));
    const bool agree = verify_from_reset(engine, &c, false) && verify_from_reset(engine, &c, true);
    free(values);
    return agree;
}

nt_engine *bench_open_twin(const request *r, const nt_engine *engine, const char *text) {
    nt_options plain = request_engine_options(r);
    plain.backend = "cpu";
    plain.simd = strcmp(nt_describe(engine)->backend, "cuda") == 0 ? NULL : "scalar";
    return open_model(r, text, &plain);
}

/* Adds the norm of the twin's to `*total`. */
static bool tensors_agree(nt_engine *engine, nt_engine *twin, const nt_tensor_info *info,
                          double *total, nt_failure *failure) {
    float *ours = calloc(2, info->bytes);
    if (!ours)
        return nt_fail_memory(failure);
    bool read = nt_tensor_read(engine, info->name, ours, info->bytes) == NT_OK &&
                nt_tensor_read(twin, info->name, ours + info->count, info->bytes) == NT_OK;
    bool agree = read && floats_agree(ours, ours + info->count, info->count, 0);
    *total += distance(ours + info->count, NULL, info->count);
    free(ours);
    if (!read)
        return nt_fail(failure, NT_FAILED_DEVICE, "%s", nt_last_error(engine));
    return agree || nt_fail(failure, NT_FAILED_DEVICE,
                            "'%s' differs from the twin's, so nothing was timed", info->name);
}

bool bench_verify_gradients(nt_engine *engine, nt_engine *twin, nt_failure *failure) {
    const nt_tensor_info *info = NULL;
    double total = 0;
    for (size_t i = 0; (info = nt_tensor_at(engine, i)); ++i) {
        if (strcmp(strrchr(info->name, '.'), ".gradient") == 0 &&
            !tensors_agree(engine, twin, info, &total, failure))
            return false;
    }
    return total > 0 ||
           nt_fail(failure, NT_FAILED_DEVICE, "every gradient is 0, so nothing was timed");
}
